"""The cost of a model, against that of well-restarted ordinary fits to the same rows."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from samecluster.arrays import is_sparse
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.exact.sparse import unit_rows
from samecluster.fitting.fit import fit_quietly
from samecluster.fitting.results import Fit
from samecluster.model.objectives import K_MEANS
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings

_ORDINARY_RESTARTS = 10
_ORDINARY_SEEDS = 3  # of a method that makes several starts itself


def recorded_distance(fitted: FittedModel) -> float:
    """The typical distance on the rows that the model was fitted to."""
    sample = fitted.sample
    return fitted.model.settings.goal.distance_of(sample.inertia, float(sample.cluster_sizes.sum()))


@dataclass(frozen=True, eq=False)
class OrdinaryFits:
    """Ordinary fits to a whole pool, which the cost of a replicable one is measured against."""

    pool: Pool
    candidates: list[Model]

    def _distance(self, model: Model) -> float:
        return model.settings.goal.typical_distance(
            model.nearest(self.pool.rows)[1], self.pool.weights
        )

    def distance(self, fit: Fit) -> float:
        """The typical distance of the best ordinary centres, in the space that `fit` chose."""
        rivals = (fit.model.with_centers_of(each) for each in [fit.unrounded, *self.candidates])
        return min(map(self._distance, rivals))

    def own_distance(self, fit: Fit) -> float:
        return self._distance(fit.model)

    def cost(self, fit: Fit) -> float:
        return fit.model.settings.goal.cost_over(self.own_distance(fit), self.distance(fit))


def _scikit_learn(pool: Pool, own: Model) -> Model:
    """`KMeans` in the space of `own`, with exact deviations if that is standardised."""
    space, settings = own.space, own.settings
    if settings.scale == "std" and not space.is_spherical and not is_sparse(pool.rows):
        rows = replace(space, stretches=None).apply(pool.rows)
        offsets = rows - np.average(rows, axis=0, weights=pool.weights)
        deviations = np.sqrt(np.average(offsets * offsets, axis=0, weights=pool.weights))
        varies = own.layout.is_numeric & (np.ptp(rows, axis=0) > 0)
        space = replace(space, scales=np.where(varies, deviations, 1.0) * own.scales)
    ordinary = KMeans(settings.n_clusters, n_init=_ORDINARY_RESTARTS, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # few distinct rows
        points = ordinary.fit(space.apply(pool.rows), sample_weight=pool.weights).cluster_centers_
    return replace(own, centers=space.lift(unit_rows(points) if space.is_spherical else points))


def ordinary_fits(pool: Pool, settings: Settings, options: Options) -> OrdinaryFits:
    """scikit-learn's k-means where it can do the job; else the best of several own fits."""
    source = pool.source(options.n_jobs)
    quick = replace(options, estimate_rho=False, grouped=False, start=None, start_space=None)
    afresh = replace(settings, n_components=None, init=None)
    if settings.skips_blanks:  # scikit-learn takes no blanks, so search with no ε to spend
        afresh = replace(afresh, method="direct", epsilon=0.0, max_iter=None)
    is_plain = settings.goal == K_MEANS and not settings.skips_blanks
    uses_kmeans = is_plain and len(pool) > settings.n_clusters
    fits = [
        fit_quietly(source, replace(afresh, seed=seed), quick).unrounded
        for seed in range(1 if uses_kmeans else _ORDINARY_SEEDS)
    ]
    return OrdinaryFits(pool, [_scikit_learn(pool, fits[0])] if uses_kmeans else fits)
