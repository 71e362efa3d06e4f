"""Find another site's model, bit for bit, among those that these rows could have given."""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from samecluster.diagnostics.arguments import ModelLike, fitted_model
from samecluster.diagnostics.confirmation import remarks, search
from samecluster.diagnostics.confirmation.population import population_changes
from samecluster.diagnostics.measures import agreement, forecasts
from samecluster.diagnostics.measures.costs import ordinary_fits
from samecluster.diagnostics.resampling.gathering import gather_pool, preview_rows
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.results import Reportable
from samecluster.errors import DataWarning, quietly
from samecluster.estimators.base import ReplicableEstimator
from samecluster.estimators.loading import estimator_for
from samecluster.fitting.fit import fit_quietly, report_on
from samecluster.fitting.from_rows import with_names, with_record
from samecluster.fitting.report.advice import two_digits_up
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.claim import Claim, read_claim_or_model
from samecluster.model.placing import readable
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options
from samecluster.passes.subsample import subsample
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import Source

_LOW_ARI = 0.65
_ORDINARY_ROWS = 10_000
_ORDINARY_VALUES = 1_000_000


@dataclass(frozen=True, eq=False)
class Confirmation(Reportable):
    """What `confirm` found. It confirms centres, not the population around them.

    Attributes
    ----------
    verdict : {"confirmed", "not confirmed", "too few rows to tell"}
        Whether these rows could have given the claimed model.
    confirmed : bool
        Whether the verdict is "confirmed".
    reason : str
        The cause of the verdict, in words.
    remarks : tuple of str
        What the verdict shows here, and what it does not.
    model : estimator or None
        If confirmed, the first site's model, with the sizes, means and cost of these rows.
    rank : int or None
        The model's place in the list, if it is there. 1 is the plain fit to these rows.
    cost : float
        The model's cost on these rows, over an ordinary fit's. NaN if it is not listed.
    population_changed : bool or None
        Whether the shares or the variance explained clearly differ from the claim's summary.
        None without a summary, if the model is not listed, or with too few rows to tell.
    ari : float or None
        If confirmed, the adjusted Rand index between the model and an ordinary fit to these rows.
    low_agreement : bool or None
        Whether `ari` is below 0.65.
    n_listed, n_refits : int
        The candidates that were looked at, and the resamples that were fitted.
    coverage : float
        The share of resamples whose model was listed. NaN if the claimed model is listed.
    rows_needed : int or None
        If the rows are too few to tell, an estimate of how many would do at each site.
    n_rows : float
        The effective sample size here.
    n_groups : int or None
        The number of subjects here, if the rows are grouped.
    claimed_rows : int
        The sample size in the claim.
    effort : float
        The effort that was allowed.
    fingerprint : str
        The one that was sought.
    claim : Claim
        The claim.
    fitted : FittedModel or None
        What the file of `model` would hold.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans, confirm
    >>> first, second = np.random.default_rng(0).normal(size=(2, 1000, 2))
    >>> first[:500] += 10
    >>> second[:100] += 10
    >>> claim = ReplicableKMeans(2).fit(first).claim(summary=True)
    >>> result = confirm(claim, second)
    >>> result.verdict, result.population_changed
    ('confirmed', True)
    """

    _page = "confirmation_page"

    verdict: search.Verdict
    confirmed: bool
    reason: str
    rank: int | None
    cost: float
    n_listed: int
    n_refits: int
    coverage: float
    rows_needed: int | None
    n_rows: float
    n_groups: int | None
    claimed_rows: int
    effort: float
    fingerprint: str
    claim: Claim = field(repr=False)
    fitted: FittedModel | None = field(repr=False)
    preview: Pool | None = field(default=None, repr=False)
    population_changed: bool | None = None
    ari: float | None = None
    low_agreement: bool | None = None
    remarks: tuple[str, ...] = ()

    @cached_property
    def model(self) -> ReplicableEstimator | None:
        """The confirmed model as a fitted estimator, or None."""
        return None if self.fitted is None else estimator_for(self.fitted)


def _rows_needed(claim: Claim, judged: search.Judgement) -> int | None:
    """What `plan` says of these rows, unless that is no more than the size that has just failed."""
    settings = claim.settings
    options = replace(judged.candidates.options, estimate_rho=True)
    source = judged.candidates.source
    pool = gather_pool(source, options, settings.allows_blanks, forecasts.PILOT_ROWS)
    pilot = pool.source(options.n_jobs)
    seeds = range(settings.seed, settings.seed + forecasts.N_SEEDS)
    fits = (fit_quietly(pilot, replace(settings, seed=seed), options) for seed in seeds)
    risks = [fit.risk for fit in fits if fit.risk is not None]
    rows = forecasts.rows_to_confirm(risks, Options().rho, settings.n_clusters) if risks else 0
    if rows is None:
        return None
    if rows <= (failed := min(judged.n_rows, claim.n_rows)):
        rows = int(two_digits_up(2 * failed))
    return max(rows, search.LEAST_ROWS_PER_CLUSTER * settings.n_clusters)


def _ordinary_ari(model: Model, source: Source, options: Options) -> float:
    """The search's own unrounded fit will not do: its shared seed steers it to the same cut."""
    # Enough rows for an ordinary fit, and the same ones in any order or container.
    most_rows = max(_ORDINARY_ROWS, search.LEAST_ROWS_PER_CLUSTER * len(model.centers))
    most_values = max(_ORDINARY_VALUES, search.LEAST_ROWS_PER_CLUSTER * model.centers.size)
    kept = subsample(readable(source, model.space), most_rows, most_values, 0)
    source = ArraySource(kept.rows, kept.weights, options.n_jobs)
    options = replace(options, weight_kind="importance", grouped=False)
    pool = gather_pool(source, options, model.settings.allows_blanks)
    if len(pool) <= len(model.centers):  # any fit gives each distinct row a cluster
        return 1.0
    ordinary = ordinary_fits(pool, model.settings, options).candidates[0]
    return agreement.adjusted_rand(agreement.migration_table(source, model, ordinary))


