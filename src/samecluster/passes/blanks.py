"""Passes over rows with blanks: sums of their known values, and the rows with blanks completed."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix, is_sparse
from samecluster.exact.blanks import nearest_known
from samecluster.exact.sparse import with_values
from samecluster.exact.sums import ExactSums, scaling_for
from samecluster.passes.clusters import Split, origin_and_reach, sums_by
from samecluster.passes.tally import Data
from samecluster.sources.base import Chunk
from samecluster.sources.views import MappedSource


class KnownSums(NamedTuple):
    """By cluster, and all but the weights also by column. Without a known value, a mean is NaN."""

    weights: Floats
    shares: Floats  # of the cluster's weight, in the rows that know the column
    means: Floats
    variances: Floats  # empty unless asked for


@dataclass
class _KnownTotals:
    values: ExactSums  # with each blank at its column's lowest value
    blanks: Floats  # their weight, in whole numbers, which add exactly


@dataclass(frozen=True)
class _KnownKernel:
    split: Split
    n_clusters: int
    low: Floats
    origin: Floats
    scaling: Floats
    squares: bool
    takes_sparse = True

    def start(self) -> _KnownTotals:
        shape = self.n_clusters, len(self.low)
        return _KnownTotals(ExactSums(*shape, self.squares), np.zeros(shape))

    def add(self, state: _KnownTotals, chunk: Chunk) -> _KnownTotals:
        chunk = chunk.present()
        labels, values = self.split(chunk.rows)
        if is_sparse(values):
            is_blank = np.isnan(values.data)
            rows = np.searchsorted(values.indptr, np.flatnonzero(is_blank), side="right") - 1
            columns = values.indices[is_blank]
            filled = with_values(values, np.where(is_blank, self.low[values.indices], values.data))
        else:
            is_blank = np.isnan(values)
            rows, columns = np.nonzero(is_blank)
            filled = np.where(is_blank, self.low, values)
        state.values.add_rows(filled, chunk.weights, labels, self.origin, self.scaling)
        places = labels[rows].astype(np.int64) * len(self.low) + columns
        weights = 1.0 if chunk.weights is None else chunk.weights[rows]
        np.add.at(state.blanks.reshape(-1), places, weights)
        return state

    def merge(self, left: _KnownTotals, right: _KnownTotals) -> _KnownTotals:
        return _KnownTotals(left.values.merge(right.values), left.blanks + right.blanks)


def known_sums(data: Data, split: Split, n_clusters: int, squares: bool = False) -> KnownSums:
    """`sums_by` for values with blanks. The known ones lie in `data`'s box."""
    low, high = data.low, data.high
    origin, reach = origin_and_reach(data)
    scaling = scaling_for(reach)
    sums = data.source.reduce(_KnownKernel(split, n_clusters, low, origin, scaling, squares))
    weights, offsets, squared = sums.values.averages(scaling)
    shares = (weights[:, None] - sums.blanks) / np.maximum(weights, 1)[:, None]
    above_low = origin + offsets - low
    variances = squared
    with np.errstate(all="ignore"):
        means = np.where(shares > 0, np.clip(low + above_low / shares, low, high), np.nan)
        if squares:
            around_low = (squared - offsets * offsets + above_low * above_low) / shares
            variances = np.where(shares > 0, np.maximum(around_low - (means - low) ** 2, 0.0), 0.0)
    return KnownSums(weights, shares, means, variances)


def spread(data: Data, split: Split, skips_blanks: bool) -> tuple[Floats, Floats, Floats | float]:
    """Each column's mean and variance, and the share of its values that they are of."""
    if skips_blanks:
        known = known_sums(data, split, 1, squares=True)
        return known.means[0], known.variances[0], known.shares[0]
    _, means, variances = sums_by(data, split, 1)
    return means[0], variances[0], 1.0


@dataclass(frozen=True)
class ByNearestKnown:
    """Splits rows by the centre that is nearest in their known values."""

    centers: Floats

    def __call__(self, rows: Matrix) -> tuple[Labels, Matrix]:
        labels, _ = nearest_known(rows, self.centers)
        return labels, rows


def _complete(centers: Floats, chunk: Chunk) -> Chunk:
    own = centers if len(centers) == 1 else centers[nearest_known(chunk.rows, centers)[0]]
    return chunk._replace(rows=np.where(np.isnan(chunk.rows), own, chunk.rows))


def completed(data: Data, centers: Floats) -> Data:
    """The rows with each blank taken from the row's nearest centre.

    That centre stays the nearest, at the same distance, so any pass for complete rows then
    measures the cost of `centers` over the known values.
    """
    source = MappedSource(data.source, partial(_complete, centers), len(data.low))
    return Data(
        source,
        np.minimum(data.low, centers.min(axis=0)),
        np.maximum(data.high, centers.max(axis=0)),
    )
