"""Rows held in memory or in a memory map, dense or sparse."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.exact.sparse import canonical, dense, row_range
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

_MAPPED_CHUNKS = 4
_MOST_TIDIED = 1 << 21  # stored values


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
        """At most `size` rows each, and as many for each thread."""
        count = self._threads * -(-self.n_rows // (size * self._threads))
        size = max(1, -(-self.n_rows // max(count, 1)))
        return [slice(start, start + size) for start in range(0, self.n_rows, size)]

    def _part(self, part: slice, as_stored: bool = False) -> Matrix:
        """`as_stored` spares float32 rows a conversion, and float64 sparse ones their sorting."""
        rows = row_range(self.rows, part)
        if is_sparse(rows):
            return rows if as_stored and rows.dtype == np.float64 else canonical(rows)
        return np.ascontiguousarray(rows) if as_stored and rows.dtype == np.float32 else dense(rows)

    def _chunks(self, size: int, as_stored: bool) -> Iterator[Chunk]:
        for part in self._slices(size):
            extras = (None if each is None else each[part] for each in (self.weights, self.groups))
            yield Chunk(self._part(part, as_stored), *extras)

    def chunks(self) -> Iterator[Chunk]:
        return self._chunks(self._chunk_rows, as_stored=False)

    def _tidied(self) -> bool:
        """Whether sparse rows are in order. A small matrix is sorted once, and not in each pass."""
        if self.rows.nnz <= _MOST_TIDIED:
            self.rows = canonical(self.rows)
        return bool(self.rows.has_canonical_format)

    def reduce(self, kernel: Kernel[State]) -> State:
        # Threads take chunks one at a time, so float32 rows are converted after that, if at all.
        is_single = self.rows.dtype == np.float32 and not is_sparse(self.rows)
        is_tidy = is_sparse(self.rows) and self._tidied()
        size = self._chunk_rows * (1 + (is_single and getattr(kernel, "takes_single", False)))
        return reduce_chunks(kernel, self._chunks(size, is_single or is_tidy), self._threads)

    def map_rows(self, function: Callable[[Matrix], NDArray[Any]]) -> NDArray[Any]:
        """Apply `function` to each chunk of rows, as stored or as float64, in order."""
        template = function(self._part(slice(0, 0)))
        out = np.empty((self.n_rows, *template.shape[1:]), template.dtype)

        def fill(part: slice) -> None:
            out[part] = function(self._part(part, as_stored=True))

        # One kernel reads each row once, so chunks need not stay in the cache.
        parts = self._slices(min(_MAPPED_CHUNKS * self._chunk_rows, chunk_rows(1)))
        if self._threads == 1:
            for part in parts:
                fill(part)
        else:
            with one_blas_thread(), ThreadPoolExecutor(self._threads - 1) as pool:
                others = pool.map(fill, [p for i, p in enumerate(parts) if i % self._threads])
                for part in parts[:: self._threads]:  # this thread is already running
                    fill(part)
                list(others)
        return out