def _findings(claim: Claim, judged: search.Judgement, effort: float) -> Confirmation:
    """What holds whatever the verdict."""
    listed = judged.listed
    changes = None
    if claim.summary is not None and listed and judged.verdict != "too few rows to tell":
        changes = population_changes(claim.summary, listed, judged.candidates)
    if judged.verdict == "too few rows to tell":
        said = ["That says nothing about whether the populations differ."]
    elif judged.confirmed:
        said = [remarks.on_population(changes)]
    else:
        said = [remarks.on_cause(claim, judged, changes), remarks.ON_VERIFY]
    return Confirmation(
        verdict=judged.verdict,
        confirmed=judged.confirmed,
        reason=judged.reason,
        rank=None if listed is None else judged.n_listed,
        cost=math.nan if listed is None else listed.sample.rounding_cost,
        n_listed=judged.n_listed,
        n_refits=judged.candidates.n_refits,
        coverage=judged.candidates.coverage if listed is None else math.nan,
        rows_needed=_rows_needed(claim, judged) if judged.needs_rows else None,
        n_rows=judged.n_rows,
        n_groups=judged.n_groups,
        claimed_rows=claim.n_rows,
        effort=float(effort),
        fingerprint=claim.fingerprint,
        claim=claim,
        fitted=None,
        population_changed=None if changes is None else bool(changes),
        remarks=tuple(said),
    )


def _with_model(
    found: Confirmation, judged: search.Judgement, rows: Rows, first: FittedModel | None
) -> Confirmation:
    """Add what only a confirmed model has. `first` is the first site's, if it was at hand."""
    listed = judged.listed
    assert listed is not None
    options, here = judged.candidates.options, listed
    if first and first.twin and first.sample.n_rows == listed.sample.n_rows:
        with quietly():
            here = FittedModel(*report_on(rows.source, first.model, options))
    if first is not None and agreement.have_same_sample(first, here):
        warnings.warn(
            "These are the very rows that the model was fitted to, so the confirmation "
            "replicates nothing. Use an independent sample.",
            DataWarning,
            stacklevel=3,
        )
    ari = _ordinary_ari(listed.model, rows.source, options)
    is_low = ari < _LOW_ARI
    return replace(
        found,
        fitted=with_record(replace(with_names(listed, rows), found_at=found.rank), rows.source),
        preview=preview_rows(readable(rows.source, listed.model.space), rows.is_grouped),
        ari=ari,
        low_agreement=is_low,
        remarks=(
            *found.remarks,
            *([remarks.on_agreement(ari)] if is_low else []),
            *remarks.on_confirmed_model(found.claim, judged, first),
        ),
    )


def confirm(
    claim: Claim | ModelLike,
    X: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    effort: float = 1.0,
    weight_kind: str | None = None,
    oracle: Any = None,
    n_jobs: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Confirmation:
    """Search the models that a sample like `X` could give for the claimed one.

    It confirms centres. To test the clusters' shares as well, pass a claim with a summary.

    Parameters
    ----------
    claim : Claim, fitted estimator, or the path of a claim or model file
        Of a model, only its claim without a summary reaches the search.
    X : anything that `fit` takes
        An independent sample.
    sample_weight : array of shape (n_samples,), or a column's name, default=None
        As in `fit`.
    groups : labels of shape (n_samples,), or a column's name, default=None
        Each row's subject. Unless the claim counts its groups, they are taken to be like these.
    effort : float, default=1
        How long a list to make. The time to give up grows in proportion. Fix it beforehand.
    weight_kind : {"auto", "counts", "importance"}, default=None
        As in the estimators. None means "auto".
    oracle : callable or estimator, default=None
        The first site's, if it used one. A claim does not hold it.
    n_jobs : int, default=None
        The number of threads. None means all cores.
    progress : callable, default=None
        Called with the share of the effort that has been spent.

    Returns
    -------
    Confirmation
        The verdict, and the model if it was confirmed.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans, confirm
    >>> first, second = np.random.default_rng(0).gamma(3, size=(2, 3000, 2))
    >>> model = ReplicableKMeans(3).fit(first)
    >>> confirm(model.claim(), second).model.fingerprint_ == model.fingerprint_
    True
    """
    given = read_claim_or_model(claim) if isinstance(claim, str | os.PathLike) else claim
    first = None
    asserted: Claim = given if isinstance(given, Claim) else Claim.of(first := fitted_model(given))
    options = Options(
        1.0, weight_kind or "auto", n_jobs, oracle, estimate_rho=False, always_round=True
    )
    wanted = ColumnRequest.of(asserted.settings, asserted.columns or asserted.n_columns)
    with open_rows(X, sample_weight, n_jobs, wanted, "the claim", groups) as rows:
        if asserted.n_groups is not None and not rows.is_grouped:
            warnings.warn(
                f"The claim's rows came from {asserted.n_groups:,} subjects, but these count as "
                "independent. If a subject has several, name its column with `groups`.",
                DataWarning,
                stacklevel=2,
            )
        judged = search.confirm_source(
            asserted, rows.source, rows.options(options), effort, progress
        )
        found = _findings(asserted, judged, effort)
        return _with_model(found, judged, rows, first) if judged.confirmed else found
