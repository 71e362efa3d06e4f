"""Rows as whole numbers times a unit of their own, so short that any dot product is exact.

By Cauchy and Schwarz no partial sum exceeds the product of two lengths. BLAS then gives the same
bits in any order of adding, and so does a sparse product.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Ints, Labels, Matrix, is_sparse
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.sparse import flat, with_values

# Rounding lengthens the widest row by at most 256, and the squares stay under 2²⁴ and 2⁵³.
COARSE_LENGTH = 3800.0
FINE_LENGTH = float(1 << 26)
_SHORTEST = 1e-150


@compiled
def _length(squares: Floats) -> float:
    """Column c adds to lane c mod 8. Eight sums run at once, where one would wait for itself."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
    for block in range(len(squares) // 8):
        c = 8 * block
        s0, s1, s2 = s0 + squares[c], s1 + squares[c + 1], s2 + squares[c + 2]
        s3, s4, s5 = s3 + squares[c + 3], s4 + squares[c + 4], s5 + squares[c + 5]
        s6, s7 = s6 + squares[c + 6], s7 + squares[c + 7]
    return max(float(np.sqrt(((s0 + s1) + (s2 + s3)) + ((s4 + s5) + (s6 + s7)))), _SHORTEST)


@compiled
def _to_whole(
    values: Floats, columns: Labels, starts: Ints, origin: Floats, length: float,
    out: NDArray[Any], units: Floats,
) -> None:  # fmt: skip
    width = len(origin)
    offsets, squares = np.empty(width), np.zeros(8 if len(columns) else width + -width % 8)
    for i in range(len(units)):
        first, size = np.uint64(starts[i]), np.uint64(starts[i + 1] - starts[i])
        if len(columns):
            squares[:] = 0.0
            for c in range(size):
                column = np.uint64(columns[first + c])
                offset = offsets[c] = values[first + c] - origin[column]
                squares[column & np.uint64(7)] += offset * offset
        else:
            for c in range(size):
                offset = offsets[c] = values[first + c] - origin[c]
                squares[c] = offset * offset
        factor = length / _length(squares)
        units[i] = 1 / factor
        for c in range(size):
            out[first + c] = np.rint(offsets[c] * factor)


@compiled
def _row_dots(left: NDArray[Any], right: Floats, out: Floats) -> None:
    for i in range(len(out)):
        found = 0.0
        for c in range(left.shape[1]):
            found += left[i, c] * right[i, c]
        out[i] = found


def row_dots(left: NDArray[Any], right: Floats) -> Floats:
    """Each row of `left` times that of `right`, added from first to last."""
    _row_dots(frozen(left), frozen(right), out := np.empty(len(left)))
    return out


def _product(left: Matrix, right: NDArray[Any]) -> NDArray[Any]:
    """Nothing here can overflow, but BLAS on ARM may leave a stray flag, which NumPy warns of."""
    with np.errstate(all="ignore"):
        return np.asarray(left @ right)


@dataclass(frozen=True, eq=False)
class WholeVectors:
    """Row i stands for `values[i] * units[i]`."""

    values: Matrix
    units: Floats

    @classmethod
    def of(cls, rows: Matrix, origin: Floats, is_fine: bool) -> "WholeVectors":
        """The rows less `origin`, which must be zero in any column that a sparse row leaves out.

        Coarse rows are float32, and right to about one part in 10⁴ along any direction. Fine ones
        are float64, and right to one in 10⁸.
        """
        kind, length = (np.float64, FINE_LENGTH) if is_fine else (np.float32, COARSE_LENGTH)
        out, units = np.empty(rows.size, kind), np.empty(rows.shape[0])
        _to_whole(*flat(rows), frozen(origin), length, out, units)
        return cls(with_values(rows, out) if is_sparse(rows) else out.reshape(rows.shape), units)

    @property
    def is_fine(self) -> bool:
        return bool(self.values.dtype == np.float64)

    @cached_property
    def _transposed(self) -> NDArray[Any]:
        return np.ascontiguousarray(self.values.T)

    @cached_property
    def squares(self) -> Floats:
        """The squared length of each dense row."""
        whole = _product(self.values[:, None, :], self.values[:, :, None]).ravel()
        return np.asarray(whole * self.units * self.units)

    def whole_products(self, other: "WholeVectors") -> NDArray[Any]:
        """Each of these rows times each of the dense `other`, before either's unit."""
        return _product(self.values, other._transposed)

    def products(self, other: "WholeVectors") -> Floats:
        return np.asarray(self.whole_products(other) * self.units[:, None] * other.units)

    def dots(self, rows: Floats) -> Floats:
        """Each of these dense rows times the row of `rows` in the same place."""
        return np.asarray(row_dots(self.values, rows) * self.units)

    def squared_distances(self) -> Floats:
        """Between each pair of these dense rows, and infinite from a row to itself."""
        between = np.maximum(self.squares[:, None] + self.squares - 2 * self.products(self), 0.0)
        np.fill_diagonal(between, np.inf)
        return np.asarray(between)
