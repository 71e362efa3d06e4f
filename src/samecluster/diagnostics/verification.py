"""Does a published model still hold on these rows? The test that works at any size."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from samecluster.diagnostics.arguments import ModelLike, fitted_model, open_like, options_of
from samecluster.diagnostics.comparison import same_space
from samecluster.diagnostics.contest import Contest
from samecluster.diagnostics.drift import Drift, measure_drift
from samecluster.diagnostics.pool import gather_pool
from samecluster.diagnostics.results import Result
from samecluster.model.parameters import real_number
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options
from samecluster.protocols.engine import Fit
from samecluster.protocols.fitting import fit_quietly
from samecluster.sources.base import Source

Verdict = Literal["holds", "does not hold", "too few rows to tell"]

# Below these, a standard error is itself too uncertain to base a verdict on.
_MIN_ROWS = 30
_MIN_ROWS_PER_CLUSTER = 3


@dataclass(frozen=True, eq=False)
class Verification(Result):
    """What `verify` found. Ratios are NaN when there are too few rows to refit."""

    verdict: Verdict
    holds: bool
    identical: bool  # a refit to all of these rows has the model's fingerprint
    ratio: float  # the model's cost over an ordinary refit's
    interval: tuple[float, float]  # 95%, allowing for the refit's overfit
    recorded_ratio: float  # the same at fit time
    tolerance: float
    population_changed: bool
    drift: Drift
    n_rows: float  # the effective size
    fingerprint: str
    refit_fingerprint: str | None
    ancestors: tuple[str, ...]  # if any, the model inherited its ids and is no independent fit


def verify_source(
    fitted: FittedModel, source: Source, tolerance: float, options: Options
) -> tuple[Verification, Fit | None]:
    """The findings, and the independent refit to all rows if there were enough for one."""
    tolerance = real_number("tolerance", tolerance, "of at least 0", lambda value: value >= 0)
    model, settings, quick = (
        fitted.model,
        fitted.model.settings,
        replace(options, estimate_rho=False),
    )
    pool = gather_pool(source, options.weight_kind)
    contest = Contest(model, source, pool, quick)
    distance, sizes = contest.on_all_rows(model.points)
    enough = pool.source_rows >= max(_MIN_ROWS, _MIN_ROWS_PER_CLUSTER * settings.n_clusters)
    error = pool.log_cost_error(settings.goal, model.nearest(pool.rows)[1]) if enough else np.inf
    drift = measure_drift(fitted, distance, error, sizes, pool.source_rows)

    refit = None
    if min(pool.source_draws, pool.source_rows) >= settings.n_clusters:
        refit = fit_quietly(source, settings, options)
    ratio, interval = float("nan"), (float("nan"), float("nan"))
    if refit is not None and enough:
        # Costs compare only within one space, so the published model's scales are kept.
        kept = same_space(model, refit.model)
        ordinary = (refit if kept else fit_quietly(source, settings, quick, model.space)).unrounded
        ratio, interval = contest.ratio(distance, ordinary)

    refit_fingerprint = None if refit is None else refit.model.fingerprint
    identical = refit_fingerprint == model.fingerprint
    limit = fitted.sample.rounding_cost + tolerance
    verdict: Verdict = "too few rows to tell"
    if identical or interval[1] < limit:
        verdict = "holds"
    elif interval[0] >= limit:
        verdict = "does not hold"
    findings = Verification(
        verdict=verdict,
        holds=verdict == "holds",
        identical=identical,
        ratio=ratio,
        interval=interval,
        recorded_ratio=fitted.sample.rounding_cost,
        tolerance=tolerance,
        population_changed=drift.cost_changed or drift.shares_changed,
        drift=drift,
        n_rows=pool.source_rows,
        fingerprint=model.fingerprint,
        refit_fingerprint=refit_fingerprint,
        ancestors=fitted.ancestors,
    )
    return findings, refit


def verify(
    model: ModelLike,
    X: Any,
    sample_weight: Any = None,
    *,
    tolerance: float = 0.1,
    weight_kind: str | None = None,
    n_jobs: int | None = None,
) -> Verification:
    """Test whether a model holds on new rows.

    It holds if a refit is identical, or if its cost over an ordinary refit's exceeds the ratio
    recorded at fit time by less than `tolerance`. While the 95% interval of that ratio contains
    the limit, there are too few rows to tell.

    Parameters
    ----------
    model : fitted estimator, or the path of a model file
    X, sample_weight : as in `fit`
    tolerance : float, default=0.1
    weight_kind, n_jobs : as in the estimators; by default those of `model`
    """
    fitted = fitted_model(model)
    options = replace(options_of(model, fitted, weight_kind, n_jobs), estimate_rho=False)
    with open_like(fitted, X, sample_weight, options.n_jobs) as rows:
        return verify_source(fitted, rows.source, tolerance, options)[0]
