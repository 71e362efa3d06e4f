"""From prepared rows to the default search's model."""

from dataclasses import replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.sparse import dense
from samecluster.fitting.preparation.prepare import start_points
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import Problem, digest
from samecluster.fitting.search.auto import constants
from samecluster.fitting.search.auto.leading import led_centers
from samecluster.fitting.search.auto.placing import dominant_first
from samecluster.fitting.search.auto.points import Points
from samecluster.fitting.search.auto.search import AutoSearch, Reached
from samecluster.fitting.search.descent import Descent, as_completed, descend, optimum_at, wide_end
from samecluster.fitting.search.restarts.many import on_sphere
from samecluster.fitting.search.restarts.optimum import (
    Optimum,
    find_optimum,
    moments_and_deviations,
    polish,
    row_steps,
)
from samecluster.fitting.search.result import Refits, Unrounded
from samecluster.fitting.search.steady.frame import Frame, Trials
from samecluster.fitting.search.steady.running import UnresolvedRowsError, search_steadily
from samecluster.fitting.search.steady.search import Progress, SteadyEnd, SteadySearch
from samecluster.fitting.search.steady.starting import interpolated
from samecluster.fitting.search.wide import is_wide, quick_tally
from samecluster.model.settings import Settings
from samecluster.passes.subsample import subsample
from samecluster.passes.tally import Data
from samecluster.sources.blas import one_blas_thread

# One alone would show little of the choices that may flip. Each takes many steps.
_REFITS = Refits(least=4, most=6, work=3e6)


def _held(data: Data) -> tuple[Points, bool]:
    """Distinct rows as points, and whether those are all."""
    width = len(data.low)
    most = min(
        constants.MOST_ROWS[width <= constants.FINE_CELL_COLUMNS], constants.MOST_VALUES // width
    )
    kept = subsample(data.source, most + 1, (most + 1) * width, key=0)
    rows = np.ascontiguousarray(dense(kept.rows) + 0.0)  # copies may differ in a zero's sign
    return Points.of_rows(rows, kept.weights), len(rows) <= most


def _on_cells(problem: Problem, held: Points, search: AutoSearch) -> Optimum:
    """In many columns one grid would mix a small group with other rows, so each gets its own."""
    anchors = None
    if len(held.mean) > constants.FINE_CELL_COLUMNS:
        grown = search.with_groups(held, held)
        if grown.groups:
            anchors = np.array([grown.others.mean, *map(held.mean_of, grown.groups)])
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
            centers = points.step(prepared.directions(centers)).means
    else:
        centers = _on_cells(problem, points, search).centers
    return prepared.expanded(prepared.directions(centers), data.low)


class _LongerSteadySearch(SteadySearch):
    """The steady search, with more steps where those are cheap or gain much."""

    @classmethod
    def of(cls, settings: Settings, width: int) -> "_LongerSteadySearch":
        numbers = settings.n_clusters * width
        share = min(
            interpolated(numbers, constants.STEADY_NUMBERS, constants.STEADY_NUMBER_SHARES),
            interpolated(width, constants.STEADY_COLUMNS, constants.STEADY_COLUMN_SHARES),
        )
        return cls(replace(settings, epsilon=share * settings.epsilon), width)

    def _bars(self, frame: Frame, state: Progress) -> list[tuple[float, float]]:
        """In many columns the whole gain is a small share of the cost, so a step counts by that."""
        bar = constants.UNSETTLED_GAIN * (frame.variance - frame.cost(state.clusters))
        is_cheap = bar > 0 and state.centers.size <= constants.MOST_CHEAP_NUMBERS
        return super()._bars(frame, state) + [(bar, constants.STEPS_PER_DOUBLING)] * is_cheap

    def run(self, frame: Frame) -> SteadyEnd:
        end = super().run(frame)
        centers, masses = end.centers, end.masses
        if centers.size <= constants.MOST_SHARPENED_NUMBERS:
            found = frame.step(centers, 0.0, Trials(centers, centers))
            centers, masses = found.means, found.masses
        order = dominant_first(masses, self.settings.seed)
        return replace(end, centers=centers[order], masses=masses[order])


