"""One pass that shares the rows among clusters, and finds their means and those of their halves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats, Matrix
from samecluster.exact.blanks import pairwise_known
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.linalg import total
from samecluster.exact.shares import Planes, SharedSums, Shares
from samecluster.exact.sparse import row_range
from samecluster.exact.sums import UNIT, scaling_for
from samecluster.exact.whole import WholeVectors, row_dots
from samecluster.passes.clusters import origin_and_reach
from samecluster.passes.tally import Data
from samecluster.sources.base import Chunk

_SCORES_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class Scoring:
    """Cluster j scores x·`vectors[j]` − `biases[j]`, where x is a row less the data's origin."""

    vectors: WholeVectors
    biases: Floats
    gaps: Floats  # by cluster, the unit of `softness`
    softness: float
    # For rows with blanks. With one point, that fills them. With one for each cluster, the score
    # is instead minus the squared distance to that point, over the known values.
    points: Floats | None = None

    def shares(self, rows: Matrix, origin: Floats, planes: Planes | None) -> Shares:
        is_fine, k = self.vectors.is_fine, len(self.biases)
        if self.points is not None and len(self.points) == k:
            squared = pairwise_known(rows, self.points)
            filled = np.where(np.isnan(rows), self.points[squared.argmin(axis=1)], rows)
            whole = WholeVectors.of(filled, origin, is_fine)
            terms = squared, np.ones(len(rows)), -np.ones(k), np.zeros(k)
        else:
            filled = rows if self.points is None else np.where(np.isnan(rows), self.points, rows)
            whole = WholeVectors.of(filled, origin, is_fine)
            terms = whole.whole_products(self.vectors), whole.units, self.vectors.units, self.biases
        found = Shares.of(*terms, self.gaps, self.softness)
        if planes is not None:
            found.split(whole, planes)
        return found


@dataclass(frozen=True, eq=False)
class _ShareKernel:
    scoring: Scoring
    planes: Planes | None
    origin: Floats
    scaling: Floats

    @property
    def takes_sparse(self) -> bool:
        return self.scoring.points is None

    takes_single = takes_sparse

    def start(self) -> SharedSums:
        n_slots = len(self.scoring.biases) * (1 if self.planes is None else 2)
        return SharedSums(n_slots, len(self.origin) * (1 if self.takes_sparse else 2))

    def add(self, state: SharedSums, chunk: Chunk) -> SharedSums:
        chunk = chunk.present()
        size = max(256, _SCORES_AT_ONCE // len(self.scoring.biases))
        for start in range(0, chunk.n_rows, size):
            part = slice(start, start + size)
            rows = row_range(chunk.rows, part)
            found = self.scoring.shares(rows, self.origin, self.planes)
            origin, scaling = self.origin, self.scaling
            if not self.takes_sparse:  # beside each value, 1 if it is known
                is_known = ~np.isnan(rows)
                rows = np.hstack([np.where(is_known, rows, origin), is_known])
                scaling = np.append(scaling, np.full(len(origin), UNIT))
                origin = np.append(origin, np.zeros(len(origin)))
            weights = None if chunk.weights is None else chunk.weights[part]
            state.add_shares(rows, weights, found, origin, scaling)
        return state

    def merge(self, left: SharedSums, right: SharedSums) -> SharedSums:
        left.merge(right)
        return left


@dataclass(frozen=True, eq=False)
class Clusters:
    """Clusters that share the rows near their boundaries."""

    masses: Floats  # they add up to 1
    means: Floats
    upper_shares: Floats  # of each cluster's mass, above its plane
    spans: Floats  # from the mean below the plane to the mean above it; 0 if a side is empty
    overlap: float  # 0 if no row lies near a boundary, and about 0.1 in featureless rows

    @cached_property
    def split_gains(self) -> Floats:
        """What splitting each cluster at its plane would save."""
        balance = self.upper_shares * (1 - self.upper_shares)
        return np.asarray(self.masses * balance * row_dots(self.spans, self.spans))


@compiled
def _means_and_spans(
    sums: Floats, known: Floats, origin: Floats, unit: Floats, means: Floats, spans: Floats
) -> None:
    """`known` is the weight behind each sum, or behind each slot's. Empty means are left alone."""
    sides = len(sums) // len(means)
    for j in range(len(means)):
        lower, upper = sides * j, sides * j + sides - 1
        for c in range(len(origin)):
            place = min(c, known.shape[1] - 1)
            whole, weight = sums[lower, c], known[lower, place]
            if sides == 2:
                other = known[upper, place]
                span = sums[upper, c] / max(other, 1.0) - whole / max(weight, 1.0)
                spans[j, c] = span * unit[c] * (weight > 0 and other > 0)
                whole, weight = whole + sums[upper, c], weight + other
            if weight > 0:
                means[j, c] = origin[c] + whole / max(weight, 1.0) * unit[c]


def share_rows(data: Data, scoring: Scoring, planes: Planes | None, fallback: Floats) -> Clusters:
    """The clusters under `scoring`. A mean of no known value is taken from `fallback`."""
    origin, reach = origin_and_reach(data)
    scaling = scaling_for(reach)
    found = data.source.reduce(_ShareKernel(scoring, planes, origin, scaling))
    sums, weights, overlaps = found.totals()
    known = weights[:, None] if scoring.points is None else sums[:, len(origin) :]
    means = np.array(fallback, order="C")
    spans = np.empty((len(means), 0 if planes is None else len(origin)))
    _means_and_spans(sums, known, frozen(origin), UNIT / scaling, means, spans)
    upper_shares = np.zeros(len(means))
    if planes is not None:
        weights, upper = weights[::2] + weights[1::2], weights[1::2]
        upper_shares = upper / np.maximum(weights, 1.0)
    whole = float(total(weights))
    return Clusters(weights / whole, means, upper_shares, spans, float(total(overlaps)) / whole)
