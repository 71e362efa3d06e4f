"""Judge what a column holds from its cells."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.tables import arrow
from samecluster.tables.parsing import as_strings, is_string, present
from samecluster.tables.spelling import is_number

_CELLS_PER_BATCH = 64
_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|rowid)|id[ _.-].*|index|idx|#|no\.?|row([ _.]?(no|num|number))?)"
    r"|.*[a-z](Id|ID)"
)
_DATE_NAME = re.compile(
    r"(?i:(.*[ _.-])?(date|datum|datetime|timestamp)([ _.-].*)?|.*ed_at)|.*[a-z]Date"
)
_FEWEST_ID_ROWS = 10


@dataclass
class CellCounts:
    """About how many cells of a text column are filled, and how many of those are numbers."""

    filled: int = 0
    numbers: float = 0
    example: str = ""

    @classmethod
    def of(cls, column: pa.Array) -> "CellCounts":
        tally = cls()
        if is_string(column.type):
            tally.add(column)
        return tally

    def add(self, column: pa.Array) -> None:
        cells = pc.utf8_trim_whitespace(as_strings(column))
        cells = cells.filter(present(cells))
        if not (count := len(cells)):
            return
        if count > _CELLS_PER_BATCH:
            spread = np.linspace(0, count - 1, _CELLS_PER_BATCH).astype(np.int64)
            cells = cells.take(arrow.from_numpy(spread))
        texts = [cell for cell in cells.to_pylist() if not is_number(cell)]
        self.filled += count
        self.numbers += count * (1 - len(texts) / len(cells))
        self.example = self.example or (texts[0] if texts else "")

    @property
    def numeric(self) -> bool:
        """Half is enough: the rest are then reported as bad cells, instead of losing the column."""
        return self.filled > 0 and 2 * self.numbers >= self.filled

    @property
    def mixed(self) -> bool:
        return self.filled > 0 and 10 * self.numbers >= self.filled


def looks_like_date(name: str) -> bool:
    """Whether a numeric column is named like a date: 20240131, or a spreadsheet's day count."""
    return _DATE_NAME.fullmatch(name) is not None


def looks_like_id(name: str, column: pa.Array) -> bool:
    """Whether a numeric column is named like an id, counts the rows, or has leading zeros."""
    if _ID_NAME.fullmatch(name):
        return True
    if not is_string(column.type) and not pa.types.is_integer(column.type):
        return False
    cells = [cell.strip() for cell in as_strings(column[:200]).to_pylist()]
    if not all(re.fullmatch("[0-9]{1,40}", cell) for cell in cells):
        return False
    if any(len(cell) > 2 and cell.startswith("0") for cell in cells):
        return True
    start = int(cells[0])
    return len(cells) >= _FEWEST_ID_ROWS and all(
        int(cell) == start + step for step, cell in enumerate(cells)
    )
