"""Lloyd steps on all rows from centres in hand, which keep their ids."""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.linalg import dot, total
from samecluster.fitting import constants
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.preparation.prepare import start_points
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import Problem, digest
from samecluster.fitting.search.restarts.optimum import (
    Optimum,
    enough_cells,
    moments_and_deviations,
)
from samecluster.fitting.search.restarts.soft import CellCost, step_length
from samecluster.fitting.search.restarts.starts import CellSearch, Restart
from samecluster.fitting.search.wide import WideEnd, is_wide, lloyd_step, quick_tally
from samecluster.passes.blanks import ByNearestKnown, completed, known_sums
from samecluster.passes.tally import cost_ratio, tally


@dataclass(frozen=True)
class Descent:
    centers: Floats
    mean_square: float  # before the last step, so no less than that of the centres
    steps: int
    last_move: Floats


def _step(problem: Problem, centers: Floats, smoothing: float) -> tuple[Floats, float]:
    """Better centres, and the mean square of these. A centre with no rows stays."""
    settings = problem.settings
    if not settings.skips_blanks:
        found = quick_tally(problem.data, centers, settings, smoothing)
        return centers + step_length(settings.power) * found.pulls, found.mean_square
    known = known_sums(problem.data, ByNearestKnown(centers), len(centers), squares=True)
    means = np.where(known.shares > 0, known.means, centers)
    squares = total(known.shares * (known.variances + np.square(means - centers)), axis=1)
    return means, dot(known.weights / total(known.weights), squares)


def descend(prepared: Prepared, problem: Problem, start: Floats) -> Descent:
    """Take steps until one saves less than a shared share of the cost."""
    settings = problem.settings
    epsilon_share = DIRECT.epsilon_share(settings.epsilon)
    least_gain = problem.random.at("settled").between(*constants.SETTLED_GAIN) * epsilon_share
    centers, square, smoothing = start, np.inf, 0.0
    steps = 0
    while steps < (settings.max_iter or constants.MOST_STEPS):
        before, square_before = centers, square
        centers, square = _step(problem, prepared.directions(centers), smoothing)
        smoothing = DIRECT.smoothing * square
        steps += 1
        is_still = np.array_equal(before, centers) or square == 0
        if is_still or (
            steps > 1 and 1 - cost_ratio(square, square_before, settings.power) < least_gain
        ):
            break
    return Descent(centers, square, steps, centers - before)


def as_completed(problem: Problem, centers: Floats) -> Problem:
    """The problem with any skipped blanks taken from `centers`, for steps that need whole rows."""
    if not problem.settings.skips_blanks:
        return problem
    return replace(problem, data=completed(problem.data, centers))


@dataclass(frozen=True)
class _WarmSearch(CellSearch):
    """The descent as the cells see it, which shows how sampling noise would move its end."""

    keeps_ids = True
    taken: int = 1

    @property
    def steps(self) -> int:
        return self.taken

    def starts(self, cell_cost: CellCost) -> list[Restart]:
        return [self.start(cell_cost, self.n_starts)]


def optimum_at(problem: Problem, start: Floats, descent: Descent) -> Optimum:
    """The end of a descent, with the cells that its rounding is shaped on."""
    settings, data = problem.settings, problem.data
    deviations = moments_and_deviations(data)[1]
    clusters = tally(data, descent.centers, settings.power)
    anchors = tally(data, descent.centers[clusters.weights > 0])
    cells = enough_cells(problem, anchors, problem.random.at("axes"))
    cell_cost = CellCost(cells, settings.power, DIRECT.smoothing)
    search = _WarmSearch(settings, problem.random, warm=start, taken=descent.steps)
    trace = {"steps": digest(descent.steps)}
    return Optimum(clusters, deviations, cell_cost, search, search.starts(cell_cost), trace)


def wide_end(prepared: Prepared, problem: Problem, descent: Descent) -> WideEnd:
    parts = lloyd_step(problem.data, prepared.directions(descent.centers))
    parts = replace(parts, means=descent.centers)
    return WideEnd(parts, descent.last_move, descent.steps, keeps_empty=True)


def search_from_start(prepared: Prepared) -> Optimum | WideEnd:
    """Cluster j grows from centre j."""
    problem, start = prepared.problem(), start_points(prepared)[:, prepared.varies]
    descent = descend(prepared, problem, start)
    whole = as_completed(problem, descent.centers)
    if is_wide(prepared.settings, prepared.data):
        return wide_end(prepared, whole, descent)
    return optimum_at(whole, start, descent)
