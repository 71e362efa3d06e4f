"""Centres explain some variance of any rows. Shuffling each column shows how much is only that."""

import math

import numpy as np
from scipy import sparse

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.exact.randomness import SharedRandom
from samecluster.model.distance import Distance
from samecluster.model.replicable import Model
from samecluster.model.sample import Explained

_MOST_COPIES = 2_000  # of few distinct rows with large weights


def _shuffled(rows: Matrix, weights: Floats, count: int) -> Matrix:
    """`count` rows, drawn by weight. Turning each column by its own amount parts their values."""
    random = SharedRandom(0, "shuffle")
    covered = np.cumsum(weights)
    picked = np.searchsorted(covered, (np.arange(count) + 0.5) * (covered[-1] / count))
    picked = picked[np.argsort(random.at("rows").uniform(count))]
    turns = np.resize(np.argsort(random.at("turns").uniform(count)), rows.shape[1])
    if is_sparse(rows):
        stored = sparse.coo_array(rows[picked])
        places = (stored.row - turns[stored.col]) % count
        return sparse.csr_array((stored.data, (places, stored.col)), stored.shape)
    twice = rows[np.tile(picked, 2)]
    windows = np.lib.stride_tricks.sliding_window_view(twice, count, axis=0)
    return np.ascontiguousarray(windows[turns, np.arange(len(turns))].T)


def _share(model: Model, rows: Matrix, weights: Floats, squared: Floats) -> tuple[float, float]:
    """The share of variance explained, and the variance of one row's influence on it."""
    shares = weights / weights.sum()
    in_space = model.space.apply(rows)
    origin = Distance(model.space, np.zeros((1, in_space.shape[1])))
    total = origin.to_means(in_space, shares, np.zeros(len(shares), np.int32)).nearest(in_space)[1]
    variance = float(shares @ total)
    if variance <= 0:
        return 0.0, 0.0
    left = float(shares @ squared) / variance
    return 1 - left, float(shares @ np.square((squared - left * total) / variance))


def explained_by(
    model: Model, rows: Matrix, weights: Floats, squared: Floats, n_rows: float
) -> Explained:
    """`squared` are the rows' distances to the model, and `n_rows` is their effective number."""
    count = max(len(weights), min(round(n_rows), _MOST_COPIES))
    mixed = _shuffled(rows, weights, count)
    share, noise = _share(model, rows, weights, squared)
    shuffled, shuffled_noise = _share(model, mixed, np.ones(count), model.nearest(mixed)[1])
    error = math.sqrt(noise / n_rows + shuffled_noise / min(count, n_rows))
    return Explained(share, shuffled, error)
