"""Has the population changed? A cost ratio cannot tell: it is blind to a change of spread."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2, norm

from samecluster.arrays import Floats, Labels
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.model.sample import FittedModel

# A change must be both beyond doubt and large enough to matter.
_SIGNIFICANCE = 0.001
_NOTABLE_COST = 1.25  # with heavy tails, a few rows move a cost by less than this
_NOTABLE_SHARES = 0.05
# The recorded cost is in-sample. Means alone make it too low by 2k/n; free boundaries add to that.
_OPTIMISM_PER_CLUSTER = 8


@dataclass(frozen=True, eq=False)
class Drift:
    cost_change: float  # the model's mean cost here, over that on its own rows
    cost_changed: bool
    share_shift: float  # the least mass to move between clusters to restore the old shares
    shares_changed: bool
    shares: Floats
    recorded_shares: Floats


def measure_drift(
    fitted: FittedModel,
    distance: float,
    log_error: float,
    sizes: Floats,
    pool: Pool,
    labels: Labels,
) -> Drift:
    """`distance`, its cost's `log_error` and `sizes` describe the model on the pool's source."""
    n_rows, critical = pool.source_rows, pool.critical(_SIGNIFICANCE / 2)
    settings, n_fitted = fitted.model.settings, max(fitted.sample.effective_rows, 1.0)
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
    statistic /= max(effects, default=1.0) * (critical / norm.isf(_SIGNIFICANCE / 2)) ** 2
    shift = float(np.abs(shares - recorded).sum() / 2)
    shares_changed = shift > _NOTABLE_SHARES and chi2.sf(statistic, seen.sum() - 1) < _SIGNIFICANCE
    return Drift(change, bool(cost_changed), shift, bool(shares_changed), shares, recorded)
