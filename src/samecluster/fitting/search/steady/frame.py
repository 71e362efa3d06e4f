"""The rows that a search runs on, and the one step that it takes on them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.linalg import dot, total
from samecluster.exact.shares import Planes
from samecluster.exact.sparse import unit_rows
from samecluster.exact.whole import WholeVectors, row_dots
from samecluster.fitting.search.steady import constants
from samecluster.model.settings import Settings
from samecluster.passes.blanks import spread
from samecluster.passes.clusters import all_together, origin_and_reach
from samecluster.passes.sharing import Clusters, Scoring, share_rows
from samecluster.passes.subsample import subsample
from samecluster.passes.tally import Data
from samecluster.sources.arrays import ArraySource

_GAP_LIMITS = 1e-280, 1e280  # for centres that coincide, and for a lone one


@dataclass(frozen=True, eq=False)
class Trials:
    """The split that the next step tries in each cluster: across `normals`, at `middles`."""

    normals: Floats
    middles: Floats

    def improved(self, found: Clusters) -> "Trials":
        """A step of 2-means in each cluster. One with an empty side is tried again at its mean."""
        is_split = np.asarray(found.spans.any(axis=1))
        normals = (
            found.spans
            if is_split.all()
            else np.where(is_split[:, None], found.spans, self.normals)
        )
        return Trials(normals, found.means + (0.5 - found.upper_shares)[:, None] * found.spans)


@dataclass(frozen=True, eq=False)
class Frame:
    """Prepared rows, with the mean and variance of each column's known values."""

    data: Data
    settings: Settings
    mean: Floats
    variances: Floats

    @classmethod
    def of(cls, data: Data, settings: Settings) -> "Frame":
        mean, variances, _ = spread(data, all_together, settings.skips_blanks)
        return cls(data, settings, np.where(np.isnan(mean), data.low, mean), variances)

    def thinned(self, most_rows: int, key: int) -> "Frame":
        """This frame on at most so many distinct rows, which are chosen by their hashes."""
        kept = subsample(self.data.source, most_rows, most_rows * len(self.mean), key)
        source = ArraySource(kept.rows, kept.weights, n_jobs=1)
        return replace(self, data=replace(self.data, source=source))

    @cached_property
    def origin(self) -> Floats:
        return origin_and_reach(self.data)[0]

    @cached_property
    def variance(self) -> float:
        return float(total(self.variances))

    def cost(self, found: Clusters) -> float:
        """The variance within the clusters. Beside a far outlier only their splits can tell it."""
        offsets = found.means - self.mean
        between = dot(found.masses, row_dots(offsets, offsets))
        splits = float(total(found.split_gains))
        return min(max(self.variance - between, splits), 2 * len(self.mean) * splits)

    def labelling(self, means: Floats) -> Floats:
        """The centres that label rows."""
        return np.asarray(unit_rows(means)) if self.settings.is_spherical else means

    def step(self, centers: Floats, softness: float, trials: Trials) -> Clusters:
        """Share the rows among `centers`. A cluster that gets none keeps its centre."""
        points = self.labelling(centers)
        # A centre of middling length, since the mean would follow a far outlier.
        moved = points - self.origin
        lengths = np.sqrt(row_dots(moved, moved))
        middle = int(np.argsort(lengths, kind="stable")[len(points) // 2])
        vectors = WholeVectors.of(points, points[middle], is_fine=False)
        gaps = vectors.squared_distances().min(axis=1)
        reach = lengths + np.sqrt(vectors.squares)
        if is_fine := bool((np.sqrt(gaps) < constants.LEAST_COARSE_GAP * reach).any()):
            vectors = WholeVectors.of(points, points[middle], is_fine)
            gaps = vectors.squared_distances().min(axis=1)
        shift = np.broadcast_to(moved[middle], points.shape)
        scoring = Scoring(
            WholeVectors(vectors.values, 2 * vectors.units),
            vectors.squares + 2 * vectors.dots(shift),
            np.clip(gaps, *_GAP_LIMITS),
            softness,
            points if self.settings.skips_blanks else None,
        )
        normals = WholeVectors.of(trials.normals, 0 * self.origin, is_fine)
        thresholds = row_dots(normals.values, trials.middles - self.origin)
        planes = Planes(normals.values.astype(np.int32), thresholds)
        return share_rows(self.data, scoring, planes, centers)
