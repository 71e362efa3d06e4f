"""Samples with the shape of some rows, but with one peak: what clusters have to beat."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from samecluster.arrays import Floats

_LEVELS = np.linspace(0, 1, 101)
_PEAKS = range(1, 100, 14)  # the levels at which the one peak may lie
_SPIKE = 3  # times as many rows as the values on either side have
_CHANCE_VALLEY = 1.2  # times √rows: filling in the valleys of mere noise moves no more rows
_CORRECTIONS = 4


def with_one_peak(column: Floats) -> Floats:
    """The sorted values, moved so that the gaps between them first narrow and then widen.

    Ties make no valley. A floor, a ceiling and any other spike stay where they are, and the other
    ties are spread towards their neighbours while valleys are sought.
    """
    values, counts = np.unique(column, return_counts=True)
    is_free = np.pad(counts[1:-1] <= _SPIKE * np.maximum(counts[:-2], counts[2:]), 1)[: len(counts)]
    if not (n_free := counts[is_free].sum()):
        return np.sort(column)
    middles = (np.cumsum(counts[is_free]) - counts[is_free] / 2) / n_free
    quantiles = np.interp(
        np.linspace(middles[0], middles[-1], len(_LEVELS)), middles, values[is_free]
    )
    gaps = np.diff(quantiles)
    evened = (
        [*isotonic_regression(gaps[:at], increasing=False).x, *isotonic_regression(gaps[at:]).x]
        for at in _PEAKS
    )
    shapes = [np.cumsum([quantiles[0], *each]) for each in evened]
    moved_shares = [abs(np.interp(each, quantiles, _LEVELS) - _LEVELS).max() for each in shapes]
    if min(moved_shares) * np.sqrt(n_free) <= _CHANCE_VALLEY:
        return np.sort(column)
    moved = np.interp(np.linspace(0, 1, n_free), _LEVELS, shapes[np.argmin(moved_shares)])
    moved = np.sort(np.append(moved, np.repeat(values, counts * ~is_free)))
    return np.asarray((moved - moved.mean()) * column.std() / moved.std() + column.mean())


def _power(scatter: Floats, exponent: float) -> Floats:
    """Of a symmetric matrix, in the directions in which it is positive."""
    sizes, axes = np.linalg.eigh(scatter)
    kept = sizes > 1e-9 * sizes.max(initial=0.0)
    return np.asarray(axes[:, kept] * sizes[kept] ** exponent @ axes[:, kept].T)


def by_columns(rows: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """A Gaussian copula with the rows' correlations, and each column's values under one peak.

    No copula can keep one-hot columns apart, so two-valued columns stay as they are.
    """
    is_free = np.array([len(np.unique(column)) > 2 for column in rows.T])
    free, kept = rows[:, is_free], np.column_stack([np.ones(len(rows)), rows[:, ~is_free]])
    values = np.reshape([with_one_peak(column) for column in free.T], free.T.shape).T
    inverse = np.linalg.pinv(kept)

    def dependence(columns: Floats) -> list[Floats]:
        """The part that follows the kept columns, and the scatter of the rest."""
        standard = columns / columns.std(axis=0)
        trend = kept @ (inverse @ standard)
        return [trend, (standard - trend).T @ (standard - trend)]

    wanted, start = dependence(free), dependence(ndtri(rankdata(free, axis=0) / (len(rows) + 1)))
    while True:
        noise = rng.normal(size=free.shape)
        noise -= kept @ (inverse @ noise)
        noise = noise @ _power(noise.T @ noise, -0.5)
        latent, drawn, sample = start, np.empty_like(values), rows.copy()
        for _ in range(_CORRECTIONS):  # the columns' shapes bend the correlations
            order = np.argsort(latent[0] + noise @ _power(latent[1], 0.5), axis=0)
            np.put_along_axis(drawn, order, values, axis=0)
            latent = [a + b - c for a, b, c in zip(latent, wanted, dependence(drawn), strict=True)]
        sample[:, is_free] = drawn
        yield sample


def by_components(rows: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """The same for the rows' independent components. No copula has a tilted box's corners."""
    middle = rows.mean(axis=0)
    axes, sizes, _ = np.linalg.svd(rows - middle, full_matrices=False)
    white = axes[:, sizes > 1e-6 * sizes[0]] * np.sqrt(len(rows))
    # Gaussian rows have no best axes.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        components = FastICA(whiten=False, max_iter=50, random_state=0).fit_transform(white)
    mixing = np.linalg.lstsq(components, rows - middle, rcond=None)[0]
    for sample in by_columns(components, rng):
        yield sample @ mixing + middle
