"""CSV, TSV and their relatives, split into cells by Arrow."""

import io
import re
from collections.abc import Iterator
from itertools import dropwhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from samecluster.errors import InputError
from samecluster.limits import MAX_LINE_BYTES
from samecluster.tables.cells import matches
from samecluster.tables.context import Context
from samecluster.tables.formats.body import data_rows
from samecluster.tables.formats.decoding import BLOCK_BYTES, line_blocks
from samecluster.tables.inputs import Input
from samecluster.tables.parts import PinnedFile
from samecluster.tables.reader import Batch, Reader, check_width
from samecluster.tables.sniffing import dialect
from samecluster.tables.sniffing.encoding import find_encoding
from samecluster.tables.sniffing.layout import SAMPLE_ROWS, find_layout, is_comment_among_numbers
from samecluster.tables.sniffing.quoting import requoted, swallowing_row
from samecluster.tables.spelling import is_number, is_text

_FEWEST_SAMPLE_LINES = 12
_BLOCK_BYTES_PER_COLUMN = 2048  # each column of each block has a fixed cost
_COMMENT = re.compile(r"(?<![^\r\n])#(?:[ #][^\r\n]*)?(?=[\r\n])")
_DECLARED = re.compile(r'"?sep=([^\w"\r\n])"?[,;]*[\r\n]*', re.A)  # for Excel
_PLAIN_QUOTES = "If quotes are plain text in this file, add --no-quotes."


