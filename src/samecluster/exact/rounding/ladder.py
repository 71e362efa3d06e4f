"""Rounding of positive magnitudes to a shifted geometric ladder."""

import numpy as np
from numpy.typing import ArrayLike

from samecluster.arrays import Floats
from samecluster.exact.elementary import exp2, log2
from samecluster.exact.randomness import SharedRandom


def round_logs(logs: Floats, spacing: float, random: SharedRandom) -> Floats:
    """Snap logarithms to rungs that lie `spacing` apart. All values share one ladder."""
    offset = random.between(0, 1)
    return np.asarray((np.rint(logs / spacing - offset) + offset) * spacing)


def round_to_ladder(values: ArrayLike, ratio: float, random: SharedRandom) -> Floats:
    """Move each positive value to the nearest rung, which is within a factor of √ratio.

    Two values a and b land on different rungs with probability at most |log(a/b)|/log(ratio).
    """
    return exp2(round_logs(log2(values), float(log2(ratio)), random))


def round_outlying_logs(logs: Floats, spacing: float, slack: float, random: SharedRandom) -> Floats:
    """Like `round_logs`, but values within `slack` of zero become zero, with no risk of a miss."""
    beyond = np.maximum(np.abs(logs) - slack, 0.0)
    rungs = np.floor(beyond / spacing + random.between(0, 1))
    return np.where(rungs > 0, np.sign(logs) * (rungs * spacing + slack / 2), 0.0)
