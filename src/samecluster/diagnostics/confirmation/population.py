"""Compare a claim's summary with these rows. Equal centres say nothing of shares or spread."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.stats import t

from samecluster.diagnostics.confirmation.candidates import Candidates
from samecluster.diagnostics.confirmation.search import adopt_quietly
from samecluster.errors import InputError
from samecluster.fitting.fit import fit_quietly
from samecluster.model.claim import ClaimSummary
from samecluster.model.sample import FittedModel

# A change must be both beyond doubt and large enough to matter, which is far above the rounding.
_LEVEL = 0.005  # of the shares together, and again of the variance explained
_NOTABLE_SHARE = 0.05
_NOTABLE_SHARE_FACTOR = 1.5
_NOTABLE_ODDS_FACTOR = 1.15  # of the variance between the clusters over that within them
_OPTIMISM_REFITS = 4
_NEARLY_ALL = 1 - 1e-9


def _share_changes(then: ClaimSummary, here: FittedModel, candidates: Candidates) -> list[str]:
    pool = candidates.pool
    first_part = candidates.resample_share  # of the two samples together
    shares = here.sample.cluster_sizes / here.sample.cluster_sizes.sum()
    critical = pool.critical(_LEVEL / (2 * len(shares)))
    labels = here.model.label(pool.rows)
    changed = []
    for j, (old, new) in enumerate(zip(then.shares, shares, strict=True)):
        low, high = sorted((old, new))
        if high - low <= _NOTABLE_SHARE and high <= _NOTABLE_SHARE_FACTOR * low:
            continue
        pooled = first_part * old + (1 - first_part) * new
        rows = pool.source_rows / pool.design_effect(1.0 * (labels == j))
        if new == 0 and pool.source_groups:  # no member shows how its rows would be grouped
            rows = pool.source_groups
        if high - low > critical * math.sqrt(pooled * (1 - pooled) / (rows * first_part)):
            changed.append(
                (high - low, f"cluster {j} went from {100 * old:g}% to {new:.1%} of the rows")
            )
    return [text for _, text in sorted(changed, reverse=True)]


def _noise(here: FittedModel, candidates: Candidates) -> float:
    """How far chance may set the two sites apart, in the logarithm of the share unexplained."""
    pool = candidates.pool
    model = here.model
    middle = np.average(model.centers, axis=0, weights=here.sample.cluster_sizes)
    one_cluster = model.with_centers_of(replace(model, centers=middle[None]))
    within, whole = (each.nearest(pool.rows)[1] for each in (model, one_cluster))
    if not (within.any() and whole.any()):
        return 0.0
    influence = within / (pool.weights @ within) - whole / (pool.weights @ whole)
    squares = np.square(influence * pool.importance)
    if not squares.any():
        return 0.0
    # Where a few far rows make up the error, it is itself uncertain (Satterthwaite).
    freedom = (pool.counts @ squares) ** 2 / (pool.counts @ np.square(squares))
    critical = max(pool.critical(_LEVEL / 2), t.isf(_LEVEL / 2, freedom))
    both_sites = math.sqrt(pool.draws / pool.source_draws / candidates.resample_share)
    return float(critical * pool.error_of_total(influence) * both_sites)


def _log_unexplained(explained: float) -> float:
    return math.log1p(-min(explained, _NEARLY_ALL))


def _optimism(candidates: Candidates) -> float:
    """Centres explain more of their own sample than of new rows. Resamples show by how much."""
    settings = candidates.settings
    options = replace(candidates.options, grouped=False)
    whole = candidates.pool.source(options.n_jobs)
    gaps = []
    for key in range(_OPTIMISM_REFITS):
        with suppress(InputError):  # a resample of very few rows may be unfit to cluster
            fit = fit_quietly(candidates.resample(key), settings, options)
            own = FittedModel(fit.model, fit.sample).explained
            other = FittedModel(*adopt_quietly(whole, fit.model, options)).explained
            gaps.append(_log_unexplained(other or 0.0) - _log_unexplained(own or 0.0))
    return max(0.0, float(np.mean(gaps))) if gaps else math.inf


def _explained_changes(then: ClaimSummary, here: FittedModel, candidates: Candidates) -> list[str]:
    if then.explained is None or here.explained is None:
        return []
    old, new = np.clip([then.explained, here.explained], 1 - _NEARLY_ALL, _NEARLY_ALL)
    fall = _log_unexplained(new) - _log_unexplained(old)
    if abs(fall + math.log(old / new)) <= math.log(_NOTABLE_ODDS_FACTOR):
        return []
    beyond_noise = abs(fall) - _noise(here, candidates)
    if beyond_noise <= 0 or (fall > 0 and beyond_noise <= _optimism(candidates)):
        return []
    return [f"the variance explained went from {old:.1%} to {new:.1%}"]


def population_changes(then: ClaimSummary, here: FittedModel, candidates: Candidates) -> list[str]:
    """Each clear change, in words. `here` is the claimed model with its report on these rows."""
    return _explained_changes(then, here, candidates) + _share_changes(then, here, candidates)
