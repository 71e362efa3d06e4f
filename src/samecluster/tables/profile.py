"""Judge what a column holds from its cells."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from samecluster.tables.parsing import as_strings, is_string, present
from samecluster.tables.spelling import is_number

_CELLS_PER_BATCH = 64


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
        judged = cells[:: 1 + len(cells) // _CELLS_PER_BATCH].to_pylist()
        texts = [cell for cell in judged if not is_number(cell)]
        self.filled += len(cells)
        self.numbers += len(cells) * (1 - len(texts) / max(1, len(judged)))
        self.example = self.example or (texts[0] if texts else "")

    @property
    def numeric(self) -> bool:
        """Half is enough: the rest are then reported as bad cells, instead of losing the column."""
        return self.filled > 0 and 2 * self.numbers >= self.filled

    @property
    def mixed(self) -> bool:
        return self.filled > 0 and 10 * self.numbers >= self.filled