def _from_start(prepared: Prepared, start: Floats) -> Unrounded:
    """Plain Lloyd steps that stop early, and so change no more ids than all of them would."""
    descent = descend(prepared, prepared.problem(), start[:, prepared.varies])
    return Unrounded(prepared.model(descent.centers), descent.centers, n_iter=descent.steps)


def _ready_to_round(prepared: Prepared, found: Unrounded) -> Unrounded:
    if prepared.regime == "unrounded" or found.end is not None:
        return found
    problem = as_completed(prepared.problem(), found.centers)
    descent = Descent(found.centers, 0.0, found.n_iter, 0 * found.centers)
    end = (
        wide_end(prepared, problem, descent)
        if is_wide(prepared.settings, prepared.data)
        else optimum_at(problem, found.centers, descent)
    )
    return replace(found, end=end, mean_square=end.mean_square)


def _search_points(prepared: Prepared, search: AutoSearch) -> Unrounded:
    problem = prepared.problem()
    optimum = on_sphere(prepared, problem, _on_points(problem, search))
    end = optimum.starts[0]
    assert isinstance(end, Reached)
    trace = {"groups": digest(len(end.groups)), "path": digest(end.splits)}
    return Unrounded(
        prepared.model(optimum.centers),
        optimum.centers,
        optimum.mean_square,
        end.n_steps,
        trace,
        end=replace(
            optimum, search=replace(search, known_groups=None if end.splits else end.groups)
        ),
        refit=partial(_refit, prepared, search),
        refits=_REFITS,
    )


def _cost(prepared: Prepared, found: Unrounded) -> float:
    return quick_tally(prepared.data, found.model.points, prepared.settings).mean_square


def _with_lead(prepared: Prepared, found: Unrounded, directions: Floats) -> Unrounded:
    """`found`, unless a search that is led by the clumpy columns clearly gains more."""
    settings, search, (k, width) = prepared.settings, found.refit, found.model.points.shape
    is_large = width > constants.MOST_LEAD_COLUMNS or k * width > constants.MOST_CHEAP_NUMBERS
    if search is None or is_large or settings.is_spherical or settings.skips_blanks:
        return found
    lead, own = partial(led_centers, search, directions, settings.seed), found.model.points
    if (better := lead(prepared.data, own)) is None:
        return found

    def refit(data: Data) -> Floats:
        centers = search(data)
        return centers if (others := lead(data, centers)) is None else others

    found = replace(found, refit=refit)
    if better is own:
        return found
    led = replace(_from_start(prepared, better), trace={"start": digest(1), "path": digest([])})
    # The rows that were held may have flattered it, so all rows have the last word.
    return min(found, replace(led, refit=refit, refits=found.refits), key=partial(_cost, prepared))


@one_blas_thread()
def search_auto(prepared: Prepared) -> Unrounded | None:
    """None if an absurd value leaves the steady search unable to tell the other rows apart.

    Which route is taken depends on the settings and the columns, and never on the rows.
    """
    settings, k, width = prepared.settings, prepared.settings.n_clusters, len(prepared.varies)
    if settings.init is not None:
        return _ready_to_round(prepared, _from_start(prepared, start_points(prepared)))
    is_large = k > constants.MOST_CLUSTERS or width > constants.MOST_COLUMNS
    if is_large or k * width > constants.MOST_NUMBERS or settings.skips_blanks:
        try:
            found = search_steadily(prepared, steady := _LongerSteadySearch.of(settings, width))
        except UnresolvedRowsError:
            return None
        return _ready_to_round(prepared, _with_lead(prepared, found, steady.directions))
    search = AutoSearch(settings, SharedRandom(settings.seed), varies=prepared.varies)
    directions = prepared.expanded(search.directions, np.zeros(width))
    found = _search_points(prepared, search)
    return _ready_to_round(prepared, _with_lead(prepared, found, directions))
