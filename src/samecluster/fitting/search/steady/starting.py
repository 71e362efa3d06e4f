"""Start without picking a row: cluster j begins at the mean of those furthest along direction j."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.exact.linalg import dot, mean, orthonormal_rows
from samecluster.exact.sparse import dense
from samecluster.exact.whole import WholeVectors
from samecluster.fitting.search.steady import constants
from samecluster.fitting.search.steady.frame import Frame
from samecluster.passes.clusters import all_together, sums_by
from samecluster.passes.sharing import Scoring, share_rows
from samecluster.passes.tally import Data


def interpolated(value: float, knots: tuple[float, ...], heights: tuple[float, ...]) -> float:
    """Piecewise linear in 1/√value, and constant beyond the knots. `np.interp` may fuse steps."""
    value = min(max(value, knots[0]), knots[-1])
    upper = max(1, int(np.searchsorted(knots, value)))
    low, place, high = 1 / np.sqrt([knots[upper - 1], value, knots[upper]])
    rise = heights[upper] - heights[upper - 1]
    return float(heights[upper - 1] + rise * (place - low) / (high - low))


@dataclass(frozen=True, eq=False)
class _Projected:
    vectors: WholeVectors
    origin: Floats
    middles: Floats
    fills: Floats | None

    def __call__(self, rows: Matrix) -> tuple[Labels, Matrix]:
        if self.fills is not None:
            rows = np.where(np.isnan(rows := dense(rows)), self.fills, rows)
        with np.errstate(all="ignore"):  # rows of no weight may lie anywhere
            products = WholeVectors.of(rows, self.origin, is_fine=False).products(self.vectors)
            return all_together(products - self.middles)


def spread_out(directions: Floats) -> Floats:
    """Two directions that lie close together would leave it to noise how their rows are parted."""
    k, width = directions.shape
    if width > constants.MOST_SPREAD_COLUMNS:
        return directions
    if k <= width:
        return orthonormal_rows(directions)
    return np.ascontiguousarray(orthonormal_rows((directions - mean(directions)).T).T)


def soft_starts(frame: Frame, directions: Floats) -> Floats:
    """Means of the rows, each weighted by a smooth function of how far it lies along a direction.

    A direction is stretched by each column's deviation, so that rare words and idle pixels, whose
    means are mostly noise, have little say.
    """
    k, width = directions.shape
    data, origin = frame.data, frame.origin
    fills = frame.mean[None] if frame.settings.skips_blanks else None
    stretch = np.sqrt(frame.variances / max(frame.variances.max(), 1e-280))
    stretched = spread_out(directions) * stretch
    vectors = WholeVectors.of(stretched, mean(stretched), is_fine=False)
    middles = vectors.dots(np.broadcast_to(frame.mean - origin, (k, width)))

    extents = np.maximum(data.high, origin) - np.minimum(data.low, origin)
    reach = 2 * np.sqrt(vectors.squares * dot(extents, extents))
    projected = _Projected(vectors, origin, middles, fills)
    variances = sums_by(Data(data.source, -reach, reach), projected, 1)[2][0]
    deviation = max(float(np.sqrt(mean(variances))), 1e-280)

    softness = min(
        interpolated(width, constants.START_COLUMNS, constants.START_WIDTHS),
        interpolated(k, constants.MOST_START_WIDTH_CLUSTERS, constants.MOST_START_WIDTHS),
    )
    biases = middles + constants.START_DEPTH * variances / deviation
    scoring = Scoring(vectors, biases, np.full(k, deviation), softness, fills)
    return share_rows(data, scoring, None, np.tile(frame.mean, (k, 1))).means
