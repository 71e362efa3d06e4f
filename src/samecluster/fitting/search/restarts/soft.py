"""Lloyd steps on weighted cells, with cells near a boundary shared between its clusters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.distances import (
    empty_tile,
    gaps,
    load_tile,
    nearest,
    padded,
    tile_distances,
)
from samecluster.exact.elementary import power
from samecluster.exact.linalg import total
from samecluster.passes.cells import Cells
from samecluster.passes.tally import power_mean


@compiled
def _share(
    points: Floats, centers: Floats, sharpness: Floats, tile: Floats, work: Floats,
    pairs: Labels, amounts: Floats, closest: Floats,
) -> int:  # fmt: skip
    """List (cell, cluster) pairs with their share and squared distance; -1 if out of room."""
    k, used = len(centers), 0
    for start in range(0, len(points), tile.shape[1]):
        count = min(tile.shape[1], len(points) - start)
        load_tile(points, start, count, tile)
        for i in range(count):
            work[k, i] = np.inf
        for j in range(k):
            tile_distances(tile, count, centers, j, work, j)
            for i in range(count):
                work[k, i] = min(work[k, i], work[j, i])
        for i in range(count):
            if used + k > pairs.shape[1]:
                return -1
            first, best, whole = used, work[k, i], 0.0
            closest[start + i] = best
            for j in range(k):
                claim = 1 - (work[j, i] - best) * sharpness[j]
                if claim > 0:
                    pairs[0, used], pairs[1, used] = start + i, j
                    amounts[0, used], amounts[1, used] = claim * claim, work[j, i]
                    whole += claim * claim
                    used += 1
            for entry in range(first, used):
                amounts[0, entry] /= whole
    return used


@compiled
def _offset_sums(
    points: Floats, centers: Floats, cell: Labels, cluster: Labels, weights: Floats, out: Floats
) -> None:
    for entry in range(len(cell)):
        i, j, weight = np.uint64(cell[entry]), np.uint64(cluster[entry]), weights[entry]
        for c in range(points.shape[1]):
            out[j, c] += weight * (points[i, c] - centers[j, c])


@compiled
def _offsets_along(
    points: Floats, centers: Floats, cell: Labels, cluster: Labels, directions: Floats, out: Floats
) -> None:
    for entry in range(len(cell)):
        i, j, along = np.uint64(cell[entry]), np.uint64(cluster[entry]), 0.0
        for c in range(points.shape[1]):
            along += (points[i, c] - centers[j, c]) * directions[j, c]
        out[entry] = along


@dataclass(frozen=True)
class Membership:
    """One entry for each cell and each cluster that has a share of it, in order of cell."""

    points: Floats
    centers: Floats
    cell: Labels
    cluster: Labels
    share: Floats
    squared: Floats  # distance from the cell's mean to the cluster's centre
    closest: Floats  # by cell: squared distance to the nearest centre
    windows: Floats  # by cluster: how much further than the nearest it can be and have a share

    def sums(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.cluster, values, len(self.centers)), dtype=np.float64)

    def offset_sums(self, weights: Floats) -> Floats:
        out = np.zeros_like(self.centers)
        _offset_sums(self.points, self.centers, self.cell, self.cluster, weights, out)
        return out

    def offsets_along(self, directions: Floats) -> Floats:
        out = np.empty(len(self.cell))
        _offsets_along(self.points, self.centers, self.cell, self.cluster, directions, out)
        return out


def step_length(exponent: float) -> float:
    """How far to follow the pull, which understates the curvature by a factor from 1 to p − 1."""
    return 1 + 0.3 * (2 - exponent) if exponent <= 2 else min(1.0, 1.4 / (exponent - 1))


@dataclass(frozen=True)
class CellCost:
    """The cost of any centres on some cells."""

    cells: Cells
    exponent: float
    smoothing: float

    @cached_property
    def hidden(self) -> Floats:
        """By cell: the mean squared distance of its rows from their mean."""
        return total(self.cells.variances, axis=1)

    def mean_square(self, centers: Floats) -> float:
        """The mean cost to the power 2/p."""
        return self.square_from(nearest(self.cells.points, centers)[1])

    def square_from(self, closest: Floats) -> float:
        return power_mean(closest + self.hidden, self.cells.masses, self.exponent)

    def share(self, centers: Floats, softness: float) -> Membership:
        points, k = frozen(self.cells.points), len(centers)
        windows = softness * gaps(centers) + 1e-300
        wide = padded(centers)
        tile = empty_tile(wide)
        work = np.empty((k + 1, tile.shape[1] + 8))  # the padding avoids cache conflicts
        closest = np.empty(len(points))
        room, used = 2 * len(points) + k, -1
        while used < 0:
            pairs, amounts = np.empty((2, room), np.int32), np.empty((2, room))
            used = _share(points, wide, 1 / windows, tile, work, pairs, amounts, closest)
            room *= 3
        cell, cluster = pairs[:, :used]
        share, squared = amounts[:, :used]
        return Membership(points, frozen(centers), cell, cluster, share, squared, closest, windows)

    def masses(self, members: Membership) -> Floats:
        return np.asarray(self.cells.masses[members.cell] * members.share)

    def pulls(self, members: Membership) -> Floats:
        """Each entry's weight in its cluster's next centre, on a scale of that cluster's own."""
        masses = self.masses(members)
        if self.exponent == 2:
            return masses
        floor = self.smoothing * self.square_from(members.closest) + 1e-300
        squared = members.squared + self.hidden[members.cell] + floor
        unit = np.full(len(members.centers), floor)
        if self.exponent > 2:
            np.maximum.at(unit, members.cluster, squared)
        return masses * power(squared / unit[members.cluster], self.exponent / 2 - 1)

    def step(self, centers: Floats, softness: float) -> Floats:
        members = self.share(centers, softness)
        pulls = self.pulls(members)
        moves = members.offset_sums(pulls) / np.maximum(members.sums(pulls), 1e-300)[:, None]
        return centers + step_length(self.exponent) * moves
