"""Rounding to a random tree code, which suits any shape of error.

Each coordinate has a grid whose offset is a hash of the seed and of the grid points chosen
before it. That scatters points evenly with no preferred direction, so the cells around them take
the shape of whatever metric is used to find the nearest. Two runs must agree exactly on the
steps, but their metrics need only be close. The chance of a miss is measured, not proved.
"""

import numpy as np

from samecluster.arrays import Floats, Ints, Words
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.elementary import exp2
from samecluster.exact.randomness import GOLDEN_GAMMA, MIX_FIRST, MIX_SECOND, SharedRandom

_FORBIDDEN = 1e6
_CHILDREN = 8  # room for this many candidates per kept path
TO_UNIT = 1 / (1 << 53)


def rms_error(size: int) -> float:
    """The measured error per coordinate, in steps, when `size` values are rounded together."""
    return 0.248 + 0.25 / (size + 3)


@compiled
def _cutoff(costs: Floats, count: int, keep: int) -> float:
    """About the `keep`-th smallest of the first `count` costs, by bisection."""
    low = np.inf
    for i in range(count):
        low = min(low, costs[i])
    high = low + 64.0  # a path this far behind does not recover
    for _ in range(14):
        middle = 0.5 * (low + high)
        below = 0
        for i in range(count):
            below += costs[i] <= middle
        if below > keep:
            high = middle
        else:
            low = middle
    return low


@compiled
def _beam_search(
    problem: Floats, upper: Floats, hashes: Words, costs: Floats, expected: Floats,
    parents: Ints, points: Floats, offers: Floats, out: Floats,
) -> None:  # fmt: skip
    """Keep the best partial paths, one coordinate at a time.

    `expected` holds each path's conditional mean of the errors still to come.
    """
    size, width = parents.shape
    paths = 1
    for i in range(size):
        now, after = i & 1, 1 - (i & 1)
        value, step, limit, deviation = problem[0, i], problem[1, i], problem[2, i], upper[i, i]
        reach = int(min(3.0 * deviation / step + 1, _CHILDREN * width // (2 * paths)))
        count = 0
        for path in range(paths):
            offset = (hashes[now, path] >> np.uint64(11)) * TO_UNIT
            drift = expected[now, path, i]
            below = np.floor((value + min(max(drift, -limit), limit)) / step - offset)
            for turn in range(1 - reach, reach + 1):
                error = (below + turn + offset) * step - value
                surprise = (error - drift) / deviation
                penalty = _FORBIDDEN if abs(error) > limit else 0.0
                offers[0, count] = costs[path] + surprise * surprise + penalty
                offers[1, count], offers[2, count] = path, below + turn
                count += 1
        cutoff = _cutoff(offers[0], count, width)
        paths = 0
        for offer in range(count):
            if offers[0, offer] > cutoff or paths == width:
                continue
            path, index = int(offers[1, offer]), offers[2, offer]
            point = (index + (hashes[now, path] >> np.uint64(11)) * TO_UNIT) * step
            low_bits = index - np.floor(index / 4294967296.0) * 4294967296.0
            word = hashes[now, path] + np.uint64(low_bits + 1.0) * GOLDEN_GAMMA
            word = (word ^ (word >> np.uint64(30))) * MIX_FIRST
            word = (word ^ (word >> np.uint64(27))) * MIX_SECOND
            hashes[after, paths] = word ^ (word >> np.uint64(31))
            costs[paths], parents[i, paths], points[i, paths] = offers[0, offer], path, point
            surprise = (point - value - expected[now, path, i]) / deviation
            for ahead in range(size - i - 1):
                later = np.uint64(i + 1 + ahead)
                expected[after, paths, later] = (
                    expected[now, path, later] + surprise * upper[i, later]
                )
            paths += 1
    path = 0
    for other in range(paths):
        if costs[other] < costs[path]:
            path = other
    for i in range(size - 1, -1, -1):
        out[i] = points[i, path]
        path = parents[i, path]


def taper(size: int) -> Floats:
    """Step factors with product 1: fine at first to fill the beam, coarse at last to spend it."""
    if size == 1:
        return np.ones(1)
    head_start = min(3.0, size / 4)
    tail = np.maximum(np.arange(size) - max(size - 13, 0), 0)
    logs = tail * (head_start / int(tail.sum()))
    logs[0] = -head_start
    return exp2(logs)


def round_to_tree(
    values: Floats,
    steps: Floats,
    factor: Floats,
    random: SharedRandom,
    *,
    beam: int,
    limit: Floats | None = None,
) -> Floats:
    """Round a vector as a whole, with an error whose covariance is about `factor`·`factor`ᵀ.

    `factor` is lower triangular. Its diagonal should have the same product as
    `steps · rms_error`, and stay near that over any stretch of coordinates: the search can carry
    an imbalance of at most log₂(`beam`) bits. A coordinate moves further than its `limit` only if
    no path that was kept avoids it.
    """
    size = len(values)
    limits = np.full(size, np.inf) if limit is None else limit
    out = np.empty(size)
    _beam_search(
        np.array([values, steps * taper(size), limits]),
        frozen(factor.T),
        np.full((2, beam), random.key, dtype=np.uint64),
        np.zeros(beam),
        np.zeros((2, beam, size)),
        np.empty((size, beam), np.int64),
        np.empty((size, beam)),
        np.empty((3, _CHILDREN * beam)),
        out,
    )
    return out
