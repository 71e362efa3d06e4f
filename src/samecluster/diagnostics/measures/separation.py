"""Does the density fall between a cluster and each of its neighbours?

Three equal windows are laid along a tube between two clusters' means: one at each end, and one
between them. If the density is log-concave, such as a Gaussian or a uniform box, the middle one
holds at least as much as the lighter end (Prékopa's theorem), however the clusters cut it. So a
cluster is separated only if, towards every neighbour, some middle window holds clearly less.
"""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.exact.screening import squared_lengths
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
_LEAST_GROUPS = 4


def _dithered(pool: Pool, model: Model) -> Pool:
    """Whole numbers, spread over their unit, so that the gaps between them are no valleys."""
    rows, rng = pool.rows, np.random.default_rng(0)
    if is_sparse(rows):
        return pool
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


def _has_valley(pool: Pool, along: Floats, in_tube: Floats) -> bool | None:
    """None if an end has too few rows to tell."""

    def window(middle: float) -> Floats:
        return in_tube * (np.abs(along - middle) < _HALF_WINDOW)

    def is_below(middle: Floats, end: Floats) -> bool:
        terms = middle - _VALLEY * end
        total = float(pool.weights @ terms)
        error = pool.error_of_total(terms - total / pool.weights.sum())
        return total < -pool.critical(_LEVEL / len(_MIDDLES)) * error

    ends = window(0.0), window(1.0)
    fewest = min(pool.counts @ end / pool.design_effect(end) for end in ends)
    if any(all(is_below(window(middle), end) for end in ends) for middle in _MIDDLES):
        return True
    return False if fewest >= _LEAST_END_ROWS else None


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
    if k == 1 or (pool.groups is not None and pool.n_units < _LEAST_GROUPS):
        return [None] * k
    pool = _dithered(pool, model)
    if len(pool) * k > _MOST_VALUES:
        pool = pool.take(
            np.random.default_rng(0).choice(len(pool), _MOST_VALUES // k, replace=False)
        )
    placed: Matrix = model.space.apply(pool.rows)
    if not is_sparse(placed):
        placed, means = placed - means[0], means - means[0]  # large offsets would cancel below
    distances = model.distances(pool.rows)
    labels, products = distances.argmin(axis=1), np.asarray(placed @ means.T)
    lengths, found = squared_lengths(placed), {}

    def between(i: int, j: int) -> bool | None:
        axis = means[j] - means[i]
        if not (squared := float(axis @ axis)):
            return False
        along = (products[:, j] - products[:, i] - means[i] @ axis) / squared
        across = lengths - 2 * products[:, i] + means[i] @ means[i] - along * along * squared
        width = np.quantile(across[(labels == i) | (labels == j)], _TUBE)
        return _has_valley(pool, along, 1.0 * (across <= width + 1e-9 * squared))

    verdicts: list[bool | None] = []
    for i, others in enumerate(_neighbours(distances, pool.weights)):
        answers: list[bool | None] = []
        for pair in ((min(i, j), max(i, j)) for j in others):
            if pair not in found:
                found[pair] = between(*pair)
            answers.append(found[pair])
            if answers[-1] is False:
                break
        verdicts.append(
            False if False in answers else None if None in answers or not answers else True
        )
    return verdicts
