"""Standardised mean differences between clusters. They use only values that a profile shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.diagnostics.profiling.clusters import ClusterProfile


def _mean_over_pairs(means: Floats, variances: Floats) -> Floats:
    """By column, of the pairs of clusters that both have values. NaN if there are none."""
    total, n_pairs = np.zeros((2, means.shape[1]))
    for j in range(1, len(means)):
        gaps = np.abs(means[:j] - means[j])
        sizes = np.where(gaps == 0, 0, gaps / np.sqrt((variances[:j] + variances[j]) / 2))
        total += np.nansum(sizes, axis=0)
        n_pairs += (~np.isnan(sizes)).sum(axis=0)
    return np.asarray(total / n_pairs)


def standardised_differences(
    clusters: Sequence[ClusterProfile], overall: ClusterProfile
) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """By column of numbers, and by categorical column and value."""
    parts = [each for each in clusters if each.n > 0]

    def found(
        names: list[str], means: list[list[float]], deviations: Any = None
    ) -> dict[str, float]:
        values = np.reshape(means, (len(parts), len(names)))
        variances = values * (1 - values) if deviations is None else np.square(deviations)
        with np.errstate(all="ignore"):
            return dict(zip(names, _mean_over_pairs(values, variances).tolist(), strict=True))

    means = [list(each.means.values()) for each in parts]
    deviations = [list(each.standard_deviations.values()) for each in parts]
    ones = [[share for _, share in each.ones.values()] for each in parts]
    return found(list(overall.means), means, deviations) | found(list(overall.ones), ones), {
        name: found(list(seen), [[each.categories[name].get(x, 0) for x in seen] for each in parts])
        for name, seen in overall.categories.items()
    }
