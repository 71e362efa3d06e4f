"""A whole fit, from a source to a model and its sample report."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import DataWarning, InputError
from samecluster.model.objectives import CoveringRadius
from samecluster.model.replicable import Model
from samecluster.model.sample import Risk, SampleReport
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.protocols.engine import BareFit, Fit
from samecluster.protocols.v1.direct import solve_direct
from samecluster.protocols.v1.direct.optimum import find_optimum
from samecluster.protocols.v1.direct.shape import error_shape
from samecluster.protocols.v1.direct.snapping import snap_centers
from samecluster.protocols.v1.direct.targets import direct_targets
from samecluster.protocols.v1.preparation import Prepared, prepare
from samecluster.protocols.v1.problem import Problem, Solution, digest
from samecluster.protocols.v1.reporting import describe, warn_if_poor
from samecluster.sources.base import Source

# The other methods are imported where they are used, so that a direct fit starts fast.
if TYPE_CHECKING:
    from samecluster.protocols.v1.coreset.bound import Schedule


def require_consistent(settings: Settings, options: Options) -> None:
    if options.oracle is None:
        return
    if settings.method == "direct":
        raise InputError("oracle applies to method='coreset' only.")
    from samecluster.protocols.v1.coreset.oracle import require_usable_oracle

    require_usable_oracle(options.oracle)


def proved_schedule(settings: Settings, space: Space) -> "Schedule | None":
    """The thresholds of the proved path, if these settings take it."""
    if settings.rounding != "grid" or space.box is None or settings.scale == "std":
        return None
    from samecluster.protocols.v1.coreset.bound import schedule_in

    return schedule_in(settings, space)


def solve(problem: Problem) -> Solution:
    if isinstance(problem.settings.goal, CoveringRadius):
        from samecluster.protocols.v1.kcenters import solve_kcenters

        return solve_kcenters(problem)
    if problem.settings.method == "coreset":
        from samecluster.protocols.v1.coreset import solve_coreset

        return solve_coreset(problem)
    return solve_direct(problem)


def _literal_model(prepared: Prepared) -> Model:
    k, rows = prepared.settings.n_clusters, prepared.facts.distinct
    return prepared.literal_model(rows[np.lexsort(rows.T[::-1])][np.arange(k) % len(rows)])


def literal_fit(
    prepared: Prepared, describe: Callable[[Any, Model, None], SampleReport] = describe
) -> Fit:
    """With at most k distinct rows, the centres are those rows, repeated as needed."""
    k, rows = prepared.settings.n_clusters, prepared.facts.distinct
    if len(rows) < k:
        warnings.warn(
            f"The data has only {len(rows)} distinct rows, fewer than n_clusters={k}. "
            "The centres are those rows, repeated, and the extra clusters are empty.",
            DataWarning,
            stacklevel=2,
        )
    model = _literal_model(prepared)
    sample = describe(prepared, model, None)
    # Another sample differs if it misses a row seen here or finds a new one; each happens about
    # as often as a row with this many copies is missed.
    shares = sample.cluster_sizes[: len(rows)] / sample.cluster_sizes.sum()
    misses = np.exp(-shares * prepared.effective_rows).sum()
    risk = Risk(prepared.effective_rows, other=2 * float(misses))
    coreset = None
    if prepared.settings.method == "coreset":
        from samecluster.protocols.v1.coreset import literal_coreset

        coreset = literal_coreset(prepared.whole_problem(), model.centers[: len(rows)], shares)
    fit = Fit(model, sample, risk, model, coreset)
    return finish(prepared, fit, {"rows": digest(model.centers)})


def finish(prepared: Prepared, fit: Fit, trace: dict[str, str]) -> Fit:
    """Add the scaling stage to the trace and to the risk, and the rows' extents."""
    risk = fit.risk
    if risk is not None:
        risk = replace(risk, other=risk.other + prepared.scale_risk)
    if prepared.space.scales is not None:
        trace = {"scale": digest(prepared.space.scales), **trace}
    sample = replace(fit.sample, trace=trace, rho=None if risk is None else risk.rho())
    extents = np.array([prepared.clipped.low, prepared.clipped.high])
    return replace(fit, sample=sample, risk=risk, extents=extents)


