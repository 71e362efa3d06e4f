"""Share each row among the clusters that score nearly its best, and add the shares up exactly.

A cluster has two slots, one for each side of a plane through it. So every step also tries a split.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Ints, Labels, Matrix, Words
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.sparse import flat
from samecluster.exact.sums import NO_WEIGHTS, UNIT, ExactSums, to_fixed
from samecluster.exact.whole import WholeVectors


@compiled
def _share(
    products: NDArray[Any], units: Floats, scaling: Floats, biases: Floats, gaps: Floats,
    softness: float, firsts: Ints, clusters: Labels, shares: Floats, overlaps: Floats,
) -> None:  # fmt: skip
    k = len(biases)
    scores = np.empty(k)
    count = np.uint64(0)
    for i in range(len(products)):
        for j in range(k):
            scores[j] = products[i, j] * units[i] * scaling[j] - biases[j]
        best, second, label = -np.inf, -np.inf, 0
        for j in range(k):
            label = j if scores[j] > best else label
            second, best = max(second, min(best, scores[j])), max(best, scores[j])
        nearness = max(1 - 2 * (best - second) / gaps[label], 0.0) ** 2
        overlaps[i] = nearness / (1 + nearness)

        first = count
        width = softness * gaps[label]
        if best - second >= width:
            clusters[count], shares[count] = label, 1.0
            count += np.uint64(1)
        else:
            for j in range(k):  # written without a branch, which would be unpredictable
                clusters[count], shares[count] = j, width - (best - scores[j])
                count += np.uint64(best - scores[j] < width)
            whole = 0.0
            for place in range(first, count):
                shares[place] = (shares[place] / width) ** 2
                whole += shares[place]
            for place in range(first, count):
                shares[place] /= whole
        firsts[i + 1] = count


@compiled
def _choose_sides(
    values: NDArray[Any], columns: Labels, starts: Ints, units: Floats, normals: Labels,
    thresholds: Floats, firsts: Ints, slots: Labels,
) -> None:  # fmt: skip
    for i in range(len(units)):
        first, size = np.uint64(starts[i]), np.uint64(starts[i + 1] - starts[i])
        for place in range(np.uint64(firsts[i]), np.uint64(firsts[i + 1])):
            j = np.uint64(slots[place])
            along = np.int64(0)
            if len(columns):
                for entry in range(first, first + size):
                    along += np.int64(values[entry]) * normals[j, np.uint64(columns[entry])]
            elif values.itemsize == 4:  # coarse sums fit in 32 bits, which doubles the lanes
                short = np.int32(0)
                for c in range(size):
                    short = np.int32(short + np.int32(values[first + c]) * normals[j, c])
                along += short
            else:
                for c in range(size):
                    along += np.int64(np.int32(values[first + c])) * normals[j, c]
            slots[place] = 2 * slots[place] + (along * units[i] > thresholds[j])


@dataclass(frozen=True, eq=False)
class Planes:
    """A plane through each cluster. A row x lies above it if x·normal exceeds the threshold."""

    normals: Labels  # whole numbers
    thresholds: Floats


@dataclass(frozen=True, eq=False)
class Shares:
    """Row i gives `shares[p]` to `slots[p]`, for each p from `firsts[i]` up to `firsts[i + 1]`."""

    firsts: Ints
    slots: Labels
    shares: Floats
    overlaps: Floats  # from ½ for a row on a boundary, to 0 halfway from there to its centre

    @classmethod
    def of(
        cls, products: NDArray[Any], units: Floats, scaling: Floats, biases: Floats, gaps: Floats,
        softness: float,
    ) -> "Shares":  # fmt: skip
        """Scores are product × the row's unit × the cluster's scaling − the cluster's bias.

        A share falls as a square, and ends `softness` times the best cluster's gap below the best.
        """
        room = products.size + 1
        firsts = np.zeros(len(products) + 1, np.int64)
        found = cls(firsts, np.empty(room, np.int32), np.empty(room), np.empty(len(products)))
        _share(
            frozen(products), frozen(units), frozen(scaling), frozen(biases), frozen(gaps),
            softness, firsts, found.slots, found.shares, found.overlaps,
        )  # fmt: skip
        return found

    def split(self, rows: WholeVectors, planes: Planes) -> None:
        """Turn cluster j into slot 2j, or 2j + 1 for a row above its plane."""
        _choose_sides(
            *flat(rows.values), frozen(rows.units), frozen(planes.normals),
            frozen(planes.thresholds), self.firsts, self.slots,
        )  # fmt: skip


@compiled
def _add_shares(
    values: Floats, columns: Labels, starts: Ints, weights: Floats, origin: Floats, scaling: Floats,
    firsts: Ints, slots: Labels, shares: Floats, overlaps: Floats, wide: bool, wrapped: Words,
    rough: Floats,
) -> None:  # fmt: skip
    width = len(origin)
    scaled = np.empty(width)
    for i in range(len(overlaps)):
        weight = weights[i] if len(weights) else 1.0
        copies = np.uint64(weight)
        first, size = np.uint64(starts[i]), np.uint64(starts[i + 1] - starts[i])
        if len(columns):
            for c in range(size):
                column = np.uint64(columns[first + c])
                scaled[c] = (values[first + c] - origin[column]) * scaling[column]
        else:
            for c in range(size):
                scaled[c] = (values[first + c] - origin[c]) * scaling[c]
        for place in range(np.uint64(firsts[i]), np.uint64(firsts[i + 1])):
            slot, share = np.uint64(slots[place]), shares[place]
            wrapped[slot, width] += to_fixed(share * UNIT) * copies
            wrapped[slot, width + 1] += to_fixed(share * overlaps[i] * UNIT) * copies
            if len(columns):
                for c in range(size):
                    column = np.uint64(columns[first + c])
                    wrapped[slot, column] += to_fixed(share * scaled[c]) * copies
            elif weight == 1:
                for c in range(size):
                    wrapped[slot, c] += to_fixed(share * scaled[c])
            else:
                for c in range(size):
                    wrapped[slot, c] += to_fixed(share * scaled[c]) * copies
            if wide:
                rough[slot, width] += share * UNIT * weight
                rough[slot, width + 1] += share * overlaps[i] * UNIT * weight
                for c in range(size):
                    column = np.uint64(columns[first + c]) if len(columns) else np.uint64(c)
                    rough[slot, column] += share * scaled[c] * weight


class SharedSums(ExactSums):
    """For each slot, the sums of share × offset, of the shares, and of share × overlap."""

    def __init__(self, n_slots: int, width: int) -> None:
        super().__init__(n_slots, width + 1, squares=False)

    def add_shares(
        self, rows: Matrix, weights: Floats | None, found: Shares, origin: Floats, scaling: Floats
    ) -> None:
        """`origin` must be zero in any column that a sparse row leaves out."""
        wide = self._make_room(rows.shape[0], weights)
        _add_shares(
            *flat(rows), NO_WEIGHTS if weights is None else frozen(weights), frozen(origin),
            frozen(scaling), found.firsts, found.slots, found.shares, found.overlaps, wide,
            self._wrapped, self._rough,
        )  # fmt: skip
        if wide:
            self._settle()

    def totals(self) -> tuple[Floats, Floats, Floats]:
        """The three sums, in fixed point: shares times `UNIT`, and offsets times their scaling."""
        sums = self._settle()
        return sums[:, :-2], sums[:, -2], sums[:, -1]
