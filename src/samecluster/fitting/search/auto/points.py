"""Weighted points in memory, in an order that their values decide, and a Lloyd step on them.

That order makes plain sums give the same bits for equal rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.distances import tile_distances
from samecluster.exact.linalg import matmul, matrix_root, total
from samecluster.exact.whole import WholeVectors
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.search.auto import constants
from samecluster.fitting.search.restarts.soft import CellCost
from samecluster.passes.cells import Cells

_TILE, _LANES = 256, 64  # a sum runs in lanes, since one would have to wait for itself
_TINY = 1e-280


@compiled
def _sharpness(centers: Floats, softness: float) -> Floats:
    gaps = np.full(len(centers), 1 / _TINY)
    for j in range(len(centers)):
        for other in range(j):
            gap = 0.0
            for c in range(centers.shape[1]):
                gap += (centers[j, c] - centers[other, c]) ** 2
            gaps[j], gaps[other] = min(gaps[j], gap), min(gaps[other], gap)
    for j in range(len(centers)):
        gaps[j] = 1 / (softness * gaps[j] + _TINY)
    return gaps


@compiled
def _share(tile: Floats, masses: Floats, centers: Floats, sharpness: Floats, work: Floats) -> None:
    """Leave each cluster's part of the masses in its row of `work`; then costs, and shared mass."""
    k = len(centers)
    best, sharp, claims = work[k], work[k + 1], work[k + 2]
    for i in range(_TILE):
        best[i], sharp[i], claims[i] = np.inf, 0.0, 0.0
    for j in range(k):
        tile_distances(tile, len(masses), centers, j, work, j)
        squared, own = work[j], sharpness[j]
        for i in range(_TILE):
            is_nearer = np.float64(squared[i] < best[i])  # a branch would be a slow masked store
            sharp[i] = is_nearer * own + (1 - is_nearer) * sharp[i]
            best[i] = min(best[i], squared[i])
    for j in range(k):
        shares = work[j]
        for i in range(_TILE):
            shares[i] = max(1 - (shares[i] - best[i]) * sharp[i], 0.0) ** 2
            claims[i] += shares[i]
    for i in range(_TILE):
        claims[i] = masses[i] / claims[i]
        best[i], sharp[i] = best[i] * masses[i], masses[i] - claims[i]
    for j in range(k):
        shares = work[j]
        for i in range(_TILE):
            shares[i] *= claims[i]


@compiled
def _step(
    tiles: Floats, masses: Floats, given: Floats, softness: float, width: int
) -> tuple[Floats, Floats]:
    """The means of `width` columns; and the clusters' masses, then the cost and the shared mass."""
    k = len(given)
    centers = np.zeros((k, tiles.shape[1]))
    for j in range(k):
        for c in range(given.shape[1]):
            centers[j, c] = given[j, c]
    sharpness, work = _sharpness(centers, softness), np.empty((k + 3, _TILE))
    offsets, lanes = np.zeros((k, width, _LANES)), np.zeros((k + 2, _LANES))
    a, b, e = _LANES, 2 * _LANES, 3 * _LANES
    for t in range(len(tiles)):
        _share(tiles[t], masses[t], centers, sharpness, work)
        for j in range(k + 2):
            w, out = work[j], lanes[j]
            for i in range(_LANES):
                out[i] += (w[i] + w[i + a]) + (w[i + b] + w[i + e])
            for c in range(width if j < k else 0):
                x, at, out = tiles[t, c], centers[j, c], offsets[j, c]
                for i in range(_LANES):
                    first = w[i] * (x[i] - at) + w[i + a] * (x[i + a] - at)
                    out[i] += first + (w[i + b] * (x[i + b] - at) + w[i + e] * (x[i + e] - at))
    sums, means = np.zeros(k + 2), np.zeros((k, width))
    for i in range(_LANES):
        for j in range(k + 2):
            sums[j] += lanes[j, i]
            for c in range(width if j < k else 0):
                means[j, c] += offsets[j, c, i]
    for j in range(k):
        for c in range(width):
            means[j, c] = given[j, c] + means[j, c] / max(sums[j], _TINY)
    return means, sums


