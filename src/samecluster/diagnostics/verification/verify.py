"""Does a published model still hold on these rows? The test that works at any size."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from samecluster.diagnostics.arguments import any_model, open_like, options_of
from samecluster.diagnostics.comparison import same_space
from samecluster.diagnostics.measures.agreement import have_same_sample
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.measures.gap import GapTest
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.results import Reportable
from samecluster.diagnostics.verification import recurrence
from samecluster.diagnostics.verification.columns import ColumnChange, column_changes
from samecluster.diagnostics.verification.cost_ratio import CostRatio
from samecluster.diagnostics.verification.drift import Drift, far_rows, measure_drift
from samecluster.diagnostics.verification.structure import Structure, measure_structure
from samecluster.errors import ColumnError
from samecluster.fitting.fit import fit_quietly
from samecluster.fitting.report.recording.columns import summarise_columns
from samecluster.fitting.results import Fit
from samecluster.model.parameters import real_number
from samecluster.model.replicable import Model
from samecluster.model.sample import ColumnSummary, FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.sources.base import Source

Verdict = Literal["holds", "does not hold", "too few rows to tell"]

# Below these, a standard error is itself too uncertain to base a verdict on.
_MIN_ROWS = 30
_MIN_ROWS_PER_CLUSTER = 3
_MIN_GROUPS = 4


@dataclass(frozen=True, eq=False)
class Verification(Reportable):
    """What `verify` found.

    Attributes
    ----------
    verdict : {"holds", "does not hold", "too few rows to tell"}
        Whether the model still suits these rows. It is no evidence that clusters exist.
    holds : bool
        Whether the verdict is "holds".
    reason : str
        Why, in words.
    identical : bool
        Whether a refit to these rows has the model's fingerprint.
    ratio : float
        The model's cost over an ordinary refit's. NaN if the rows are too few.
    interval : (float, float)
        Its 95% interval, which allows for the refit's overfit.
    recorded_ratio, tolerance : float
        The ratio at the fit, and how far above that the limit lies.
    population_changed : bool
        Whether the cost, the shares, the far rows or a column clearly differ from the fit's.
    drift : Drift
        The cost and the shares, against the fit's.
    far_share : float or None
        The share of rows for which `is_far` is true. None if the model has no record.
    columns : tuple of ColumnChange
        One for each column, most changed first.
    explained, shuffled_explained : float
        The share of variance that the centres explain here, and once each column is shuffled.
    recorded_explained : float
        That share at the fit, less its optimism. NaN if the model cannot tell.
    beats_shuffled : bool or None
        Whether `explained` is clearly the larger. Correlated columns are enough for that, and
        clusters on a grid fail it. None if the rows are too few.
    beats_null : bool or None
        Whether the clusters suit these rows clearly better than any k clusters suit a null with
        their correlations and skew but one peak. If not, they may be a mere cut. None if the rows
        or subjects are too few.
    clusters : tuple of ClusterVerdict
        One for each cluster.
    n_rows : float
        The effective number of rows.
    n_groups : int or None
        The number of subjects, if the rows were grouped.
    fingerprint, refit_fingerprint : str
        The model's, and the refit's, which is None with fewer rows than clusters.
    ancestors : tuple of str
        If there are any, the model inherited its ids and is no independent fit.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans, verify
    >>> old, new = np.random.default_rng(0).normal(size=(2, 500, 2))
    >>> result = verify(ReplicableKMeans(2).fit(old), new * [1, 100])
    >>> result.population_changed, result.columns[0].name, result.columns[0].kind
    (True, 'column_2', 'unit')
    """

    _page = "verification_page"

    verdict: Verdict
    holds: bool
    identical: bool
    ratio: float
    interval: tuple[float, float]
    recorded_ratio: float
    tolerance: float
    population_changed: bool
    drift: Drift
    n_rows: float
    fingerprint: str
    refit_fingerprint: str | None
    ancestors: tuple[str, ...]
    clusters: tuple[recurrence.ClusterVerdict, ...]
    n_groups: int | None
    reason: str
    far_share: float | None
    columns: tuple[ColumnChange, ...]
    explained: float
    recorded_explained: float
    shuffled_explained: float
    beats_shuffled: bool | None
    beats_null: bool | None
    fitted: FittedModel = field(repr=False)
    preview: Pool = field(repr=False)  # a few rows to draw


@dataclass(frozen=True, eq=False)
class Evidence:
    """What `refresh` can use again."""

    pool: Pool
    refit: Fit | None  # to all rows, if there were enough for one
    columns: ColumnSummary | None
    is_enough: bool  # for a verdict


def _afresh(model: Model, n_clusters: int) -> Settings:
    return replace(model.settings, init=None, n_clusters=n_clusters)


def fresh_fit(source: Source, model: Model, n_clusters: int, options: Options) -> Fit:
    """A fit that owes the model only its settings, and its preparation if none can be learnt."""
    settings = _afresh(model, n_clusters)
    try:
        return fit_quietly(source, settings, options)
    except ColumnError:  # a column is wholly blank
        return fit_quietly(source, settings, options, model.space)


def _judge(
    identical: bool,
    interval: tuple[float, float],
    limit: float,
    clusters: tuple[recurrence.ClusterVerdict, ...],
    structure: Structure,
    n_groups: int | None,
) -> tuple[Verdict, str]:
    if n_groups == 1:
        return "too few rows to tell", "One group says nothing of how others would differ."
    if absent := [str(each.cluster) for each in clusters if each.status == "absent"]:
        which = f"Clusters {', '.join(absent)} are" if absent[1:] else f"Cluster {absent[0]} is"
        return "does not hold", f"{which} absent from these rows."
    if identical:
        return "holds", "A refit to these rows is identical."
    if interval[0] >= limit:
        return "does not hold", "A refit suits these rows clearly better than the model does."
    if structure.lead == "lost":
        return "does not hold", "The model beat shuffled rows at the fit, and no longer does."
    few = "There are too few " + ("rows" if n_groups is None else f"groups, {n_groups},")
    if not interval[1] < limit:
        return "too few rows to tell", f"{few} to place the cost on either side of the limit."
    if structure.lead == "in doubt":
        return "too few rows to tell", f"{few} to tell if the model still beats shuffled rows."
    return "holds", "A refit would not lower the cost by more than the limit allows."


def _has_enough(pool: Pool, n_clusters: int) -> bool:
    has_groups = pool.groups is None or pool.n_units >= _MIN_GROUPS
    return has_groups and pool.source_rows >= max(_MIN_ROWS, _MIN_ROWS_PER_CLUSTER * n_clusters)


def _are_its_own(
    fitted: FittedModel, pool: Pool, distance: float, refit: FittedModel | None
) -> bool:
    """Whether these are the rows of the fit, on which no cluster can be tested for a gap."""
    own = fitted.sample
    if refit and have_same_sample(fitted, refit):
        return True
    is_as_costly = math.isclose(distance, recorded_distance(fitted), rel_tol=1e-6)
    return is_as_costly and math.isclose(pool.source_rows, own.effective_rows)


def verify_source(
    fitted: FittedModel, source: Source, tolerance: float, options: Options
) -> tuple[Verification, Evidence]:
    tolerance = real_number("tolerance", tolerance, "of at least 0", lambda value: value >= 0)
    model = fitted.model
    quick = replace(options, estimate_rho=False, grouped=False)
    pool = gather_pool(source, options, model.space.allows_blanks)
    labels, squared = model.nearest(pool.rows)
    n_live = len(model.centers) - len(recurrence.still_retired(fitted, labels, pool.weights))
    settings = _afresh(model, max(n_live, 1))
    costs = CostRatio(model, settings, source, pool, quick)
    distance, sizes = costs.on_all_rows(model.points)
    is_enough = _has_enough(pool, settings.n_clusters)

    # Is it as good as a refit?
    refit = None
    if min(pool.source_draws, pool.source_rows) >= settings.n_clusters:
        refit = fresh_fit(source, model, settings.n_clusters, options)
    ratio = math.nan
    interval = (math.nan, math.nan)
    if refit is not None and is_enough:
        # Costs compare only within one space, so the published model's scales are kept.
        kept = same_space(model, refit.unrounded)
        ordinary = (refit if kept else fit_quietly(source, settings, quick, model.space)).unrounded
        ratio, interval = costs.ratio(distance, ordinary)
    again = FittedModel(refit.model, refit.sample, twin=refit.twin) if refit else None
    if again and again.twin and model.is_rounded:  # few rows give a rounded model only as a twin
        again = again.rounded()
    refit_fingerprint = None if again is None else again.model.fingerprint
    identical = refit_fingerprint == model.fingerprint

    # Is the population like the fit's?
    drift = measure_drift(fitted, distance, sizes, pool, is_enough)
    far_share, has_more_far = far_rows(fitted, pool, labels, squared)
    summary = None
    if is_enough and fitted.record is not None:
        summary = summarise_columns(source, model, fitted.sample)
    columns = column_changes(fitted, summary, pool)
    changes = drift.cost_changed, drift.shares_changed, has_more_far and is_enough

    # Are the clusters more than a cut?
    structure = measure_structure(fitted, pool, squared, drift.cost_change, is_enough)
    clusters = recurrence.cluster_verdicts(
        fitted, pool, sizes, is_new=not _are_its_own(fitted, pool, distance, again)
    )

    limit = fitted.sample.rounding_cost + tolerance
    verdict, reason = _judge(identical, interval, limit, clusters, structure, pool.source_groups)
    if columns[0].changed:
        reason = f"Column {columns[0].name!r} changed: {columns[0].description}. {reason}"
    findings = Verification(
        verdict=verdict,
        holds=verdict == "holds",
        identical=identical,
        ratio=ratio,
        interval=interval,
        recorded_ratio=fitted.sample.rounding_cost,
        tolerance=tolerance,
        population_changed=any([*changes, columns[0].changed]),
        drift=drift,
        n_rows=pool.source_rows,
        fingerprint=model.fingerprint,
        refit_fingerprint=refit_fingerprint,
        ancestors=fitted.ancestors,
        clusters=clusters,
        n_groups=pool.source_groups,
        reason=reason,
        far_share=far_share,
        columns=columns,
        explained=structure.now.share,
        recorded_explained=structure.recorded,
        shuffled_explained=structure.now.shuffled,
        beats_shuffled=structure.beats_shuffled,
        beats_null=GapTest(pool, model).beats_null() if is_enough else None,
        fitted=fitted,
        preview=pool.preview(),
    )
    return findings, Evidence(pool, refit, summary, is_enough)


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

    It asks three questions. Is the model as good as a refit? Is the population like the fit's?
    Are the clusters more than a cut? The model does not hold if a refit is clearly better, if a
    cluster is absent, or if it clearly beat shuffled rows at the fit and no longer does. Any
    other change of the population is reported apart.

    Parameters
    ----------
    model : fitted estimator, or the path of a model file
        Or a fitted scikit-learn `KMeans`, or centres as an array, a frame or the path of a table.
    X : array, sparse matrix, data frame, Dask collection or path(s)
        The new rows. Named columns are matched by name.
    sample_weight : array of shape (n_samples,), or a column's name, default=None
        As in `fit`. By default, the column that weighted the model's rows.
    groups : labels of shape (n_samples,), or a column's name, default=None
        Each row's subject. By default, the column that grouped the model's rows.
    tolerance : float, default=0.1
        How far the model's cost over a refit's may exceed that ratio at the fit.
    weight_kind : {"auto", "counts", "importance"}, default=None
        What weights mean for the sample size. None is as in `model`.
    n_jobs : int, default=None
        Threads. None is as in `model`.

    Returns
    -------
    Verification
        The verdict, its reason, and the three answers.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans, verify
    >>> old, new = np.random.default_rng(0).normal(size=(2, 1000, 2)) + [[0, 0], [8, 8]] * 500
    >>> model = ReplicableKMeans(2).fit(old)
    >>> verify(model, new).verdict, verify(model, new + 2).verdict
    ('holds', 'does not hold')
    """
    fitted = any_model(model)
    options = replace(options_of(model, fitted, weight_kind, n_jobs), estimate_rho=False)
    with open_like(fitted, X, sample_weight, options.n_jobs, groups) as rows:
        return verify_source(fitted, rows.source, tolerance, rows.options(options))[0]
