"""The first pass over a file: check every chosen cell, and keep parsed text as float64."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.arrays import Floats, Mask, Matrix
from samecluster.errors import InputError, option
from samecluster.limits import MAX_CATEGORIES
from samecluster.model.blank_codes import BlankCodes
from samecluster.model.coding import StoredColumn, Tally
from samecluster.numerals import quoted
from samecluster.passes.categories import too_many_values
from samecluster.tables.cells import as_strings, is_string, matches, stored_column
from samecluster.tables.context import Context
from samecluster.tables.messages import reading
from samecluster.tables.options import ReadOptions
from samecluster.tables.parsing import NumberParser
from samecluster.tables.parts import DiskArray, PinnedFile, incomplete
from samecluster.tables.reader import Batch, Blocks, Reader
from samecluster.tables.sniffing.totals import Totals
from samecluster.tables.spelling import advice_on_flags, is_number, other_mark
from samecluster.tables.suspects import ROWS_JUDGED

Counts = tuple[int, int]  # rows, and how many of them are dropped

_PADDED = r"^\s*0[0-9]+\s*$"


def _refusals(values: Floats, options: ReadOptions, n_checked: int | None) -> tuple[Mask, int]:
    """Which cells to refuse, and how many rows to drop. `n_checked` is as in `Context`."""
    refused = ~np.isfinite(values)
    n_dropped = 0
    if options.missing == "drop" and refused.any():
        n_dropped = int(refused.any(axis=1).sum())
        refused = np.isinf(values)
    elif options.keeps_blanks:
        clustered = slice(values.shape[1] - options.n_extras)
        refused[:, clustered] = np.isinf(values[:, clustered])
    if n_checked is not None:
        refused[:, n_checked : values.shape[1] - options.n_extras] = False
    if options.weights is not None:
        refused[:, -1] |= values[:, -1] < 0
        refused[values[:, -1] == 0] = False  # such a row is absent
    return refused, n_dropped


def _clear_codes(codes: BlankCodes, values: Floats, cells: Sequence[pa.Array]) -> None:
    """Put NaN in place of each code. The `values` were read from the columns of `cells`."""
    values[:] = codes.apply(values)
    for place in range(values.shape[1]):
        texts = [code for code in codes.of_column(place) if isinstance(code, str)]
        if texts and is_string(cells[place].type):  # among numbers, these were unreadable
            trimmed = pc.utf8_trim_whitespace(as_strings(cells[place]))
            values[np.asarray(pc.is_in(trimmed, pa.array(texts))), place] = np.nan


def _check_part(read: Blocks, options: ReadOptions, n_checked: int | None) -> Counts | None:
    """None if a cell has to be refused."""
    n_rows = n_dropped = 0
    for values in read():
        refused, dropped = _refusals(values, options, n_checked)
        if refused.any():
            return None
        n_rows, n_dropped = n_rows + len(values), n_dropped + dropped
    return n_rows, n_dropped


class ScannedFile:
    """Text is checked at once, as it is parsed. Numbers that are read in place are left as
    `pending` jobs, which can run on any machine, and whose results go to `finish`. The `blocks`
    hold every row, the dropped ones too.
    """

    def __init__(
        self, reader: Reader, columns: list[int], categorical: tuple[int, ...], context: Context
    ) -> None:
        self.reader = reader
        self.columns = columns  # the clustered ones, then the groups and weights
        self._context = context
        self._n_clustered = len(columns) - context.options.n_extras
        # The blocks hold each category's code as it is stored, since all files decide on its value.
        self.tallies = {place: Tally() for place in categorical}
        self.numbers = {place: i for place, i in enumerate(columns) if place not in self.tallies}
        self.parser = NumberParser(reader, list(self.numbers.values()), context)
        self.n_rows = self.n_dropped = 0
        in_place = None if self.tallies or context.blank_codes else reader.blocks(columns)
        self.pending = [
            partial(_check_part, read, context.options, context.n_checked)
            for read in in_place or ()
        ]
        self.blocks = self._spool() if in_place is None else in_place

    def finish(self, checks: Iterable[Counts | None]) -> None:
        for counts in checks:
            if counts is None:  # parsing comes to the same cell, and knows its row and text
                deque(self._parse(), 0)
                raise InputError(f"{self.reader.name} changed while it was being read.")
            self._count(*counts)

    def kept(self, values: Matrix) -> Mask:
        """Which rows of a block were not dropped."""
        return ~(incomplete(values) & (self.n_dropped > 0))

    def _parse(self) -> Iterator[Floats]:
        options = self._context.options
        reader = self.reader
        numeric = list(self.numbers)
        totals = Totals(len(numeric))
        doubts_blanks = options.keeps_blanks and reader.has_layout and len(numeric) > 1
        for batch in reader.batches():
            values = np.empty((batch.n_rows, len(self.columns)))
            values[:, numeric] = numbers = self.parser.parse(batch)
            cells = [batch.columns[index] for index in self.columns]
            stored = {place: self._stored(cells[place]) for place in self.tallies}
            for place, column in stored.items():
                values[:, place] = column.codes
            if (codes := self._context.blank_codes) is not None:
                _clear_codes(codes, values[:, : self._n_clustered], cells)
            refused, n_dropped = _refusals(values, options, self._context.n_checked)
            if refused.any():
                raise self._refusal(values, batch, *divmod(int(refused.argmax()), values.shape[1]))
            if not self.n_rows:
                self._warn_of_padded(batch)
            self._tally(stored, values)
            self._count(len(values), n_dropped)
            totals.add(numbers, batch.row_numbers)
            if doubts_blanks and (bare := np.isnan(numbers).all(axis=1)).any():
                doubts_blanks = False
                self._context.warn(
                    f"row {batch.row_numbers[bare][0]} has no numbers, but is kept. If it is "
                    f"a note, use {option('skip_after_header')} or {option('skip_footer')}.",
                    reader.name,
                )
            yield values
        if options.skip_footer != 0 and (found := totals.find()):
            self._report_total(*found)

    def _stored(self, column: pa.Array) -> StoredColumn:
        if is_string(column.type):
            column = self.parser.with_points(as_strings(column))
        return stored_column(column)

    def _tally(self, stored: dict[int, StoredColumn], values: Floats) -> None:
        options = self._context.options
        weights = np.ones(len(values)) if options.weights is None else values[:, -1]
        if stored and options.missing == "drop":
            weights = np.where(incomplete(values), 0.0, weights)
        for place, column in stored.items():
            if place < self._n_clustered:  # groups need no names
                self.tallies[place].update(column.tally(weights))
                if (n_values := len(self.tallies[place])) > MAX_CATEGORIES:
                    raise too_many_values(0, n_values).named(self.reader.names[self.columns[place]])

    def _warn_of_padded(self, batch: Batch) -> None:
        """No quantity is written as 02139. Whoever names a column is taken at their word."""
        for place, index in () if self._context.named else self.numbers.items():
            if place < self._n_clustered and is_string(batch.columns[index].type):
                cells = as_strings(batch.columns[index][:ROWS_JUDGED])
                if (padded := matches(cells, _PADDED)).any():
                    self._context.warn(
                        f"Column {self.reader.listed([index])} has text such as "
                        f"{quoted(cells[int(padded.argmax())].as_py())}, which is clustered as a "
                        "number. If it holds codes, such as postal codes, name it in "
                        f"{option('categorical')}, or choose the {option('columns')}.",
                    )

    def _report_total(self, row_number: int, n_sums: int) -> None:
        """A total would take a cluster of its own. One column alone may add up by chance."""
        text = (
            f"{self.reader.name}, row {row_number} is the sum of other rows. If it is a total, "
            f"delete it, or leave out the last rows with {option('skip_footer')} or the first with "
            f"{option('skip_after_header')}. If it is data, add {option('skip_footer', 0)}."
        )
        if n_sums > 1 and self.reader.has_layout and self._context.options.skip_footer is None:
            raise InputError(text)
        self._context.warn(text)

    def _spool(self) -> list[Blocks]:
        name, width = self.reader.name, len(self.columns)
        path = self._context.new_path()
        with reading(name), path.open("wb") as spool:
            for values in self._parse():
                spool.write(values.data)
        array = DiskArray(PinnedFile.pin(name, path), np.dtype(np.float64), self.n_rows, width)
        return array.blocks(range(width))

    def _count(self, n_rows: int, n_dropped: int) -> None:
        self.n_rows += n_rows
        self.n_dropped += n_dropped
        self._context.advance(n_rows)

    def _refusal(self, values: Floats, batch: Batch, row: int, place: int) -> InputError:
        index, value = self.columns[place], values[row, place]
        cell = as_strings(batch.columns[index][row : row + 1])[0].as_py().strip()
        if np.isnan(value):
            problem = (
                f"the value is missing{f' ({quoted(cell)})' if cell else ''}. "
                f"Drop such rows with {option('missing', 'drop')}, choose other "
                f"{option('columns')}, or fit with {option('missing', 'impute')} or "
                f"{option('missing', 'skip')}."
            )
        elif np.isfinite(value):
            problem = f"a weight cannot be negative, but this is {cell}."
        else:
            problem = self._why_unreadable(cell)
        is_first = self.n_rows + row < 3
        if self.reader.has_layout and (is_first or not np.isfinite(values[row]).any()):
            above = (
                f"{option('skip_after_header')}, {option('skip_rows')} or {option('header', True)}"
            )
            problem += (
                f" If this row is not data, use {above if is_first else option('skip_footer')}."
            )
        return InputError(f"{self.reader.locate(batch.row_numbers[row], index)}: {problem}")

    def _why_unreadable(self, cell: str) -> str:
        advice = f"Correct it, or choose other {option('columns')}."
        decimal = self.parser.decimal or "."
        with suppress(ValueError):
            if np.isinf(float(cell)):
                return f"{quoted(cell)} is not a finite number. {advice}"
        if is_number(cell) and other_mark(decimal) in cell:
            return (
                f"{quoted(cell)} is not a number when the decimal mark is '{decimal}'. "
                f"Correct it, or set the file's mark with {option('decimal')}."
            )
        other = advice_on_flags(cell) or f" Or name it in {option('categorical')}."
        return f"{quoted(cell)} is not a number. {advice}{other}"
