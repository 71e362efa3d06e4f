"""The unrounded centres: summarise, search, polish on the rows, and look closer if needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats
from samecluster.methods.direct.search import Search, Start
from samecluster.methods.direct.soft import Landscape, step_length
from samecluster.methods.direct.summary import summarise
from samecluster.methods.ordering import canonical_order
from samecluster.methods.problem import Problem, digest
from samecluster.numerics.distances import gaps, nearest
from samecluster.numerics.elementary import power
from samecluster.randomness import SharedRandom
from samecluster.sources.base import thread_count
from samecluster.sources.cells import Cells
from samecluster.sources.tally import Tally, cost_ratio, moments, tally


@dataclass(frozen=True)
class Optimum:
    clusters: Tally  # of the rows, around the centres in canonical order
    deviations: Floats  # of each column
    land: Landscape
    search: Search
    starts: list[Start]
    trace: dict[str, str]

    @property
    def centers(self) -> Floats:
        return self.clusters.centers

    @cached_property
    def spread_on_cells(self) -> float:
        return self.land.spread(self.centers)

    @property
    def blur(self) -> float:
        """How many times larger the spread is on the cells than on the rows."""
        return cost_ratio(self.spread_on_cells, self.clusters.spread, 2.0)

    @property
    def trusted_spread(self) -> float:
        """The spread on the rows, unless the cells are too coarse to search and round on."""
        return max(
            self.clusters.spread, self.spread_on_cells / self.search.constants.blur_trigger[0]
        )


def _enough_cells(problem: Problem, anchors: Tally, random: SharedRandom) -> Cells:
    """Cells around `anchors`. Far outliers squeeze the rest into one, which then gets a grid."""
    k, constants = problem.settings.n_clusters, problem.settings.constants.direct
    cells = summarise(problem.data, anchors, k, constants, random)
    while len(anchors.centers) < len(cells.points) < k:
        anchors = tally(problem.data, cells.points)
        cells = summarise(problem.data, anchors, k, constants, random)
    return cells


def _polish(
    problem: Problem, search: Search, land: Landscape, centers: Floats, deviations: Floats
) -> Tally:
    """Take Lloyd steps on the rows, and tally the result."""
    constants, exponent, d = search.constants, land.exponent, centers.shape[1]
    spread = land.spread(centers)
    within = np.minimum(np.sqrt(np.minimum(spread, gaps(centers)) / d)[:, None], deviations)
    reach = constants.nudge * np.sqrt(search.tightness) * within
    steps = constants.row_steps[min(d, len(constants.row_steps)) - 1]
    for step in range(round(steps / float(np.sqrt(search.tightness)))):
        nudged = centers + reach * problem.random.at("nudge", step).normal(centers.shape)
        pulls = tally(problem.data, nudged, exponent, constants.smoothing * spread).pulls
        centers = centers + step_length(exponent) * (nudged - centers + pulls)
    return tally(problem.data, centers, exponent)


def _optimise(problem: Problem, anchors: Tally, deviations: Floats, grids: int) -> Optimum:
    settings, random = problem.settings, problem.random.at("grid", grids)
    constants, exponent = settings.constants.direct, settings.power
    land = Landscape(
        _enough_cells(problem, anchors, random.at("axes")), exponent, constants.smoothing
    )
    threads = thread_count(problem.options.n_jobs)
    search = Search(settings, random, threads, anchors.centers if grids else None)
    starts = search.starts(land)
    chosen = search.choose(starts)
    centers = starts[chosen].centers
    order = canonical_order(centers, problem.random.at("order"))
    clusters = _polish(problem, search, land, centers[order], deviations)
    trace = {
        "summary": digest(grids),
        "start": digest(chosen),
        "path": digest(starts[chosen].splits),
        "order": digest(order),
    }
    return Optimum(clusters, deviations, land, search, starts, trace)


def _hidden_gain(optimum: Optimum) -> float:
    """The most cost that cells hide in one cluster, over what the least useful centre saves."""
    clusters, cells = optimum.clusters, optimum.land.cells
    half, unit = clusters.power / 2, clusters.spread
    if unit == 0 or len(clusters.centers) == 1:
        return 0.0

    def cost(squared: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.minimum(power(np.minimum(squared / unit, 1e150), half), 1e150)

    labels, squared = nearest(cells.points, clusters.centers)
    visible, whole = (
        np.bincount(labels, cells.masses * cost(squared + hidden), len(clusters.centers))
        for hidden in (0.0, optimum.land.hidden)
    )
    own = cost(clusters.spreads)
    saved = clusters.masses * (cost(clusters.spreads + gaps(clusters.centers)) - own)
    # The rows show what is too fine for the cells' sums, and the cells what spans two clusters.
    hidden_cost = np.maximum(clusters.masses * own, whole) - visible
    return float(hidden_cost.max() / max(saved.min(), 1e-100))


def find_optimum(problem: Problem) -> Optimum:
    constants = problem.settings.constants.direct
    whole = moments(problem.data)
    span = problem.data.high - problem.data.low
    deviations = np.maximum(np.sqrt(whole.variances[0]), span * 1e-6)
    best = _optimise(problem, whole, deviations, 0)
    for grids in range(1, constants.max_regrids + 1):
        random = problem.random.at("regrid", grids)
        is_sharp = best.blur < random.at("blur").between(*constants.blur_trigger)
        if is_sharp and _hidden_gain(best) < random.at("trigger").between(
            *constants.hidden_trigger
        ):
            break
        closer = _optimise(problem, best.clusters, deviations, grids)
        gain = 1 - cost_ratio(closer.trusted_spread, best.trusted_spread, problem.settings.power)
        if gain < random.at("gain").between(*constants.worthwhile_gain) * best.search.tightness:
            break
        best = closer
    return best
