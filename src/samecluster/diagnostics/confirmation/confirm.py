"""Find another site's model, bit for bit, among those that these rows could have given."""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from samecluster.arrays import Floats
from samecluster.diagnostics.arguments import ModelLike, fitted_model
from samecluster.diagnostics.confirmation.candidates import Candidates
from samecluster.diagnostics.resampling.gathering import preview_rows
from samecluster.diagnostics.results import Reportable
from samecluster.errors import DataWarning
from samecluster.estimators.base import ReplicableEstimator
from samecluster.estimators.loading import estimator_for
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest
from samecluster.model.claim import Claim
from samecluster.model.parameters import real_number
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel, SampleReport
from samecluster.model.settings import Options
from samecluster.passes.groups import count_groups
from samecluster.protocols.advice import two_digits_up
from samecluster.protocols.fitting import engine_for, fit_quietly, with_names
from samecluster.sources.base import Source

Verdict = Literal["confirmed", "not confirmed", "too few rows to tell"]
ClaimLike = Claim | ModelLike

# A miss is evidence only if the list held this share of the models of these rows' own resamples.
_ENOUGH_COVERAGE = 0.9
# A model is plainly poor past this many times the extra cost that ε asks for, plus sampling noise.
_POOR_EXCESS = 3.5
_NOISE_PER_CLUSTER = 12  # over the rows: centres fit their own sample about this much better
_LEAST_GROUPS = 10
_LEAST_ROWS_PER_CLUSTER = 10


@dataclass(frozen=True, eq=False)
class Confirmation(Reportable):
    """What `confirm` found. `model` is the first site's, if it was confirmed."""

    _page = "confirmation_page"

    verdict: Verdict
    confirmed: bool
    reason: str
    rank: int | None  # the model's place in the list; 1 is the plain fit to these rows
    cost: float  # of the model on these rows, over an ordinary fit's; NaN if it was not found
    n_listed: int
    n_refits: int
    coverage: float  # the share of resamples whose model was listed; NaN if the model was found
    rows_needed: int | None  # at each site, if there are too few to tell
    n_rows: float  # the effective size here
    n_groups: int | None
    claimed_rows: int
    effort: float
    fingerprint: str
    claim: Claim = field(repr=False)
    fitted: FittedModel | None = field(repr=False)
    preview: Floats = field(default_factory=lambda: np.empty((0, 0)), repr=False)  # rows to draw

    @cached_property
    def model(self) -> ReplicableEstimator | None:
        return None if self.fitted is None else estimator_for(self.fitted)


def claim_of(claim: ClaimLike) -> Claim:
    if isinstance(claim, str | os.PathLike):
        return Claim.load(claim)
    return claim if isinstance(claim, Claim) else Claim.of(fitted_model(claim))


def _seek(listing: Candidates, fingerprint: str) -> tuple[Model | None, int]:
    """The model with this fingerprint, if listed, and how many were looked at."""
    sought, seen = bytes.fromhex(fingerprint), 0
    for shortlist, digests in listing:
        if sought in digests:
            place = digests.index(sought)
            return shortlist[place], seen + place + 1
        seen += len(digests)
    return None, seen


def report_here(listing: Candidates, model: Model) -> tuple[Model, SampleReport]:
    source, goal = listing.source, model.settings.goal
    model, sample = engine_for(model.settings).adopt(source, model, listing.options)
    # The first site's scales may differ, and costs compare only within one space.
    ordinary = model.with_centers_of(listing.own.unrounded)
    weight = float(sample.cluster_sizes.sum())
    inertias = sample.inertia, goal.inertia(source, ordinary.nearest)
    cost = goal.cost_over(*(goal.distance_of(inertia, weight) for inertia in inertias))
    n_groups = count_groups(source) if listing.options.grouped else None
    return model, replace(sample, rounding_cost=cost, n_groups=n_groups)


def objection(model: Model, sample: SampleReport, claim: Claim, rank: int) -> str | None:
    """Why a model that was listed still does not describe these rows."""
    sizes = sample.effective_rows, sample.n_groups, claim.n_rows, claim.n_groups
    settings, fewest = model.settings, min(filter(None, sizes))
    # A repeated centre is empty at every site.
    distinct = np.unique(model.points, axis=0, return_index=True)[1]
    if empty := [int(j) for j in sorted(distinct) if sample.cluster_sizes[j] == 0]:
        return f"The model was listed, but its cluster {empty[0]} holds none of these rows."
    limit = 1 + _POOR_EXCESS * settings.goal.usual_excess(settings.epsilon)
    if rank > 1 and sample.rounding_cost > limit + _NOISE_PER_CLUSTER * len(distinct) / fewest:
        return (
            f"The model was listed, but costs {sample.rounding_cost:.3f} times an ordinary fit on "
            f"these rows, far more than epsilon={settings.epsilon:g} explains."
        )
    return None


