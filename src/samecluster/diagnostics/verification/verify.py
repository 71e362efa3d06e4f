"""Does a published model still hold on these rows? The test that works at any size."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from samecluster.arrays import Floats
from samecluster.diagnostics.arguments import open_like, options_of
from samecluster.diagnostics.comparison import same_space
from samecluster.diagnostics.foreign import any_model
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.diagnostics.results import Reportable
from samecluster.diagnostics.verification.cost_ratio import CostRatio
from samecluster.diagnostics.verification.drift import Drift, measure_drift
from samecluster.diagnostics.verification.recurrence import ClusterVerdict, cluster_verdicts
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
_MIN_GROUPS = 4


@dataclass(frozen=True, eq=False)
class Verification(Reportable):
    """What `verify` found. Ratios are NaN when there are too few rows to refit."""

    _page = "verification_page"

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
    clusters: tuple[ClusterVerdict, ...]
    n_groups: int | None
    reason: str
    fitted: FittedModel = field(repr=False)
    preview: Floats = field(repr=False)  # a few rows to draw


def _judge(
    identical: bool,
    interval: tuple[float, float],
    limit: float,
    clusters: tuple[ClusterVerdict, ...],
    n_groups: int | None,
) -> tuple[Verdict, str]:
    if absent := [str(each.cluster) for each in clusters if each.status == "absent"]:
        which = f"Clusters {', '.join(absent)} are" if absent[1:] else f"Cluster {absent[0]} is"
        return "does not hold", f"{which} absent from these rows."
    if identical:
        return "holds", "A refit to these rows is identical."
    if interval[1] < limit:
        return "holds", "The model is about as good on these rows as it was on its own."
    if interval[0] >= limit:
        return "does not hold", "A refit suits these rows clearly better than the model does."
    few = "rows" if n_groups is None else f"groups, {n_groups},"
    return (
        "too few rows to tell",
        f"There are too few {few} to place the cost on either side of the limit.",
    )


def verify_source(
    fitted: FittedModel, source: Source, tolerance: float, options: Options
) -> tuple[Verification, Fit | None]:
    """The findings, and the independent refit to all rows if there were enough for one."""
    tolerance = real_number("tolerance", tolerance, "of at least 0", lambda value: value >= 0)
    model, settings, quick = (
        fitted.model,
        fitted.model.settings,
        replace(options, estimate_rho=False, grouped=False),
    )
    pool = gather_pool(source, options, settings.fills_blanks)
    contest = CostRatio(model, source, pool, quick)
    distance, sizes = contest.on_all_rows(model.points)
    enough = pool.source_rows >= max(_MIN_ROWS, _MIN_ROWS_PER_CLUSTER * settings.n_clusters)
    has_groups = pool.groups is None or pool.n_units >= _MIN_GROUPS
    enough = enough and has_groups
    labels, squared = model.nearest(pool.rows)
    error = pool.log_cost_error(settings.goal, squared) if enough else np.inf
    drift = measure_drift(fitted, distance, error, sizes, pool, labels)

    refit = None
    if min(pool.source_draws, pool.source_rows) >= settings.n_clusters:
        refit = fit_quietly(source, settings, options)
    ratio, interval = float("nan"), (float("nan"), float("nan"))
    if refit is not None and enough:
        # Costs compare only within one space, so the published model's scales are kept.
        kept = same_space(model, refit.unrounded)
        ordinary = (refit if kept else fit_quietly(source, settings, quick, model.space)).unrounded
        ratio, interval = contest.ratio(distance, ordinary)

    refit_fingerprint = None if refit is None else refit.model.fingerprint
    identical = refit_fingerprint == model.fingerprint
    limit = fitted.sample.rounding_cost + tolerance
    own = fitted.sample
    is_new = not (
        identical
        and refit
        and (refit.sample.n_rows, refit.sample.inertia) == (own.n_rows, own.inertia)
    )
    clusters = cluster_verdicts(fitted, pool, sizes, is_new)
    verdict, reason = _judge(identical, interval, limit, clusters, pool.source_groups)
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
        clusters=clusters,
        n_groups=pool.source_groups,
        reason=reason,
        fitted=fitted,
        preview=pool.preview(),
    )
    return findings, refit


def verify(
    model: Any,
    X: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    tolerance: float = 0.1,
    weight_kind: str | None = None,
    n_jobs: int | None = None,
) -> Verification:
    """Test whether a model holds on new rows.

    It holds if a refit is identical, or if its cost over an ordinary refit's exceeds the ratio
    recorded at fit time by less than `tolerance`. While the 95% interval of that ratio contains
    the limit, there are too few rows to tell. A model with an absent cluster does not hold.

    Parameters
    ----------
    model : fitted estimator, or the path of a model file
        Or a fitted scikit-learn `KMeans`, or centres as an array, a frame or the path of a table.
    X, sample_weight, groups : as in `fit`
    tolerance : float, default=0.1
    weight_kind, n_jobs : as in the estimators; by default those of `model`
    """
    fitted = any_model(model)
    options = replace(options_of(model, fitted, weight_kind, n_jobs), estimate_rho=False)
    with open_like(fitted, X, sample_weight, options.n_jobs, groups) as rows:
        return verify_source(fitted, rows.source, tolerance, rows.options(options))[0]
