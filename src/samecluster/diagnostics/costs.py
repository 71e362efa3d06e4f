"""The cost of a model, against that of well-restarted ordinary fits to the same rows."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from samecluster.arrays import Floats
from samecluster.diagnostics.pool import Pool
from samecluster.exact.distances import nearest
from samecluster.model.objectives import K_MEANS
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.protocols.engine import Fit
from samecluster.protocols.fitting import fit_quietly

_ORDINARY_RESTARTS = 10
_ORDINARY_SEEDS = 3  # of a method that makes several starts itself


def recorded_distance(fitted: FittedModel) -> float:
    """The typical distance on the rows that the model was fitted to."""
    sample = fitted.sample
    return fitted.model.settings.goal.distance_of(sample.inertia, float(sample.cluster_sizes.sum()))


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
            settings.goal.typical_distance(nearest(placed, points)[1], weights)
            for points in [fit.unrounded.points, *map(space.apply, self.candidates)]
        )

    def own_distance(self, fit: Fit) -> float:
        squared = fit.model.nearest(self.pool.rows)[1]
        return fit.model.settings.goal.typical_distance(squared, self.pool.weights)

    def cost(self, fit: Fit) -> float:
        return fit.model.settings.goal.cost_over(self.own_distance(fit), self.distance(fit))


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
    if settings.goal == K_MEANS:
        return Yardstick(pool, [_kmeans_centers(pool, settings)])
    source, quick = pool.source(options.n_jobs), replace(options, estimate_rho=False)
    fits = (
        fit_quietly(source, replace(settings, seed=seed, n_components=None), quick)
        for seed in range(_ORDINARY_SEEDS)
    )
    return Yardstick(pool, [fit.unrounded.centers for fit in fits])
