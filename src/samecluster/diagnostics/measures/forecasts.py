"""What the risks of several seeds forecast. `plan` and `confirm` both quote it."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import brentq

from samecluster.fitting.report.advice import two_digits_up
from samecluster.model.sample import Risk

PILOT_ROWS = 200_000
N_SEEDS = 20
MAX_ROWS = 1e30


def least(miss_at: Callable[[float], float], miss: float, low: float, high: float) -> float | None:
    """The least value from `low` to `high` at which a falling chance of a miss reaches `miss`."""
    if miss_at(high) > miss:
        return None
    if miss_at(low) <= miss:
        return low
    return math.exp(brentq(lambda x: miss_at(math.exp(x)) - miss, math.log(low), math.log(high)))


def confirmation_rate(risks: Sequence[Risk], rows: float) -> float:
    return float(np.mean([risk.confirmation_rate(rows) for risk in risks]))


def rows_to_confirm(risks: Sequence[Risk], miss: float, n_clusters: int) -> int:
    """The rows at each site at which only this share of claims goes unconfirmed."""
    rows = least(lambda rows: 1 - confirmation_rate(risks, rows), miss, n_clusters, MAX_ROWS)
    return int(two_digits_up(rows or MAX_ROWS))
