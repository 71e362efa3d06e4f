"""Squared distances from rows to centres.

Rows are copied into a column-major tile, so that each vector lane holds one row. A row's result
then does not depend on its place in a block, and ties go to the lowest index.
"""

from typing import cast

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.exact.compiled import compiled, frozen

# Numba would compile `tile_distances` again for each literal 0 or 1 passed to it.
_FIRST, _SECOND = cast(tuple[int, int], tuple(np.arange(2)))


def padded(centers: Floats) -> Floats:
    """Centres with zero columns added up to a multiple of four, as `tile_distances` reads them."""
    out = np.zeros((len(centers), -(-centers.shape[1] // 4) * 4))
    out[:, : centers.shape[1]] = centers
    return out


def empty_tile(centers: Floats) -> Floats:
    """Room for one block of rows that stays in the first-level cache where it can."""
    width = centers.shape[1]
    return np.zeros((width, max(32, min(256, 4096 // width // 32 * 32))))


@compiled
def load_tile(rows: Floats, start: int, count: int, tile: Floats) -> None:
    # Touching each cache line in order first lets the processor fetch many at once. The sum is
    # stored only to keep the compiler from dropping the loop.
    touched = 0.0
    if rows.shape[1] >= 8:
        for i in range(count):
            for line in range((rows.shape[1] + 7) // 8):
                touched += rows[np.uint64(start + i), np.uint64(8 * line)]
    tile[0, 0] = touched
    for column in range(rows.shape[1]):
        for i in range(count):
            tile[column, i] = rows[np.uint64(start + i), column]


@compiled
def tile_distances(tile: Floats, count: int, centers: Floats, j: int, out: Floats, at: int) -> None:
    """Write the distances from the tile's rows to centre `j` into `out[at]`."""
    for i in range(count):
        out[at, i] = 0.0
    for c in range(0, tile.shape[0], 4):
        c0, c1, c2, c3 = centers[j, c], centers[j, c + 1], centers[j, c + 2], centers[j, c + 3]
        for i in range(count):
            d0, d1 = tile[c, i] - c0, tile[c + 1, i] - c1
            d2, d3 = tile[c + 2, i] - c2, tile[c + 3, i] - c3
            out[at, i] += (d0 * d0 + d1 * d1) + (d2 * d2 + d3 * d3)


@compiled
def _nearest(
    rows: Floats, centers: Floats, tile: Floats, work: Floats, labels: Labels, squared: Floats
) -> None:
    for start in range(0, len(rows), tile.shape[1]):
        count = min(tile.shape[1], len(rows) - start)
        load_tile(rows, start, count, tile)
        tile_distances(tile, count, centers, _FIRST, work, _SECOND)
        for i in range(count):
            work[2, i] = 0.0
        for j in range(1, len(centers)):
            tile_distances(tile, count, centers, j, work, _FIRST)
            for i in range(count):
                new, best, label = work[0, i], work[1, i], work[2, i]
                # Arithmetic instead of a branch, which would become a slow masked store.
                work[2, i] = max(label, np.float64(j) if new < best else 0.0)
                work[1, i] = min(best, new)
        for i in range(count):
            squared[np.uint64(start + i)] = work[1, i]
            labels[np.uint64(start + i)] = np.int32(work[2, i])


def nearest(rows: Floats, centers: Floats) -> tuple[Labels, Floats]:
    """Each row's nearest centre, and its squared distance to it."""
    centers = padded(centers)
    tile = empty_tile(centers)
    labels, squared = np.empty(len(rows), np.int32), np.empty(len(rows))
    _nearest(frozen(rows), centers, tile, np.empty((3, tile.shape[1])), labels, squared)
    return labels, squared


@compiled
def _pairwise(rows: Floats, centers: Floats, tile: Floats, work: Floats, out: Floats) -> None:
    for start in range(0, len(rows), tile.shape[1]):
        count = min(tile.shape[1], len(rows) - start)
        load_tile(rows, start, count, tile)
        for j in range(len(centers)):
            tile_distances(tile, count, centers, j, work, _FIRST)
            for i in range(count):
                out[start + i, j] = work[0, i]


def pairwise(rows: Floats, centers: Floats) -> Floats:
    """Squared distances of shape (rows, centres)."""
    centers = padded(centers)
    tile = empty_tile(centers)
    out = np.empty((len(rows), len(centers)))
    _pairwise(frozen(rows), centers, tile, np.empty((1, tile.shape[1])), out)
    return out


def gaps(centers: Floats) -> Floats:
    """Each centre's squared distance to the nearest other one; infinite if it is alone."""
    between = pairwise(centers, centers)
    np.fill_diagonal(between, np.inf)
    return np.asarray(between.min(axis=1))
