"""The search on cells, with breathing for many clusters, and steps on the sphere for cosine."""

from dataclasses import replace

import numpy as np

from samecluster.exact.elementary import log
from samecluster.fitting import constants
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import Problem
from samecluster.fitting.search.breathing import WholePoints, breathe
from samecluster.fitting.search.restarts.optimum import Optimum, find_optimum
from samecluster.fitting.search.restarts.soft import CellCost
from samecluster.fitting.search.restarts.starts import CellSearch, Restart
from samecluster.passes.tally import tally


class BreathingSearch(CellSearch):
    def starts(self, cell_cost: CellCost) -> list[Restart]:
        starts, cells = super().starts(cell_cost), cell_cost.cells
        k = self.settings.n_clusters
        if not constants.BREATHING_CLUSTERS <= k < len(cells.points) or cell_cost.exponent != 2:
            return starts
        best = min(starts, key=lambda start: start.log_cost)
        summary = WholePoints(cells.points, cells.masses)
        random = self.random.at("breathing")
        centers = summary.restored(breathe(summary, summary.whole(best.centers), random))[0]
        log_cost = float(log(cell_cost.mean_square(centers)))
        least = random.between(*constants.BREATHING_GAIN) * self.epsilon_share
        if best.log_cost - log_cost < least:
            return starts
        return [Restart(centers, log_cost, [*best.splits, k])] * len(starts)


def search_cells(prepared: Prepared, problem: Problem) -> Optimum:
    return on_sphere(prepared, problem, find_optimum(problem, BreathingSearch))


def on_sphere(prepared: Prepared, problem: Problem, optimum: Optimum) -> Optimum:
    """For cosine, the optimum after steps in which unit centres label the rows."""
    if not prepared.space.is_spherical:
        return optimum
    means = optimum.centers
    for _ in range(round(constants.SPHERICAL_STEPS / np.sqrt(optimum.search.epsilon_share))):
        found = tally(problem.data, prepared.directions(means))
        means = found.centers + found.offsets
    return replace(optimum, clusters=tally(problem.data, means))
