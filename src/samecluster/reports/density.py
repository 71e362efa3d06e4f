"""Draw rows as a density, so that no mark stands for fewer than `min_count` people."""

from typing import TYPE_CHECKING

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.diagnostics.measures.agreement import cross_table
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.disclosure import count_people

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_BINS, _MOST_BINS = 6, 36  # across the bulk of the rows
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def _bin_widths(points: Floats) -> Floats:
    """Round numbers, so that no edge is a row's value. Whole numbers get whole bins."""
    n_bins = np.clip(0.7 * np.sqrt(len(points)), _FEWEST_BINS, _MOST_BINS)
    spans = np.ptp(np.quantile(points, [0.02, 0.98], axis=0), axis=0)
    spans = np.where(spans > 0, spans, np.ptp(points, axis=0))  # as in a column that is mostly 0
    widths = 2 ** (np.round(2 * np.log2(np.where(spans > 0, spans, 1) / n_bins)) / 2)
    return np.asarray(np.where((points % 1 == 0).all(axis=0), np.ceil(widths), widths))


def draw_density(
    axes: "Axes", points: Floats, pool: Pool, labels: Labels, colours: Floats, min_count: int
) -> None:
    """`points` are the pool's rows in two columns. A bin has the colour of its main cluster."""
    from matplotlib.collections import PolyCollection

    known = np.flatnonzero(np.isfinite(points).all(axis=1))
    if not len(known):
        return
    pool, scale = pool.take(known), axes.transScale
    points = scale.transform(points[known])
    widths = _bin_widths(points)
    middles, bins = np.unique(np.round(points / widths) + 0.0, axis=0, return_inverse=True)
    bins, n = bins.ravel(), len(middles)
    people = np.bincount(bins, pool.counts).astype(np.float64)
    if pool.groups is not None:
        people = count_people(bins, n, pool.groups)
    weights = cross_table(bins.astype(np.int32), labels[known], pool.weights, (n, len(colours)))
    weights = weights[people >= min_count]
    faces, totals = colours[weights.argmax(axis=1)], weights.sum(axis=1)
    faces[:, 3] = 0.15 + 0.85 * np.sqrt(totals / totals.max(initial=0))
    corners = (middles[people >= min_count, None] + _CORNERS) * widths
    squares = scale.inverted().transform(corners.reshape(-1, 2)).reshape(corners.shape)
    axes.add_collection(PolyCollection(list(squares), facecolors=faces, linewidths=0))
    axes.autoscale_view()


def density_caption(min_count: int) -> str:
    return (
        "Darker bins hold more rows, and each has the colour of most of its rows' cluster. Bins "
        f"and centres of fewer than {min_count} rows or subjects are not drawn."
    )
