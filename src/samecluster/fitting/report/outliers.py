"""Lower the forecast of a confirmation when a cluster holds only a few scattered rows.

The estimate of ρ follows small noise through the search. A cluster of outliers does not move
smoothly: another sample has other outliers, somewhere else.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.screening import squared_lengths
from samecluster.fitting.results import Fit
from samecluster.model.replicable import Model
from samecluster.model.sample import Risk
from samecluster.sources.base import Chunk, Source

_FEW_ROWS = 30
_TINY_SHARE = 0.05  # of an equal share
_HANDFUL = 9.5  # rows; so few are tiny at twice that share
# Errors of a cluster's mean, squared, over the mean squared distance of all rows to their centres.
_HALF_FOUND_ERROR = 1.5  # fitted to measured confirmations
_LONE_ROW_ERROR = 10.0  # one row shows no spread, and is seldom confirmed


def tiny_clusters(shares: Floats, n_rows: float) -> list[int]:
    """Those that hold some rows, but few, and far fewer than the others. The smallest is first."""
    rows = shares * n_rows
    limit = np.where(rows < _HANDFUL, 2 * _TINY_SHARE, _TINY_SHARE)
    is_tiny = (shares > 0) & (rows < _FEW_ROWS) & (shares * len(shares) < limit)
    return sorted(np.flatnonzero(is_tiny).tolist(), key=lambda j: shares[j])


@dataclass(frozen=True)
class OutlierRisk(Risk):
    """A risk whose confirmations are limited by the noisiest tiny cluster."""

    mean_error: float = 0.0

    def confirmation_rate(self, rows: float | None = None) -> float:
        error = self.mean_error * self.rows / (rows or self.rows)
        return min(super().confirmation_rate(rows), 1 / (1 + (error / _HALF_FOUND_ERROR) ** 2))

    def rows_to_confirm(self, rate: float = 0.9) -> int:
        growth = self.mean_error / (_HALF_FOUND_ERROR * math.sqrt(1 / rate - 1))
        return max(super().rows_to_confirm(rate), math.ceil(self.rows * growth))


def _spreads(model: Model, chunk: Chunk) -> Floats:
    """By cluster: the sums of the weights, of their squares, and of weighted squared distances."""
    chunk = chunk.present()
    weights = chunk.weights_or_ones
    labels, squared = model.nearest(chunk.rows)
    terms = weights, weights * weights, weights * squared
    return np.array([np.bincount(labels, term, len(model.centers)) for term in terms])


def with_outlier_risk(source: Source, fit: Fit) -> Fit:
    """It takes a pass over the rows only if some cluster is tiny."""
    model = fit.model
    sample = fit.sample
    tiny = tiny_clusters(sample.shares, sample.effective_rows)
    if fit.risk is None or not tiny or sample.inertia == 0:
        return fit
    with np.errstate(all="ignore"):  # extreme weights may overflow, and then give no error below
        weights, squared_weights, costs = source.total(partial(_spreads, model))
        # Many light rows are no outliers, though their share is small.
        counts = np.fmax(sample.shares * sample.effective_rows, weights**2 / squared_weights)
        offsets = squared_lengths(model.space.place(sample.cluster_means) - model.points)
        spreads = (costs / weights - offsets) / (costs.sum() / weights.sum())
        errors = np.where(counts < 1.5, _LONE_ROW_ERROR, spreads / (counts - 1))
    error = float(f"{np.fmax.reduce(errors[tiny], initial=0.0):.3g}")  # hides the order of adding
    return replace(fit, risk=OutlierRisk(**vars(fit.risk), mean_error=min(error, 1e12)))