@dataclass(frozen=True, eq=False)
class Step:
    """What a Lloyd step found. A cluster that got no weight keeps its centre."""

    means: Floats
    masses: Floats
    cost: float  # of the centres that it began at
    shared: float  # the weight that went to other centres than the nearest


@dataclass(frozen=True, eq=False)
class Points:
    cell_cost: CellCost
    tiles: Floats  # the points by column, in blocks

    @classmethod
    def of(cls, cell_cost: CellCost) -> "Points":
        rows = cell_cost.cells.points
        count, width = rows.shape
        padded = np.zeros((-(-count // _TILE) * _TILE, -(-width // 4) * 4))
        padded[:count, :width], padded[count:, :width] = rows, rows[0]
        return cls(cell_cost, frozen(padded.reshape(-1, _TILE, padded.shape[1]).swapaxes(1, 2)))

    @classmethod
    def of_rows(cls, rows: Floats, weights: Floats) -> "Points":
        cells = Cells(rows, weights / weights.sum(), np.zeros_like(rows))
        return cls.of(CellCost(cells, 2.0, DIRECT.smoothing))

    @property
    def rows(self) -> Floats:
        return self.cell_cost.cells.points

    @property
    def masses(self) -> Floats:
        return self.cell_cost.cells.masses

    def weighted(self, factors: Floats) -> "Points":
        masses = self.masses * factors
        cells = replace(self.cell_cost.cells, masses=masses / total(masses))
        return Points(replace(self.cell_cost, cells=cells), self.tiles)

    def without(self, groups: list[Floats]) -> "Points":
        """The points less their shares in these groups."""
        return self.weighted(1 - np.max(groups, axis=0)) if groups else self

    def mean_of(self, shares: Floats) -> Floats:
        inside = np.flatnonzero(shares)
        masses = (self.masses * shares)[inside]
        return np.asarray(matmul(masses[None] / total(masses), self.rows[inside])[0])

    @cached_property
    def _tiled_masses(self) -> Floats:
        return frozen(np.append(self.masses, np.zeros(-len(self.rows) % _TILE)).reshape(-1, _TILE))

    @cached_property
    def _hidden(self) -> Floats:
        """The variance of each column within the cells."""
        return np.asarray(matmul(self.masses[None], self.cell_cost.cells.variances)[0])

    @cached_property
    def _hidden_cost(self) -> float:
        return float(total(self._hidden))

    def step(self, centers: Floats, softness: float = 0.0) -> Step:
        means, sums = _step(self.tiles, self._tiled_masses, centers, softness, centers.shape[1])
        return Step(means, sums[:-2], float(sums[-2]) + self._hidden_cost, float(sums[-1]))

    def cost(self, centers: Floats) -> float:
        sums = _step(self.tiles, self._tiled_masses, centers, 0.0, 0)[1]
        return float(sums[-2]) + self._hidden_cost

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.step(self.rows[[self.masses.argmax()]]).means[0])

    @cached_property
    def offsets(self) -> Floats:
        """From the mean, by column. A point of no weight may lie anywhere, and is given none."""
        return np.asarray(
            (np.ascontiguousarray(self.rows.T) - self.mean[:, None]) * (self.masses > 0)
        )

    @cached_property
    def covariance(self) -> Floats:
        offsets = self.offsets * np.sqrt(self.masses)
        columns = WholeVectors.of(offsets, np.zeros(len(self.rows)), is_fine=True)
        return np.asarray(columns.products(columns) + np.diag(self._hidden))

    @cached_property
    def variance(self) -> float:
        return max(float(total(np.diag(self.covariance))), _TINY)

    @cached_property
    def spread(self) -> Floats:
        """The root of the covariance, in units of the variance."""
        return matrix_root(self.covariance / self.variance, constants.ROOT_STEPS)
