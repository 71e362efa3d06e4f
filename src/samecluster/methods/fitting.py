"""A whole fit, from a source to a model and its sample report."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import DataWarning, InputError
from samecluster.methods.direct import solve_direct
from samecluster.methods.preparation import Prepared, prepare
from samecluster.methods.problem import Problem, Solution, digest
from samecluster.model.replicable import Model
from samecluster.model.sample import Risk, SampleReport
from samecluster.model.settings import Options, Settings
from samecluster.numerics.elementary import power
from samecluster.sources.base import Source
from samecluster.sources.tally import cost_ratio, tally


@dataclass(frozen=True)
class Fit:
    model: Model
    sample: SampleReport
    risk: Risk | None
    unrounded: Model  # an ordinary fit in the same space; never replicable
    coreset: Any = None


def _solve(problem: Problem) -> Solution:
    if problem.options.oracle is not None:
        raise InputError("oracle applies to method='coreset' only.")
    return solve_direct(problem)


def _literal_fit(prepared: Prepared) -> Fit:
    """With at most k distinct rows, the centres are those rows, repeated as needed."""
    k, rows = prepared.settings.n_clusters, prepared.facts.distinct
    if len(rows) < k:
        warnings.warn(
            f"The data has only {len(rows)} distinct rows, fewer than n_clusters={k}. "
            "The centres are those rows, repeated, and the extra clusters are empty.",
            DataWarning,
            stacklevel=2,
        )
    model = prepared.literal_model(rows[np.lexsort(rows.T[::-1])][np.arange(k) % len(rows)])
    sample = _describe(prepared, model, None)
    # Another sample differs if it misses a row seen here or finds a new one; each happens about
    # as often as a row with this many copies is missed.
    shares = sample.cluster_sizes[: len(rows)] / sample.cluster_sizes.sum()
    misses = np.exp(-shares * prepared.effective_rows).sum()
    risk = Risk(prepared.effective_rows, other=2 * float(misses))
    return _finish(prepared, Fit(model, sample, risk, model), {"rows": digest(model.centers)})


def _describe(prepared: Prepared, model: Model, unrounded_spread: float | None) -> SampleReport:
    exponent, facts, space = prepared.settings.power, prepared.facts, prepared.space
    found = tally(prepared.data, model.points, exponent)
    means: Floats
    if space.projection is None:
        means = model.centers + found.offsets * (1.0 if space.scales is None else space.scales)
    else:
        middle = np.tile(facts.low / 2 + facts.high / 2, (len(model.centers), 1))
        offsets = tally(prepared.clipped, middle, labeller=model.label).offsets
        means = np.where(found.weights[:, None] > 0, middle + offsets, model.centers)
    return SampleReport(
        n_rows=facts.n_rows,
        effective_rows=prepared.effective_rows,
        inertia=float(power(found.spread, exponent / 2)) * float(facts.weight),
        cluster_sizes=np.ldexp(found.weights, -facts.weight_exponent),
        cluster_means=means,
        rounding_cost=cost_ratio(found.spread, unrounded_spread, exponent)
        if unrounded_spread
        else 1.0,
    )


def _finish(prepared: Prepared, fit: Fit, trace: dict[str, str]) -> Fit:
    """Add the scaling stage to the trace and to the risk."""
    risk = fit.risk
    if risk is not None:
        risk = replace(risk, other=risk.other + prepared.scale_risk)
    if prepared.space.scales is not None:
        trace = {"scale": digest(prepared.space.scales), **trace}
    sample = replace(fit.sample, trace=trace, rho=None if risk is None else risk.rho())
    return replace(fit, sample=sample, risk=risk)


def fit_prepared(prepared: Prepared) -> Fit:
    if len(prepared.facts.distinct) <= prepared.settings.n_clusters:
        return _literal_fit(prepared)
    if not prepared.varies.any():
        raise InputError("The rows differ too little to tell apart once scaled and projected.")
    solution = _solve(prepared.problem())
    model = prepared.model(solution.centers)
    sample = _describe(prepared, model, solution.unrounded_spread)
    sample = replace(sample, rho_bound=solution.rho_bound)
    fit = Fit(model, sample, solution.risk, prepared.model(solution.unrounded), solution.coreset)
    return _finish(prepared, fit, solution.trace)


def fit_source(source: Source, settings: Settings, options: Options) -> Fit:
    return fit_prepared(prepare(source, settings, options))
