"""The unrounded centres: summarise, search, polish on the rows, and look closer if needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.distances import gaps, nearest
from samecluster.exact.elementary import power
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.constants import LEAST_DEVIATION
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.problem import Problem, digest
from samecluster.fitting.search.ordering import canonical_order
from samecluster.fitting.search.restarts.cells import summarise
from samecluster.fitting.search.restarts.soft import CellCost, step_length
from samecluster.fitting.search.restarts.starts import CellSearch, Restart
from samecluster.model.settings import Settings
from samecluster.passes.cells import Cells
from samecluster.passes.tally import Data, Tally, cost_ratio, moments, tally
from samecluster.sources.base import thread_count

Searcher = Callable[[Settings, SharedRandom, int, Floats | None], CellSearch]


@dataclass(frozen=True)
class Optimum:
    clusters: Tally  # of the rows, around the centres in canonical order
    deviations: Floats  # of each column
    cell_cost: CellCost
    search: CellSearch
    starts: list[Restart]
    trace: dict[str, str]

    @property
    def centers(self) -> Floats:
        return self.clusters.centers

    @property
    def mean_square(self) -> float:
        return self.clusters.mean_square

    @property
    def n_iter(self) -> int:
        return self.search.steps

    @cached_property
    def square_on_cells(self) -> float:
        return self.cell_cost.mean_square(self.centers)

    @property
    def coarseness(self) -> float:
        """How many times larger the mean square is on the cells than on the rows."""
        return cost_ratio(self.square_on_cells, self.mean_square, 2.0)

    @property
    def trusted_square(self) -> float:
        """The mean square on the rows, unless the cells are too coarse to work on."""
        return max(self.mean_square, self.square_on_cells / DIRECT.coarseness_trigger[0])


def moments_and_deviations(data: Data) -> tuple[Tally, Floats]:
    whole = moments(data)
    return whole, np.maximum(np.sqrt(whole.variances[0]), (data.high - data.low) * LEAST_DEVIATION)


def enough_cells(problem: Problem, anchors: Tally, random: SharedRandom) -> Cells:
    """Cells around `anchors`. Far outliers squeeze the rest into one, which then gets a grid."""
    k = problem.settings.n_clusters
    cells = summarise(problem.data, anchors, k, random)
    while len(anchors.centers) < len(cells.points) < k:
        anchors = tally(problem.data, cells.points)
        cells = summarise(problem.data, anchors, k, random)
    return cells


def row_steps(search: CellSearch, width: int) -> int:
    usual = DIRECT.row_steps[min(width, len(DIRECT.row_steps)) - 1]
    return round(usual / float(np.sqrt(search.epsilon_share)))


def polish(
    problem: Problem, search: CellSearch, cell_cost: CellCost, centers: Floats, deviations: Floats
) -> Tally:
    """Take Lloyd steps on the rows, and tally the result."""
    exponent, d = cell_cost.exponent, centers.shape[1]
    mean_square = cell_cost.mean_square(centers)
    within = np.minimum(np.sqrt(np.minimum(mean_square, gaps(centers)) / d)[:, None], deviations)
    reach = DIRECT.nudge * np.sqrt(search.epsilon_share) * within
    for step in range(row_steps(search, d)):
        nudged = centers + reach * search.nudges(problem.random.at("nudge", step), centers.shape)
        pulls = tally(problem.data, nudged, exponent, DIRECT.smoothing * mean_square).pulls
        centers = centers + step_length(exponent) * (nudged - centers + pulls)
    return tally(problem.data, centers, exponent)


def _optimise(
    problem: Problem, anchors: Tally, deviations: Floats, grids: int, searcher: Searcher
) -> Optimum:
    settings, random = problem.settings, problem.random.at("grid", grids)
    exponent = settings.power
    cell_cost = CellCost(
        enough_cells(problem, anchors, random.at("axes")), exponent, DIRECT.smoothing
    )
    threads = thread_count(problem.options.n_jobs)
    search = searcher(settings, random, threads, anchors.centers if grids else None)
    starts = search.starts(cell_cost)
    chosen = search.choose(starts)
    centers = starts[chosen].centers
    order = np.arange(len(centers))
    if not search.keeps_ids:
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
    half, unit = clusters.power / 2, clusters.mean_square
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
    own = cost(clusters.mean_squares)
    saved = clusters.masses * (cost(clusters.mean_squares + gaps(clusters.centers)) - own)
    # The rows show what is too fine for the cells' sums, and the cells what spans two clusters.
    hidden_cost = np.maximum(clusters.masses * own, whole) - visible
    return float(hidden_cost.max() / max(saved.min(), 1e-100))


def find_optimum(
    problem: Problem, searcher: Searcher = CellSearch, anchors: Floats | None = None
) -> Optimum:
    """The first grid of cells lies around the rows' mean, or else one around each anchor."""
    whole, deviations = moments_and_deviations(problem.data)
    first = whole if anchors is None else tally(problem.data, anchors)
    best = _optimise(problem, first, deviations, 0, searcher)
    for grids in range(1, DIRECT.max_regrids + 1):
        random = problem.random.at("regrid", grids)
        is_sharp = best.coarseness < random.at("blur").between(*DIRECT.coarseness_trigger)
        if is_sharp and _hidden_gain(best) < random.at("trigger").between(*DIRECT.hidden_trigger):
            break
        closer = _optimise(problem, best.clusters, deviations, grids, searcher)
        gain = 1 - cost_ratio(closer.trusted_square, best.trusted_square, problem.settings.power)
        if gain < random.at("gain").between(*DIRECT.worthwhile_gain) * best.search.epsilon_share:
            break
        best = closer
    return best
