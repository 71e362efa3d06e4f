"""The unrounded centres: summarise, search, polish on the rows, and look closer if needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.distances import gaps, nearest
from samecluster.exact.elementary import power
from samecluster.exact.randomness import SharedRandom
from samecluster.passes.cells import Cells
from samecluster.passes.tally import Tally, cost_ratio, moments, tally
from samecluster.protocols.v1.direct.search import Search, Start
from samecluster.protocols.v1.direct.soft import CellCost, step_length
from samecluster.protocols.v1.direct.summary import summarise
from samecluster.protocols.v1.ordering import canonical_order
from samecluster.protocols.v1.problem import Problem, digest
from samecluster.sources.base import thread_count


@dataclass(frozen=True)
class Optimum:
    clusters: Tally  # of the rows, around the centres in canonical order
    deviations: Floats  # of each column
    cell_cost: CellCost
    search: Search
    starts: list[Start]
    trace: dict[str, str]

    @property
    def centers(self) -> Floats:
        return self.clusters.centers

    @cached_property
    def square_on_cells(self) -> float:
        return self.cell_cost.typical_square(self.centers)

    @property
    def coarseness(self) -> float:
        """How many times larger the typical square is on the cells than on the rows."""
        return cost_ratio(self.square_on_cells, self.clusters.typical_square, 2.0)

    @property
    def trusted_square(self) -> float:
        """The typical square on the rows, unless the cells are too coarse to work on."""
        return max(
            self.clusters.typical_square,
            self.square_on_cells / self.search.constants.coarseness_trigger[0],
        )


def enough_cells(problem: Problem, anchors: Tally, random: SharedRandom) -> Cells:
    """Cells around `anchors`. Far outliers squeeze the rest into one, which then gets a grid."""
    k, constants = problem.settings.n_clusters, problem.settings.constants.direct
    cells = summarise(problem.data, anchors, k, constants, random)
    while len(anchors.centers) < len(cells.points) < k:
        anchors = tally(problem.data, cells.points)
        cells = summarise(problem.data, anchors, k, constants, random)
    return cells


def polish(
    problem: Problem, search: Search, cell_cost: CellCost, centers: Floats, deviations: Floats
) -> Tally:
    """Take Lloyd steps on the rows, and tally the result."""
    constants, exponent, d = search.constants, cell_cost.exponent, centers.shape[1]
    typical_square = cell_cost.typical_square(centers)
    within = np.minimum(np.sqrt(np.minimum(typical_square, gaps(centers)) / d)[:, None], deviations)
    reach = constants.nudge * np.sqrt(search.tightness) * within
    steps = constants.row_steps[min(d, len(constants.row_steps)) - 1]
    for step in range(round(steps / float(np.sqrt(search.tightness)))):
        nudged = centers + reach * problem.random.at("nudge", step).normal(centers.shape)
        pulls = tally(problem.data, nudged, exponent, constants.smoothing * typical_square).pulls
        centers = centers + step_length(exponent) * (nudged - centers + pulls)
    return tally(problem.data, centers, exponent)


def _optimise(
    problem: Problem, anchors: Tally, deviations: Floats, grids: int, searcher: type[Search]
) -> Optimum:
    settings, random = problem.settings, problem.random.at("grid", grids)
    constants, exponent = settings.constants.direct, settings.power
    cell_cost = CellCost(
        enough_cells(problem, anchors, random.at("axes")), exponent, constants.smoothing
    )
    threads = thread_count(problem.options.n_jobs)
    search = searcher(settings, random, threads, anchors.centers if grids else None)
    starts = search.starts(cell_cost)
    chosen = search.choose(starts)
    centers = starts[chosen].centers
    order = canonical_order(centers, problem.random.at("order"))
    clusters = polish(problem, search, cell_cost, centers[order], deviations)
    trace = {
        "summary": digest(grids),
        "start": digest(chosen),
        "path": digest(starts[chosen].splits),
        "order": digest(order),
    }
    return Optimum(clusters, deviations, cell_cost, search, starts, trace)


def _hidden_gain(optimum: Optimum) -> float:
    """The most cost that cells hide in one cluster, over what the least useful centre saves."""
    clusters, cells = optimum.clusters, optimum.cell_cost.cells
    half, unit = clusters.power / 2, clusters.typical_square
    if unit == 0 or len(clusters.centers) == 1:
        return 0.0

    def cost(squared: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.minimum(power(np.minimum(squared / unit, 1e150), half), 1e150)

    labels, squared = nearest(cells.points, clusters.centers)
    visible, whole = (
        np.bincount(labels, cells.masses * cost(squared + hidden), len(clusters.centers))
        for hidden in (0.0, optimum.cell_cost.hidden)
    )
    own = cost(clusters.typical_squares)
    saved = clusters.masses * (cost(clusters.typical_squares + gaps(clusters.centers)) - own)
    # The rows show what is too fine for the cells' sums, and the cells what spans two clusters.
    hidden_cost = np.maximum(clusters.masses * own, whole) - visible
    return float(hidden_cost.max() / max(saved.min(), 1e-100))


def find_optimum(problem: Problem, searcher: type[Search] = Search) -> Optimum:
    constants = problem.settings.constants.direct
    whole = moments(problem.data)
    span = problem.data.high - problem.data.low
    deviations = np.maximum(np.sqrt(whole.variances[0]), span * 1e-6)
    best = _optimise(problem, whole, deviations, 0, searcher)
    for grids in range(1, constants.max_regrids + 1):
        random = problem.random.at("regrid", grids)
        is_sharp = best.coarseness < random.at("blur").between(*constants.coarseness_trigger)
        if is_sharp and _hidden_gain(best) < random.at("trigger").between(
            *constants.hidden_trigger
        ):
            break
        closer = _optimise(problem, best.clusters, deviations, grids, searcher)
        gain = 1 - cost_ratio(closer.trusted_square, best.trusted_square, problem.settings.power)
        if gain < random.at("gain").between(*constants.worthwhile_gain) * best.search.tightness:
            break
        best = closer
    return best
