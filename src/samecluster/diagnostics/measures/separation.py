"""Does the density fall between a cluster and each of its neighbours?

Three equal windows are laid along a tube between two clusters' means: one at each end, and one
between them. If the density is log-concave, such as a Gaussian or a uniform box, the middle one
holds at least as much as the lighter end (Prékopa's theorem), however the clusters cut it. So a
cluster is separated only if, towards every neighbour, some middle window holds clearly less.

Rows that bend, as on a ring or a sphere, leave a straight tube and seem to have a valley. So the
rows at that place along the way, inside the tube or not, must also have fewer close neighbours than
those at both ends.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import cKDTree

from samecluster.arrays import Floats, Ints, Mask, Matrix, is_sparse
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.exact.screening import squared_lengths
from samecluster.exact.sparse import dense
from samecluster.model.replicable import Model

_LEVEL = 0.05
_MIDDLES = (0.25, 0.375, 0.5, 0.625, 0.75)  # of the way from one mean to the other
_HALF_WINDOW = 0.125
_VALLEY = 0.75  # of the lighter end, at most; a slighter dip is no gap between clusters
_TUBE = 0.75  # the share of the two clusters' rows that the tube is wide enough for
_NEIGHBOUR = 0.05  # another centre is the second nearest for at least this share of the rows
_LEAST_END_ROWS = 20  # with fewer, finding no valley says nothing
_MOST_DRAWS = 100_000
_MOST_VALUES = 4_000_000
_LEAST_GROUPS_TO_TEST = 4
_LEAST_BRIDGE_ROWS = 5  # fewer between two clusters do not join them
_SURE_VALLEY = 0.5  # of the lighter end's crowding; so deep a dip needs no allowance for noise
_SIDE_AXES = 2  # neighbours are sought along the tube, and in this many directions across it
_ROWS_FOR_AXES = 200
_MOST_COUNTED_ROWS = 300  # of a window, whose neighbours are counted


def _dithered(pool: Pool, model: Model) -> Pool:
    """Whole numbers, spread over their unit, so that the gaps between them are no valleys."""
    if is_sparse(pool.rows):
        return pool
    rows = pool.rows
    rng = np.random.default_rng(0)
    low, high = np.fmin.reduce(rows, axis=0), np.fmax.reduce(rows, axis=0)
    is_whole = ((rows == np.rint(rows)) | np.isnan(rows)).all(axis=0) & (high - low > 1)
    is_whole[list(model.layout.categorical)] = False
    if not is_whole.any():
        return pool
    most = min(_MOST_DRAWS, _MOST_VALUES // rows.shape[1])
    counts = rng.binomial(pool.counts, min(1.0, most / pool.draws))
    single = pool.take(np.repeat(np.arange(len(pool)), counts))
    noise = (rng.random(single.rows.shape) - 0.5) * is_whole
    rows = single.rows + noise
    if model.layout.transforms:  # stay inside their domains
        rows = np.where(rows < low, single.rows - noise, rows)
    return replace(single, rows=rows, counts=np.ones(len(single), np.int64))


def _window(along: Floats, middle: float) -> Mask:
    return np.abs(along - middle) < _HALF_WINDOW


def _tube_valleys(pool: Pool, along: Floats, in_tube: Mask) -> list[float] | None:
    """The middles at which the tube holds clearly less. None if an end has too few rows to tell."""

    def is_below(middle: Floats, end: Floats) -> bool:
        terms = middle - _VALLEY * end
        total = float(pool.weights @ terms)
        error = pool.error_of_total(terms - total / pool.weights.sum())
        return total < -pool.critical(_LEVEL / len(_MIDDLES)) * error

    def held(middle: float) -> Floats:
        return np.where(in_tube & _window(along, middle), 1.0, 0.0)

    ends = held(0.0), held(1.0)
    valleys = [middle for middle in _MIDDLES if all(is_below(held(middle), end) for end in ends)]
    fewest = min(pool.counts @ end / pool.design_effect(end) for end in ends)
    return valleys if valleys or fewest >= _LEAST_END_ROWS else None


def _some(rows: Ints, most: int) -> Ints:
    return np.random.default_rng(0).choice(rows, min(len(rows), most), replace=False)


def _sides(points: Matrix, along: Floats) -> Floats:
    """Each row's place on the main axes across the tube, in the units of `points`.

    Crowding means little among many columns, and rows that join still join when projected.
    """
    picked = _some(np.arange(len(along)), _ROWS_FOR_AXES)
    trend = np.column_stack([np.ones(len(picked)), along[picked]])
    detrend = np.eye(len(picked)) - trend @ np.linalg.pinv(trend)
    sizes, mixes = np.linalg.eigh(detrend @ dense(points[picked] @ points[picked].T) @ detrend)
    main = np.flatnonzero(sizes > max(1e-9 * sizes[-1], 0.0))[-_SIDE_AXES:]
    axes = points[picked].T @ (detrend @ mixes[:, main] / np.sqrt(sizes[main]))
    return np.asarray(points @ axes)


def _thins_out(
    pair: Pool, points: Matrix, along: Floats, length: float, valleys: list[float]
) -> bool:
    """Whether, at one of the `valleys`, the rows of two clusters have fewer close neighbours."""
    if any(pair.counts @ _window(along, middle) < _LEAST_BRIDGE_ROWS for middle in valleys):
        return True
    flattened = np.column_stack([along, _sides(points, along) / length])
    everyone = cKDTree(flattened)

    def crowding(middle: float) -> tuple[float, float]:
        """The mean weight near a row of this window, and the squared error of its logarithm."""
        inside = np.where(_window(along, middle), 1.0, 0.0)
        rows = np.flatnonzero(inside)
        if not len(rows):
            return 0.0, 0.0
        counted = _some(rows, _MOST_COUNTED_ROWS)
        weights = pair.weights[counted]
        near = cKDTree(flattened[counted]).count_neighbors(
            everyone, _HALF_WINDOW, weights=(weights, pair.weights)
        )
        n_rows = float(pair.counts @ inside) / pair.design_effect(inside)
        return (near - weights @ pair.importance[counted]) / weights.sum(), 1 / n_rows

    lighter, end_error = min(crowding(0.0), crowding(1.0))
    for middle in valleys:
        near, error = crowding(middle)
        beyond_noise = np.exp(-pair.critical(_LEVEL) * np.sqrt(error + end_error))
        if near < np.clip(beyond_noise, _SURE_VALLEY, _VALLEY) * lighter:
            return True
    return False


def _with_known_values(pool: Pool, model: Model) -> Pool:
    """Codes become NaN. Rows with a skipped blank go, as any stand-in would shape the density."""
    pool = replace(pool, rows=model.space.blanked(pool.rows))
    if not model.space.skips_blanks:
        return pool
    return pool.take(np.flatnonzero(~np.isnan(model.space.apply(pool.rows).sum(axis=1))))


def _neighbours(distances: Floats, weights: Floats) -> list[list[int]]:
    k = distances.shape[1]
    first, second = np.argpartition(distances, 1, axis=1)[:, :2].T
    table = np.bincount(first * k + second, weights, k * k).reshape(k, k)
    least = np.minimum(_NEIGHBOUR * table.sum(axis=1), table.max(axis=1))
    return [
        np.flatnonzero((row >= floor) & (row > 0)).tolist()
        for row, floor in zip(table, least, strict=True)
    ]


def separation(model: Model, means: Floats, pool: Pool) -> list[bool | None]:
    """For each cluster, whether it is separated, or None if the rows are too few to tell.

    `means` are points of the model's space. Neither they nor the model may come from these rows.
    """
    k = len(means)
    pool = _with_known_values(pool, model)
    has_few_groups = len(pool) and pool.groups is not None and pool.n_units < _LEAST_GROUPS_TO_TEST
    if k == 1 or not len(pool) or has_few_groups:
        return [None] * k
    pool = _dithered(pool, model).at_most(_MOST_VALUES // k)
    points: Matrix = model.space.apply(pool.rows)
    if not is_sparse(points):  # large offsets would cancel below
        points = points - means[0]
        means = means - means[0]
    distances = model.distances(pool.rows)
    labels = distances.argmin(axis=1)
    products = np.asarray(points @ means.T)
    lengths = squared_lengths(points)

    @cache
    def between(i: int, j: int) -> bool | None:
        axis = means[j] - means[i]
        if not (squared := float(axis @ axis)):
            return False
        along = (products[:, j] - products[:, i] - means[i] @ axis) / squared
        across = lengths - 2 * products[:, i] + means[i] @ means[i] - along * along * squared
        both = np.flatnonzero((labels == i) | (labels == j))
        in_tube = across <= np.quantile(across[both], _TUBE) + 1e-9 * squared
        if not (valleys := _tube_valleys(pool, along, in_tube)):
            return None if valleys is None else False
        return _thins_out(pool.take(both), points[both], along[both], np.sqrt(squared), valleys)

    def is_separated(i: int, others: list[int]) -> bool | None:
        answers = []
        for j in others:
            if (answer := between(min(i, j), max(i, j))) is False:
                return False
            answers.append(answer)
        return True if answers and all(answers) else None

    return [is_separated(*each) for each in enumerate(_neighbours(distances, pool.weights))]
