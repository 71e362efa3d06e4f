"""One pass that sums wide or sparse rows by cluster, in time that follows their non-zeros."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.exact.linalg import total
from samecluster.exact.screening import Screen
from samecluster.exact.sums import ExactSums, scaling_for
from samecluster.passes.tally import Data, Tally
from samecluster.sources.base import Chunk

Split = Callable[[Matrix], tuple[Labels, Matrix]]
"""From a chunk's rows, which may be float32, to their clusters and the values to add up."""

_SQUARE_ERROR = 1 / (1 << 40)  # of a fixed-point square, relative to the largest one


@dataclass(frozen=True)
class _SumKernel:
    split: Split
    n_clusters: int
    origin: Floats
    scaling: Floats
    squares: bool
    takes_sparse = takes_single = True

    def start(self) -> ExactSums:
        return ExactSums(self.n_clusters, len(self.origin), self.squares)

    def add(self, state: ExactSums, chunk: Chunk) -> ExactSums:
        labels, values = self.split(chunk.rows)
        state.add_rows(values, chunk.weights, labels, self.origin, self.scaling)
        return state

    def merge(self, left: ExactSums, right: ExactSums) -> ExactSums:
        return left.merge(right)


@dataclass(frozen=True)
class ByNearest:
    screen: Screen

    def __call__(self, rows: Matrix) -> tuple[Labels, Matrix]:
        return self.screen.nearest(rows)[0], rows


def all_together(rows: Matrix) -> tuple[Labels, Matrix]:
    return np.zeros(rows.shape[0], np.int32), rows


def origin_and_reach(data: Data) -> tuple[Floats, Floats]:
    """The point of the box nearest to zero, so that a sparse row's zeros add nothing."""
    origin = np.clip(0.0, data.low, data.high)
    return origin, np.maximum(data.high - origin, origin - data.low)


def resolution(data: Data) -> float:
    """The error that `sums_by` may leave in a mean squared distance."""
    return float(total(np.square(origin_and_reach(data)[1]))) * _SQUARE_ERROR


def sums_by(
    data: Data, split: Split, n_clusters: int, squares: bool = True
) -> tuple[Floats, Floats, Floats]:
    """Each cluster's weight, means and, if asked for, variances. The values lie in `data`'s box."""
    origin, reach = origin_and_reach(data)
    scaling = scaling_for(reach)
    sums = data.source.reduce(_SumKernel(split, n_clusters, origin, scaling, squares))
    weights, offsets, squared = sums.averages(scaling)
    variances = np.maximum(squared - offsets * offsets, 0.0) if squares else squared
    return weights, origin + offsets, variances


def wide_tally(data: Data, centers: Floats, split: Split | None = None) -> Tally:
    """`tally` for k-means, less exact for tight clusters, and without the radii."""
    weights, means, variances = sums_by(data, split or ByNearest(Screen(centers)), len(centers))
    offsets = np.where(weights[:, None] > 0, means - centers, 0.0)
    squares = variances + offsets * offsets
    radii = np.full(len(centers), np.inf)
    return Tally(centers, 2.0, weights, radii, offsets, squares, total(squares, axis=1), offsets)
