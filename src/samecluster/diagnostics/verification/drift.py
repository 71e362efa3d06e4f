"""Has the population changed? Neither a cost ratio nor equal centres can tell.

`verify` asks it of a model's record, and `confirm` of a claim's summary, by the same two tests.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import rel_entr
from scipy.stats import chi2, norm

from samecluster.arrays import Floats, Labels
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.model.sample import FAR_SHARE, FittedModel

# A change must be both beyond doubt and large enough to matter.
SIGNIFICANCE = 0.001
_NOTABLE_COST = 1.25  # with heavy tails, a few rows move a cost by less than this
_NOTABLE_SHARES = 0.05
_NOTABLE_SHARE_FACTOR = 1.5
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
        Whether that is clearly above 5%, or one share clearly changed by a factor of 1.5.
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


def changed_shares(
    then: Floats, n_then: float, now: Floats, pool: Pool, labels: Labels, level: float
) -> list[int]:
    """The clusters whose shares changed, most changed first. `labels` are the pool's."""
    seen = np.flatnonzero(then + now > 0)
    # Groups make shares noisier (Rao and Scott), and few of them make that noise uncertain.
    effect = max((pool.design_effect(1.0 * (labels == j)) for j in seen), default=1.0)
    if pool.source_groups and not now[seen].all():  # no member shows how its rows are grouped
        effect = max(effect, pool.source_rows / pool.source_groups)
    effect *= (pool.critical(level / 2) / norm.isf(level / 2)) ** 2
    surprises = np.square(share_gap(then, now, n_then, pool.source_rows)) / effect
    moves = np.abs(now - then)
    is_changed = (chi2.sf(surprises, 1) < level / 2 / len(now)) & (
        moves > np.minimum(_NOTABLE_SHARES, (_NOTABLE_SHARE_FACTOR - 1) * np.minimum(then, now))
    )
    # Many shares may each have moved a little.
    together = chi2.sf(surprises @ (1 - (then + now) / 2), len(seen) - 1)
    if moves.sum() / 2 > _NOTABLE_SHARES and together < level / 2:
        is_changed |= moves >= min(moves.max(), _NOTABLE_SHARES)
    return [int(j) for j in np.argsort(-moves, kind="stable") if is_changed[j]]


def is_clear_rise_or_fall(
    log_rise: float, margin: float, n_then: float, k: int, pool: Pool, squared: Floats
) -> bool:
    """Whether a cost changed by more than chance would. `margin` is that of the pool alone."""
    noise = margin * np.sqrt(1 + pool.source_rows / n_then)
    optimism = _OPTIMISM_PER_CLUSTER * k * pool.design_effect(squared) / n_then
    return not -noise <= log_rise <= noise + optimism


def measure_drift(
    fitted: FittedModel, distance: float, sizes: Floats, pool: Pool, is_enough: bool
) -> Drift:
    """`distance` and `sizes` describe the model on the pool's source."""
    goal, n_then = fitted.model.settings.goal, max(fitted.sample.effective_rows, 1.0)
    labels, squared = fitted.model.nearest(pool.rows)
    change = goal.cost_over(distance, recorded_distance(fitted))
    with np.errstate(divide="ignore"):
        log_rise = np.log(change)
    cost_changed = False
    if is_enough and abs(log_rise) > np.log(_NOTABLE_COST):
        margin = pool.critical(SIGNIFICANCE / 2) * goal.log_cost_error(pool, squared)
        cost_changed = is_clear_rise_or_fall(log_rise, margin, n_then, len(sizes), pool, squared)
    now, then = (own / own.sum() for own in (sizes, fitted.sample.cluster_sizes))
    changed = changed_shares(then, n_then, now, pool, labels, SIGNIFICANCE)
    return Drift(change, cost_changed, float(abs(now - then).sum() / 2), bool(changed), now, then)
