"""One pass that multiplies each cluster's covariance by a few directions."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.sums import ExactSums, scaling_for
from samecluster.passes.tally import Data, Tally, assign
from samecluster.sources.base import CHUNK_VALUES, Chunk


@compiled
def _products(
    rows: Floats, labels: Labels, means: Floats, directions: Floats, along: Floats, out: Floats
) -> None:
    _, width, count = directions.shape
    for i in range(len(rows)):
        j = np.uint64(labels[i])
        for a in range(count):
            along[a] = 0.0
        for c in range(width):
            offset = rows[i, c] - means[j, c]
            for a in range(count):
                along[a] += offset * directions[j, c, a]
        for a in range(count):
            for c in range(width):
                out[i, np.uint64(a * width + c)] = (rows[i, c] - means[j, c]) * along[a]


@dataclass(frozen=True)
class _CovarianceKernel:
    anchors: Floats
    means: Floats
    directions: Floats  # (clusters, columns, directions)
    scaling: Floats

    def start(self) -> ExactSums:
        return ExactSums(len(self.anchors), self.scaling.shape[1], squares=False)

    def add(self, state: ExactSums, chunk: Chunk) -> ExactSums:
        labels = assign(chunk.rows, self.anchors)
        size = max(16, CHUNK_VALUES // 2 // state.width)
        room, origins = np.empty((size, state.width)), np.zeros_like(self.scaling)
        along = np.empty(self.directions.shape[2])
        for start in range(0, len(labels), size):
            part = slice(start, start + size)
            products = room[: len(labels[part])]
            rows = frozen(chunk.rows[part])
            _products(rows, labels[part], self.means, self.directions, along, products)
            weights = None if chunk.weights is None else chunk.weights[part]
            state.add(products, weights, labels[part], origins, self.scaling)
        return state

    def merge(self, left: ExactSums, right: ExactSums) -> ExactSums:
        return left.merge(right)


def covariance_times(data: Data, clusters: Tally, directions: Floats) -> Floats:
    """Covariance × direction, for unit `directions` of shape (clusters, count, columns)."""
    means = clusters.centers + clusters.offsets
    diameters = 2 * clusters.radii
    reach = data.reach(means, diameters) * diameters[:, None]
    scaling = scaling_for(np.tile(reach, directions.shape[1]))
    by_column = np.ascontiguousarray(directions.swapaxes(1, 2))
    sums = data.source.reduce(_CovarianceKernel(clusters.centers, means, by_column, scaling))
    return sums.averages(scaling)[1].reshape(directions.shape)
