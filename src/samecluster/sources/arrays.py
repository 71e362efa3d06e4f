"""Rows held in memory or in a memory map, dense or sparse."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.sources.base import (
    Chunk,
    Kernel,
    Source,
    State,
    chunk_rows,
    reduce_chunks,
    thread_count,
)
from samecluster.sources.blas import one_blas_thread


class ArraySource(Source):
    """A 2-D array or CSR matrix of any real type. Only a chunk at a time becomes float64."""

    def __init__(
        self,
        rows: Any,
        weights: Floats | None = None,
        n_jobs: int | None = None,
        groups: Floats | None = None,
    ) -> None:
        self.rows, self.weights, self.groups = rows, weights, groups
        self.n_rows, self.n_columns = rows.shape
        stored = rows.nnz // max(self.n_rows, 1) if is_sparse(rows) else self.n_columns
        self._chunk_rows = chunk_rows(stored)
        self._threads = max(1, min(thread_count(n_jobs), -(-self.n_rows // self._chunk_rows)))

    def _slices(self, size: int) -> list[slice]:
        return [slice(start, start + size) for start in range(0, self.n_rows, size)]

    def _part(self, part: slice, keep_single: bool = False) -> Matrix:
        rows = self.rows[part]
        if is_sparse(rows):
            from scipy.sparse import csr_array

            rows = csr_array(rows, copy=True)
            rows.sum_duplicates()  # in its own type, as its dense twin would
            return rows.astype(np.float64, copy=False)
        is_kept = keep_single and rows.dtype == np.float32
        return np.ascontiguousarray(rows, dtype=np.float32 if is_kept else np.float64)

    def chunks(self) -> Iterator[Chunk]:
        for part in self._slices(self._chunk_rows):
            extras = (None if each is None else each[part] for each in (self.weights, self.groups))
            yield Chunk(self._part(part), *extras)

    def reduce(self, kernel: Kernel[State]) -> State:
        return reduce_chunks(kernel, self.chunks(), self._threads)

    def map_rows(self, function: Callable[[Matrix], NDArray[Any]]) -> NDArray[Any]:
        """Apply `function` to each chunk of rows, which may be sparse or float32, in order."""
        template = function(self._part(slice(0, 0)))
        out = np.empty((self.n_rows, *template.shape[1:]), template.dtype)

        def fill(part: slice) -> None:
            out[part] = function(self._part(part, keep_single=True))

        # One kernel reads each row once, so chunks need not stay in the cache.
        parts = self._slices(min(4 * self._chunk_rows, chunk_rows(1)))
        if self._threads == 1:
            for part in parts:
                fill(part)
        else:
            with one_blas_thread(), ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(fill, parts))
        return out
