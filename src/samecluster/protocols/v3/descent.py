"""Lloyd steps on all rows from centres in hand, which keep their ids, and their rounding."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from samecluster.arrays import Floats
from samecluster.exact.distances import pairwise
from samecluster.exact.linalg import dot, total
from samecluster.model.replicable import Model
from samecluster.passes.blanks import ByNearestKnown, completed, known_sums
from samecluster.passes.tally import cost_ratio, moments, tally
from samecluster.protocols.v1.direct.optimum import Optimum, enough_cells
from samecluster.protocols.v1.direct.search import Search, Start
from samecluster.protocols.v1.direct.soft import CellCost, step_length
from samecluster.protocols.v1.problem import Problem, Solution, digest
from samecluster.protocols.v2.fitting import Found
from samecluster.protocols.v2.preparation import Setup
from samecluster.protocols.v2.reporting import quick_tally
from samecluster.protocols.v2.wide import lloyd_step, round_means, wide_risk
from samecluster.protocols.v3 import constants
from samecluster.protocols.v3.preparation import placed_start


@dataclass(frozen=True)
class Descent:
    centers: Floats
    typical_square: float  # before the last step, so no less than that of the centres
    steps: int
    last_move: Floats


def _step(problem: Problem, centers: Floats, smoothing: float) -> tuple[Floats, float]:
    """Better centres, and the typical square of these. A centre with no rows stays."""
    settings = problem.settings
    if not settings.skips_blanks:
        found = quick_tally(problem.data, centers, settings, smoothing)
        return centers + step_length(settings.power) * found.pulls, found.typical_square
    known = known_sums(problem.data, ByNearestKnown(centers), len(centers), squares=True)
    means = np.where(known.shares > 0, known.means, centers)
    squares = total(known.shares * (known.variances + np.square(means - centers)), axis=1)
    return means, dot(known.weights / total(known.weights), squares)


def descend(setup: Setup, problem: Problem, start: Floats) -> Descent:
    """Take steps until one saves less than a shared share of the cost."""
    settings = problem.settings
    tightness = Search(settings, problem.random).tightness
    least_gain = problem.random.at("settled").between(*constants.SETTLED_GAIN) * tightness
    centers, square, smoothing = start, np.inf, 0.0
    steps = 0
    while steps < (settings.max_iter or constants.MOST_STEPS):
        before, square_before = centers, square
        centers, square = _step(problem, setup.directions(centers), smoothing)
        smoothing = settings.constants.direct.smoothing * square
        steps += 1
        is_still = np.array_equal(before, centers) or square == 0
        if is_still or (
            steps > 1 and 1 - cost_ratio(square, square_before, settings.power) < least_gain
        ):
            break
    return Descent(centers, square, steps, centers - before)


def matched_to_start(setup: Setup) -> Model:
    """For at most k distinct rows: the start, with a centre moved onto each at the least cost."""
    space, rows = setup.space, setup.facts.distinct
    rows = rows[np.lexsort(rows.T[::-1])]
    start = placed_start(setup)
    taken, ids = linear_sum_assignment(pairwise(space.linear.apply(rows), start))
    centers = space.linear.lift(start).copy()
    centers[ids] = rows[taken]
    return setup.literal_model(centers)


def as_completed(problem: Problem, centers: Floats) -> Problem:
    """The problem with any skipped blanks taken from `centers`, for steps that need whole rows."""
    if not problem.settings.skips_blanks:
        return problem
    return replace(problem, data=completed(problem.data, centers))


def skipping_noise(problem: Problem, centers: Floats) -> Floats | None:
    """How much noisier each mean of known values is than completed rows suggest, times √rows."""
    if not (problem.settings.skips_blanks and problem.options.estimate_rho):
        return None
    known = known_sums(problem.data, ByNearestKnown(centers), len(centers), squares=True)
    masses = (known.weights / total(known.weights))[:, None]
    with np.errstate(all="ignore"):
        unseen = known.variances * (1 / known.shares - known.shares) / masses
    return np.sqrt(np.where(known.shares > 0, unseen, 0.0))


@dataclass(frozen=True)
class _WarmSearch(Search):
    """The descent as the cells see it, which shows how sampling noise would move its end."""

    keeps_ids = True
    taken: int = 1

    @property
    def steps(self) -> int:
        return self.taken

    def starts(self, cell_cost: CellCost) -> list[Start]:
        return [self.start(cell_cost, self.constants.starts)]


def optimum_at(problem: Problem, start: Floats, descent: Descent) -> Optimum:
    """The end of a descent, with the cells that its rounding is shaped on."""
    settings, data = problem.settings, problem.data
    whole = moments(data)
    deviations = np.maximum(
        np.sqrt(whole.variances[0]), (data.high - data.low) * constants.LEAST_DEVIATION
    )
    clusters = tally(data, descent.centers, settings.power)
    anchors = tally(data, descent.centers[clusters.weights > 0])
    cells = enough_cells(problem, anchors, problem.random.at("axes"))
    cell_cost = CellCost(cells, settings.power, settings.constants.direct.smoothing)
    search = _WarmSearch(settings, problem.random, warm=start, taken=descent.steps)
    trace = {"steps": digest(descent.steps)}
    return Optimum(clusters, deviations, cell_cost, search, search.starts(cell_cost), trace)


def rounded_wide(setup: Setup, problem: Problem, descent: Descent) -> Found:
    """Round many numbers, as protocol 2 does after its own steps."""
    parts = replace(
        lloyd_step(problem.data, setup.directions(descent.centers)), means=descent.centers
    )
    exact = Solution(descent.centers, descent.centers, parts.cost)
    if problem.settings.epsilon == 0:
        return Found(setup.model(descent.centers), exact, descent.steps)
    centers, steps = round_means(parts, problem.settings, problem.random)
    centers = np.where(parts.masses[:, None] > 0, centers, descent.centers)
    trace = {"ladder": digest(steps), "rounding": digest(centers)}
    risk = wide_risk(problem, parts, steps, descent.last_move)
    solution = replace(exact, centers=centers, trace=trace, risk=risk)
    return Found(setup.model(centers), solution, descent.steps)
