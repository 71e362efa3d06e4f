"""From prepared rows to the default search's model."""

from dataclasses import replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.sparse import dense
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import Problem, digest
from samecluster.fitting.search.auto import constants
from samecluster.fitting.search.auto.points import Points
from samecluster.fitting.search.auto.search import AutoSearch, Reached
from samecluster.fitting.search.descent import Descent, as_completed, optimum_at, wide_end
from samecluster.fitting.search.restarts.many import on_sphere
from samecluster.fitting.search.restarts.optimum import (
    Optimum,
    find_optimum,
    moments_and_deviations,
    polish,
    row_steps,
)
from samecluster.fitting.search.restarts.soft import CellCost
from samecluster.fitting.search.result import Unrounded
from samecluster.fitting.search.steady.running import search_steadily
from samecluster.fitting.search.steady.starting import interpolated
from samecluster.fitting.search.wide import is_wide
from samecluster.passes.cells import Cells
from samecluster.passes.subsample import subsample
from samecluster.passes.tally import Data
from samecluster.sources.blas import one_blas_thread


def _held(data: Data) -> tuple[Points, bool]:
    """Distinct rows as points, and whether those are all."""
    width = len(data.low)
    most = min(constants.MOST_ROWS, constants.MOST_VALUES // width)
    kept = subsample(data.source, most + 1, (most + 1) * width, key=0)
    rows = np.ascontiguousarray(
        dense(kept.rows) + 0.0
    )  # copies of a row may differ in a zero's sign
    cells = Cells(rows, kept.weights / kept.weights.sum(), np.zeros_like(rows))
    return Points.of(CellCost(cells, 2.0, DIRECT.smoothing)), len(rows) <= most


def _on_cells(problem: Problem, held: Points, search: AutoSearch) -> Optimum:
    """In many columns one grid would mix a small group with other rows, so each gets its own."""
    anchors = None
    if len(held.mean) > constants.FINE_CELL_COLUMNS:
        grown = search.with_groups(held, held)
        anchors = np.vstack([grown.others.mean, grown.groups]) if len(grown.groups) else None
    return find_optimum(problem, partial(AutoSearch, varies=search.varies), anchors)


def _on_points(problem: Problem, search: AutoSearch) -> Optimum:
    points, are_all = _held(problem.data)
    if not are_all:
        return _on_cells(problem, points, search)
    end, deviations = search.run(points, points), moments_and_deviations(problem.data)[1]
    clusters = polish(problem, search, points.cell_cost, end.centers, deviations)
    return Optimum(clusters, deviations, points.cell_cost, search, [end], {})


def _refit(prepared: Prepared, search: AutoSearch, data: Data) -> Floats:
    """The same search, with its last steps taken in memory where the rows are there."""
    problem = replace(prepared, data=data).problem()
    points, are_all = _held(problem.data)
    if are_all:
        centers = search.run(points, points).centers
        for _ in range(row_steps(search, centers.shape[1])):
            centers = points.step(centers).means
    else:
        centers = _on_cells(problem, points, search).centers
    return prepared.expanded(prepared.directions(centers), data.low)


def _steadily(prepared: Prepared) -> Unrounded:
    """The steady search, with more steps where those are cheap or gain much."""
    settings, width = prepared.settings, len(prepared.varies)
    numbers = settings.n_clusters * width
    share = min(
        interpolated(numbers, constants.STEADY_NUMBERS, constants.STEADY_NUMBER_SHARES),
        interpolated(width, constants.STEADY_COLUMNS, constants.STEADY_COLUMN_SHARES),
    )
    found = search_steadily(prepared, share if settings.init is None else 1.0)
    if prepared.regime == "unrounded":
        return found
    problem = as_completed(prepared.problem(), found.centers)
    descent = Descent(found.centers, 0.0, found.n_iter, 0 * found.centers)
    end = (
        wide_end(prepared, problem, descent)
        if is_wide(settings, prepared.data)
        else optimum_at(problem, found.centers, descent)
    )
    return replace(found, end=end, typical_square=end.typical_square)


@one_blas_thread()
def search_auto(prepared: Prepared) -> Unrounded:
    """Which route is taken depends on the settings and the columns, and never on the rows."""
    settings, k, width = prepared.settings, prepared.settings.n_clusters, len(prepared.varies)
    is_large = k > constants.MOST_CLUSTERS or width > constants.MOST_COLUMNS
    is_large |= k * width > constants.MOST_NUMBERS
    if is_large or settings.init is not None or settings.skips_blanks:
        return _steadily(prepared)
    problem = prepared.problem()
    search = AutoSearch(settings, problem.random, varies=prepared.varies)
    optimum = on_sphere(prepared, problem, _on_points(problem, search))
    end = optimum.starts[0]
    assert isinstance(end, Reached)
    trace = {"groups": digest(end.splits[0]), "path": digest(end.splits[1:])}
    return Unrounded(
        prepared.model(optimum.centers),
        optimum.centers,
        optimum.typical_square,
        end.n_steps,
        trace,
        end=replace(optimum, search=replace(search, skips_trials=len(end.splits) == 1)),
        refit=partial(_refit, prepared, search),
    )
