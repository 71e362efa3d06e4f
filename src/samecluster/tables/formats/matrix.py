"""A matrix, dense or sparse, with some columns beside it that describe its rows."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa

from samecluster.arrays import Matrix, is_sparse
from samecluster.sources.base import chunk_rows
from samecluster.tables.reader import Batch, Reader, distinct

Slicer = Callable[[int], Iterator[Matrix]]
"""Yields a matrix's rows as they are stored, this many at a time."""


class MatrixReader(Reader):
    """Its batches hold nulls for the matrix's columns, which are too many to take one by one."""

    typed = True
    is_matrix = True

    def __init__(
        self,
        name: str,
        names: Sequence[str],
        slicer: Slicer,
        n_stored: int | None,
        beside: pa.Table,
    ) -> None:
        """`n_stored` counts a sparse matrix's entries. The rows' labels come first in `beside`."""
        self.derived = range(len(names))
        self.index_columns = frozenset({len(names)})
        self.is_sparse = n_stored is not None
        self._slicer = slicer
        self._beside = beside
        self._step = chunk_rows(len(names) if n_stored is None else n_stored // (len(beside) or 1))
        self._in_batches: list[int] = []
        header = [*names, *distinct([*names, *beside.column_names])[len(names) :]]
        super().__init__(name, header, len(header))
        kinds = [pa.float64()] * len(names) + beside.schema.types
        self.schema = pa.schema(zip(self.names, kinds, strict=True))

    def slices(self) -> Iterator[Matrix]:
        return self._slicer(self._step)

    def put_in_batches(self, columns: Collection[int]) -> None:
        """From now on, give these columns' cells even if they are the matrix's."""
        self._in_batches = [index for index in columns if index in self.derived]

    def batches(self) -> Iterator[Batch]:
        slices = self.slices()
        for start in range(0, len(self._beside), self._step):
            beside = [each.combine_chunks() for each in self._beside.slice(start, self._step)]
            columns = [pa.nulls(len(beside[0]))] * len(self.derived) + beside
            if self._in_batches:
                taken = next(slices)[:, self._in_batches]
                taken = taken.toarray() if is_sparse(taken) else taken
                for index, values in zip(self._in_batches, taken.T, strict=True):
                    columns[index] = pa.array(np.ascontiguousarray(values))
            yield Batch.at(start + 1, columns)
