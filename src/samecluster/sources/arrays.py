"""Rows held in memory or in a memory map, dense or sparse."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats
from samecluster.sources.base import (
    Chunk,
    Kernel,
    Source,
    State,
    chunk_rows,
    reduce_chunks,
    thread_count,
)


class ArraySource(Source):
    """A 2-D array or CSR matrix of any real type. Only a chunk at a time becomes dense float64."""

    def __init__(self, rows: Any, weights: Floats | None = None, n_jobs: int | None = None) -> None:
        self.rows = rows
        self.weights = weights
        self.n_rows, self.n_columns = rows.shape
        self._chunk_rows = chunk_rows(self.n_columns)
        self._threads = max(1, min(thread_count(n_jobs), -(-self.n_rows // self._chunk_rows)))

    def _slices(self, size: int) -> list[slice]:
        return [slice(start, start + size) for start in range(0, self.n_rows, size)]

    def _dense(self, part: slice) -> Floats:
        rows = self.rows[part]
        return np.ascontiguousarray(
            rows.toarray() if hasattr(rows, "toarray") else rows, dtype=np.float64
        )

    def chunks(self) -> Iterator[Chunk]:
        for part in self._slices(self._chunk_rows):
            yield Chunk(self._dense(part), None if self.weights is None else self.weights[part])

    def reduce(self, kernel: Kernel[State]) -> State:
        return reduce_chunks(kernel, self.chunks(), self._threads)

    def map_rows(self, function: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """Apply `function` to each chunk of rows, and join the results in order."""
        template = function(self._dense(slice(0, 0)))
        out = np.empty((self.n_rows, *template.shape[1:]), template.dtype)

        def fill(part: slice) -> None:
            out[part] = function(self._dense(part))

        # One kernel reads each row once, so chunks need not stay in the cache.
        parts = self._slices(min(4 * self._chunk_rows, chunk_rows(1)))
        if self._threads == 1:
            for part in parts:
                fill(part)
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(fill, parts))
        return out
