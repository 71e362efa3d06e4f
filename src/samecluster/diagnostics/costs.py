"""The cost of centres on pooled rows, under any objective, with its sampling error."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from samecluster.arrays import Floats, Ints
from samecluster.diagnostics.pool import Pool, fit_quietly
from samecluster.methods.fitting import Fit
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.numerics.distances import nearest

_RESAMPLES = 100
_ORDINARY_RESTARTS = 10
_ORDINARY_SEEDS = 3  # of a method that makes several starts itself


def cost_power(settings: Settings) -> float:
    """The power of a typical distance that the cost is."""
    return 1.0 if settings.objective == "kcenters" else settings.power


def _covering(ascending: Floats, weights: Floats, outlier_fraction: float) -> float:
    covered = np.cumsum(weights)
    return float(ascending[np.searchsorted(covered, (1 - outlier_fraction) * covered[-1])])


def typical_distance(squared: Floats, weights: Floats, settings: Settings) -> float:
    """The p-th root of the mean cost, which cannot overflow; for k-centers, the radius."""
    if settings.outlier_fraction is not None:
        order = np.argsort(squared)
        return float(np.sqrt(_covering(squared[order], weights[order], settings.outlier_fraction)))
    if (largest := squared.max()) == 0:
        return 0.0
    mean = np.average((squared / largest) ** (settings.power / 2), weights=weights)
    return float(np.sqrt(largest) * mean ** (1 / settings.power))


def recorded_distance(fitted: FittedModel) -> float:
    """The typical distance on the rows that the model was fitted to."""
    settings, sample = fitted.model.settings, fitted.sample
    if settings.objective == "kcenters":
        return sample.inertia
    return float((sample.inertia / sample.cluster_sizes.sum()) ** (1 / settings.power))


def cost_over(distance: float, reference: float, settings: Settings) -> float:
    """The ratio of two costs, given as typical distances."""
    if reference == 0:
        return 1.0 if distance == 0 else float("inf")
    with np.errstate(over="ignore"):
        return float(np.float64(distance / reference) ** cost_power(settings))


def log_cost_error(
    pool: Pool, settings: Settings, squared: Floats, over: Floats | None = None
) -> float:
    """The standard error of the log of a cost, or of its ratio to another on the same rows."""
    terms = [(1, squared)] if over is None else [(1, squared), (-1, over)]
    terms = [(sign, values) for sign, values in terms if values.max() > 0]
    if settings.outlier_fraction is not None:
        return _log_radius_error(pool, settings.outlier_fraction, terms)
    influence, total = np.zeros(len(squared)), pool.weights.sum()
    for sign, values in terms:
        costs = (values / values.max()) ** (settings.power / 2)
        influence += sign * (costs / (costs @ pool.weights) - 1 / total)
    return float(np.sqrt(pool.counts @ np.square(influence * pool.importance)))


def _log_radius_error(
    pool: Pool, outlier_fraction: float, terms: list[tuple[int, Floats]]
) -> float:
    """A quantile's error depends on the density there, so it is found by resampling."""
    rng = np.random.default_rng(0)
    ranked: list[tuple[int, Ints, Floats]] = []
    for sign, values in terms:
        order = np.argsort(values)
        ranked.append((sign, order, np.maximum(values[order], values.max() * 1e-12)))
    logs = np.zeros(_RESAMPLES)
    for replicate in range(_RESAMPLES):
        weights = rng.poisson(pool.counts) * pool.importance
        for sign, order, ascending in ranked:
            radius = np.sqrt(_covering(ascending, weights[order], outlier_fraction))
            logs[replicate] += sign * np.log(radius)
    return float(logs.std(ddof=1))


@dataclass(frozen=True, eq=False)
class Yardstick:
    """Ordinary fits to a whole pool, which the cost of a replicable one is measured against."""

    pool: Pool
    candidates: list[Floats]  # centres, in the user's units

    def distance(self, fit: Fit) -> float:
        """The typical distance of the best ordinary centres, in the space that `fit` chose."""
        space, settings = fit.model.space, fit.model.settings
        placed, weights = space.apply(self.pool.rows), self.pool.weights
        return min(
            typical_distance(nearest(placed, points)[1], weights, settings)
            for points in [fit.unrounded.points, *map(space.apply, self.candidates)]
        )

    def own_distance(self, fit: Fit) -> float:
        squared = fit.model.nearest(self.pool.rows)[1]
        return typical_distance(squared, self.pool.weights, fit.model.settings)

    def cost(self, fit: Fit) -> float:
        return cost_over(self.own_distance(fit), self.distance(fit), fit.model.settings)


def _kmeans_centers(pool: Pool, settings: Settings) -> Floats:
    rows = Space(settings.box).clip(pool.rows)
    scales = np.ones(1) if settings.scale in (None, "std") else np.array(settings.scale)
    if settings.scale == "std":
        offsets = rows - np.average(rows, axis=0, weights=pool.weights)
        deviations = np.sqrt(np.average(offsets * offsets, axis=0, weights=pool.weights))
        scales = np.where(np.ptp(rows, axis=0) > 0, deviations, 1.0)
    ordinary = KMeans(settings.n_clusters, n_init=_ORDINARY_RESTARTS, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # few distinct rows
        ordinary.fit(rows / scales, sample_weight=pool.weights)
    return np.asarray(ordinary.cluster_centers_ * scales)


def yardstick(pool: Pool, settings: Settings, options: Options) -> Yardstick:
    """scikit-learn's k-means where that is the objective; else the best of several own fits."""
    if len(pool.rows) <= settings.n_clusters:
        return Yardstick(pool, [pool.rows])
    if settings.objective == "power" and settings.power == 2:
        return Yardstick(pool, [_kmeans_centers(pool, settings)])
    source, quick = pool.source(options.n_jobs), replace(options, estimate_rho=False)
    fits = (
        fit_quietly(source, replace(settings, seed=seed, n_components=None), quick)
        for seed in range(_ORDINARY_SEEDS)
    )
    return Yardstick(pool, [fit.unrounded.centers for fit in fits])
