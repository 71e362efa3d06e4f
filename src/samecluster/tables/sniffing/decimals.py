"""Find whether a file writes decimals with a point or a comma."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.errors import InputError, option
from samecluster.tables.cells import as_strings, is_string, matches, text_bytes
from samecluster.tables.context import Context
from samecluster.tables.messages import quoted
from samecluster.tables.reader import Batch, Reader
from samecluster.tables.spelling import other_mark, unsigned_number
from samecluster.tables.tidying import plain_signs, without_flags

# One stray "1,5" must not turn a file full of "1.234" into thousands.
_MOST_DOUBTFUL_PER_CLEAR = 20


def find_decimal(
    reader: Reader, columns: Sequence[int], batch: Batch, context: Context
) -> str | None:
    """The decimal mark, or None while no number has had a point or a comma."""
    marks = _Marks(reader, columns, context.options.strip_flags)
    marks.count(batch)
    clear, doubtful = marks.clear, marks.doubtful
    if not clear.total() + doubtful.total():
        return None
    # Semicolons are the custom where 1.234 is a thousand; elsewhere it is a plain decimal.
    if not clear[","] and not doubtful[","] and reader.delimiter != ";":
        return "."
    for later in () if clear.total() else reader.batches():
        if later.row_numbers[0] > batch.row_numbers[-1]:
            marks.count(later)
        if clear.total():
            break
    decimal = "," if clear[","] > clear["."] else "."
    mark = other_mark(decimal) if clear.total() or doubtful[","] else "."
    in_sheet = mark == "." and reader.delimiter is None  # its own numbers have a point
    if doubtful[mark] > (0 if in_sheet else _MOST_DOUBTFUL_PER_CLEAR * clear[decimal]):
        raise InputError(
            f"{marks.examples[mark]} is ambiguous: the {'comma' if mark == ',' else 'point'} may "
            f"mark decimals or thousands. Say which with {option('decimal', mark)} or "
            f"{option('thousands', mark)}."
        )
    if decimal == ",":
        context.notice("read with a decimal comma.", reader.name)
    elif doubtful[","]:
        context.notice("commas in numbers are read as thousands.", reader.name)
    return decimal


class _Marks:
    """By mark: the cells that can have only that decimal mark, and those like 1,234."""

    def __init__(self, reader: Reader, columns: Sequence[int], strips_flags: bool) -> None:
        self._reader = reader
        self._columns = columns
        self._strips_flags = strips_flags
        self.clear = Counter[str]()
        self.doubtful = Counter[str]()
        self.examples: dict[str, str] = {}  # the place and text of the first doubtful cell

    def count(self, batch: Batch) -> None:
        chosen = [index for index in self._columns if is_string(batch.columns[index].type)]
        if not chosen:
            return
        written = pa.concat_arrays([as_strings(batch.columns[index]) for index in chosen])
        text = text_bytes(written)
        if b"," not in text and (b"." not in text or self._reader.delimiter != ";"):
            self.clear["."] += b"." in text  # the usual file: nothing could be a decimal comma
            return
        cells = pc.utf8_trim_whitespace(without_flags(written) if self._strips_flags else written)
        cells = plain_signs(cells)
        valid = {mark: matches(cells, f"^[-+]?{unsigned_number(mark)}$") for mark in ".,"}
        for mark in ".,":
            self.clear[mark] += int((valid[mark] & ~valid[other_mark(mark)]).sum())
            found = np.flatnonzero(valid["."] & valid[","] & matches(cells, f"[{mark}]"))
            self.doubtful[mark] += len(found)
            for first in found[:1].tolist():
                place, row = divmod(first, batch.n_rows)
                where = self._reader.locate(batch.row_numbers[row], chosen[place])
                self.examples.setdefault(mark, f"{where}: {quoted(written[first].as_py())}")
