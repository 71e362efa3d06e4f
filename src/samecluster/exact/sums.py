"""Weighted sums in fixed point, which do not depend on order or grouping.

A value is quantised to 40 bits first and multiplied by its whole-number weight after, so a
weight of 3 adds exactly what three copies add. A sum can need 93 bits. It is held as a 64-bit
integer that wraps around, and a float that is accurate enough to count the wraps.
"""

import numpy as np

from samecluster.arrays import Floats, Ints, Labels, Matrix, Words
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.sparse import flat

MAX_TOTAL_WEIGHT = float(1 << 53)
UNIT = float(1 << 40)
_WRAP = float(1 << 64)
_MAX_LAG = float(1 << 21)  # weight that may be added before the float has to catch up
NO_WEIGHTS = frozen(np.empty(0))
# Floats around this one lie 1 apart, so a sum with it holds the rounded term in its lowest bits.
_ROUNDER = np.float64(3 << 51)
_ROUNDER_BITS = _ROUNDER.view(np.uint64)


@compiled
def to_fixed(value: float) -> np.uint64:
    """The nearest whole number, for a value under 2⁵¹. A cast has no vector form before AVX-512."""
    return np.float64(value + _ROUNDER).view(np.uint64) - _ROUNDER_BITS


@compiled
def _add(
    values: Floats, columns: Labels, starts: Ints, weights: Floats | None, groups: Labels,
    slots: Labels, origins: Floats, scaling: Floats, squares: bool, wide: bool, wrapped: Words,
    rough: Floats,
) -> None:  # fmt: skip
    width, last = np.uint64(origins.shape[1]), wrapped.shape[1] - 1
    for i in range(len(slots)):
        weight = 1.0 if weights is None else weights[i]  # compiled apart, with no multiplication
        if weight == 0:
            continue
        copies, group, slot = np.uint64(weight), np.uint64(groups[i]), np.uint64(slots[i])
        first, size = np.uint64(starts[i]), np.uint64(starts[i + 1] - starts[i])
        wrapped[slot, last] += copies
        # A test inside a dense loop would keep it from being vectorised.
        if len(columns):
            for entry in range(first, first + size):
                at = np.uint64(columns[entry])
                term = (values[entry] - origins[group, at]) * scaling[group, at]
                for place in range(at, at + width * np.uint64(1 + squares), width):
                    wrapped[slot, place] += to_fixed(term) * copies
                    if wide:
                        rough[slot, place] += term * weight
                    term = term * term * (1 / UNIT)
            continue
        if squares:
            for c in range(size):
                scaled = (values[first + c] - origins[group, c]) * scaling[group, c]
                wrapped[slot, c] += to_fixed(scaled) * copies
                wrapped[slot, width + c] += to_fixed(scaled * scaled * (1 / UNIT)) * copies
        else:
            for c in range(size):
                scaled = (values[first + c] - origins[group, c]) * scaling[group, c]
                wrapped[slot, c] += to_fixed(scaled) * copies
        if wide:
            for c in range(size):
                scaled = (values[first + c] - origins[group, c]) * scaling[group, c]
                rough[slot, c] += scaled * weight
                if squares:
                    rough[slot, width + c] += scaled * scaled * (1 / UNIT) * weight


def scaling_for(reach: Floats) -> Floats:
    """The factors that turn offsets of at most `reach` into fixed point."""
    return np.asarray(UNIT / np.maximum(reach, 1e-280))


class ExactSums:
    """For each slot, the total weight and the weighted sums of some offsets and their squares."""

    def __init__(self, n_slots: int, width: int, squares: bool) -> None:
        self.width = width
        self.squares = squares
        shape = (n_slots, width * (2 if squares else 1) + 1)
        self._wrapped = np.zeros(shape, np.uint64)
        self._rough = np.zeros(shape)
        self._lag = 0.0
        self._is_light = True  # the integers alone hold the sums, and the floats are untouched

    def add(
        self, rows: Matrix, weights: Floats | None, groups: Labels, origins: Floats,
        scaling: Floats, slots: Labels | None = None,
    ) -> None:  # fmt: skip
        """Add each row's offset from `origins[group]` to its slot, which is its group by default.

        Weights must be whole numbers, and offsets within the reach that `scaling` was made for.
        An origin must be zero in any column that a sparse row leaves out.
        """
        wide = self._make_room(rows.shape[0], weights)
        _add(
            *flat(rows), None if weights is None else frozen(weights), frozen(groups),
            frozen(groups if slots is None else slots), frozen(origins), frozen(scaling),
            self.squares, wide, self._wrapped, self._rough,
        )  # fmt: skip
        if wide:
            self._settle()

    def add_rows(
        self, rows: Matrix, weights: Floats | None, slots: Labels, origin: Floats, scaling: Floats
    ) -> None:
        """Like `add` with one group."""
        self.add(rows, weights, np.zeros_like(slots), origin[None], scaling[None], slots)

    def _make_room(self, n_rows: int, weights: Floats | None) -> bool:
        """Say whether these rows weigh so much that the float has to follow them."""
        added = float(n_rows if weights is None else weights.sum())
        wide = added > _MAX_LAG
        self._is_light &= not wide
        if not wide:
            if self._lag + added > _MAX_LAG:
                self._settle()
            self._lag += added
        return wide

    def _settle(self) -> Floats:
        """Make the float the rounded exact sum, which depends on that sum alone."""
        low = self._wrapped.view(np.int64).astype(np.float64)
        if self._is_light:
            self._rough = low
        else:
            self._rough -= low
            self._rough /= _WRAP
            np.rint(self._rough, out=self._rough)
            self._rough *= _WRAP
            self._rough += low
        self._lag, self._is_light = 0.0, False
        return self._rough

    def resize(self, n_slots: int) -> None:
        """Add empty slots at the end, or drop the last ones."""
        for name in ("_wrapped", "_rough"):
            old = getattr(self, name)[:n_slots]
            new = np.zeros((n_slots, old.shape[1]), old.dtype)
            new[: len(old)] = old
            setattr(self, name, new)

    def __len__(self) -> int:
        return len(self._wrapped)

    def merge(self, other: "ExactSums", slots: Labels | None = None) -> "ExactSums":
        """Add `other`, whose first slots go to the distinct `slots` of this one if given."""
        target = slice(None) if slots is None else slots
        count = len(other if slots is None else slots)
        if self._is_light and other._is_light and self._lag + other._lag <= _MAX_LAG:
            self._lag += other._lag
        else:
            self._settle()
            self._rough[target] += other._settle()[:count]
        self._wrapped[target] += other._wrapped[:count]
        return self

    def averages(self, scaling: Floats) -> tuple[Floats, Floats, Floats]:
        """Each slot's weight, mean offset and mean squared offset. Empty slots give zeros."""
        sums = self._settle()
        weights = sums[:, -1].copy()
        means = sums[:, :-1] / np.maximum(weights, 1)[:, None]
        squares = means[:, self.width :]
        if self.squares:
            squares = squares * UNIT / scaling / scaling
        return weights, means[:, : self.width] / scaling, squares
