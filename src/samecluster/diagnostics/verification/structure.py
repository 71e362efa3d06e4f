"""Are the clusters more than a cut? Any cut of featureless rows is as good as another."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from samecluster.arrays import Floats
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.drift import SIGNIFICANCE
from samecluster.fitting.report.recording.shuffling import explained_by
from samecluster.model.sample import Explained, FittedModel

_NOTABLE_LEAD = 0.01  # of what the model leaves unexplained on shuffled rows
_LOST = 0.5  # of the lead at the fit
_OPTIMISM_PER_CLUSTER = 4  # typical, where drift's allowance is an upper bound


@dataclass(frozen=True)
class Structure:
    now: Explained
    recorded: float  # the share explained at the fit, less its optimism; NaN if unknown
    beats_shuffled: bool | None
    # If the model clearly beat shuffled rows at the fit: what has become of that lead.
    lead: Literal["kept", "lost", "in doubt"] | None


def _without_optimism(fitted: FittedModel, share: float) -> float:
    sample = fitted.sample
    n_rows = max(sample.effective_rows / (sample.design_effect or 1), 1.0)
    optimism = _OPTIMISM_PER_CLUSTER * len(sample.cluster_sizes) / n_rows
    return max(share - optimism * (1 - share), min(share, 0.0))


def _is_clear(found: Explained, critical: float) -> bool:
    lead = found.share - found.shuffled
    return lead > max(_NOTABLE_LEAD * (1 - found.shuffled), critical * found.error)


def _at_the_fit(
    fitted: FittedModel, now: Explained, cost_change: float, n_rows: float
) -> Explained | None:
    if fitted.record is not None:
        then = fitted.record.explained
        error = then.error * math.sqrt(fitted.sample.design_effect or 1)
        return Explained(_without_optimism(fitted, then.share), then.shuffled, error)
    if (share := fitted.explained) is None or max(share, now.share) >= 1:
        return None
    # These rows, shuffled, stand in for the fit's, unless their columns may have gained noise.
    # Noise raises the variance as much as the cost, and shuffling not at all.
    variance = 1 / (1 - share)  # in units of the cost at the fit
    rise = cost_change / (1 - now.share) - variance
    chance = variance * math.sqrt(1 / n_rows + 1 / fitted.sample.independent_rows)
    if max(rise, chance) > (cost_change - 1) / 2:
        return None
    return Explained(_without_optimism(fitted, share), now.shuffled, now.error)


def measure_structure(
    fitted: FittedModel, pool: Pool, squared: Floats, cost_change: float, is_enough: bool
) -> Structure:
    """`squared` are the distances of the pool's rows to the model."""
    n_rows = pool.source_rows * min(1.0, pool.draws / pool.source_draws)
    now = explained_by(fitted.model, pool.rows, pool.weights, squared, n_rows)
    share = fitted.explained
    if share is None and fitted.record is not None:
        share = fitted.record.explained.share
    recorded = np.nan if share is None else _without_optimism(fitted, share)
    if not is_enough:
        return Structure(now, recorded, None, None)
    now = Explained(now.share, now.shuffled, now.error * math.sqrt(pool.design_effect(squared)))
    critical = pool.critical(SIGNIFICANCE)
    beats = _is_clear(now, critical)
    then = _at_the_fit(fitted, now, cost_change, n_rows)
    if then is None or not _is_clear(then, critical):
        return Structure(now, recorded, beats, None)
    if beats:
        return Structure(now, recorded, True, "kept")
    most = now.share - now.shuffled + pool.critical(0.025) * now.error
    is_lost = most < _LOST * (then.share - then.shuffled)
    return Structure(now, recorded, False, "lost" if is_lost else "in doubt")
