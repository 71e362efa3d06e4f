"""Replicable statistics: two samples and one seed usually give exactly the same answer.

Each takes data, or a sampler that it draws from as often as its proved guarantee needs.
"""

from samecluster.stats.frequencies import (
    heavy_hitters,
    heavy_hitters_samples,
    histogram,
    histogram_samples,
)
from samecluster.stats.means import mean, mean_samples
from samecluster.stats.quantiles import quantile, quantile_samples

__all__ = [
    "heavy_hitters",
    "heavy_hitters_samples",
    "histogram",
    "histogram_samples",
    "mean",
    "mean_samples",
    "quantile",
    "quantile_samples",
]
