"""Row operations that give a sparse matrix the bits of its dense twin."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Ints, Labels, Matrix, is_sparse
from samecluster.exact.compiled import compiled, frozen

_DENSE_AT_ONCE = 1 << 20  # values


def dense(rows: Matrix) -> Floats:
    return np.ascontiguousarray(rows.toarray() if is_sparse(rows) else rows, dtype=np.float64)


def dense_slices(rows: Matrix) -> Iterator[tuple[slice, Floats]]:
    """The rows, a few megabytes at a time. There is one slice even if there are no rows."""
    size = max(1, _DENSE_AT_ONCE // max(rows.shape[1], 1))
    for start in range(0, max(rows.shape[0], 1), size):
        yield slice(start, start + size), dense(rows[start : start + size])


def canonical(rows: Matrix) -> Matrix:
    """Float64 rows. Sparse ones have their entries in order, with repeats added up."""
    if not is_sparse(rows):
        return dense(rows)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()  # in their own type, as their dense twin would
    return rows.astype(np.float64, copy=False)


def with_values(rows: Matrix, values: Floats) -> Matrix:
    """A sparse matrix like `rows`, with other stored values."""
    return type(rows)((values, rows.indices, rows.indptr), shape=rows.shape)


def row_range(rows: Matrix, part: slice) -> Matrix:
    """`rows[part]`, without the copy that SciPy would make."""
    if not is_sparse(rows):
        return rows[part]
    from scipy.sparse import csr_array

    starts = rows.indptr[part.start : part.stop + 1]
    entries, found = slice(starts[0], starts[-1]), csr_array((len(starts) - 1, rows.shape[1]))
    found.data, found.indices = rows.data[entries], rows.indices[entries]
    found.indptr = starts - starts[0]
    return found


def flat(rows: Matrix) -> tuple[Floats, NDArray[np.int32], NDArray[np.int64]]:
    """The stored values, their columns (none for dense rows), and where each row starts."""
    if is_sparse(rows):
        parts: tuple[Any, ...] = (
            rows.data,
            rows.indices.astype(np.int32, copy=False),
            rows.indptr.astype(np.int64),
        )
    else:
        parts = rows.ravel(), np.empty(0, np.int32), np.arange(len(rows) + 1) * rows.shape[1]
    return frozen(parts[0]), frozen(parts[1]), frozen(parts[2])


@compiled
def _to_unit_length(values: Floats, starts: NDArray[np.int64], out: Floats) -> None:
    for i in range(len(starts) - 1):
        row, largest, squared = values[starts[i] : starts[i + 1]], 1e-300, 0.0
        for value in row:
            largest = max(largest, abs(value))
        for value in row:
            squared += (value / largest) * (value / largest)
        length = largest * np.sqrt(squared) if squared != 0 else 1.0
        for c in range(len(row)):
            out[starts[i] + c] = row[c] / length


def unit_rows(rows: Matrix) -> Matrix:
    """Each row over its length. A row of zeros stays as it is."""
    values, _, starts = flat(rows)
    _to_unit_length(values, starts, out := np.empty(len(values)))
    return with_values(rows, out) if is_sparse(rows) else out.reshape(rows.shape)


def nonzero_counts(rows: Matrix) -> NDArray[np.int64]:
    return np.asarray((rows != 0).sum(axis=1), dtype=np.int64).ravel()


def blanks_in(rows: Matrix) -> Matrix:
    return with_values(rows, 1.0 * np.isnan(rows.data)) if is_sparse(rows) else np.isnan(rows)


def membership(labels: Labels | Ints, weights: Floats, count: int) -> Matrix:
    """The matrix whose product with some rows is their weighted sum by label."""
    from scipy.sparse import csr_array

    return csr_array((weights, (labels, np.arange(len(labels)))), (count, len(labels)))
