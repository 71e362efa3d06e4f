"""Put a claim's summary to the tests of a changed population, and word what they find."""

import math

import numpy as np
from scipy.special import logit
from scipy.stats import t

from samecluster.diagnostics.confirmation.candidates import Candidates
from samecluster.diagnostics.measures.costs import squared_to_the_mean
from samecluster.diagnostics.verification.drift import changed_shares, is_clear_rise_or_fall
from samecluster.model.claim import ClaimSummary
from samecluster.model.objectives import K_MEANS
from samecluster.model.sample import FittedModel

_LEVEL = 0.005  # of the shares together, and again of the variance explained
_NOTABLE_ODDS_FACTOR = 1.15  # of the variance between the clusters over that within them
_NEARLY_ALL = 1 - 1e-9


def population_changes(then: ClaimSummary, here: FittedModel, candidates: Candidates) -> list[str]:
    """Each clear change, in words. `here` is the claimed model with its report on these rows."""
    pool, shares = candidates.pool, here.sample.shares
    n_then = pool.source_rows * candidates.resample_share / (1 - candidates.resample_share)
    labels, within = here.model.nearest(pool.rows)
    changes = [
        f"cluster {j} went from {100 * then.shares[j]:g}% to {shares[j]:.1%} of the rows"
        for j in changed_shares(np.array(then.shares), n_then, shares, pool, labels, _LEVEL)
    ]
    if then.explained is None or here.explained is None:
        return changes
    old, new = np.clip([then.explained, here.explained], 1 - _NEARLY_ALL, _NEARLY_ALL)
    # Where a few far rows make up the error, it is itself uncertain (Satterthwaite).
    squares = np.square(within / (within.max() or 1) * pool.importance) + 1e-100
    freedom = (pool.counts @ squares) ** 2 / (pool.counts @ np.square(squares))
    error = K_MEANS.log_cost_error(pool, within, squared_to_the_mean(here.model, pool))
    error *= math.sqrt(pool.draws / pool.source_draws)
    margin = error * max(pool.critical(_LEVEL / 2), t.isf(_LEVEL / 2, freedom))
    if abs(logit(new) - logit(old)) > math.log(_NOTABLE_ODDS_FACTOR) and is_clear_rise_or_fall(
        math.log((1 - new) / (1 - old)), margin, n_then, len(shares), pool, within
    ):
        changes.insert(0, f"the variance explained went from {old:.1%} to {new:.1%}")
    return changes
