"""From the refits behind `same_id_` to each cluster's curve of certainty."""

import numpy as np
from scipy.optimize import brentq, isotonic_regression

from samecluster.arrays import Floats, Labels, Mask
from samecluster.model.certainty import MARGINS, margin_places

_PRIOR_ROWS = 10  # each point of a curve leans on a more general curve as on this many rows,
_PRIOR_REFITS = 2.0  # and a cluster's luck on that of all clusters as on this many refits
# Refits share their rows with the fit, and miss some rearrangements, which spare no row. So a curve
# is drawn this far towards its mean. The share is fitted to measured pairs.
_UNSEEN = 0.2
_MOST = 0.999


def count_kept(squared: Floats, labels: Labels, is_kept: Mask, weights: Floats) -> Floats:
    """By cluster and margin: the rows to which one refit gave the model's id, and all rows."""
    shape = squared.shape[1], len(MARGINS)
    cells = labels * len(MARGINS) + np.rint(margin_places(squared)).astype(np.int64)
    rows = weights / weights.mean()
    counts = [np.bincount(cells, each, np.prod(shape)) for each in (rows * is_kept, rows)]
    return np.reshape(counts, (2, *shape))


def curves_from(counts: list[Floats], same_id: float, rows_per_cluster: float) -> Floats:
    """Rising curves through the refits' counts, bent so that their mean is `same_id`.

    So whatever `same_id` allows for, such as rounding or rows that were not held, they do too.
    """

    def rising(kept: Floats, rows: Floats, prior: Floats) -> Floats:
        shares = (kept + _PRIOR_ROWS * prior) / (rows + _PRIOR_ROWS)
        return np.asarray(isotonic_regression(shares, weights=rows + _PRIOR_ROWS).x)

    kept, rows = np.sum(counts, axis=0)
    if_only_means_moved = 1 - np.exp(-MARGINS * np.sqrt(rows_per_cluster)) / 2
    common = rising(kept.sum(axis=0), rows.sum(axis=0), if_only_means_moved)
    own = np.array([rising(*each, common) for each in zip(kept, rows, strict=True)])
    curves = own + (common - own) * _PRIOR_REFITS / (len(counts) + _PRIOR_REFITS)
    curves = np.minimum(curves + _UNSEEN * (same_id - curves), _MOST)

    def excess(power: float) -> float:
        return float(np.average(curves**power, weights=rows)) - same_id

    low, high = 0.01, 10.0
    power = low if excess(low) <= 0 else high if excess(high) >= 0 else brentq(excess, low, high)
    return np.asarray(np.round(curves**power, 3))
