"""The search on cells: protocol 1's, with the user's counts, and breathing for many clusters."""

from dataclasses import replace

import numpy as np

from samecluster.exact.elementary import log
from samecluster.exact.linalg import total
from samecluster.exact.randomness import SharedRandom
from samecluster.model.settings import Settings
from samecluster.passes.tally import cost_ratio, tally
from samecluster.protocols.v1.constants.direct import DirectConstants
from samecluster.protocols.v1.direct.optimum import Optimum, find_optimum
from samecluster.protocols.v1.direct.search import Search, Start
from samecluster.protocols.v1.direct.shape import ErrorShape, error_shape
from samecluster.protocols.v1.direct.soft import CellCost
from samecluster.protocols.v1.problem import Problem
from samecluster.protocols.v2 import constants
from samecluster.protocols.v2.breathing import Summary, breathe
from samecluster.protocols.v2.preparation import Setup


class BreathingSearch(Search):
    @property
    def constants(self) -> DirectConstants:
        usual = super().constants
        return replace(usual, starts=self.settings.n_init or usual.starts)

    @property
    def steps(self) -> int:
        return self.settings.max_iter or super().steps

    def starts(self, cell_cost: CellCost) -> list[Start]:
        starts, cells = super().starts(cell_cost), cell_cost.cells
        k = self.settings.n_clusters
        if not constants.BREATHING_CLUSTERS <= k < len(cells.points) or cell_cost.exponent != 2:
            return starts
        best, summary = (
            min(starts, key=lambda start: start.log_cost),
            Summary(cells.points, cells.masses),
        )
        random = self.random.at("breathing")
        centers = summary.restored(breathe(summary, summary.whole(best.centers), random))[0]
        log_cost = float(log(cell_cost.typical_square(centers)))
        if best.log_cost - log_cost < random.between(*constants.BREATHING_GAIN) * self.tightness:
            return starts
        return [Start(centers, log_cost, [*best.splits, k])] * len(starts)


def search_cells(setup: Setup, problem: Problem) -> Optimum:
    optimum = find_optimum(problem, BreathingSearch)
    if not setup.space.is_spherical:
        return optimum
    means = optimum.centers
    for _ in range(round(constants.SPHERICAL_STEPS / np.sqrt(optimum.search.tightness))):
        found = tally(problem.data, setup.directions(means))
        means = found.centers + found.offsets
    return replace(optimum, clusters=tally(problem.data, means))


def most_budget(settings: Settings, whole: float, typical_square: float) -> float:
    """The rise in cost that gives up 2ε of the gain, given the typical square of one cluster."""
    if settings.n_clusters == 1:
        return np.inf
    gain = max(cost_ratio(whole, typical_square, settings.power) - 1, 1e-9)
    share = constants.GAIN_SHARE * settings.constants.direct.rounding_share * settings.epsilon
    return max(min(share, 0.5), 1e-9) * gain


def shape_for(optimum: Optimum, settings: Settings) -> ErrorShape:
    """Protocol 1's error, within the gain from clustering and each cluster's own deviations."""
    cells, clusters = optimum.cell_cost.cells, optimum.clusters
    middle = cells.points[0] + total((cells.points - cells.points[0]) * cells.masses[:, None])
    whole = optimum.cell_cost.typical_square(middle[None])
    own = np.sqrt(clusters.squares + np.square(constants.LEAST_OWN_DEVIATION * optimum.deviations))
    coarser = np.sqrt(np.clip(settings.epsilon / settings.constants.direct.base_epsilon, 1, 100))
    return error_shape(
        optimum,
        settings,
        SharedRandom(settings.seed).at("probe"),
        most_budget(settings, whole, clusters.typical_square),
        constants.OWN_MOVE * coarser * own,
    )