def _proved_fit(prepared: Prepared, schedule: "Schedule") -> Fit:
    """The model takes none of the short cuts that depend on the sample; only its report does."""
    from samecluster.protocols.v1.coreset import conclude
    from samecluster.protocols.v1.coreset.proved import proved_coreset

    facts, problem = prepared.facts, prepared.whole_problem()
    if len(facts.distinct) <= prepared.settings.n_clusters or not prepared.varies.any():
        ordinary, typical_square = _literal_model(prepared), 0.0
    else:
        optimum = find_optimum(prepared.problem())
        ordinary, typical_square = prepared.model(optimum.centers), optimum.clusters.typical_square
    solution = conclude(problem, proved_coreset(problem, schedule), ordinary.points, typical_square)
    fit = _solved_fit(prepared, solution, prepared.whole_model, ordinary)
    warn_if_poor(prepared, fit.sample, is_proved=True)
    are_counts = not (facts.fractional or facts.weight_exponent)
    # Whole weights may still be importance weights, so only the user can vouch for them.
    kind, is_unweighted = prepared.options.weight_kind, facts.squared_weight == facts.weight
    if not are_counts or not (kind == "counts" or (kind == "auto" and is_unweighted)):
        return fit
    bound = schedule.rho_bound(float(facts.weight))
    return replace(fit, sample=replace(fit.sample, rho_bound=bound))


def _solved_fit(
    prepared: Prepared, solution: Solution, to_model: Callable[[Floats], Model], ordinary: Model
) -> Fit:
    model, coreset = to_model(solution.centers), solution.coreset
    if coreset is not None:
        coreset = replace(coreset, points=to_model(coreset.points).centers)
    sample = describe(prepared, model, solution.unrounded_square)
    return finish(prepared, Fit(model, sample, solution.risk, ordinary, coreset), solution.trace)


def fit_prepared(prepared: Prepared) -> Fit:
    require_consistent(prepared.settings, prepared.options)
    if schedule := proved_schedule(prepared.settings, prepared.space):
        return _proved_fit(prepared, schedule)
    if len(prepared.facts.distinct) <= prepared.settings.n_clusters:
        return literal_fit(prepared)
    if not prepared.varies.any():
        raise InputError("The rows differ too little to tell apart once scaled and projected.")
    solution = solve(prepared.problem())
    fit = _solved_fit(prepared, solution, prepared.model, prepared.model(solution.unrounded))
    warn_if_poor(prepared, fit.sample, is_proved=False)
    return fit


def fit(source: Source, settings: Settings, options: Options, space: Space | None = None) -> Fit:
    return fit_prepared(prepare(source, settings, options, space))


def bare_fits(
    source: Source, settings: Settings, options: Options, tie_margin: float
) -> Iterator[BareFit]:
    prepared = prepare(source, settings, replace(options, estimate_rho=False))
    is_searched = len(prepared.facts.distinct) > settings.n_clusters and prepared.varies.any()
    if settings.method != "direct" or not is_searched:
        found = fit_prepared(prepared)
        yield BareFit(found.model, found.unrounded)
        return
    problem = prepared.problem()
    optimum = find_optimum(problem)
    shape = error_shape(optimum, problem.settings, problem.random.at("probe"))
    centers, steps = snap_centers(optimum, shape, problem.settings, problem.random)
    yield (plain := BareFit(prepared.model(centers), prepared.model(optimum.centers)))
    yield replace(plain, targets=direct_targets(prepared, optimum, shape, steps, tie_margin))


def adopt(source: Source, model: Model, options: Options) -> tuple[Model, SampleReport]:
    return model, describe(prepare(source, model.settings, options, model.space), model, None)
