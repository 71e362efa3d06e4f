"""The first pass over a file: check every chosen cell, and keep parsed text as float64."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from samecluster.arrays import Floats, Mask
from samecluster.errors import InputError
from samecluster.tables.categories import coded
from samecluster.tables.messages import quoted, reading
from samecluster.tables.options import ReadOptions
from samecluster.tables.parsing import NumberParser, as_strings
from samecluster.tables.parts import DiskArray, PinnedFile
from samecluster.tables.profile import CellCounts
from samecluster.tables.reader import Batch, Blocks, Context, Reader
from samecluster.tables.spelling import is_number, other_mark
from samecluster.tables.totals import Totals


class PartCheck(NamedTuple):
    """The rows of one part, up to the first that has to be refused."""

    n_rows: int
    n_dropped: int
    refused_row: Floats | None


def _judge(values: Floats, options: ReadOptions) -> tuple[Mask, int]:
    """Which cells to refuse, and how many rows to drop."""
    refused, n_dropped = ~np.isfinite(values), 0
    if options.missing == "drop" and refused.any():
        n_dropped = int(refused.any(axis=1).sum())
        refused = np.isinf(values)
    elif options.missing == "impute":
        clustered = slice(values.shape[1] - options.n_extras)
        refused[:, clustered] = np.isinf(values[:, clustered])
    if options.weights is not None:
        refused[:, -1] |= values[:, -1] < 0
    return refused, n_dropped


def _check_part(read: Blocks, options: ReadOptions) -> PartCheck:
    n_rows = n_dropped = 0
    for values in read():
        refused, dropped = _judge(values, options)
        if refused.any():
            row = int(refused.any(axis=1).argmax())
            return PartCheck(n_rows + row, n_dropped, values[row : row + 1].copy())
        n_rows, n_dropped = n_rows + len(values), n_dropped + dropped
    return PartCheck(n_rows, n_dropped, None)


class ScannedFile:
    """Text is checked as `scan` parses it. Numbers that are read in place are left as `pending`
    jobs, which can run on any machine, and whose results go to `finish`. The `blocks` then hold
    every row, the dropped ones too.
    """

    def __init__(
        self,
        reader: Reader,
        columns: list[int],
        categorical: tuple[int, ...],
        context: Context,
        advance: Callable[[int], None],
    ) -> None:
        self.reader = reader
        self.columns = columns  # the clustered ones, then the groups and weights
        self._context = context
        self._advance = advance
        self.texts: dict[int, set[str]] = {place: set() for place in categorical}
        self._numeric = [place for place in range(len(columns)) if place not in categorical]
        self.numbers = {place: columns[place] for place in self._numeric}
        self._parser = NumberParser(reader, list(self.numbers.values()), context)
        self.n_rows = 0
        self.n_dropped = 0
        self.blocks: list[Blocks] = []
        self.pending: list[Callable[[], PartCheck]] = []

    def scan(self, watched: Sequence[tuple[int, CellCounts]]) -> None:
        blocks = None if self.texts else self.reader.blocks(self.columns)
        if blocks is None:
            self.blocks = self._spool(self._parse(watched))
        else:
            self.blocks = blocks
            self.pending = [partial(_check_part, read, self._context.options) for read in blocks]

    def finish(self, checks: Iterable[PartCheck]) -> None:
        for check in checks:
            self._count(check.n_rows, check.n_dropped)
            if check.refused_row is not None:
                self._check(check.refused_row, None)

    def kept(self, values: Floats) -> Mask:
        """Which rows of a block were not dropped."""
        return np.asarray(~(np.isnan(values).any(axis=1) & (self.n_dropped > 0)))

    def _parse(self, watched: Sequence[tuple[int, CellCounts]]) -> Iterator[Floats]:
        totals, imputes = Totals(len(self._numeric)), self._context.options.missing == "impute"
        doubts_blanks = imputes and self.reader.has_layout and len(self._numeric) > 1
        for batch in self.reader.batches():
            values = self._values(batch)
            self._check(values, batch)
            for index, tally in watched:
                tally.add(batch.columns[index])
            numbers = values[:, self._numeric] if self.texts else values
            totals.add(numbers, batch.row_numbers)
            if doubts_blanks and (bare := np.isnan(numbers).all(axis=1)).any():
                doubts_blanks = False
                self._context.notes.warn(
                    f"row {batch.row_numbers[bare][0]} has no numbers, but is filled in. If it is "
                    "a note, use --skip-after-header or --skip-footer.",
                    self.reader.name,
                )
            yield values
        if self._context.options.skip_footer != 0 and (found := totals.find()):
            self._report_total(*found)

    def _report_total(self, row_number: int, n_sums: int) -> None:
        """A total would take a cluster of its own. One column alone may add up by chance."""
        text = (
            f"{self.reader.name}, row {row_number} is the sum of other rows. If it is a total, "
            "delete it, or leave out the last N rows with --skip-footer N or the first with "
            "--skip-after-header N. If it is data, add --skip-footer 0."
        )
        if n_sums > 1 and self.reader.has_layout and self._context.options.skip_footer is None:
            raise InputError(text)
        self._context.notes.warn(text)

    def _values(self, batch: Batch) -> Floats:
        if not self.texts:
            return self._parser.parse(batch)
        values = np.empty((batch.n_rows, len(self.columns)))
        values[:, self._numeric] = self._parser.parse(batch)
        for place, seen in self.texts.items():
            index = self.columns[place]
            is_group = place >= len(self.columns) - self._context.options.n_extras
            name = self.reader.names[index]
            values[:, place] = coded(batch.columns[index], name, None if is_group else seen)
        return values

    def _spool(self, parsed: Iterator[Floats]) -> list[Blocks]:
        name, width = self.reader.name, len(self.columns)
        path = self._context.workspace.new_path()
        with reading(name), path.open("wb") as spool:
            for values in parsed:
                spool.write(values.data)
        array = DiskArray(PinnedFile.pin(name, path), 0, np.dtype(np.float64), self.n_rows, width)
        return array.blocks(range(width))

    def _check(self, values: Floats, batch: Batch | None) -> None:
        refused, n_dropped = _judge(values, self._context.options)
        if refused.any():
            row, place = divmod(int(refused.argmax()), values.shape[1])
            raise self._refusal(values, batch, row, place)
        self._count(len(values), n_dropped)

    def _count(self, n_rows: int, n_dropped: int) -> None:
        self.n_rows += n_rows
        self.n_dropped += n_dropped
        self._advance(n_rows)

    def _refusal(self, values: Floats, batch: Batch | None, row: int, place: int) -> InputError:
        index, value = self.columns[place], values[row, place]
        if batch is None:
            number, cell = self.n_rows + row + 1, "" if np.isnan(value) else str(value)
        else:
            number = int(batch.row_numbers[row])
            cell = as_strings(batch.columns[index][row : row + 1])[0].as_py().strip()
        if np.isnan(value):
            problem = (
                f"the value is missing{f' ({quoted(cell)})' if cell else ''}. "
                "Drop such rows with --missing drop, fit with --missing impute, or choose other "
                "columns with --columns."
            )
        elif np.isfinite(value):
            problem = f"a weight cannot be negative, but this is {cell}."
        else:
            problem = self._why_unreadable(cell)
        if self.reader.has_layout and not np.isfinite(values[row]).any():
            problem += (
                " If this row is not data, use --header, --skip-after-header or --skip-rows."
                if self.n_rows + row < 5
                else " If this row is a note below the table, use --skip-footer."
            )
        return InputError(f"{self.reader.locate(number, index)}: {problem}")

    def _why_unreadable(self, cell: str) -> str:
        advice = "Correct it, or choose other columns with --columns."
        decimal = self._parser.decimal or "."
        with suppress(ValueError):
            if np.isinf(float(cell)):
                return f"{quoted(cell)} is not a finite number. {advice}"
        if is_number(cell) and other_mark(decimal) in cell:
            return (
                f"{quoted(cell)} is not a number when the decimal mark is '{decimal}'. "
                "Correct it, or set the file's mark with --decimal."
            )
        return f"{quoted(cell)} is not a number. {advice}"
