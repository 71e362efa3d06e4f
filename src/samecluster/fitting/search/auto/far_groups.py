"""Find a small group that lies far from the other points, along any direction."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.linalg import cholesky, dot, matmul, solve_lower, total
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.coreset.solver import pick
from samecluster.fitting.search.auto import constants
from samecluster.fitting.search.auto.points import Points

_TINY = 1e-30  # in whitened units
_REACHES = np.array(constants.GROUP_REACHES)


@dataclass(frozen=True)
class GroupBars:
    """The shared random numbers that say what counts as a group."""

    first_try: float
    distance: float
    mass: float
    worth: float
    loss: float

    @classmethod
    def of(cls, k: int, random: SharedRandom) -> "GroupBars":
        return cls(
            random.at("try").between(0.0, 1.0),
            random.at("distance").between(*constants.GROUP_DISTANCE),
            random.at("size").between(*constants.GROUP_SIZE) / k,
            random.at("worth").between(*constants.GROUP_WORTH),
            random.at("loss").between(*constants.GROUP_LOSS),
        )


@compiled
def _follow_tail(
    columns: Floats, masses: Floats, covariance: Floats, edge: float, reaches: Floats,
    middle: Floats, along: Floats,
) -> tuple[float, float, float, float]:  # fmt: skip
    """Move `middle` to the mean of the tail in its direction, once for each reach.

    Returns the tail's mass, where it begins `along` that direction, and the deviation and the
    mean of the other points there. The columns have mean zero.
    """
    left, rest, mass, begin, deviation = 1.0, 0.0, 0.0, 0.0, 0.0
    width, direction = len(middle), np.empty(len(middle))
    for reach in reaches:
        length, variance, first, second, mass = _TINY, _TINY, 0.0, 0.0, _TINY
        for c in range(width):
            length += middle[c] * middle[c]
        length = np.sqrt(length)
        along[:] = 0.0
        for c in range(width):
            factor = direction[c] = middle[c] / length
            middle[c], column = 0.0, columns[c]
            for other in range(c + 1):
                variance += (2 - (other == c)) * factor * direction[other] * covariance[c, other]
            for i in range(len(along)):
                along[i] += factor * column[i]
        deviation = np.sqrt(max(variance * left, _TINY))
        begin = rest + max(edge * deviation, reach * (length - rest)) - deviation / 2
        for i in range(len(along)):
            if along[i] > begin:
                part = min((along[i] - begin) / deviation, 1.0) * masses[i]
                mass, first, second = (
                    mass + part,
                    first + part * along[i],
                    second + part * along[i] ** 2,
                )
                for c in range(width):
                    middle[c] += part * columns[c, i]
        for c in range(width):
            middle[c] /= mass
        rest = -first / max(1 - mass, _TINY)
        left = max((variance - second) / max(1 - mass, _TINY) - rest * rest, _TINY) / variance
    return mass, begin, deviation, rest


def far_group(points: Points, n_found: int, bars: GroupBars) -> Floats | None:
    """Each point's share in the group that would gain most, among those small and far enough.

    From each of a few far points, a direction moves to the mean of the tail along it. A group
    holds it there, while a bell's tail soon thins out. Whitening keeps correlated columns from
    hiding a group that stands out in one.
    """
    identity = np.eye(len(points.mean))
    ridge = constants.RIDGE * points.variance / len(identity)
    root = cholesky(points.covariance + ridge * identity)
    whiten = solve_lower(root, identity)
    columns = frozen(matmul(whiten, points.offsets))
    covariance = matmul(matmul(whiten, points.covariance), whiten.T)
    squares = matmul(np.ones((1, len(identity))), columns * columns)[0]
    excess = np.maximum(squares - total(np.diag(covariance)), 0.0)
    tries = constants.LATER_GROUP_TRIES if n_found else constants.GROUP_TRIES
    marks = (np.arange(tries) + bars.first_try) / tries
    least = bars.distance + constants.LATER_GROUP_DISTANCE * (n_found > 0)

    best, most = None, 0.0
    fixed = columns, frozen(points.masses), covariance, constants.GROUP_EDGE, _REACHES
    for start in np.unique(pick(points.masses * excess * excess, marks)):
        middle, along = columns[:, start].copy(), np.empty(len(squares))
        mass, begin, deviation, rest = _follow_tail(*fixed, middle, along)
        if mass < bars.mass and np.sqrt(dot(middle, middle)) - rest > least * deviation:
            offset = matmul(middle[None], root.T)[0]
            if (gain := mass * dot(offset, offset)) > most:
                best, most = np.clip((along - begin) / deviation, 0.0, 1.0), gain
    return best
