"""Has the population changed? A cost ratio cannot tell: it is blind to a change of spread."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import rel_entr
from scipy.stats import chi2, norm

from samecluster.arrays import Floats, Labels
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.model.record import FAR_SHARE
from samecluster.model.sample import FittedModel

# A change must be both beyond doubt and large enough to matter.
SIGNIFICANCE = 0.001
_NOTABLE_COST = 1.25  # with heavy tails, a few rows move a cost by less than this
_NOTABLE_SHARES = 0.05
_NOTABLE_FAR = 0.025
# The recorded cost is in-sample. Means alone make it too low by 2k/n; free boundaries add to that.
_OPTIMISM_PER_CLUSTER = 8


@dataclass(frozen=True, eq=False)
class Drift:
    """The model on the new rows, against the model on its own.

    Attributes
    ----------
    cost_change : float
        Its mean cost here, over that at the fit.
    cost_changed : bool
        Whether that is clearly beyond a factor of 1.25, either way.
    share_shift : float
        The least mass to move between clusters to restore the old shares.
    shares_changed : bool
        Whether that is above 5%, and clearly no chance.
    shares, recorded_shares : ndarray
        Each cluster's share here, and at the fit.
    """

    cost_change: float
    cost_changed: bool
    share_shift: float
    shares_changed: bool
    shares: Floats
    recorded_shares: Floats


def share_gap(then: Any, now: Any, n_then: float, n_now: float) -> Floats:
    """How far shares rose, as a normal deviate. A likelihood ratio suits even a few rare rows."""
    pooled = (then * n_then + now * n_now) / (n_then + n_now)
    surprise = sum(
        n_rows * (rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))
        for share, n_rows in ((then, n_then), (now, n_now))
    )
    return np.asarray(np.sign(now - then) * np.sqrt(2 * np.maximum(surprise, 0.0)))


def independent_then(fitted: FittedModel, pool: Pool) -> float:
    """The fit's independent rows. If only these are grouped, its own were probably as alike."""
    if fitted.sample.n_groups is not None or pool.source_groups is None:
        return fitted.sample.independent_rows
    return max(fitted.sample.effective_rows * min(pool.source_groups / pool.source_rows, 1.0), 1.0)


def far_rows(
    fitted: FittedModel, pool: Pool, labels: Labels, squared: Floats
) -> tuple[float | None, bool]:
    """Their share, and whether it is clearly and notably more than at the fit."""
    if fitted.record is None:
        return None, False
    is_far = fitted.beyond(labels, squared).astype(np.float64)
    share = float(np.average(is_far, weights=pool.weights))
    n_rows = max(min(pool.source_rows, pool.draws) / pool.design_effect(is_far), 1.0)
    # The limits were set at one of the fit's own rows, which says little of few.
    n_then = min(fitted.record.n_rows, independent_then(fitted, pool))
    gap = share_gap(min(FAR_SHARE + 1 / n_then, 1.0), share, n_then, n_rows)
    return share, bool(share > _NOTABLE_FAR and gap > pool.critical(SIGNIFICANCE))


def measure_drift(
    fitted: FittedModel,
    distance: float,
    log_error: float,
    sizes: Floats,
    pool: Pool,
    labels: Labels,
) -> Drift:
    """`distance`, its cost's `log_error` and `sizes` describe the model on the pool's source."""
    settings = fitted.model.settings
    n_rows = pool.source_rows
    n_fitted = max(fitted.sample.effective_rows, 1.0)
    critical = pool.critical(SIGNIFICANCE / 2)
    change = settings.goal.cost_over(distance, recorded_distance(fitted))
    noise = critical * log_error * np.sqrt(1 + n_rows / n_fitted)
    optimism = _OPTIMISM_PER_CLUSTER * settings.n_clusters / n_fitted
    with np.errstate(divide="ignore"):
        log_change = np.log(change)
    cost_changed = abs(log_change) > np.log(_NOTABLE_COST) and not (
        -noise <= log_change <= noise + optimism
    )

    shares, recorded = (own / own.sum() for own in (sizes, fitted.sample.cluster_sizes))
    pooled = (shares * n_rows + recorded * n_fitted) / (n_rows + n_fitted)
    seen = pooled > 0
    statistic = np.sum((shares - recorded)[seen] ** 2 / pooled[seen]) / (1 / n_rows + 1 / n_fitted)
    # Groups make shares noisier (Rao and Scott), and few of them make that noise uncertain.
    effects = [pool.design_effect(1.0 * (labels == j)) for j in np.flatnonzero(seen)]
    statistic /= max(effects, default=1.0) * (critical / norm.isf(SIGNIFICANCE / 2)) ** 2
    shift = float(np.abs(shares - recorded).sum() / 2)
    shares_changed = shift > _NOTABLE_SHARES and chi2.sf(statistic, seen.sum() - 1) < SIGNIFICANCE
    return Drift(change, bool(cost_changed), shift, bool(shares_changed), shares, recorded)
