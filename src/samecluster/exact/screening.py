"""Nearest centres of wide rows: BLAS screens the candidates, and never decides a near tie.

A matrix product gives each score |c|² − 2x·c. In any order of adding, with unit roundoff u and d
columns, its error is under 2(d + 8)·u·|x|·|c|, and that of the exact kernel is under
(d + 8)·2⁻⁵³·(|x| + |c|)². A row whose two best scores lie further apart than twice the sum has the
exact kernel's label. Every other row goes to that kernel.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Ints, Labels, Matrix, is_sparse
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.distances import nearest
from samecluster.exact.sparse import dense, dense_slices, flat, row_range

LEAST_COLUMNS = 24  # below this, the exact kernel is as quick
_SCORES_AT_ONCE = 1 << 18
_FAR_OFFSET = 64.0  # centres this many times further from zero than from each other are shifted


@compiled
def two_best(products: NDArray[Any], norms: Floats, labels: Labels, scores: Floats) -> None:
    """For each row, the centre with the least |c|² − 2x·c, that score, and the next least."""
    for i in range(len(products)):
        best, second, label = np.inf, np.inf, 0
        for j in range(len(norms)):
            score = norms[j] - 2.0 * products[i, j]
            # Arithmetic instead of branches, which few centres would make unpredictable.
            label = j if score < best else label
            second, best = min(second, max(best, score)), min(best, score)
        labels[i], scores[0, i], scores[1, i] = label, best, second


@compiled
def _two_best_across(products: NDArray[Any], norms: Floats, labels: Labels, scores: Floats) -> None:
    """`two_best` for products of shape (centres, rows), which lets rows share a vector."""
    best, second, places = scores[0], scores[1], np.zeros(len(labels))
    best[:] = second[:] = np.inf
    for j in range(len(norms)):
        for i in range(len(labels)):
            score, least = norms[j] - 2.0 * products[j, i], best[i]
            places[i] = max(places[i], np.float64(j) if score < least else 0.0)
            second[i], best[i] = min(second[i], max(least, score)), min(least, score)
    for i in range(len(labels)):
        labels[i] = np.int32(places[i])


@compiled
def _sparse_products(
    values: Floats,
    columns: Labels,
    starts: Ints,
    transposed: Floats,
    products: Floats,
    sizes: Floats,
) -> None:
    """Also each row's sum of squares, and of sizes, which bounds its length even with repeats."""
    for i in range(len(products)):
        squares = whole = 0.0
        for entry in range(starts[i], starts[i + 1]):
            value, column = values[np.uint64(entry)], np.uint64(columns[np.uint64(entry)])
            squares, whole = squares + value * value, whole + abs(value)
            for j in range(products.shape[1]):
                products[i, j] += value * transposed[column, j]
        sizes[0, i], sizes[1, i] = squares, whole


def _multiplied(rows: Matrix, transposed: Floats) -> tuple[Floats, Floats, Floats]:
    products, sizes = np.zeros((rows.shape[0], transposed.shape[1])), np.empty((2, rows.shape[0]))
    _sparse_products(*flat(rows), transposed, products, sizes)
    return products, sizes[0], sizes[1]


def squared_lengths(rows: Matrix) -> Floats:
    """Approximate, unless the values are small whole numbers."""
    if not is_sparse(rows):
        return np.asarray((rows[:, None, :] @ rows[:, :, None]).ravel(), dtype=np.float64)
    return _multiplied(rows, np.empty((rows.shape[1], 0)))[1]


class _Product:
    """Centres as one type of product reads them, after a shift."""

    def __init__(self, centers: Floats, kind: type[np.floating[Any]], shift: Floats | None) -> None:
        with np.errstate(all="ignore"):
            self.shift = None if shift is None else shift.astype(kind)
            moved = centers if self.shift is None else centers - self.shift
            self.centers: NDArray[Any] = np.ascontiguousarray(moved, dtype=kind)
            self.norms = squared_lengths(moved)
        self.longest = float(np.sqrt(self.norms.max()))
        self.roundoff, self.tiny = float(np.finfo(kind).eps) / 2, float(np.finfo(kind).tiny)
        self.largest = float(np.sqrt(np.finfo(kind).max)) / 4

    @cached_property
    def _transposed(self) -> Floats:
        return np.ascontiguousarray(self.centers.T)

    def screen(self, rows: Matrix) -> tuple[Labels, Floats, NDArray[np.bool_]]:
        """Labels, approximate squared distances, and whether each label is certain."""
        count, terms = rows.shape[0], 1.1 * (rows.shape[1] + 8)
        labels, scores = np.empty(count, np.int32), np.empty((2, count))
        with np.errstate(all="ignore"):
            rows = rows if self.shift is None else rows - self.shift
            if is_sparse(rows):
                products, squared, lengths = _multiplied(rows, self._transposed)
                two_best(frozen(products), self.norms, labels, scores)
            else:
                _two_best_across(self.centers @ rows.T, self.norms, labels, scores)
                squared = squared_lengths(rows)
                lengths = np.sqrt(squared + terms * self.tiny)
            reach = lengths + self.longest
            error = 2 * self.roundoff * lengths * self.longest + 2.0**-53 * reach * reach
            error = terms * (error + 4 * self.tiny * (1 + reach))  # the last part is underflow
            certain = (scores[1] - scores[0] > 2 * error) & (reach < self.largest)
            return labels, np.maximum(squared + scores[0], 0.0), certain


class Screen:
    """Labels equal to those of `nearest`, for float32, float64 or sparse rows."""

    def __init__(self, centers: Floats) -> None:
        self.centers = centers

    @cached_property
    def _shift(self) -> Floats | None:
        with np.errstate(all="ignore"):
            middle = self.centers.mean(axis=0)
            apart = np.abs(self.centers - middle).max()
            return middle if np.abs(middle).max() > _FAR_OFFSET * apart else None

    @cached_property
    def _single(self) -> _Product:
        return _Product(self.centers, np.float32, self._shift)

    @cached_property
    def _double(self) -> _Product:
        return _Product(self.centers, np.float64, self._shift)

    @cached_property
    def _unshifted(self) -> _Product:
        return self._double if self._shift is None else _Product(self.centers, np.float64, None)

    def _exactly(self, rows: Matrix) -> tuple[Labels, Floats]:
        return nearest(dense(rows), self.centers)

    def nearest(self, rows: Matrix) -> tuple[Labels, Floats]:
        """Exact labels. The squared distances are approximate, but finite only if the exact are."""
        if is_sparse(rows):
            product = self._unshifted
        elif rows.shape[1] < LEAST_COLUMNS:
            return self._exactly(rows)
        else:
            product = self._single if rows.dtype == np.float32 else self._double
        count, size = rows.shape[0], max(256, _SCORES_AT_ONCE // len(self.centers))
        labels, squared, certain = np.empty(count, np.int32), np.empty(count), np.empty(count, bool)
        for start in range(0, count, size):
            part = slice(start, start + size)
            block = rows if size >= count else row_range(rows, part)
            labels[part], squared[part], certain[part] = product.screen(block)
        if len(doubtful := np.flatnonzero(~certain)):
            # Float64 settles nearly all that float32 leaves open, and far sooner than the kernel.
            settle = (
                self.nearest if rows.dtype == np.float32 and not is_sparse(rows) else self._exactly
            )
            for part, block in dense_slices(rows[doubtful]):
                labels[doubtful[part]], squared[doubtful[part]] = settle(block)
        return labels, squared