def _rows_needed(source: Source, claim: Claim, options: Options, fewest: float) -> int:
    """From the estimate behind `rho_`, but at least twice the size that has just failed."""
    risk = fit_quietly(source, claim.settings, replace(options, estimate_rho=True)).risk
    return int(two_digits_up(max(risk.rows_to_confirm(0.95) if risk else 0, 2 * fewest)))


def confirm_source(
    claim: Claim,
    source: Source,
    options: Options,
    effort: float,
    progress: Callable[[float], None] | None = None,
) -> Confirmation:
    effort = real_number("effort", effort, "of at least 0", lambda value: value >= 0)
    listing = Candidates(
        source, claim.settings, options, claim.n_rows, effort, progress, claim.n_groups
    )
    model, seen = _seek(listing, claim.fingerprint)
    verdict: Verdict = "confirmed"
    fitted, cost, coverage, needed = None, math.nan, math.nan, None
    if model is not None:
        model, sample = report_here(listing, model)
        n_rows, n_groups, cost = sample.effective_rows, sample.n_groups, sample.rounding_cost
        if (reason := objection(model, sample, claim, seen)) is None:
            fitted = FittedModel(model, sample, claim.columns, found_at=seen)
            reason = "A plain fit to these rows gives the model."
            if seen > 1:
                reason = "The model is among those that a sample like this one could have given."
    else:
        n_rows, n_groups = listing.pool.source_rows, listing.pool.source_groups
        coverage = listing.coverage
        reason = (
            f"The model is not among the {seen:,} listed, which hold {coverage:.0%} of the models "
            "of resamples of these rows."
        )
    if fitted is None:
        fewest = min(n_rows, claim.n_rows)
        verdict = "not confirmed"
        if (few := min(filter(None, (n_groups, claim.n_groups, _LEAST_GROUPS)))) < _LEAST_GROUPS:
            verdict = "too few rows to tell"
            reason += f" There are too few groups, {few}, to tell how others would differ."
        if (
            fewest < _LEAST_ROWS_PER_CLUSTER * claim.settings.n_clusters
            or coverage < _ENOUGH_COVERAGE
        ):
            verdict, needed = "too few rows to tell", _rows_needed(source, claim, options, fewest)
    return Confirmation(
        verdict=verdict,
        confirmed=fitted is not None,
        reason=reason,
        rank=None if model is None else seen,
        cost=cost,
        n_listed=seen,
        n_refits=listing.n_refits,
        coverage=coverage,
        rows_needed=needed,
        n_rows=n_rows,
        n_groups=n_groups,
        claimed_rows=claim.n_rows,
        effort=effort,
        fingerprint=claim.fingerprint,
        claim=claim,
        fitted=fitted,
    )


def confirm(
    claim: ClaimLike,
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

    Parameters
    ----------
    claim : Claim, fitted estimator, or the path of a claim or model file
        Of a model, only its claim is read.
    X, sample_weight, groups : as in `fit`
        Unless the claim counts its groups, its rows are taken to be grouped as these are.
    effort : float, default=1
        How long a list to make. The time to give up grows in proportion. Fix it beforehand.
    weight_kind, oracle, n_jobs : as in the estimators. A claim holds none of them.
    progress : callable, default=None
        Called with the share of the effort that has been spent.
    """
    asserted = claim_of(claim)
    options = Options(1.0, weight_kind or "auto", n_jobs, oracle, estimate_rho=False)
    wanted = ColumnRequest.of(asserted.settings, asserted.columns or asserted.n_columns)
    with open_rows(X, sample_weight, n_jobs, wanted, "the claim", groups) as rows:
        if asserted.n_groups is not None and not rows.is_grouped:
            warnings.warn(
                f"The claim's rows came from {asserted.n_groups:,} subjects, but these count as "
                "independent. If a subject has several, name its column with --group or groups.",
                DataWarning,
                stacklevel=2,
            )
        found = confirm_source(asserted, rows.source, rows.options(options), effort, progress)
        if found.fitted is None:
            return found
        found = replace(found, preview=preview_rows(rows.source))
        assert found.fitted is not None
        return replace(found, fitted=replace(with_names(found.fitted, rows), found_at=found.rank))
