"""Judge what a column holds: numbers, categories or other text."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from samecluster.arrays import Floats
from samecluster.model.categories import FEW_VALUES
from samecluster.model.coding import Tally
from samecluster.model.columns import name_key
from samecluster.tables.cells import (
    as_strings,
    is_numeric,
    is_string,
    matches,
    stored_column,
    value_type,
)
from samecluster.tables.parsing import filled_cells
from samecluster.tables.reader import Batch, Reader
from samecluster.tables.spelling import are_categories, is_missing, is_number

_CELLS_PER_BATCH = 64
_ZERO = r"^\s*[-+]?(0+[.,]?0*|[.,]0+)([eE][-+]?[0-9]+)?\s*$"
_SEVERAL = r"^\s*([2-9]|[1-9][0-9]+)([.,]0+)?\s*$"


def kind_of(column: pa.Field) -> str:
    """Arrow shows a type that no library has registered, such as pandas' periods, as integers."""
    extension = (column.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return str(extension or value_type(column.type))


def holds_numbers(column: pa.Field) -> bool:
    return is_numeric(column.type) and kind_of(column) == str(value_type(column.type))


def auto_takes(tally: Tally) -> bool:
    """Whether categorical="auto" takes a column. One in which no value repeats holds ids."""
    present = +tally
    copies = Counter[float]()
    for cell, count in present.items():
        copies[cell.code] += 0 if is_missing(cell.text) else count
    repeats = any(count > 1 for count in copies.values())
    return repeats and are_categories({cell.text for cell in present})


@dataclass
class Contents:
    """About how many cells of a text column are filled, and how many of those are numbers."""

    filled: int = 0
    numbers: float = 0
    example: str = ""
    tally: Tally = field(default_factory=Tally)  # until the distinct cells are too many

    @classmethod
    def of(cls, column: pa.Array) -> "Contents":
        contents = cls()
        if is_string(column.type):
            contents.count(column)
        return contents

    def count(self, column: pa.Array) -> None:
        cells = filled_cells(column)[1]
        judged = cells[:: 1 + len(cells) // _CELLS_PER_BATCH].to_pylist()
        texts = [cell for cell in judged if not is_number(cell)]
        self.filled += len(cells)
        self.numbers += len(cells) * (1 - len(texts) / max(1, len(judged)))
        self.example = self.example or (texts[0] if texts else "")

    @property
    def numeric(self) -> bool:
        """Half is enough: the rest are then reported as bad cells, instead of losing the column."""
        return self.filled > 0 and 2 * self.numbers >= self.filled


class Census:
    """Judges columns of text or Booleans on all their cells, so that row order does not matter."""

    def __init__(self, readers: Sequence[Reader], weights: str | None = None) -> None:
        self._weights = weights
        self._readers = readers
        self._known: dict[str, Contents] = {}
        columns = (column for reader in readers if reader.typed for column in reader.schema)
        self.typed_numbers = {name_key(column.name) for column in columns if holds_numbers(column)}

    def of(self, keys: Collection[str]) -> dict[str, Contents]:
        """By each column's key. Those not yet known take a pass over the files."""
        new = {key: Contents() for key in keys if key not in self._known}
        for reader in self._readers:
            places = [
                (index, new[key])
                for index, (key, column) in enumerate(zip(reader.keys, reader.schema, strict=True))
                if key in new and (is_string(column.type) or kind_of(column) == "bool")
            ]
            for batch in reader.batches() if places else ():
                copies = self._copies(reader, batch)
                present = batch.where(copies > 0).columns
                for index, contents in places:
                    if len(contents.tally) <= 2 * FEW_VALUES:
                        contents.tally += stored_column(batch.columns[index]).tally(copies)
                    if not reader.typed:  # a file without types holds its numbers as text too
                        contents.count(present[index])
        self._known |= new
        return {key: self._known[key] for key in keys}

    def _copies(self, reader: Reader, batch: Batch) -> Floats:
        """Whether each row stands for none, one or several. Its weight is not yet parsed."""
        for index in reader.matcher.candidates(self._weights) if self._weights else ():
            weights = as_strings(batch.columns[index])
            return np.where(matches(weights, _ZERO), 0.0, 1.0 + matches(weights, _SEVERAL))
        return np.ones(batch.n_rows)

    def few_valued(self) -> frozenset[str]:
        """The names of the columns that categorical="auto" takes."""
        names = [pair for each in self._readers for pair in zip(each.names, each.keys, strict=True)]
        found = self.of({key for _, key in names}).items()
        taken = {key for key, own in found if not own.numeric and auto_takes(own.tally)}
        labelled = (each.labelled.intersection(each.names) for each in self._readers)
        return frozenset(name for name, key in names if key in taken).union(*labelled)
