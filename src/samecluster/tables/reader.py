"""What every file format offers: column names, batches of cells and, if it can, bare numbers."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from samecluster.arrays import Ints, Mask, Matrix
from samecluster.errors import InputError
from samecluster.limits import MAX_COLUMNS, MAX_DECODED_VALUES, MAX_SPARSE_COLUMNS
from samecluster.model.blank_codes import Code
from samecluster.model.columns import ColumnNames, name_key
from samecluster.numerals import listing, quoted
from samecluster.tables.suspects import SAVED_INDEX

Blocks = Callable[[], Iterator[Matrix]]
"""A picklable reader of some rows of some columns, with NaN for a missing value."""


class EmptyFileError(InputError):
    """A file holds nothing at all. Among other files, it is passed over."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty.")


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
    range_index: int | None = None  # a column that only the schema's metadata holds
    derived = range(0)  # items of a list column or of a matrix, which are not written back
    is_matrix = False  # whether those are the data, and the other columns only describe the rows
    is_sparse = False
    dates: frozenset[int] = frozenset()  # columns of numbers that the file shows as dates or times
    labelled: frozenset[str] = frozenset()  # columns in which the file gives every value a label

    def __init__(self, name: str, header: Sequence[str] | None, n_columns: int) -> None:
        check_width(name, len(self.derived) if self.is_matrix else n_columns, self.is_matrix)
        self.name = name
        self.named = header is not None
        made_up = made_up_names(n_columns)
        self.header = made_up if header is None else list(header)
        self.names = distinct([cell.strip() or made_up[i] for i, cell in enumerate(self.header)])
        self.matcher = ColumnNames(self.names)

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Yield every row, in batches that are not empty."""

    def blocks(self, columns: Sequence[int]) -> list[Blocks] | None:
        """Readers of these columns where they lie, or None if they have to be parsed."""
        return None

    def read_as_categories(
        self, index: int, blanks: Collection[Code], known: Collection[str]
    ) -> list[str]:
        """From now on give a column's value labels, if it has any, and return those of `blanks`.

        The labels that a model has as `known` categories keep their meaning.
        """
        return []

    def locate(self, row_number: int, column: int) -> str:
        return f"{self.name}, row {row_number}, column {quoted(self.names[column])}"

    def listed(self, columns: Iterable[int]) -> str:
        return listing(self.names[index] for index in columns)

    def is_saved_index(self, index: int) -> bool:
        """Whether a column holds the row labels that pandas and R save along with a table."""
        name = self.header[index].strip()
        is_corner = self.has_layout and index == 0 and not name and len(self.header) > 1
        return is_corner or index in self.index_columns or bool(SAVED_INDEX.fullmatch(name))

    @cached_property
    def keys(self) -> list[str]:
        """What the same column has in common across files."""
        return distinct([name_key(name) for name in self.names])

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in self.names])


def made_up_names(n_columns: int) -> list[str]:
    return [f"column_{number}" for number in range(1, n_columns + 1)]


def check_width(name: str, n_columns: int, is_matrix: bool = False) -> None:
    if n_columns > (limit := MAX_SPARSE_COLUMNS if is_matrix else MAX_COLUMNS):
        raise InputError(f"{name} has {n_columns:,} columns; the limit is {limit:,}.")


def check_size(name: str, n_values: int) -> None:
    if n_values > MAX_DECODED_VALUES:
        raise InputError(
            f"{name} has {n_values:,} values; the limit for its format is "
            f"{MAX_DECODED_VALUES:,}. Split it into several files."
        )


def without_item(name: str) -> str:
    """The list that a column such as v[3] is an item of. Any other name stays as it is."""
    return re.sub(r"\[[^][]*\]$", "", name)


def distinct(names: Sequence[str]) -> list[str]:
    """Number the repeats of a name: x, x_2, x_3."""
    taken = set(names)
    seen = Counter[str]()
    result = []
    for name in names:
        seen[name] += 1
        numbered = (f"{name}_{number}" for number in count(seen[name]))
        result.append(name if seen[name] == 1 else next(x for x in numbered if x not in taken))
        taken.add(result[-1])
    return result
