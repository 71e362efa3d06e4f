"""Convert the cells of one file to correctly rounded float64."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.arrays import Floats, Mask
from samecluster.errors import InputError
from samecluster.tables.cells import as_strings, is_string, matches, text_bytes, to_floats
from samecluster.tables.context import Context
from samecluster.tables.messages import quoted
from samecluster.tables.options import GROUP_MARKS
from samecluster.tables.reader import Batch, Reader
from samecluster.tables.spelling import CURRENCY, MISSING, SPACE, other_mark, unsigned_number

UNREADABLE = np.inf  # no cell may be infinite, so one check finds both kinds of bad cell

_MISSING = pa.array(sorted(MISSING))
_SIGN_RULES = (
    ('^"(.*)"$', r"\1"),  # quotes that padding hid from the CSV reader
    ("−", "-"),
    (f"^([-+(]*){CURRENCY}{SPACE}*", r"\1"),
    (f"{SPACE}*{CURRENCY}([-)]?)$", r"\1"),
    (r"^\((.*)\)$", r"-\1"),
    ("^(.*[0-9])-$", r"-\1"),
    (f"{SPACE}*%$", "e-2"),  # shifting the exponent rounds once; dividing would round twice
)
# One stray "1,5" must not turn a file full of "1.234" into thousands.
_MOST_DOUBTFUL_PER_CLEAR = 20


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
            self.decimal = self._find_decimal(batch)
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
        cells = _plain_signs(cells)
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
                "Convert them to one, or leave the column out with --columns."
            )

    def _find_decimal(self, batch: Batch) -> str | None:
        """The decimal mark, or None while no number has had a point or a comma."""
        clear, doubtful = Counter[str](), Counter[str]()
        examples = self._count_marks(batch, clear, doubtful)
        if not clear.total() + doubtful.total():
            return None
        # Semicolons are the custom where 1.234 is a thousand; elsewhere it is a plain decimal.
        if not clear[","] and not doubtful[","] and self._reader.delimiter != ";":
            return "."
        for later in () if clear.total() else self._reader.batches():
            if later.row_numbers[0] > batch.row_numbers[-1]:
                examples = self._count_marks(later, clear, doubtful) | examples
            if clear.total():
                break
        decimal = "," if clear[","] > clear["."] else "."
        mark = other_mark(decimal) if clear.total() or doubtful[","] else "."
        in_sheet = mark == "." and self._reader.delimiter is None  # its own numbers have a point
        if doubtful[mark] > (0 if in_sheet else _MOST_DOUBTFUL_PER_CLEAR * clear[decimal]):
            raise InputError(
                f"{examples[mark]} is ambiguous: the {'comma' if mark == ',' else 'point'} may "
                f"mark decimals or thousands. Say which with --decimal '{mark}' or "
                f"--thousands '{mark}'."
            )
        if decimal == ",":
            self._context.notice("read with a decimal comma.", self._reader.name)
        elif doubtful[","]:
            self._context.notice("commas in numbers are read as thousands.", self._reader.name)
        return decimal

    def _count_marks(
        self, batch: Batch, clear: Counter[str], doubtful: Counter[str]
    ) -> dict[str, str]:
        """Count the cells that can have only one decimal mark, and those like 1,234.

        Returns the place and text of the first doubtful cell with each mark.
        """
        chosen = [index for index in self._columns if is_string(batch.columns[index].type)]
        written = pa.concat_arrays([_MISSING[:0], *(as_strings(batch.columns[i]) for i in chosen)])
        text, examples = text_bytes(written), {}
        if b"," not in text and (b"." not in text or self._reader.delimiter != ";"):
            clear["."] += b"." in text  # the usual file: nothing in it could mean a decimal comma
            return {}
        cells = _plain_signs(pc.utf8_trim_whitespace(written))
        valid = {mark: matches(cells, f"^[-+]?{unsigned_number(mark)}$") for mark in ".,"}
        for mark in ".,":
            clear[mark] += int((valid[mark] & ~valid[other_mark(mark)]).sum())
            found = np.flatnonzero(valid["."] & valid[","] & matches(cells, f"[{mark}]"))
            doubtful[mark] += len(found)
            for first in found[:1].tolist():
                place, row = divmod(first, batch.n_rows)
                where = self._reader.locate(batch.row_numbers[row], chosen[place])
                examples[mark] = f"{where}: {quoted(written[first].as_py())}"
        return examples


def _plain_signs(cells: pa.Array) -> pa.Array:
    """Rewrite currency, percent and accountants' signs, leaving digits and marks alone."""
    if re.search(rb'["$%()\x80-\xff]', text_bytes(cells)) or matches(cells, "-$").any():
        for pattern, replacement in _SIGN_RULES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells
