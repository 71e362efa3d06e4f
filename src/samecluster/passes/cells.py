"""One pass that gathers rows into the occupied cells of a grid around each anchor."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Ints, Labels
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.distances import load_tile
from samecluster.exact.sums import NO_WEIGHTS, ExactSums, scaling_for
from samecluster.passes.tally import Data, Tally, assign
from samecluster.sources.base import Chunk

# An axis is squeezed by u/√(u² + this), so that a bounded grid covers tails of any length.
_SQUEEZE = 6.0


@dataclass(frozen=True)
class Cells:
    """A weighted summary of the rows, in an order that depends on the rows' values alone."""

    points: Floats  # mean of each cell
    masses: Floats  # share of the weight
    variances: Floats  # within each cell, by column


@compiled
def _cell_keys(
    rows: Floats, mean: Floats, axes: Floats, levels: Floats, tile: Floats, work: Floats, out: Ints
) -> None:
    for start in range(0, len(rows), tile.shape[1]):
        count = min(tile.shape[1], len(rows) - start)
        load_tile(rows, start, count, tile)
        for i in range(count):
            work[1, i] = 0.0
        for a in range(len(axes)):
            level = levels[a]
            if level <= 1:
                continue
            for i in range(count):
                work[0, i] = 0.0
            for c in range(rows.shape[1]):
                middle, factor = mean[c], axes[a, c]
                for i in range(count):
                    work[0, i] += (tile[c, i] - middle) * factor
            size = np.ceil(level)
            for i in range(count):
                u = work[0, i]
                index = np.floor((0.5 + 0.5 * u / np.sqrt(u * u + _SQUEEZE)) * level)
                work[1, i] = work[1, i] * size + (min(index, size - 1) if index > 0 else 0.0)
        for i in range(count):
            out[np.uint64(start + i)] = np.int64(work[1, i])


@compiled
def _find_slots(
    keys: Ints, weights: Floats, table: Labels, known: Ints, count: int, slots: Labels
) -> int:
    """Give each key a slot, through an open-addressed table of slot + 1. Returns the slots used."""
    mask = len(table) - 1
    for i in range(len(keys)):
        slots[i] = 0
        if len(weights) and weights[i] == 0:
            continue
        place = (((keys[i] ^ (keys[i] >> 24)) & 0xFFFFFF) * 0x9E3779B1 >> 9) & mask
        while table[place] and known[table[place] - 1] != keys[i]:
            place = (place + 1) & mask
        if not table[place]:
            known[count] = keys[i]
            count += 1
            table[place] = count
        slots[i] = table[place] - 1
    return count


class _CellSums:
    """Exact sums by key, holding occupied cells only."""

    def __init__(self, width: int) -> None:
        self.keys = np.empty(0, np.int64)
        self.sums = ExactSums(1, width, squares=True)

    def slots_for(self, keys: Ints, weights: Floats | None) -> Labels:
        old = len(self.keys)
        known = np.empty(old + len(keys), np.int64)
        table = np.zeros(1 << (2 * len(known)).bit_length(), np.int32)
        slots = np.empty(max(old, len(keys)), np.int32)
        _find_slots(frozen(self.keys), NO_WEIGHTS, table, known, 0, slots)
        present = NO_WEIGHTS if weights is None else frozen(weights)
        self.keys = known[: _find_slots(frozen(keys), present, table, known, old, slots)].copy()
        if len(self.keys) > len(self.sums):
            self.sums.resize(len(self.keys) * 5 // 4)
        return slots[: len(keys)]


_ANCHOR_SHIFT = 40


@dataclass(frozen=True)
class _CellKernel:
    anchors: Floats
    means: Floats
    axes: Floats
    levels: Floats
    scaling: Floats

    def start(self) -> _CellSums:
        return _CellSums(self.anchors.shape[1])

    def _keys(self, rows: Floats, anchor: int) -> Ints:
        keys = np.empty(len(rows), np.int64)
        tile = np.empty((rows.shape[1], 128))
        grid = self.means[anchor], self.axes[anchor], self.levels[anchor]
        _cell_keys(frozen(rows), *grid, tile, np.empty((2, 128)), keys)
        return keys

    def add(self, state: _CellSums, chunk: Chunk) -> _CellSums:
        rows, weights = chunk.rows, chunk.weights
        labels = assign(rows, self.anchors)
        if len(self.anchors) == 1:
            keys = self._keys(rows, 0)
        else:
            keys = labels.astype(np.int64) << _ANCHOR_SHIFT
            order = np.argsort(labels, kind="stable")
            for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
                keys[members] += self._keys(rows[members], int(labels[members[0]]))
        slots = state.slots_for(keys, weights)
        state.sums.add(rows, weights, labels, self.means, self.scaling, slots)
        return state

    def merge(self, left: _CellSums, right: _CellSums) -> _CellSums:
        slots = left.slots_for(right.keys, None)
        left.sums.merge(right.sums, slots)
        return left


def gather_cells(data: Data, clusters: Tally, axes: Floats, levels: Floats) -> Cells:
    """Sum up the rows by cell.

    Each cluster has `axes` of shape (count, columns) that give its rows unit variance, cut into
    `levels` cells each. A level may be fractional, so that the grid changes smoothly with it.
    """
    means = clusters.centers + clusters.offsets
    scaling = scaling_for(data.reach(means, 2 * clusters.radii))
    found = data.source.reduce(_CellKernel(clusters.centers, means, axes, levels, scaling))
    found.sums.resize(len(found.keys))
    anchors = found.keys >> _ANCHOR_SHIFT
    weights, offsets, squares = found.sums.averages(scaling[anchors])
    order = np.argsort(found.keys)
    return Cells(
        points=(means[anchors] + offsets)[order],
        masses=weights[order] / weights.sum(),  # whole numbers, so any order of adding is exact
        variances=np.maximum(squares - offsets * offsets, 0.0)[order],
    )
