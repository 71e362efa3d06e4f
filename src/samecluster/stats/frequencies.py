"""Replicable heavy hitters and histograms."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.exact.rounding.grid import round_to_grid
from samecluster.model.parameters import probability, real_number, whole_number
from samecluster.sources.sampler import MAX_SAMPLES
from samecluster.stats.inputs import Draws, batches, numbers, sample_count, shared


def _items(values: Any) -> Iterable[Any]:
    """Plain Python items. The rows of a table become tuples."""
    if getattr(values, "ndim", 1) == 2:
        return map(tuple, np.asarray(values).tolist())
    items: Iterable[Any] = values.tolist() if isinstance(values, np.ndarray) else values
    return iter(items)


def _count_items(draws: Iterable[Draws]) -> Counter[Hashable]:
    counts: Counter[Hashable] = Counter()
    for values, weights in draws:
        try:
            if (weights == 1).all():
                counts.update(_items(values))
            else:
                for item, weight in zip(_items(values), weights.tolist(), strict=True):
                    counts[item] += int(weight)
        except TypeError as error:
            raise InputError(f"The items must be hashable: {error}.") from None
    if any(isinstance(item, float) and math.isnan(item) for item in counts):
        raise InputError("The items contain NaN, which equals nothing. Replace it with None.")
    return counts


def _checked_window(threshold: float, tolerance: float) -> tuple[float, float]:
    threshold = real_number("threshold", threshold, "above 0, at most 1", lambda v: 0 < v <= 1)
    return threshold, real_number(
        "tolerance", tolerance, "above 0, at most the threshold", lambda t: 0 < t <= threshold
    )


def heavy_hitters_samples(
    threshold: float, tolerance: float, *, rho: float = 0.1, delta: float = 0.05
) -> int:
    """The samples that `heavy_hitters` needs, however many kinds of item there are.

    Parameters
    ----------
    threshold, tolerance : float
        Items with a share of `threshold` are found, and none below `threshold − tolerance`.
    rho, delta : float, default=0.1 and 0.05
        The chance that two runs differ, and that a result misses its tolerance.

    Returns
    -------
    int
        The number of independent draws.

    Examples
    --------
    >>> from samecluster import stats
    >>> stats.heavy_hitters_samples(0.3, 0.1) < 1_000_000
    True
    """
    threshold, tolerance = _checked_window(threshold, tolerance)
    lowest = threshold - 0.75 * tolerance
    common = sample_count(4 / math.sqrt(lowest) / tolerance / 0.9, 8 / tolerance, 1, rho, delta)
    # A tenth of ρ is set aside for a rare item that reaches the window by chance.
    return max(common, math.ceil(80 / rho / lowest / lowest))


def heavy_hitters(
    data: Any,
    threshold: float,
    tolerance: float,
    *,
    random_state: int = 0,
    sample_weight: Any = None,
    rho: float = 0.1,
    delta: float = 0.05,
    max_samples: float = MAX_SAMPLES,
) -> frozenset[Any]:
    """The common items.

    Parameters
    ----------
    data : sequence or callable
        Hashable items, or a sampler: a function of n that draws so many.
    threshold, tolerance : float
        Items with a share of `threshold` are found, and none below `threshold − tolerance`.
    random_state, sample_weight, rho, delta, max_samples : optional
        As for `mean`.

    Returns
    -------
    frozenset
        The items found.

    Examples
    --------
    >>> from samecluster import stats
    >>> sorted(stats.heavy_hitters(["a"] * 60 + ["b"] * 35 + ["c"] * 5, 0.3, 0.1))
    ['a', 'b']
    """
    threshold, tolerance = _checked_window(threshold, tolerance)
    cut = threshold - tolerance * shared(random_state, "heavy hitters").between(0.25, 0.75)

    needed = partial(heavy_hitters_samples, threshold, tolerance, rho=rho, delta=delta)
    counts = _count_items(batches(data, sample_weight, needed, max_samples))
    total = counts.total()
    return frozenset(item for item, count in counts.items() if count / total >= cut)


def histogram_samples(
    n_bins: int, tolerance: float, *, rho: float = 0.1, delta: float = 0.05
) -> int:
    """The samples that `histogram` needs for any distribution.

    Parameters
    ----------
    n_bins : int
        The number of bins or categories.
    tolerance : float
        The largest error in each share.
    rho, delta : float, default=0.1 and 0.05
        The chance that two runs differ, and that a result misses its tolerance.

    Returns
    -------
    int
        The number of independent draws.

    Examples
    --------
    >>> from samecluster import stats
    >>> stats.histogram_samples(8, 0.125, rho=0.25)
    16384
    """
    n_bins, tolerance = whole_number("n_bins", n_bins, 1), probability("tolerance", tolerance)
    return sample_count(math.sqrt(2 * n_bins) / tolerance, 2 / tolerance, n_bins, rho, delta)


def _checked_edges(edges: Any) -> Floats:
    with suppress(TypeError, ValueError):
        array = np.asarray(edges, dtype=np.float64)
        if array.ndim == 1 and len(array) >= 2 and (array[1:] > array[:-1]).all():
            return array
    raise InputError(f"edges must be two or more increasing numbers, got {edges!r}.")


def _checked_categories(categories: Any) -> list[Any]:
    with suppress(TypeError):
        # A set's order differs between processes, and each place has its own offset.
        names = [] if isinstance(categories, set | frozenset) else list(_items(categories))
        if names and len(set(names)) == len(names):
            return names
    raise InputError(f"categories must be a sequence of distinct items, got {categories!r}.")


def histogram(
    data: Any,
    tolerance: float,
    *,
    edges: Any = None,
    categories: Any = None,
    random_state: int = 0,
    sample_weight: Any = None,
    rho: float = 0.1,
    delta: float = 0.05,
    max_samples: float = MAX_SAMPLES,
) -> Floats:
    """The share in each bin, moved by at most `tolerance`/2.

    Parameters
    ----------
    data : sequence or callable
        The values, or a sampler: a function of n that draws so many.
    tolerance : float
        The largest error in each share.
    edges, categories : sequence, default=None
        Give one: the edges of the bins, as for `numpy.histogram`, or the items to count. Neither
        may be taken from the sample.
    random_state, sample_weight, rho, delta, max_samples : optional
        As for `mean`.

    Returns
    -------
    ndarray of shape (n_bins,)
        The shares, which need not sum to 1.

    Examples
    --------
    >>> from samecluster import stats
    >>> stats.histogram(["a"] * 70 + ["b"] * 30, 0.02, categories=["a", "b"]).round(1)
    array([0.7, 0.3])
    """
    if (edges is None) == (categories is None):
        raise InputError("Give either edges or categories.")
    tolerance, random = probability("tolerance", tolerance), shared(random_state, "histogram")
    bins = _checked_categories(categories) if edges is None else _checked_edges(edges)
    n_bins = len(bins) - (edges is not None)

    needed = partial(histogram_samples, n_bins, tolerance, rho=rho, delta=delta)
    draws = batches(data, sample_weight, needed, max_samples)
    if edges is None:
        found = _count_items(draws)
        counts, total = np.array([found[name] for name in bins], float), float(found.total())
    else:
        counts, total = np.zeros(n_bins), 0.0
        for values, weights in draws:
            counts += np.histogram(numbers(values, 1), bins, weights=weights)[0]
            total += float(weights.sum())
    return np.asarray(np.clip(round_to_grid(counts / total, tolerance, random), 0.0, 1.0))
