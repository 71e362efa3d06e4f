"""How wide each cluster is in its widest direction. One that later parts in two gets wider."""

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix, is_sparse
from samecluster.exact.screening import squared_lengths
from samecluster.exact.sparse import dense

_STEPS = 12


def along_widest(rows: Matrix, weights: Floats) -> Floats:
    """Each row's offset from the mean, in the direction in which the rows vary most."""
    rows = rows if is_sparse(rows) else rows - rows[:1]  # columns may have large offsets
    mean = weights @ rows / weights.sum()
    farthest = np.where(weights > 0, squared_lengths(rows) - 2 * (rows @ mean), -np.inf).argmax()
    axis, columns = dense(rows[[farthest]])[0] - mean, rows.T
    for _ in range(_STEPS):
        axis /= np.abs(axis).max() or 1
        along, last = rows @ axis - mean @ axis, axis
        axis = columns @ (weights * along)
    return np.asarray(along / (np.linalg.norm(last) or 1))


def cluster_widths(
    rows: Matrix, weights: Floats, labels: Labels, squared: Floats, k: int
) -> Floats:
    """Deviations along those directions, less what few rows in many columns show by chance."""
    widths = np.zeros(k)
    for j in np.unique(labels):
        own = np.flatnonzero(labels == j)
        shares = weights[own] / weights[own].sum()
        variance = shares @ np.square(along_widest(rows[own], shares))
        by_chance = (shares @ squared[own] - variance) / len(own)
        widths[j] = np.sqrt(max(variance - by_chance, variance / 2))
    return widths
