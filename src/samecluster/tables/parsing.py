"""Convert the cells of one file to correctly rounded float64."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.arrays import Floats, Mask
from samecluster.errors import InputError, option
from samecluster.numerals import MISSING, quoted
from samecluster.tables.cells import as_strings, is_string, matches, text_bytes, to_floats
from samecluster.tables.context import Context
from samecluster.tables.options import GROUP_MARKS
from samecluster.tables.reader import Batch, Reader
from samecluster.tables.sniffing.decimals import find_decimal
from samecluster.tables.spelling import (
    CURRENCY,
    SPACE,
    other_mark,
    plain_signs,
    unsigned_number,
    without_flags,
)

UNREADABLE = np.inf  # no cell may be infinite, so one check finds both kinds of bad cell

_MISSING = pa.array(sorted(MISSING))


def filled_cells(column: pa.Array) -> tuple[Mask, pa.Array]:
    """Which cells are no spelling of "missing", and those cells without their padding."""
    cells = pc.utf8_trim_whitespace(as_strings(column))
    filled = pc.invert(pc.is_in(pc.ascii_lower(cells), value_set=_MISSING))
    return np.asarray(filled), cells.filter(filled)


class NumberParser:
    """Reads some columns of a file, all with one decimal mark."""

    def __init__(self, reader: Reader, columns: Sequence[int], context: Context) -> None:
        self._reader = reader
        self._columns = columns
        self._context = context
        self._currencies: dict[int, set[str]] = {}
        self.decimal = context.options.decimal_mark

    def parse(self, batch: Batch) -> Floats:
        """Return the values, with NaN for a missing cell and UNREADABLE for a bad one."""
        if self.decimal is None:
            self.decimal = find_decimal(self._reader, self._columns, batch, self._context)
        values = np.empty((batch.n_rows, len(self._columns)))
        for place, index in enumerate(self._columns):
            column = batch.columns[index]
            if is_string(column.type):
                values[:, place] = self._parse_text(as_strings(column), index)
            else:
                values[:, place] = to_floats(column)
        return values

    def with_points(self, cells: pa.Array) -> pa.Array:
        """Categories, with the file's decimal comma as a point in those that are numbers."""
        if (self.decimal or ("," if self._reader.delimiter == ";" else ".")) == ".":
            return cells
        return pc.replace_substring_regex(cells, r"^(\s*-?[0-9]+),([0-9]+\s*)$", r"\1.\2")

    def _parse_text(self, cells: pa.Array, index: int) -> Floats:
        if (values := self._parse_plain(cells)) is not None:
            return values
        if self._context.options.strip_flags:
            cells = without_flags(cells)
        filled, cells = filled_cells(cells)
        parsed = self._parse_plain(cells)
        values = np.full(len(filled), np.nan)
        values[filled] = self._parse_any(cells, index) if parsed is None else parsed
        return values

    def _parse_plain(self, cells: pa.Array) -> Floats | None:
        if self.decimal == ",":
            if b"." in text_bytes(cells):
                return None
            cells = pc.replace_substring(cells, ",", ".")
        with suppress(pa.ArrowInvalid):
            to_floats(cells[:32])  # Arrow is slow to fail on many cells
            return to_floats(cells)
        return None

    def _parse_any(self, cells: pa.Array, index: int) -> Floats:
        self._check_units(text_bytes(cells).decode(), index)
        decimal = self.decimal or "."
        values = np.full(len(cells), UNREADABLE)
        values[matches(cells, "(?i)^true$")] = 1
        values[matches(cells, "(?i)^false$")] = 0
        cells = plain_signs(cells)
        valid = pc.match_substring_regex(cells, f"^[-+]?{unsigned_number(decimal)}$")
        digits = cells.filter(valid)
        digits = pc.replace_substring_regex(digits, f"[{other_mark(decimal)}{GROUP_MARKS}]", "")
        values[np.asarray(valid)] = to_floats(pc.replace_substring(digits, ",", "."))
        return values

    def _check_units(self, text: str, index: int) -> None:
        file, column = self._reader.name, quoted(self._reader.names[index])
        if re.search(f"[0-9]{SPACE}*%", text):
            self._context.notice(f"Column {column} holds percentages: 12% is read as 0.12.")
        signs = self._currencies.setdefault(index, set())
        signs.update(re.findall(CURRENCY, text))
        if len(signs) > 1:
            raise InputError(
                f"{file}, column {column} mixes currencies ({' '.join(sorted(signs))}). "
                f"Convert them to one, or leave the column out with {option('columns')}."
            )
