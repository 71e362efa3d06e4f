"""The quad tree, one cut at a time. It stores occupied cells only, and grows on demand."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.fitting.constants.coreset import CORESET
from samecluster.fitting.coreset.pooling import pooled
from samecluster.passes.branches import Clumps, Cuts, gather_branches
from samecluster.passes.tally import Data

Rule = Callable[[Ints, Floats, Floats], Floats]
"""Scores cells by depth, mass and variance. A cell is split if its score is above zero."""


@dataclass(frozen=True)
class Pruning:
    """The part of the tree that a rule reaches."""

    leaves: Ints  # from left to right
    inner: Ints
    scores: Floats  # of every node


class CellTree:
    """Cells with their exact sums. Several rules can prune one tree, and share its passes."""

    def __init__(self, data: Data, cuts: Cuts) -> None:
        self.source, self.cuts = data.source, cuts
        self.depths = np.zeros(1, np.int64)
        self.children = np.full((1, 2), -1)
        # Only the root's extent is known until the first pass.
        low, high = np.array([data.low]), np.array([data.high])
        self.clumps = Clumps(np.ones(1), low.copy(), np.zeros(1), low, high)

    @property
    def masses(self) -> Floats:
        return np.asarray(self.clumps.weights / self.clumps.weights[0])

    def prune(self, rule: Rule, max_leaves: float = math.inf) -> Pruning:
        """Split cells as `rule` says. No pass is made once there are `max_leaves` leaves."""
        if len(self.depths) == 1:
            self._explore(np.zeros(1, np.int64), rule)
        while True:
            scores = rule(self.depths, self.masses, self.clumps.variances)
            wanted = (scores > 0) & (self.depths < len(self.cuts.axes))
            leaves, inner = self._walk((wanted & (self.children.max(axis=1) >= 0)).tolist())
            unexplored = leaves[wanted[leaves]]
            if not len(unexplored) or len(leaves) >= max_leaves:
                return Pruning(leaves, inner, scores)
            self._explore(unexplored, rule)

    def _walk(self, is_split: list[bool]) -> tuple[Ints, Ints]:
        children, pending = self.children.tolist(), [0]
        leaves: list[int] = []
        inner: list[int] = []
        while pending:
            node = pending.pop()
            (inner if is_split[node] else leaves).append(node)
            if is_split[node]:
                pending += [child for child in children[node][::-1] if child >= 0]
        return np.array(leaves, np.int64), np.array(inner, np.int64)

    def _explore(self, nodes: Ints, rule: Rule) -> None:
        """Pass over the rows once, and add several levels below `nodes`."""
        room = min(CORESET.look_ahead_cells, CORESET.max_cell_values // len(self.cuts.low))
        levels = max(2, (room // len(nodes)).bit_length() - 1)
        own = self.clumps.take(nodes)
        layers = [gather_branches(self.source, self.cuts, self.children, nodes, own, levels)]
        for _ in range(levels):
            layers.append(pooled(layers[-1][1], layers[-1][0] >> 1))
        keys, measured = layers.pop()
        for part, values in zip(self.clumps.parts(), measured.parts(), strict=True):
            part[nodes] = values
        self._attach(nodes, keys, layers[::-1], rule)

    def _attach(
        self, nodes: Ints, keys: Ints, layers: list[tuple[Ints, Clumps]], rule: Rule
    ) -> None:
        """Add the layers from the top down, under the cells that `rule` splits or nearly does."""
        depths, count = self.depths[nodes], len(self.depths)
        all_depths, all_clumps, links = [self.depths], [self.clumps], []
        for layer_keys, layer in layers:
            found = np.flatnonzero(np.isin(layer_keys >> 1, keys))
            parents = np.searchsorted(keys, layer_keys[found] >> 1)
            keys, depths, clumps = layer_keys[found], depths[parents] + 1, layer.take(found)
            added = count + np.arange(len(found))
            links.append((nodes[parents], keys & 1, added))
            all_depths.append(depths)
            all_clumps.append(clumps)
            count += len(found)
            scores = rule(depths, clumps.weights / self.clumps.weights[0], clumps.variances)
            deeper = (scores > -CORESET.look_ahead_bits) & (depths < len(self.cuts.axes))
            if not deeper.any():
                break
            nodes, keys, depths = added[deeper], keys[deeper], depths[deeper]
        self.children = np.vstack([self.children, np.full((count - len(self.depths), 2), -1)])
        for owners, sides, added in links:
            self.children[owners, sides] = added
        self.depths = np.concatenate(all_depths)
        parts = zip(*(clumps.parts() for clumps in all_clumps), strict=True)
        self.clumps = Clumps(*(np.concatenate(part) for part in parts))


def cell_limit(n_clusters: int, n_columns: int) -> int:
    return max(8 * n_clusters, min(CORESET.max_cells, CORESET.max_cell_values // n_columns))
