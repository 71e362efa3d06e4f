"""The replicable quantile: bisect the values, and stop when the rank is within a shared margin."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.errors import DataWarning, InputError
from samecluster.exact.randomness import SharedRandom
from samecluster.model.parameters import probability
from samecluster.sources.sampler import MAX_SAMPLES
from samecluster.stats.inputs import batches, checked_box, numbers, sample_count, shared

_GRID_BITS = 16
_FLOAT_BITS = 64
_LARGEST_KEY = int(np.array(np.finfo(float).max).view(np.int64))


def quantile_samples(
    tolerance: float, *, bounded: bool = True, rho: float = 0.1, delta: float = 0.05
) -> int:
    """The samples that `quantile` needs for any distribution.

    Parameters
    ----------
    tolerance : float
        The largest error in rank, as a share.
    bounded : bool, default=True
        Whether `quantile` is given bounds.
    rho, delta : float, default=0.1 and 0.05
        The chance that two runs differ, and that a result misses its tolerance.

    Returns
    -------
    int
        The number of independent draws.

    Examples
    --------
    >>> from samecluster import stats
    >>> stats.quantile_samples(0.1)
    10240000
    """
    tolerance = probability("tolerance", tolerance)
    steps = _GRID_BITS if bounded else _FLOAT_BITS
    return sample_count(2 * steps / tolerance, 4 / tolerance, 1, rho, delta)


def _float_keys(values: Floats) -> Ints:
    """Integers in the order of the floats, with no gaps between them."""
    magnitudes = np.abs(values).view(np.int64)
    return np.where(values < 0, -magnitudes, magnitudes)


def _bisect(
    miss: Callable[[int], float], low: int, high: int, tolerance: float, random: SharedRandom
) -> int:
    """A key whose rank misses the target by little, or the one at which the rank jumps past it."""
    for margin in tolerance * (0.25 + random.uniform(_FLOAT_BITS) / 2):
        if low == high:
            break
        middle = (low + high) // 2
        gap = miss(middle)
        if abs(gap) <= margin:
            return middle
        low, high = (low, middle) if gap > 0 else (middle + 1, high)
    return low


def quantile(
    data: Any,
    q: float,
    tolerance: float,
    *,
    random_state: int = 0,
    bounds: Any = None,
    sample_weight: Any = None,
    rho: float = 0.1,
    delta: float = 0.05,
    max_samples: float = MAX_SAMPLES,
) -> float:
    """A value whose rank is within `tolerance` of `q`.

    Parameters
    ----------
    data : array of shape (n,), or callable
        The values, or a sampler: a function of n that draws so many.
    q, tolerance : float
        Shares of the distribution. The tolerance is at most `q` and 1 − `q`.
    random_state : int, default=0
        The seed that runs share.
    bounds : (low, high), default=None
        Values are first clipped, and raised to the next of 65,536 even steps. A sampler needs them.
    sample_weight, rho, delta, max_samples : optional
        As for `mean`.

    Returns
    -------
    float
        It need not be one of the values.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import stats
    >>> site_a, site_b = np.random.default_rng(0).random((2, 100_000))
    >>> stats.quantile(site_a, 0.9, 0.05) == stats.quantile(site_b, 0.9, 0.05)
    True
    """
    q, tolerance = probability("q", q), probability("tolerance", tolerance)
    if tolerance > min(q, 1 - q) * (1 + 1e-9):
        raise InputError(f"tolerance must be at most {min(q, 1 - q):g} for q={q:g}.")
    random, last = shared(random_state, "quantile"), (1 << _GRID_BITS) - 1
    needed = partial(quantile_samples, tolerance, rho=rho, delta=delta)
    draws = batches(data, sample_weight, needed, max_samples)
    if bounds is None and not callable(data):
        values, weights = next(draws)
        keys = _float_keys(numbers(values, 1))
        order = np.argsort(keys)
        keys, ranks = keys[order], np.append(0.0, np.cumsum(weights[order])) / weights.sum()
        key = _bisect(
            lambda key: ranks[np.searchsorted(keys, key, side="right")] - q,
            -_LARGEST_KEY, _LARGEST_KEY, tolerance, random,
        )  # fmt: skip
        return float(np.copysign(np.array(abs(key)).view(np.float64), float(key)))
    (low,), (high,) = checked_box(bounds, 1)
    ticks = np.append(low + (high - low) * (np.arange(last) / last), high)
    counts, lowest, highest = np.array([[0.0], [np.inf], [-np.inf]]).repeat(last + 1, axis=1)
    for values, weights in draws:
        clipped = np.clip(numbers(values, 1), low, high)
        places = np.searchsorted(ticks, clipped)
        np.add.at(counts, places, weights)
        np.minimum.at(lowest, places[weights > 0], clipped[weights > 0])
        np.maximum.at(highest, places[weights > 0], clipped[weights > 0])
    ranks = np.cumsum(counts) / counts.sum()
    key = _bisect(lambda key: ranks[key] - q, 0, last, tolerance, random)
    is_coarse = highest[key] > lowest[key]  # one repeated value is only moved, and keeps its rank
    if is_coarse and ranks[key] > q + tolerance:
        warnings.warn(
            f"The bounds are too wide for these values: {counts[key] / counts.sum():.0%} of them "
            f"lie within the one step of {ticks[1] - ticks[0]:.4g} below the result, so its rank "
            "misses the tolerance. Tighten the bounds, or leave them out.",
            DataWarning,
            stacklevel=2,
        )
    return float(ticks[key])
