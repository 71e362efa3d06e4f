"""What every file format offers: column names, batches of cells and, if it can, bare numbers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from samecluster.arrays import Floats, Ints, Mask
from samecluster.errors import InputError
from samecluster.limits import MAX_COLUMNS
from samecluster.tables.messages import Notes, quoted
from samecluster.tables.options import ReadOptions
from samecluster.tables.workspace import Workspace

Blocks = Callable[[], Iterator[Floats]]
"""A picklable reader of some rows of some columns, with NaN for a missing value."""


class EmptyFileError(InputError):
    """A file holds nothing at all. Among other files, it is passed over."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty.")


@dataclass(frozen=True)
class Context:
    """What the readers of one table share."""

    options: ReadOptions
    workspace: Workspace
    notes: Notes
    named: tuple[str, ...] = ()  # the columns that the user or a model asks for


class Batch(NamedTuple):
    """Consecutive rows of a file, column by column, with the row numbers a user would see."""

    columns: list[pa.Array]
    row_numbers: Ints

    @classmethod
    def at(cls, first_row: int, columns: list[pa.Array]) -> "Batch":
        return cls(columns, np.arange(first_row, first_row + len(columns[0]), dtype=np.int64))

    @property
    def n_rows(self) -> int:
        return len(self.row_numbers)

    def where(self, keep: Mask) -> "Batch":
        if keep.all():
            return self
        flags = pa.array(keep)
        return Batch([column.filter(flags) for column in self.columns], self.row_numbers[keep])


class Reader(ABC):
    """One open file. It holds no handle between calls."""

    typed = False  # whether columns have types; otherwise every cell is a string, never null
    has_layout = False  # whether titles, a header and a footer are rows among the others
    delimiter: str | None = None
    index_columns: frozenset[int] = frozenset()  # row labels, such as pandas and R save
    implied: int | None = None  # a column that only the schema's metadata holds
    derived = range(0)  # the last columns, if they are items of a list column

    def __init__(self, name: str, header: Sequence[str] | None, n_columns: int) -> None:
        check_width(name, n_columns)
        self.name = name
        self.named = header is not None
        made_up = [f"column_{number}" for number in range(1, n_columns + 1)]
        self.header = made_up if header is None else list(header)
        self.names = distinct([cell.strip() or made_up[i] for i, cell in enumerate(self.header)])

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Yield every row, in batches that are not empty."""

    def blocks(self, columns: Sequence[int]) -> list[Blocks] | None:
        """Readers of these columns where they lie, or None if they have to be parsed."""
        return None

    def locate(self, row_number: int, column: int) -> str:
        return f"{self.name}, row {row_number}, column {quoted(self.names[column])}"

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in self.names])


def check_width(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"{name} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def distinct(names: Sequence[str]) -> list[str]:
    """Number the repeats of a name: x, x_2, x_3."""
    taken = set(names)
    repeats: dict[str, int] = {}
    result = []
    for name in names:
        unique = name
        if name in repeats:
            while unique in taken:
                repeats[name] += 1
                unique = f"{name}_{repeats[name]}"
            taken.add(unique)
        repeats.setdefault(name, 1)
        result.append(unique)
    return result
