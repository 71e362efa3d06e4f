"""Summarise the rows as weighted cells, on which the whole search then runs."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import exp2, log2
from samecluster.exact.linalg import matmul, orthonormal_rows, total
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.constants.direct import DIRECT
from samecluster.passes.cells import Cells, gather_cells
from samecluster.passes.covariance import covariance_times
from samecluster.passes.tally import Data, Tally


def _main_axes(
    data: Data, clusters: Tally, count: int, random: SharedRandom
) -> tuple[Floats, Floats]:
    """Each cluster's directions of large variance, and its deviations along them.

    Eigenvectors swing wildly when eigenvalues are close. A step or two of subspace iteration from
    shared random vectors is a smooth function of the covariance.
    """
    k, d = clusters.centers.shape
    axes = np.tile(orthonormal_rows(random.normal((count, d))), (k, 1, 1))
    if d > count:
        axes = np.array([orthonormal_rows(own) for own in covariance_times(data, clusters, axes)])
        images = covariance_times(data, clusters, axes)
    else:
        covariances = covariance_times(data, clusters, np.tile(np.eye(d), (k, 1, 1)))
        images = np.empty_like(axes)
        for j, covariance in enumerate(covariances):
            for _ in range(1 if d <= 4 else 2):
                axes[j] = orthonormal_rows(matmul(axes[j], covariance))
            images[j] = matmul(axes[j], covariance)
    return axes, np.sqrt(np.maximum(total(axes * images, axis=2), 0.0))


def _levels(deviations: Floats, budget: float) -> Floats:
    """Cells along each axis: of equal width, at least one, and `budget` in product."""
    logs = log2(deviations)
    widest_first = -np.sort(-logs, axis=1)
    used = np.arange(1, logs.shape[1] + 1)
    log_width = ((np.add.accumulate(widest_first, axis=1) - log2(budget)) / used).max(axis=1)
    return np.where(deviations > 0, exp2(np.maximum(logs - log_width[:, None], 0.0)), 1.0)


def summarise(data: Data, clusters: Tally, n_clusters: int, random: SharedRandom) -> Cells:
    """Lay a grid over each of `clusters`, fine enough to look for `n_clusters` centres on."""
    anchors, d = clusters.centers.shape
    budget = DIRECT.cells[min(d, len(DIRECT.cells)) - 1] * max(1, n_clusters / 8)
    budget = min(budget, DIRECT.max_cells, DIRECT.max_cell_values / d)
    budget = max(budget / anchors, 4)
    count = min(d, DIRECT.max_axes, int(budget).bit_length())
    axes, deviations = _main_axes(data, clusters, count, random)
    unit_axes = axes / np.where(deviations > 0, deviations, 1.0)[:, :, None]
    return gather_cells(data, clusters, unit_axes, _levels(deviations, budget))
