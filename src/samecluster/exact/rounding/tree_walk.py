"""List the points of the tree code near some values, depth first, so that memory stays small."""

import math
from collections.abc import Iterator

import numpy as np

from samecluster.arrays import Floats, Ints, Words
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.elementary import exp2, log2
from samecluster.exact.randomness import GOLDEN_GAMMA, MIX_FIRST, MIX_SECOND, SharedRandom
from samecluster.exact.rounding.tree import TO_UNIT, taper

_VALUE, _STEP, _LIMIT, _BOUND = range(4)
_INDEX, _LAST, _OFFSET, _DRIFT, _COST, _SURPRISE, _POINT = range(7)
_LEVEL, _IS_OPEN, _NODES = range(3)
_OVERRUN = 3  # times the expected nodes, at which a walk gives up


@compiled
def _walk(
    problem: Floats, factor: Floats, hashes: Words, path: Floats, state: Ints, out: Floats
) -> int:
    """Go on from `state` until `out` is full, the nodes are spent or the walk ends."""
    size, found = len(factor), 0
    i, is_open, nodes = state[_LEVEL], state[_IS_OPEN], state[_NODES]
    while i >= 0 and found < len(out) and nodes > 0:
        value, step, deviation = problem[_VALUE, i], problem[_STEP, i], factor[i, i]
        if not is_open:
            row, surprises = factor[i], path[_SURPRISE]
            a = b = c = d = 0.0
            for j in range(0, i - 3, 4):
                a += row[np.uint64(j)] * surprises[np.uint64(j)]
                b += row[np.uint64(j + 1)] * surprises[np.uint64(j + 1)]
                c += row[np.uint64(j + 2)] * surprises[np.uint64(j + 2)]
                d += row[np.uint64(j + 3)] * surprises[np.uint64(j + 3)]
            for j in range(i - i % 4, i):
                a += row[j] * surprises[j]
            drift, limit = (a + b) + (c + d), problem[_LIMIT, i]
            reach = deviation * np.sqrt(max(problem[_BOUND, i] - path[_COST, i], 0.0))
            offset = (hashes[i] >> np.uint64(11)) * TO_UNIT
            path[_INDEX, i] = np.ceil((value + max(drift - reach, -limit)) / step - offset)
            path[_LAST, i] = (value + min(drift + reach, limit)) / step - offset
            path[_OFFSET, i], path[_DRIFT, i], is_open = offset, drift, 1
        index = path[_INDEX, i]
        if not index <= path[_LAST, i]:
            i -= 1
            continue
        path[_INDEX, i], nodes = index + 1, nodes - 1
        path[_POINT, i] = (index + path[_OFFSET, i]) * step
        surprise = (path[_POINT, i] - value - path[_DRIFT, i]) / deviation
        cost = path[_COST, i] + surprise * surprise
        if i == size - 1:
            for j in range(size):
                out[found, j] = path[_POINT, j]
            out[found, size] = cost
            found += 1
            continue
        low_bits = index - np.floor(index / 4294967296.0) * 4294967296.0
        word = hashes[i] + np.uint64(low_bits + 1.0) * GOLDEN_GAMMA
        word = (word ^ (word >> np.uint64(30))) * MIX_FIRST
        word = (word ^ (word >> np.uint64(27))) * MIX_SECOND
        path[_SURPRISE, i], path[_COST, i + 1] = surprise, cost
        hashes[i + 1] = word ^ (word >> np.uint64(31))
        i, is_open = i + 1, 0
    state[_LEVEL], state[_IS_OPEN], state[_NODES] = i, is_open, nodes
    return found


def _bounds(densities: Floats, width: float, further: float) -> Floats:
    """For each depth, the squared length within which about `width` paths lie, or less.

    The offsets are random, so a ball holds its volume times the density of points, on average.
    """
    depths = np.arange(1, len(densities) + 1)
    volumes = np.array([i / 2 * math.log(math.pi) - math.lgamma(i / 2 + 1) for i in depths])
    bits = log2(width) - np.round(volumes / math.log(2), 6) - np.add.accumulate(log2(densities))
    bounds = np.minimum(exp2(2 * bits / depths), np.square(np.sqrt(depths) + further))
    return np.asarray(np.minimum.accumulate(bounds[::-1])[::-1])


class TreeWalk:
    """The points within `further` RMS errors of the usual rounding distance, or the nearest.

    Whatever the metric `factor` is, they are points of the code that `steps` and `random` fix.
    """

    def __init__(
        self, values: Floats, steps: Floats, factor: Floats, limits: Floats, random: SharedRandom,
        width: float, further: float,
    ) -> None:  # fmt: skip
        size, tapered = len(values), steps * taper(len(values))
        bounds = _bounds(np.diag(factor) / tapered, width, further)
        self._problem, self._factor = np.array([values, tapered, limits, bounds]), frozen(factor)
        self._hashes, self._path = np.full(size, random.key, np.uint64), np.zeros((7, size))
        self._allowed = int(_OVERRUN * width * size)
        self._state = np.array([0, 0, self._allowed], np.int64)

    @property
    def n_nodes(self) -> int:
        return self._allowed - int(self._state[_NODES])

    def batches(self, most: int) -> Iterator[Floats]:
        """At most so many points at a time, each batch with its nearest first."""
        out = np.empty((most, len(self._hashes) + 1))
        state = self._problem, self._factor, self._hashes, self._path, self._state
        while count := _walk(*state, out):
            yield out[np.argsort(out[:count, -1], kind="stable"), :-1]
