"""What the statistics share: checked arguments, and data or a sampler read as batches."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.exact.randomness import SharedRandom
from samecluster.model.parameters import probability, real_number, whole_number
from samecluster.model.settings import Settings
from samecluster.passes.survey import survey
from samecluster.sources.arrays import ArraySource
from samecluster.sources.checks import require_finite
from samecluster.sources.sampler import draw_batches, real_array, require_affordable

Draws = tuple[Any, Floats]
"""Some values, and their whole-number weights."""


def positive(name: str, value: Any) -> float:
    return real_number(name, value, "above 0", lambda number: number > 1e-300)


def shared(random_state: Any, statistic: str) -> SharedRandom:
    return SharedRandom(whole_number("random_state", random_state, 0), "stats", statistic)


def checked_box(bounds: Any, n_columns: int) -> tuple[Floats, Floats]:
    box = Settings(1, bounds=bounds).for_columns(n_columns).box
    if box is not None and not np.isfinite(box).all():
        raise InputError(f"bounds must be finite here, got {bounds!r}.")
    if box is None:
        raise InputError("bounds=(low, high) is needed to know how many samples to draw.")
    return box


def sample_count(
    miss_scale: float, error_scale: float, n_events: int, rho: float, delta: float
) -> int:
    """The least n with `miss_scale`/√n ≤ ρ and 2·`n_events`·exp(−2n/`error_scale`²) ≤ δ."""
    if not math.isfinite(miss_scale + error_scale):
        raise InputError("tolerance is too small for the number of samples to be counted.")
    replicable = (Fraction(miss_scale) / Fraction(probability("rho", rho))) ** 2
    exponent = math.log(2 * n_events) - math.log(probability("delta", delta))
    return max(1, math.ceil(max(replicable, Fraction(error_scale) ** 2 * Fraction(exponent) / 2)))


def numbers(values: Any, max_dimensions: int) -> Floats:
    """`values` as a finite array of one dimension, or of up to `max_dimensions`."""
    array = real_array(values, "The values")
    if array.ndim == 2 and max_dimensions == 1 and array.shape[1] == 1:
        array = array[:, 0]
    if not 1 <= array.ndim <= max_dimensions or not array.size:
        shapes = "(n,)" if max_dimensions == 1 else "(n,) or (n, columns)"
        raise InputError(f"The values must have shape {shapes}, got {array.shape}.")
    require_finite(array.reshape(len(array), -1))
    return array


def _whole_weights(sample_weight: Any, count: int) -> Floats:
    weights = real_array(sample_weight, "sample_weight")
    if weights.shape != (count,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {count} values.")
    facts = survey(ArraySource(np.zeros((count, 1)), weights, n_jobs=1))
    return np.asarray(np.rint(np.ldexp(weights, facts.weight_exponent)))


def batches(
    data: Any, sample_weight: Any, needed: Callable[[], int], max_samples: float
) -> Iterator[Draws]:
    """The data as one batch, or `needed()` draws from a sampler as several."""
    if callable(data):
        if sample_weight is not None:
            raise InputError("sample_weight does not apply to a sampler; return counts instead.")
        count, limit = needed(), positive("max_samples", max_samples)
        require_affordable(count, limit, "Raise tolerance, rho or max_samples.")
        for values, counts in draw_batches(data, count):
            yield values, np.ones(len(values)) if counts is None else counts
        return
    try:
        values = data if hasattr(data, "__len__") else list(data)
        count = len(values)
    except TypeError:
        raise InputError(f"Give a sequence or a sampler, not {type(data).__name__}.") from None
    if count == 0:
        raise InputError("The data has no values.")
    yield values, np.ones(count) if sample_weight is None else _whole_weights(sample_weight, count)
