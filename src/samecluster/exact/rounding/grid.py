"""The paper's rounding: a grid with its own random offset in each coordinate."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.randomness import SharedRandom


def round_to_grid(values: Floats, width: Floats | float, random: SharedRandom) -> Floats:
    """Move each value to the nearest point of a shifted grid.

    No value moves more than half a width. Two vectors a and b give different results with
    probability at most Σ|a − b|/width over the offsets, which is proved.
    """
    offsets = random.uniform(values.shape)
    return np.asarray((np.rint(values / width - offsets) + offsets) * width)
