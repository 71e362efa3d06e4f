"""Run the search that the protocol picks for these settings and rows."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from samecluster.arrays import Floats
from samecluster.errors import DataWarning, InputError, quietly
from samecluster.exact.distances import pairwise
from samecluster.fitting.coreset.kcenters import ordinary_cover
from samecluster.fitting.preparation.prepare import start_points
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import digest
from samecluster.fitting.search.auto.running import search_auto
from samecluster.fitting.search.descent import search_from_start
from samecluster.fitting.search.restarts.many import search_cells
from samecluster.fitting.search.restarts.optimum import Optimum, find_optimum
from samecluster.fitting.search.result import Refits, Unrounded
from samecluster.fitting.search.skipping import search_skipping
from samecluster.fitting.search.steady.running import search_steadily
from samecluster.fitting.search.wide import WideEnd, search_wide
from samecluster.model.objectives import K_MEANS
from samecluster.passes.tally import Data

_SLOW_REFITS = Refits(most=3)  # of a search on cells


def _distinct_rows(prepared: Prepared) -> Unrounded:
    """The centres are the rows, repeated as needed. With a start, each takes a near centre's id."""
    k, rows, linear = prepared.settings.n_clusters, prepared.facts.distinct, prepared.space.linear
    if len(rows) < k and prepared.schedule is None:
        warnings.warn(
            f"The data has only {len(rows)} distinct rows, fewer than n_clusters={k}. "
            "The centres are those rows, repeated, and the extra clusters are empty.",
            DataWarning,
            stacklevel=2,
        )
    rows = rows[np.lexsort(rows.T[::-1])]
    model = prepared.model_of_rows(rows[np.arange(k) % len(rows)])
    trace = {"rows": digest(model.centers)}
    if prepared.settings.init is not None:
        start = start_points(prepared)
        taken, ids = linear_sum_assignment(pairwise(linear.apply(rows), start))
        centers = linear.undo(start).copy()
        centers[ids] = rows[taken]
        model = prepared.model_of_rows(centers)
    return Unrounded(model, model.points[:, prepared.varies], trace=trace, are_rows=True)


def _search(prepared: Prepared) -> Unrounded:
    settings, name = prepared.settings, prepared.settings.steps.search
    is_flat = not prepared.varies.any()
    if len(prepared.facts.distinct) <= settings.n_clusters or (is_flat and prepared.schedule):
        return _distinct_rows(prepared)
    if is_flat:
        raise InputError("The rows differ too little to tell apart once scaled and projected.")
    if name == "steady":
        return search_steadily(prepared)
    if name == "auto" and settings.goal == K_MEANS and (found := search_auto(prepared)):
        return found
    problem = prepared.problem()
    if not settings.goal.is_mean:
        centers, radius, tree = ordinary_cover(problem)
        return Unrounded(prepared.model(centers), centers, radius * radius, end=tree)
    end: Optimum | WideEnd
    if name == "restarts":
        end = find_optimum(problem)
    elif settings.init is not None:
        end = search_from_start(prepared)
    elif settings.skips_blanks:
        end = search_skipping(prepared)
    else:
        end = search_wide(prepared, problem) or search_cells(prepared, problem)
    n_iter = 1 if settings.steps.rounding == "coreset" else end.n_iter
    model = prepared.model(end.centers)
    return Unrounded(model, end.centers, end.mean_square, n_iter, end.trace, end=end)


def _with_every_start(prepared: Prepared) -> Prepared:
    """Too few given centres are followed by those of an ordinary fit that match none of them."""
    settings, start = prepared.settings, prepared.options.start
    if settings.init is None or start is None or len(start) == settings.n_clusters:
        return prepared
    given = start_points(prepared)
    fresh = _search(replace(prepared, settings=replace(settings, init=None))).model
    matched = linear_sum_assignment(np.sqrt(pairwise(given, fresh.points)))[1]
    start = np.vstack([start, np.delete(fresh.centers, matched, axis=0)])
    return replace(prepared, options=replace(prepared.options, start=start))


def search(prepared: Prepared) -> Unrounded:
    prepared = _with_every_start(prepared)
    found = _search(prepared)
    if not prepared.settings.steps.rounds_by_size:
        return found
    found = replace(found, model=replace(found.model, skips_rounding=prepared.settings.epsilon > 0))
    if found.refit is not None or found.are_rows:
        return found

    def refit(data: Data) -> Floats:
        with quietly():
            return _search(replace(prepared, data=data)).model.points

    return replace(found, refit=refit, refits=_SLOW_REFITS)
