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

from samecluster.arrays import Floats, Labels, Matrix, is_sparse
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.distances import nearest
from samecluster.exact.sparse import dense, dense_slices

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
            if score < second:
                if score < best:
                    best, second, label = score, best, j
                else:
                    second = score
        labels[i], scores[0, i], scores[1, i] = label, best, second


def squared_lengths(rows: Matrix) -> Floats:
    """Approximate, unless the values are small whole numbers."""
    found = (
        rows.multiply(rows).sum(axis=1) if is_sparse(rows) else np.einsum("ij,ij->i", rows, rows)
    )
    return np.asarray(found, dtype=np.float64).ravel()


class _Product:
    """Centres as one type of product reads them, after a shift."""

    def __init__(self, centers: Floats, kind: type[np.floating[Any]], shift: Floats | None) -> None:
        with np.errstate(all="ignore"):
            self.shift = None if shift is None else shift.astype(kind)
            moved = centers if self.shift is None else centers - self.shift
            self.transposed = np.ascontiguousarray(moved.T, dtype=kind)
            self.norms = squared_lengths(moved)
        self.longest = float(np.sqrt(self.norms.max()))
        self.roundoff, self.tiny = float(np.finfo(kind).eps) / 2, float(np.finfo(kind).tiny)
        self.largest = float(np.sqrt(np.finfo(kind).max)) / 4

    def screen(self, rows: Matrix) -> tuple[Labels, Floats, NDArray[np.bool_]]:
        """Labels, approximate squared distances, and whether each label is certain."""
        count, terms = rows.shape[0], 1.1 * (rows.shape[1] + 8)
        labels, scores = np.empty(count, np.int32), np.empty((2, count))
        with np.errstate(all="ignore"):
            rows = rows if self.shift is None else rows - self.shift
            two_best(frozen(rows @ self.transposed), self.norms, labels, scores)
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

    def nearest(self, rows: Matrix) -> tuple[Labels, Floats]:
        """Exact labels. The squared distances are approximate, but finite only if the exact are."""
        if is_sparse(rows):
            product = self._unshifted
        elif rows.shape[1] < LEAST_COLUMNS:
            return nearest(dense(rows), self.centers)
        else:
            product = self._single if rows.dtype == np.float32 else self._double
        count, size = rows.shape[0], max(256, _SCORES_AT_ONCE // len(self.centers))
        labels, squared, certain = np.empty(count, np.int32), np.empty(count), np.empty(count, bool)
        for start in range(0, count, size):
            part = slice(start, start + size)
            labels[part], squared[part], certain[part] = product.screen(rows[part])
        if len(doubtful := np.flatnonzero(~certain)):
            for part, block in dense_slices(rows[doubtful]):
                labels[doubtful[part]], squared[doubtful[part]] = nearest(block, self.centers)
        return labels, squared
