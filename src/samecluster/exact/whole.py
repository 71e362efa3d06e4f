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
def _dense_square(row: Floats, origin: Floats, lanes: Floats) -> None:
    """Column c adds to lane c mod 8. Eight sums run at once, where one would wait for itself."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
    for block in range(len(row) // 8):
        c = np.uint64(8 * block)
        s0 += (row[c] - origin[c]) ** 2
        s1 += (row[c + np.uint64(1)] - origin[c + np.uint64(1)]) ** 2
        s2 += (row[c + np.uint64(2)] - origin[c + np.uint64(2)]) ** 2
        s3 += (row[c + np.uint64(3)] - origin[c + np.uint64(3)]) ** 2
        s4 += (row[c + np.uint64(4)] - origin[c + np.uint64(4)]) ** 2
        s5 += (row[c + np.uint64(5)] - origin[c + np.uint64(5)]) ** 2
        s6 += (row[c + np.uint64(6)] - origin[c + np.uint64(6)]) ** 2
        s7 += (row[c + np.uint64(7)] - origin[c + np.uint64(7)]) ** 2
    lanes[0], lanes[1], lanes[2], lanes[3] = s0, s1, s2, s3
    lanes[4], lanes[5], lanes[6], lanes[7] = s4, s5, s6, s7
    for column in range(len(row) - len(row) % 8, len(row)):
        lanes[column % 8] += (row[column] - origin[column]) ** 2


@compiled
def _length(lanes: Floats) -> float:
    first = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])
    second = (lanes[4] + lanes[5]) + (lanes[6] + lanes[7])
    return max(float(np.sqrt(first + second)), _SHORTEST)


@compiled
def _dense_to_whole(
    rows: Floats, origin: Floats, length: float, out: NDArray[Any], units: Floats
) -> None:
    lanes = np.empty(8)
    for i in range(len(rows)):
        _dense_square(rows[i], origin, lanes)
        factor = length / _length(lanes)
        units[i] = 1 / factor
        for c in range(rows.shape[1]):
            out[i, c] = np.rint((rows[i, c] - origin[c]) * factor)


@compiled
def _sparse_to_whole(
    values: Floats, columns: Labels, starts: Ints, origin: Floats, length: float,
    out: NDArray[Any], units: Floats,
) -> None:  # fmt: skip
    lanes = np.empty(8)
    for i in range(len(units)):
        first, last = np.uint64(starts[i]), np.uint64(starts[i + 1])
        for lane in range(8):
            lanes[lane] = 0.0
        for entry in range(first, last):
            column = np.uint64(columns[entry])
            lanes[column & np.uint64(7)] += (values[entry] - origin[column]) ** 2
        factor = length / _length(lanes)
        units[i] = 1 / factor
        for entry in range(first, last):
            out[entry] = np.rint((values[entry] - origin[np.uint64(columns[entry])]) * factor)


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
        units = np.empty(rows.shape[0])
        if not is_sparse(rows):
            out = np.empty(rows.shape, kind)
            _dense_to_whole(frozen(rows), frozen(origin), length, out, units)
            return cls(out, units)
        out = np.empty(len(rows.data), kind)
        _sparse_to_whole(*flat(rows), frozen(origin), length, out, units)
        return cls(with_values(rows, out), units)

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
