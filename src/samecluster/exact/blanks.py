"""Squared distances over the known values of rows with blanks."""

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.distances import empty_tile, load_tile, padded
from samecluster.exact.sparse import dense_slices

_DISTANCES_AT_ONCE = 1 << 18


@compiled
def _known_square(offset: float) -> float:
    return offset * offset if offset == offset else 0.0


@compiled
def _pairwise_known(rows: Floats, centers: Floats, tile: Floats, sums: Floats, out: Floats) -> None:
    """It adds in the order of `tile_distances`, so a complete row gets the same bits from both."""
    for start in range(0, len(rows), tile.shape[1]):
        count = min(tile.shape[1], len(rows) - start)
        load_tile(rows, start, count, tile)
        for j in range(len(centers)):
            for i in range(count):
                sums[i] = 0.0
            for c in range(0, tile.shape[0], 4):
                c0, c1 = centers[j, c], centers[j, c + 1]
                c2, c3 = centers[j, c + 2], centers[j, c + 3]
                for i in range(count):
                    left = _known_square(tile[c, i] - c0) + _known_square(tile[c + 1, i] - c1)
                    right = _known_square(tile[c + 2, i] - c2) + _known_square(tile[c + 3, i] - c3)
                    sums[i] += left + right
            for i in range(count):
                out[start + i, j] = sums[i]


def pairwise_known(rows: Matrix, centers: Floats) -> Floats:
    """Squared distances of shape (rows, centres). A blank adds nothing."""
    centers = padded(centers)
    tile = empty_tile(centers)
    out = np.empty((rows.shape[0], len(centers)))
    for part, block in dense_slices(rows):
        _pairwise_known(frozen(block), centers, tile, np.empty(tile.shape[1]), out[part])
    return out


def nearest_known(rows: Matrix, centers: Floats) -> tuple[Labels, Floats]:
    """Each row's nearest centre, the first of any that tie, and its squared distance to it."""
    labels = np.empty(rows.shape[0], np.int32)
    squared = np.empty(rows.shape[0])
    size = max(256, _DISTANCES_AT_ONCE // len(centers))
    for start in range(0, rows.shape[0], size):
        part = slice(start, start + size)
        to_all = pairwise_known(rows[part], centers)
        labels[part] = to_all.argmin(axis=1)
        squared[part] = to_all.min(axis=1)
    return labels, squared
