"""Two passes that find the radius around some centres that covers a share of the weight."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.sources.base import Chunk, Source

Nearest = Callable[[Floats], tuple[Labels, Floats]]
_BITS = 16


@dataclass(frozen=True)
class _DigitKernel:
    """Weight and largest squared distance by one digit of its bits, which sort as floats do."""

    nearest: Nearest
    first_digit: int | None  # if known, the second digit is counted among the rows that have it

    def start(self) -> Floats:
        return np.zeros((2, 1 << _BITS))

    def add(self, state: Floats, chunk: Chunk) -> Floats:
        chunk = chunk.present()
        squared, weights = self.nearest(chunk.rows)[1], chunk.weights_or_ones
        digits = squared.view(np.int64) >> (63 - _BITS)
        if self.first_digit is not None:
            inside = digits == self.first_digit
            squared, weights = squared[inside], weights[inside]
            digits = (squared.view(np.int64) >> (63 - 2 * _BITS)) & ((1 << _BITS) - 1)
            np.maximum.at(state[1], digits, squared)
        np.add.at(state[0], digits, weights)
        return state

    def merge(self, left: Floats, right: Floats) -> Floats:
        left[0] += right[0]
        np.maximum(left[1], right[1], out=left[1])
        return left


def _last_needed(weights: Floats, spare: float) -> int:
    """The highest digit that is left after dropping at most `spare` weight from the top."""
    return len(weights) - 1 - int(np.searchsorted(np.cumsum(weights[::-1]), spare, side="right"))


def covering_radius(source: Source, nearest: Nearest, outlier_fraction: float) -> float:
    """The least radius that leaves out at most `outlier_fraction` of the whole-number weights.

    It is the distance of some row, and too large by less than one part in a million.
    """
    coarse = source.reduce(_DigitKernel(nearest, None))[0]
    weight = float(coarse.sum())
    # The margin keeps 0.29 of 100 rows from being read as 28.
    spare = min(math.floor(outlier_fraction * weight * (1 + 1e-15)), weight - 1)
    digit = _last_needed(coarse, spare)
    fine, largest = source.reduce(_DigitKernel(nearest, digit))
    return math.sqrt(largest[_last_needed(fine, spare - float(coarse[digit + 1 :].sum()))])
