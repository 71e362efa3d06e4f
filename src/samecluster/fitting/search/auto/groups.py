"""Find a small group that lies far from the other points, along any direction."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Mask
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.linalg import cholesky, matmul, solve_lower
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.whole import row_dots
from samecluster.fitting.coreset.solver import pick
from samecluster.fitting.search.auto import constants
from samecluster.fitting.search.auto.points import Points

_TINY = 1e-30  # in whitened units


@dataclass(frozen=True, eq=False)
class Group:
    center: Floats
    shares: Floats  # of each point
    gain: float  # its mass, times its squared distance from the mean


@compiled
def _tail_sums(
    rows: Floats, masses: Floats, along: Floats, begins: Floats, widths: Floats, out: Floats
) -> None:
    """For each direction, the tail's sums: of its rows, of 1, and of their squares along it."""
    width = rows.shape[1]
    for g in range(len(along)):
        own, begin, sums = along[g], begins[g], out[g]
        for i in range(len(own)):
            if own[i] > begin:
                mass = min((own[i] - begin) / widths[g], 1.0) * masses[i]
                for c in range(width):
                    sums[c] += mass * rows[i, c]
                sums[width] += mass
                sums[width + 1] += mass * own[i] * own[i]


def far_group(points: Points, k: int, n_found: int, random: SharedRandom) -> Group | None:
    """The group that would gain most from a centre, among those small and far enough.

    From each of a few far points, a direction moves to the mean of the tail along it. A group
    holds it there, while a bell's tail soon thins out. Whitening keeps correlated columns from
    hiding a group that stands out in one.
    """
    identity = np.eye(len(points.mean))
    root = cholesky(
        points.covariance + constants.RIDGE * points.variance / len(identity) * identity
    )
    whiten = solve_lower(root, identity)
    columns = matmul(whiten, (points.rows - points.mean).T * (points.masses > 0))
    rows, covariance = frozen(columns.T), matmul(matmul(whiten, points.covariance), whiten.T)
    tries = constants.GROUP_TRIES
    marks = (np.arange(tries) + random.at("tries").uniform(1)) / tries
    means = rows[np.unique(pick(points.masses * np.square(row_dots(rows, rows)), marks))]
    left, middles = np.ones(len(means)), np.zeros(len(means))  # the others' variance and mean
    for reach in constants.GROUP_REACHES:
        lengths = np.sqrt(row_dots(means, means)) + _TINY
        directions = means / lengths[:, None]
        along = matmul(directions, columns)
        variances = row_dots(matmul(directions, covariance), directions) + _TINY
        deviations = np.sqrt(variances * left)
        edges = np.maximum(constants.GROUP_EDGE * deviations, reach * (lengths - middles))
        begins, sums = middles + edges - deviations / 2, np.zeros((len(means), len(whiten) + 2))
        _tail_sums(rows, frozen(points.masses), along, begins, deviations, sums)
        masses, others = sums[:, -2], np.maximum(1 - sums[:, -2], _TINY)
        means = sums[:, :-2] / np.maximum(masses, _TINY)[:, None]
        middles = -row_dots(sums[:, :-2], directions) / others
        left = np.maximum((variances - sums[:, -1]) / others - middles**2, _TINY) / variances

    least = random.at("distance").between(*constants.GROUP_DISTANCE)
    least += constants.LATER_GROUP_DISTANCE * (n_found > 0)
    is_far = np.sqrt(row_dots(means, means)) - middles > least * np.sqrt(variances * left)
    offsets = matmul(means, root.T)
    gains = masses * row_dots(offsets, offsets) * (is_far & is_small(masses, k, random))
    if not gains[best := int(gains.argmax())] > 0:
        return None
    shares = np.clip((along[best] - begins[best]) / deviations[best], 0.0, 1.0)
    return Group(points.mean + offsets[best], shares, float(gains[best]))


def is_small(masses: Floats, k: int, random: SharedRandom) -> Mask:
    return masses * k < random.at("size").between(*constants.GROUP_SIZE)
