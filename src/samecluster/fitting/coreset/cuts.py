"""Where the tree cuts. One level of a quad tree is one cut in each column, taken in turn."""

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.exact.randomness import SharedRandom
from samecluster.passes.branches import Cuts

_MAX_HALVINGS = 50  # of one column; a float cannot tell finer slices apart
_SHIFT_BITS = 48


def longest_first(low: Floats, sides: Floats, priority: Ints, max_depth: int) -> Cuts:
    """Always halve the longest side, so that cells stay close to cubes."""
    columns = priority[sides[priority] > 0]
    lengths = np.ldexp(sides[columns], -np.arange(_MAX_HALVINGS, dtype=np.int32)[:, None])
    order = np.argsort(-lengths.ravel(), kind="stable")[:max_depth]
    halvings, places = np.divmod(order, len(columns))
    return Cuts(low, sides, columns[places], np.ldexp(2.0, halvings.astype(np.int32)))


def slices_by_depth(cuts: Cuts) -> Floats:
    """How many slices each column has at each depth, the root's included."""
    slices = np.ones((len(cuts.axes) + 1, len(cuts.sides)))
    slices[np.arange(len(cuts.axes)) + 1, cuts.axes] = cuts.slices
    return np.asarray(np.maximum.accumulate(slices))


def slice_indices(cuts: Cuts, slices: Floats, rows: Floats) -> Floats:
    """Which of `slices` slices each value is in, exactly as the tree decides it."""
    scales = slices / np.where(cuts.sides > 0, cuts.sides, 1.0)
    return np.asarray(np.floor(np.clip((rows - cuts.low) * scales, 0, slices - 1)))


def cell_middles(cuts: Cuts, slices: Floats, indices: Floats) -> Floats:
    return np.asarray(cuts.low + (indices + 0.5) * (cuts.sides / slices))


def _shifts(levels: Ints, random: SharedRandom) -> Floats:
    """Each column's offset for its grid of side 2^level. Every grid refines the coarser ones."""
    below = levels[:, None] - np.arange(1, _SHIFT_BITS + 1)
    columns = np.broadcast_to(np.arange(len(levels))[:, None], below.shape)
    bits = random.uniform_for(np.column_stack([columns.ravel(), below.ravel()])) < 0.5
    return np.asarray(np.ldexp(bits.reshape(below.shape) * 1.0, below.astype(np.int32)).sum(axis=1))


def shared_cuts(low: Floats, high: Floats, random: SharedRandom, max_depth: int) -> Cuts:
    """Cuts of the smallest cell around `low` and `high`, among nested grids that the seed fixes.

    A sample's extremes do not replicate, but they only choose the root. A run with a larger root
    reaches the same cells after a few more cuts.
    """
    levels = np.frexp(high - low)[1].astype(np.int64)
    while True:
        sides, shifts = np.ldexp(1.0, levels.astype(np.int32)), _shifts(levels, random.at("shift"))
        corner = shifts + np.floor((low - shifts) / sides) * sides
        too_small = high - corner >= sides
        if not too_small.any():
            priority = np.argsort(random.at("priority").uniform(len(low)), kind="stable")
            return longest_first(corner, sides, priority, max_depth)
        levels += too_small
