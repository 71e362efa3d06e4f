"""What the risks of several seeds forecast. `plan` and `confirm` both quote it."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.optimize import brentq

from samecluster.fitting.report.advice import two_digits_up
from samecluster.model.sample import Risk

PILOT_ROWS = 200_000
N_SEEDS = 20
_MOST_ROWS = 1e14  # a forecast of more says only that no number of rows would do


def least(miss_at: Callable[[float], float], miss: float, low: float, high: float) -> float | None:
    """The least value from `low` to `high` at which a falling chance of a miss reaches `miss`."""
    if miss_at(high) > miss:
        return None
    if miss_at(low) <= miss:
        return low
    return math.exp(brentq(lambda x: miss_at(math.exp(x)) - miss, math.log(low), math.log(high)))


def confirmation_rate(risks: Sequence[Risk], rows: float) -> float:
    return float(np.mean([risk.confirmation_rate(rows) for risk in risks] or 0))


def rows_for(rate_at: Callable[[float], float], miss: float, at_least: float) -> int | None:
    """The rows at each site at which a rising rate reaches 1 − `miss`, if any number does."""
    rows = least(lambda rows: 1 - rate_at(rows), miss, min(at_least, _MOST_ROWS), _MOST_ROWS)
    return None if rows is None else int(two_digits_up(rows))


def rows_to_confirm(risks: Sequence[Risk], miss: float, n_clusters: int) -> int | None:
    """The rows at each site at which only this share of claims goes unconfirmed."""
    return rows_for(partial(confirmation_rate, risks), miss, n_clusters) if risks else None
