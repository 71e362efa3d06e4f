"""CSV, TSV and their relatives. Arrow splits regular text, and Python's slower reader the rest."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from samecluster.arrays import Mask
from samecluster.errors import InputError, option
from samecluster.limits import MAX_LINE_BYTES
from samecluster.tables.cells import matches, text_bytes
from samecluster.tables.context import Context
from samecluster.tables.formats.body import data_rows
from samecluster.tables.formats.decoding import BLOCK_BYTES, line_blocks
from samecluster.tables.inputs import Input
from samecluster.tables.parts import PinnedFile
from samecluster.tables.reader import Batch, Reader
from samecluster.tables.sniffing.dialect import (
    find_delimiter,
    single_spaced,
    split_rows,
    usual_width,
)
from samecluster.tables.sniffing.layout import SAMPLE_ROWS, find_layout
from samecluster.tables.spelling import is_number

_FEWEST_SAMPLE_LINES = 12
_BLOCK_BYTES_PER_COLUMN = 2048  # each column of each block has a fixed cost
# A line that tells Excel the delimiter, and then any blank rows.
_START = re.compile(r'(?:"?sep=([\t,;|])"?[,;]*[\r\n])?(?:[,; \t]*+[\r\n])*+')

_Cells = tuple[list[pa.Array], Mask]  # by column, and which of them belong to rows


class DelimitedReader(Reader):
    has_layout = True
    delimiter: str

    def __init__(self, file: Input, context: Context) -> None:
        self._file = file
        self._context = context
        self._pinned = PinnedFile.pin(file.name, file.path)
        options, skip, text = context.options, context.options.skip_rows or 0, ""
        for block in line_blocks(file, options.encoding, skip):
            text += block
            n_lines = max(map(text.count, "\r\n"))
            if n_lines >= _FEWEST_SAMPLE_LINES or len(text) > MAX_LINE_BYTES // 2:
                break
        start = _START.match(text)
        assert start is not None
        skip, text = skip + len(start[0].splitlines()), text[start.end() :]
        self.delimiter = options.delimiter or start[1] or find_delimiter(file.name, text, options)
        text = single_spaced(text) if self.delimiter == " " else text
        reader = split_rows(text, self.delimiter, options.quotes)
        top = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
        rows = [row for row, _ in top]
        header, width, first = find_layout(file.name, rows, context)
        super().__init__(file.name, header, width)
        self._rows_above = skip + first
        self._lines_above = skip + (top[first - 1][1] if first else 0)
        # Rows often end in a delimiter that the header lacks.
        self._row_length = max(width, usual_width(rows[first:]))

    def batches(self) -> Iterator[Batch]:
        return data_rows(self.name, self._all_rows(), self._context)

    def _all_rows(self) -> Iterator[Batch]:
        self._pinned.check()
        size = min(MAX_LINE_BYTES, max(BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * self._row_length))
        next_row, options = self._rows_above + 1, self._context.options
        blocks = line_blocks(self._file, options.encoding, self._lines_above, size)
        blocks = map(single_spaced, blocks) if self.delimiter == " " else blocks
        for text in blocks:
            columns, is_row = self._split_regular(text) or self._split_any(text, blocks, next_row)
            for extra in columns[len(self.names) :]:
                for row in np.flatnonzero(matches(extra, r"\S")):
                    raise InputError(
                        f"{self.name}, row {next_row + row} has more cells than the table's "
                        f"{len(self.names)}. A cell that holds {self.delimiter!r} needs quotes. Or "
                        f"use {option('skip_rows')} or {option('delimiter')}."
                    )
            if options.quotes is None and '"' in text:
                self._refuse_swallowed_rows(columns[: len(self.names)], next_row)
            yield Batch.at(next_row, columns[: len(self.names)]).where(is_row)
            next_row += len(columns[0])

    def _split_regular(self, text: str) -> _Cells | None:
        """None unless all lines are whole rows, and quotes enclose whole cells."""
        if text[0] in "\r\n" or any(map(text.__contains__, ("\n\n", "\n\r", "\r\r"))):
            return None
        quotes = self._context.options.quotes is not False
        ends = rf"\x{ord(self.delimiter):02x}\r\n"
        cells = f'^(("([^"]|"")*"| *([^" {ends}][^{ends}]*)?)[{ends}])*$'
        if quotes and '"' in text and not matches(pa.array([text]), cells)[0]:
            return None
        data, names = text.encode(), list(map(str, range(self._row_length)))
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                arrow_csv.ParseOptions(delimiter=self.delimiter, quote_char=quotes and '"'),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            return [column.combine_chunks() for column in table.columns], np.ones(len(table), bool)
        return None

    def _split_any(self, text: str, blocks: Iterator[str], first_row: int) -> _Cells:
        """Pad short rows, and join the cells past the last column. A quote may need more blocks."""
        rows: list[list[str]] = []
        width, is_row = len(self.names), []
        try:
            for row in split_rows(text, self.delimiter, self._context.options.quotes, strict=True):
                rows.append([*row[:width], *[""] * (width - len(row)), "".join(row[width:])])
                # Bare delimiters are a row of blanks, but an empty line is one only in one column.
                is_row.append(len(row) > 1 or width == 1 or any(row))
        except csv.Error as error:
            is_open = "end of data" in str(error)
            if is_open and len(text) < MAX_LINE_BYTES + BLOCK_BYTES and (more := next(blocks, "")):
                return self._split_any(text + more, blocks, first_row)
            fault = "never closes" if is_open else "closes inside a cell"
            raise self._stray_quote(first_row + len(rows), fault) from None
        return [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)], np.array(is_row)

    def _refuse_swallowed_rows(self, columns: list[pa.Array], first_row: int) -> None:
        """Two stray quotes make one cell of lines that would each be a whole row, with numbers."""
        broken = (x for x in columns if any(map(text_bytes(x).__contains__, b"\r\n")))
        for column in broken if len(columns) > 1 else ():
            is_wide = np.asarray(pc.count_substring(column, self.delimiter)) >= len(columns) - 1
            for row in np.flatnonzero(is_wide & matches(column, "[\r\n]")).tolist():
                text = self.delimiter.join(each[row].as_py() for each in columns)
                lines = [line.split(self.delimiter) for line in re.split("[\r\n]+", text)]
                are_rows = all(len(line) == len(columns) for line in lines)
                if are_rows and any(all(map(is_number, x)) for x in zip(*lines, strict=True)):
                    advice = f"If that is right, add {option('quotes', True)}"
                    raise self._stray_quote(first_row + row, f"takes in the next rows. {advice}")

    def _stray_quote(self, row_number: int, fault: str) -> InputError:
        return InputError(
            f'{self.name}, row {row_number}: a quote (") {fault}. '
            f"If quotes are plain text in this file, add {option('quotes', False)}."
        )
