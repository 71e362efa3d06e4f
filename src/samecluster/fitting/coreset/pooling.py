"""Join groups of rows, adding in a fixed order."""

from collections.abc import Callable

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.exact.distances import pairwise
from samecluster.exact.linalg import total
from samecluster.passes.branches import Clumps

_BATCH = 256  # rows of the distance matrix held at once


def group_sums(groups: Ints, values: Floats, count: int) -> Floats:
    """Sums of the rows of `values` by group, from first to last."""
    width = values.shape[1]
    places = (groups[:, None] * width + np.arange(width)).ravel()
    return np.asarray(np.bincount(places, values.ravel(), count * width), float).reshape(count, -1)


def pooled(clumps: Clumps, labels: Ints) -> tuple[Ints, Clumps]:
    """The distinct `labels`, which must be sorted, and the union of the clumps that have each."""
    is_first = np.diff(labels, prepend=-1) > 0
    firsts, groups = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    weights = np.add.reduceat(clumps.weights, firsts)  # whole numbers, so any order is exact
    shares = clumps.weights / weights[groups]
    offsets = clumps.means - clumps.means[firsts][groups]
    moves = group_sums(groups, offsets * shares[:, None], len(firsts))
    squared = clumps.variances + total(np.square(offsets - moves[groups]), axis=1)
    return labels[firsts], Clumps(
        weights,
        clumps.means[firsts] + moves,
        np.asarray(np.bincount(groups, shares * squared), float),
        np.minimum.reduceat(clumps.low, firsts),
        np.maximum.reduceat(clumps.high, firsts),
    )


def merge_minor(
    cells: Clumps, worth: Callable[[Floats, Floats], Floats]
) -> tuple[Ints, Clumps, Floats]:
    """Merge into its nearest heavier neighbour each cell whose `worth` is not above zero.

    `worth` takes the cells' masses and squared distances to those neighbours. Returns the cells
    that stay, what they hold afterwards, and the worth of every cell.
    """
    count = len(cells.weights)
    order = np.argsort(-cells.weights, kind="stable")
    means, targets, gaps = cells.means[order], np.empty(count, np.int64), np.empty(count)
    for start in range(0, count, _BATCH):
        stop = min(start + _BATCH, count)
        squared = pairwise(means[start:stop], means[:stop])
        squared[np.arange(start, stop)[:, None] <= np.arange(stop)] = np.finfo(float).max
        targets[order[start:stop]] = order[squared.argmin(axis=1)]
        gaps[order[start:stop]] = squared.min(axis=1)
    scores = worth(cells.weights / cells.weights.sum(), gaps)
    targets = np.where(scores > 0, np.arange(count), targets)
    for _ in range(count.bit_length()):
        targets = targets[targets]
    by_target = np.argsort(targets, kind="stable")
    return *pooled(cells.take(by_target), targets[by_target]), scores
