"""Compare a claim's summary with these rows. Equal centres say nothing of shares or spread."""

import math
from dataclasses import replace

import numpy as np

from samecluster.diagnostics.confirmation.candidates import Candidates
from samecluster.model.claim import Summary
from samecluster.model.sample import FittedModel

# A change must be both beyond doubt and large enough to matter, which is far above the rounding.
_LEVEL = 0.005  # of the shares together, and again of the variance explained
_NOTABLE_SHARE = 0.05
_NOTABLE_SHARE_FACTOR = 1.5
_NOTABLE_ODDS_FACTOR = 1.15  # of the variance between the clusters over that within them


def _share_changes(then: Summary, here: FittedModel, candidates: Candidates) -> list[str]:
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
                (high - low, f"cluster {j} went from {old:.1%} to {new:.1%} of the rows")
            )
    return [text for _, text in sorted(changed, reverse=True)]


def _log_unexplained_error(here: FittedModel, candidates: Candidates) -> float:
    """The standard error of the difference between the two sites."""
    pool = candidates.pool
    model = here.model
    middle = np.average(model.centers, axis=0, weights=here.sample.cluster_sizes)
    one_cluster = model.with_centers_of(replace(model, centers=middle[None]))
    within, whole = (each.nearest(pool.rows)[1] for each in (model, one_cluster))
    error = pool.log_cost_error(model.settings.goal, within, whole)
    return error * math.sqrt(pool.draws / pool.source_draws / candidates.resample_share)


def _explained_changes(then: Summary, here: FittedModel, candidates: Candidates) -> list[str]:
    if then.explained is None or here.explained is None:
        return []
    old, new = np.clip([then.explained, here.explained], 1e-9, 1 - 1e-9)
    change = abs(math.log((1 - new) / (1 - old)))
    if change + abs(math.log(new / old)) <= math.log(_NOTABLE_ODDS_FACTOR):
        return []
    if change <= candidates.pool.critical(_LEVEL / 2) * _log_unexplained_error(here, candidates):
        return []
    return [f"the variance explained went from {old:.1%} to {new:.1%}"]


def population_changes(then: Summary, here: FittedModel, candidates: Candidates) -> list[str]:
    """Each clear change, in words. `here` is the claimed model with its report on these rows."""
    return _explained_changes(then, here, candidates) + _share_changes(then, here, candidates)
