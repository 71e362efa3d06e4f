"""One pass that sums the rows by cell, some levels below the open nodes of a binary tree."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Ints, Labels
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.linalg import total
from samecluster.exact.sums import ExactSums, scaling_for
from samecluster.sources.base import Chunk, Source

_SQUARE_ERROR = 1 / (1 << 39)  # of a fixed-point square, relative to the largest one


@dataclass(frozen=True)
class Cuts:
    """A box, and the order in which it is halved. All cells of one depth share their next cut."""

    low: Floats
    sides: Floats
    axes: Ints  # the column cut at each depth
    slices: Floats  # how many slices that column has after the cut


@dataclass(frozen=True)
class Clumps:
    """Groups of rows: their weight, mean, mean squared distance from it, and extent."""

    weights: Floats
    means: Floats
    variances: Floats
    low: Floats
    high: Floats

    def parts(self) -> tuple[Floats, ...]:
        return self.weights, self.means, self.variances, self.low, self.high

    def take(self, index: Ints) -> "Clumps":
        return Clumps(*(part[index] for part in self.parts()))


@compiled
def _locate(
    rows: Floats, weights: Floats, origin: Floats, axes: Ints, scales: Floats, slices: Floats,
    children: Ints, opened: Ints, levels: int, slots: Labels, low: Floats, high: Floats,
) -> None:  # fmt: skip
    """Find each row's slot and widen its extent. Rows under no open node lose their weight."""
    for i in range(len(rows)):
        node, depth, slot, left = 0, 0, opened[0], levels
        while weights[i] > 0 and left > 0:
            bit = 0
            if depth < len(axes):
                position = (rows[i, axes[depth]] - origin[axes[depth]]) * scales[depth]
                bit = int(min(max(position, 0.0), slices[depth] - 1)) & 1
            depth += 1
            if slot >= 0:
                slot, left = 2 * slot + bit, left - 1
            elif children[node, bit] < 0:
                weights[i] = 0.0
            else:
                node = children[node, bit]
                slot = opened[node]
        if weights[i] > 0:
            slots[i] = slot
            for c in range(rows.shape[1]):
                low[slot, c] = min(low[slot, c], rows[i, c])
                high[slot, c] = max(high[slot, c], rows[i, c])


@dataclass
class _Sums:
    moments: ExactSums
    low: Floats
    high: Floats


@dataclass(frozen=True)
class _BranchKernel:
    cuts: Cuts
    children: Ints
    opened: Ints  # each node's place among the open ones, or −1
    levels: int
    origins: Floats
    scaling: Floats

    def start(self) -> _Sums:
        shape = (len(self.origins) << self.levels, self.origins.shape[1])
        moments = ExactSums(*shape, squares=True)
        return _Sums(moments, np.full(shape, np.inf), np.full(shape, -np.inf))

    def add(self, state: _Sums, chunk: Chunk) -> _Sums:
        rows, cuts = chunk.rows, self.cuts
        weights = np.ones(len(rows)) if chunk.weights is None else np.array(chunk.weights)
        slots = np.zeros(len(rows), np.int32)
        _locate(
            frozen(rows), weights, frozen(cuts.low), frozen(cuts.axes),
            cuts.slices / cuts.sides[cuts.axes], frozen(cuts.slices), frozen(self.children),
            frozen(self.opened), self.levels, slots, state.low, state.high,
        )  # fmt: skip
        state.moments.add(rows, weights, slots >> self.levels, self.origins, self.scaling, slots)
        return state

    def merge(self, left: _Sums, right: _Sums) -> _Sums:
        left.moments.merge(right.moments)
        np.minimum(left.low, right.low, out=left.low)
        np.maximum(left.high, right.high, out=left.high)
        return left


def gather_branches(
    source: Source, cuts: Cuts, children: Ints, nodes: Ints, clumps: Clumps, levels: int
) -> tuple[Ints, Clumps]:
    """The occupied cells `levels` below `nodes`, whose rows lie within the extents of `clumps`.

    A cell's key is its node's place in `nodes`, followed by one bit for each cut. Variances err
    upwards, so that a cell too tight for this pass to measure is looked at again.
    """
    opened = np.full(len(children), -1)
    opened[nodes] = np.arange(len(nodes))
    origins = clumps.low / 2 + clumps.high / 2
    reach = np.maximum(clumps.high - origins, origins - clumps.low)
    scaling = scaling_for(reach)
    sums = source.reduce(_BranchKernel(cuts, children, opened, levels, origins, scaling))
    weights, offsets, squares = sums.moments.averages(np.repeat(scaling, 1 << levels, axis=0))
    keys = np.flatnonzero(weights)
    owners, offsets = keys >> levels, offsets[keys]
    low, high = sums.low[keys] + 0.0, sums.high[keys] + 0.0
    variances = np.maximum(squares[keys] - offsets * offsets, 0.0)
    variances += _SQUARE_ERROR * np.square(reach[owners])
    variances = total(np.minimum(variances, np.square(high - low) / 4), axis=1)
    means = np.clip(origins[owners] + offsets, low, high)
    return keys, Clumps(weights[keys], means, variances, low, high)
