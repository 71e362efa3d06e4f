"""Trials that take a centre from where it saves little, to halve a cluster that is long."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.distances import pairwise
from samecluster.exact.elementary import log
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.sparse import unit_rows
from samecluster.exact.whole import row_dots
from samecluster.fitting.search.auto import constants
from samecluster.fitting.search.auto.points import Points

_TINY = 1e-280


def merge_costs(centers: Floats, masses: Floats) -> Floats:
    """Ward's cost of merging each cluster with its best partner. It is 0 for an idle centre."""
    joint = masses[:, None] * masses / np.maximum(masses[:, None] + masses, _TINY)
    costs = pairwise(centers, centers) * joint
    costs[:, masses == 0] = np.inf
    np.fill_diagonal(costs, np.inf)
    return np.asarray(costs.min(axis=1))


def long_axes(points: Points, centers: Floats, axes: Floats) -> tuple[Floats, Floats, Floats]:
    """Each cluster's mass, a direction in which it is long, and its variance along that."""
    members = points.cell_cost.share(centers, 0.0)
    weights = points.cell_cost.masses(members)
    masses = members.sums(weights)
    for _ in range(constants.SPLIT_STEPS):
        along = members.offsets_along(axes)
        pulls = members.offset_sums(weights * along) / np.maximum(masses, _TINY)[:, None]
        axes = np.asarray(unit_rows(pulls))
    return masses, axes, row_dots(pulls, axes)


def swapped(
    points: Points, centers: Floats, axes: Floats, count: int, random: SharedRandom
) -> dict[int, Floats]:
    """The most promising swaps, each under a number that any sample would give it."""
    k = len(centers)
    masses, axes, variances = long_axes(points, centers, axes)
    gains, costs = log(np.array([masses * variances, merge_costs(centers, masses)]))
    scores = gains[:, None] - costs + constants.SWAP_NOISE * random.gumbel((k, k))
    np.fill_diagonal(scores, -np.inf)
    trials = {}
    for number in np.argsort(-scores.ravel(), kind="stable")[: min(count, k * (k - 1))].tolist():
        split, freed = divmod(number, k)
        reach = constants.SPLIT_REACH * np.sqrt(variances[split]) * axes[split]
        trials[number] = centers.copy()
        trials[number][[split, freed]] = centers[split] - reach, centers[split] + reach
    return trials
