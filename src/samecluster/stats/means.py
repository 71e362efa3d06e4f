"""The replicable mean: estimate it, then snap it to a grid with a shared offset."""

import math
from functools import partial
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.exact.rounding.grid import round_to_grid
from samecluster.exact.sums import ExactSums, scaling_for
from samecluster.model.parameters import whole_number
from samecluster.sources.sampler import MAX_SAMPLES, probe
from samecluster.stats.inputs import batches, checked_box, numbers, positive, sample_count, shared

# Sums are exact to 2⁻⁴⁰ of the values' span, which must stay small beside the tolerance.
_MAX_SPAN_IN_TOLERANCES = float(1 << 36)
# The proof takes the grid as exact, so floats must be far finer than its steps.
_LEAST_FLOATS_PER_STEP = 4096


def mean_samples(
    tolerance: float,
    *,
    bounds: Any,
    n_features: int | None = None,
    rho: float = 0.1,
    delta: float = 0.05,
) -> int:
    """The samples that `mean` needs for any distribution within `bounds`.

    Parameters
    ----------
    tolerance : float
        The largest error in each column.
    bounds : (low, high)
        Each a number, or one for each column.
    n_features : int, default=None
        The number of columns; by default the length of the bounds.
    rho, delta : float, default=0.1 and 0.05
        The chance that two runs differ, and that a result misses its tolerance.

    Returns
    -------
    int
        The number of independent draws.

    Examples
    --------
    >>> from samecluster import stats
    >>> stats.mean_samples(0.01, bounds=(0, 1))
    500000
    """
    if n_features is None:
        n_features = max(map(np.size, bounds), default=1) if np.iterable(bounds) else 1
    low, high = checked_box(bounds, whole_number("n_features", n_features, 1))
    with np.errstate(over="ignore"):
        spans = (high - low) / positive("tolerance", tolerance)
    misses = float(spans.sum()) / math.sqrt(2)
    return sample_count(misses, 2 * float(spans.max()), len(spans), rho, delta)


def _exact_sums(low: Floats, high: Floats, tolerance: float) -> tuple[ExactSums, Floats, Floats]:
    origin = low / 2 + high / 2
    reach = np.maximum(high - origin, origin - low)
    largest = float(np.maximum(np.abs(low), np.abs(high)).max())
    if _LEAST_FLOATS_PER_STEP * np.spacing(largest) > tolerance:
        raise InputError(
            f"tolerance={tolerance:g} is too fine for values near {largest:g}, where floats lie "
            f"{np.spacing(largest):g} apart. Subtract a constant that both sites agree on."
        )
    if reach.max() / _MAX_SPAN_IN_TOLERANCES > tolerance:
        raise InputError(
            f"tolerance={tolerance:g} is too fine for values from {low.min():g} to "
            f"{high.max():g}. Raise it, or clip the values with bounds."
        )
    return ExactSums(1, len(low), squares=False), origin[None, :], scaling_for(reach)[None, :]


def mean(
    data: Any,
    tolerance: float,
    *,
    random_state: int = 0,
    bounds: Any = None,
    sample_weight: Any = None,
    rho: float = 0.1,
    delta: float = 0.05,
    max_samples: float = MAX_SAMPLES,
) -> Any:
    """The mean, moved by at most `tolerance`/2 in each column so that it replicates.

    Parameters
    ----------
    data : array of shape (n,) or (n, n_features), or callable
        The values, or a sampler: a function of n that draws so many.
    tolerance : float
        The largest error in each column.
    random_state : int, default=0
        The seed that runs share.
    bounds : (low, high), default=None
        Values and the result are clipped to these. A sampler needs them.
    sample_weight : array of shape (n,), default=None
        A whole weight equals that many copies.
    rho, delta, max_samples : float, default=0.1, 0.05 and 1e9
        A sampler is drawn from until two runs differ with probability at most `rho`, and the
        result is off by more than `tolerance` with probability at most `delta`. If that takes
        more than `max_samples`, `InputError` says how many.

    Returns
    -------
    float, or ndarray of shape (n_features,)
        The rounded mean.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import stats
    >>> site_a, site_b = np.random.default_rng(0).random((2, 100_000))
    >>> stats.mean(site_a, 0.05) == stats.mean(site_b, 0.05)
    True
    """
    tolerance, random = positive("tolerance", tolerance), shared(random_state, "mean")
    if not callable(data) and not hasattr(data, "__len__") and np.iterable(data):
        data = list(data)
    first = numbers(probe(data) if callable(data) else data, 2)
    width = first[0].size
    box = None if bounds is None else checked_box(bounds, width)

    needed = partial(mean_samples, tolerance, bounds=bounds, n_features=width, rho=rho, delta=delta)
    sums = None
    for values, weights in batches(data, sample_weight, needed, max_samples):
        rows = numbers(values, 2)
        if rows.shape[1:] != first.shape[1:]:
            raise InputError(f"The sampler returned shape {first.shape}, and then {rows.shape}.")
        rows, weights = rows.reshape(-1, width)[weights > 0], weights[weights > 0]
        if sums is None:
            low, high = box or (rows.min(axis=0), rows.max(axis=0))
            sums, origin, scaling = _exact_sums(low, high, tolerance)
        rows = rows if box is None else np.clip(rows, *box)
        sums.add(rows, weights, np.zeros(len(rows), np.int32), origin, scaling)
    assert sums is not None
    result = round_to_grid((origin + sums.averages(scaling)[1])[0], tolerance, random)
    result = result if box is None else np.clip(result, *box)
    return float(result[0]) if first.ndim == 1 else result
