"""Seek a claim's fingerprint among the candidates, and reach a verdict."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from samecluster.diagnostics.confirmation.candidates import Candidates
from samecluster.fitting.fit import report_on
from samecluster.fitting.report.grouping import LEAST_GROUPS_TO_CONFIRM
from samecluster.model.claim import Claim
from samecluster.model.parameters import real_number
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel, SampleReport
from samecluster.model.settings import Options
from samecluster.passes.groups import count_groups
from samecluster.sources.base import Source

Verdict = Literal["confirmed", "not confirmed", "too few rows to tell"]

# A miss counts only if the list held this share of the models of these rows' own resamples.
_ENOUGH_COVERAGE = 0.9
# A model is plainly poor past this many times the extra cost that ε asks for, plus sampling noise.
_POOR_EXCESS = 3.5
_NOISE_PER_CLUSTER = 12  # over the rows: centres fit their own sample about this much better
LEAST_ROWS_PER_CLUSTER = 10


@dataclass(frozen=True, eq=False)
class Judgement:
    verdict: Verdict
    reason: str
    candidates: Candidates
    n_listed: int
    listed: FittedModel | None  # the claimed model with its report on these rows, even if refused
    n_rows: float
    n_groups: int | None
    needs_rows: bool  # whether more rows like these would settle it

    @property
    def confirmed(self) -> bool:
        return self.verdict == "confirmed"


def _seek(candidates: Candidates, fingerprint: str) -> tuple[Model | None, int]:
    """The model with this fingerprint, if listed, and how many were looked at."""
    sought = bytes.fromhex(fingerprint)
    n_listed = 0
    for shortlist, digests in candidates:
        if sought in digests:
            place = digests.index(sought)
            return shortlist[place], n_listed + place + 1
        n_listed += len(digests)
    return None, n_listed


def report_here(candidates: Candidates, model: Model) -> tuple[Model, SampleReport]:
    source = candidates.source
    goal = model.settings.goal
    model, sample = report_on(source, model, candidates.options)
    # The first site's scales may differ, and costs compare only within one space.
    ordinary = model.with_centers_of(candidates.own.unrounded)
    weight = float(sample.cluster_sizes.sum())
    inertias = sample.inertia, goal.inertia(source, ordinary.nearest)
    cost = goal.cost_over(*(goal.distance_of(inertia, weight) for inertia in inertias))
    return model, replace(sample, rounding_cost=cost)


def objection(model: Model, sample: SampleReport, claim: Claim, rank: int) -> str | None:
    """Why a model that was listed still does not describe these rows."""
    settings = model.settings
    sizes = sample.effective_rows, sample.n_groups, claim.n_rows, claim.n_groups
    fewest = min(filter(None, sizes))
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


def _not_listed(candidates: Candidates, n_listed: int) -> str:
    if candidates.settings.epsilon == 0:
        return (
            "With epsilon=0 nothing is rounded, so only the first site's own rows give the model."
        )
    if not candidates.n_refits:
        return f"The model is not among the {n_listed:,} listed, and no resample was fitted."
    return (
        f"The model is not among the {n_listed:,} listed, which hold {candidates.coverage:.0%} of "
        "the models of resamples of these rows."
    )


def confirm_source(
    claim: Claim,
    source: Source,
    options: Options,
    effort: float,
    progress: Callable[[float], None] | None = None,
) -> Judgement:
    effort = real_number("effort", effort, "of at least 0", lambda value: value >= 0)
    settings = claim.settings
    n_groups = count_groups(source) if options.grouped else None
    fewest_groups = min(filter(None, (n_groups, claim.n_groups)), default=math.inf)
    has_few_groups = fewest_groups < LEAST_GROUPS_TO_CONFIRM
    is_hopeless = has_few_groups or settings.epsilon == 0  # so no long search would help
    effort = 0.0 if is_hopeless else effort
    candidates = Candidates(
        source, settings, options, claim.n_rows, effort, progress, claim.n_groups
    )
    model, n_listed = _seek(candidates, claim.fingerprint)
    listed = None
    if model is None:
        n_rows = candidates.pool.source_rows
        failure: str | None = _not_listed(candidates, n_listed)
    else:
        model, sample = report_here(candidates, model)
        sample = replace(sample, n_groups=n_groups)
        listed = FittedModel(model, sample, claim.columns, found_at=n_listed)
        n_rows = sample.effective_rows
        failure = objection(model, sample, claim, n_listed)

    has_few_rows = min(n_rows, claim.n_rows) < LEAST_ROWS_PER_CLUSTER * settings.n_clusters
    is_list_short = listed is None and candidates.coverage < _ENOUGH_COVERAGE
    verdict: Verdict = "too few rows to tell"
    if has_few_groups:
        reason = (
            f"There are too few groups, {fewest_groups}, to tell how others would differ: it takes "
            f"{LEAST_GROUPS_TO_CONFIRM} at each site."
        )
    elif failure is None:
        verdict = "confirmed"
        reason = "A plain fit to these rows gives the model."
        if n_listed > 1:
            reason = "The model is among those that a sample like this one could have given."
    elif has_few_rows:
        reason = f"{failure} A site has under {LEAST_ROWS_PER_CLUSTER} rows a cluster."
    elif is_list_short:
        reason = failure
    else:
        verdict = "not confirmed"
        reason = failure
    needs_rows = verdict == "too few rows to tell" and not is_hopeless
    return Judgement(verdict, reason, candidates, n_listed, listed, n_rows, n_groups, needs_rows)