class DelimitedReader(Reader):
    has_layout = True
    delimiter: str

    def __init__(self, file: Input, context: Context) -> None:
        self._file = file
        self._context = context
        self._pinned = PinnedFile.pin(file.name, file.path)
        self._encoding, options = find_encoding(file, context), context.options
        skip, lines = self._first_lines(options.skip_rows or 0)
        delimiter = options.delimiter
        if lines and (declared := _DECLARED.fullmatch(lines[0])):
            delimiter = delimiter or (declared[1] if declared[1].isascii() else None)
            skip, lines = skip + 1, lines[1:]
        self.delimiter = delimiter = delimiter or dialect.find_delimiter(file.name, lines, options)
        if delimiter == " ":
            lines = dialect.uncommented([dialect.single_spaced(line) for line in lines])
        split = dialect.split_rows(requoted("".join(lines), delimiter, options.quotes), delimiter)
        rows = [row for row, _ in split]
        rows = dialect.without_alignment(rows) if delimiter == "\t" else rows
        layout = find_layout(file.name, rows, context)
        super().__init__(file.name, layout.header, layout.width)
        self.index_columns = layout.index_columns
        self.n_header_rows = layout.n_header_rows
        self._numeric = layout.numeric
        first = layout.first_row
        self._rows_above = skip + first
        self._lines_above = skip + (split[first - 1][1] if first else 0)
        # Rows often end in a delimiter that the header lacks.
        self._row_length = max(layout.width, dialect.usual_width(rows[first:]))

    def batches(self) -> Iterator[Batch]:
        return data_rows(self.name, self._all_rows(), self._context)

    def _first_lines(self, skip: int) -> tuple[int, list[str]]:
        """How many lines are skipped or blank, and a sample of those after them."""
        lines: list[str] = []
        for block in line_blocks(self._file, self._encoding, skip):
            rest = io.StringIO(block, newline="").readlines()
            kept = rest if lines else list(dropwhile(lambda x: not x.strip(",; \t\r\n"), rest))
            skip += len(rest) - len(kept)
            text = "".join(lines + kept)
            lines = dialect.first_rows(text, SAMPLE_ROWS, self._context.options.quotes)
            if len(lines) >= _FEWEST_SAMPLE_LINES or sum(map(len, lines)) > MAX_LINE_BYTES // 2:
                break
        if lines and len(lines[-1]) > BLOCK_BYTES:  # refuse before trying every delimiter on it
            bare = [re.sub('"[^"]*"', "", line) for line in lines]
            check_width(self._file.name, 1 + min(max(map(line.count, ",;\t|")) for line in bare))
        return skip, lines

    def _all_rows(self) -> Iterator[Batch]:
        self._pinned.check()
        size = min(MAX_LINE_BYTES, max(BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * self._row_length))
        next_row, unfinished = self._rows_above + 1, ""
        for block in line_blocks(self._file, self._encoding, self._lines_above, size):
            text = dialect.single_spaced(block) if self.delimiter == " " else block
            if self.delimiter in (" ", dialect.SINGLE_COLUMN) and "#" in text:
                text = _COMMENT.sub(lambda _: self._skip_comment(), text)
            text = requoted(unfinished + text, self.delimiter, self._context.options.quotes)
            batch, unfinished = self._split(text, next_row)
            next_row += batch.n_rows
            yield self._without_empty_lines(batch, text)
            if len(unfinished) > MAX_LINE_BYTES:
                break
        if unfinished:
            raise InputError(
                f'{self.name}, row {next_row}: a quote (") opens and never closes. {_PLAIN_QUOTES}'
            )

    def _without_empty_lines(self, batch: Batch, text: str) -> Batch:
        """A line of bare delimiters is a row of blanks. An empty line or a comment is no row."""
        is_filled = matches(batch.columns[0], r"\S")
        if len(self.names) == 1 or is_filled.all():
            return batch
        lines = pc.split_pattern_regex(pa.array([text.encode("utf-8", "replace")]), r"\r\n?|\n")
        is_idle = matches(lines.values, r"^( *$|#|```)")
        breaks = sum(pc.count_substring_regex(x, r"\r\n?|\n").to_numpy() for x in batch.columns)
        first_lines = np.arange(batch.n_rows) + np.cumsum(breaks) - breaks
        return batch.where(is_filled | ~is_idle[first_lines])

    def _skip_comment(self) -> str:
        self._context.notice("skipped comment lines.", self.name)
        return ""

    def _split(self, text: str, first_row: int) -> tuple[Batch, str]:
        """Return the whole rows of `text`, and the start of a row that ends inside quotes."""
        # This ending closes any open quote and makes the last row too long, so Arrow hands that
        # row back. What comes before the ending is the unfinished row, or nothing.
        ending = 'x"' + self.delimiter * (self._row_length + 1)
        irregular: list[tuple[int, str]] = []

        def set_aside(row: csv.InvalidRow) -> str:
            irregular.append((row.number - 1, row.text))
            return "skip"

        data = f"{text}{ending}\n".encode("utf-8", "replace")
        names = [str(index) for index in range(self._row_length)]
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,  # they count in row numbers
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        unfinished = irregular.pop()[1].removesuffix(ending)
        columns = [column.combine_chunks() for column in table.columns]
        if irregular:
            columns = self._with_irregular(columns, irregular, first_row)
        if "#" in text:
            columns = self._without_comments(columns)
        for extra in columns[len(self.names) :]:
            if (filled := matches(extra, r"\S")).any():
                raise self._too_many_cells(first_row + int(filled.argmax()))
        is_doubted = self._context.options.quotes is None and '"' in text
        if is_doubted and (row := swallowing_row(columns, self.delimiter)) is not None:
            raise InputError(
                f'{self.name}, row {first_row + row}: a quote (") takes the next rows into one '
                f"cell. {_PLAIN_QUOTES} If that is one cell, add --quotes."
            )
        return Batch.at(first_row, columns[: len(self.names)]), unfinished

    def _without_comments(self, columns: list[pa.Array]) -> list[pa.Array]:
        """Blank each comment whose commas make it as long as a row."""
        is_comment = matches(columns[0], "^# |^##").copy()
        rows = zip(*(each.filter(is_comment).to_pylist() for each in columns), strict=True)
        is_comment[is_comment.copy()] = [
            is_comment_among_numbers(row, self._numeric) for row in rows
        ]
        if not is_comment.any():
            return columns
        return [pc.if_else(is_comment, self._skip_comment(), each) for each in columns]

    def _with_irregular(
        self, columns: list[pa.Array], irregular: list[tuple[int, str]], first_row: int
    ) -> list[pa.Array]:
        """Put back, padded or trimmed, the rows that have too few or too many cells."""
        length = self._row_length
        rows = []
        for place, text in irregular:
            cells = [x for row, _ in dialect.split_rows(text, self.delimiter, False) for x in row]
            is_marked = text.startswith(("#", "```"))
            if is_marked and is_text(cells[0]) and not any(map(is_number, cells)):
                cells = [self._skip_comment()]
            elif self.delimiter == "\t" and sum(map(bool, cells)) == length:
                if any(cells[length:]):
                    self._context.notice("repeated tabs count as one.", self.name)
                cells = [cell for cell in cells if cell]
            if any(cell.strip() for cell in cells[length:]):
                raise self._too_many_cells(first_row + place)
            rows.append(cells[:length] + [""] * (length - len(cells)))
        is_irregular = np.zeros(len(columns[0]) + len(rows), np.bool_)
        is_irregular[[place for place, _ in irregular]] = True
        order = np.argsort(np.argsort(is_irregular, kind="stable"))
        return [
            pa.concat_arrays([column, pa.array(cells, pa.string())]).take(order)
            for column, cells in zip(columns, zip(*rows, strict=True), strict=True)
        ]

    def _too_many_cells(self, row_number: int) -> InputError:
        return InputError(
            f"{self.name}, row {row_number} has more cells than the table's {len(self.names)}. "
            f"A cell that holds {self.delimiter!r} needs quotes. If the table starts lower or has "
            "another delimiter, use --skip-rows or --delimiter."
        )
