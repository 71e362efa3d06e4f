"""The cost of a model, against that of well-restarted ordinary fits to the same rows."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.exact.sparse import unit_rows
from samecluster.fitting.fit import fit_quietly
from samecluster.fitting.results import Fit
from samecluster.model.distance import Distance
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


def squared_to_the_mean(model: Model, pool: Pool) -> Floats:
    """Each row's squared distance to the centre of a single cluster, in the model's space."""
    points, single = model.space.apply(pool.rows), Distance(model.space, model.points[:1])
    return single.to_means(points, pool.weights, np.zeros(len(pool), "i4")).nearest(points)[1]


def mean_if_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


@dataclass(frozen=True, eq=False)
class OrdinaryFits:
    """Ordinary fits to a whole pool, which the cost of a replicable one is measured against."""

    pool: Pool
    candidates: list[Model]

    def score(self, fit: Fit) -> tuple[float, float, float | None]:
        """The fit's typical distance, its cost over the best one's and, for k-means, its gain kept.

        In many columns every clustering costs nearly the same, and only the gain tells them apart.
        """
        model, pool, goal = fit.model, self.pool, fit.model.settings.goal
        rivals = (model.with_centers_of(each) for each in [fit.unrounded, *self.candidates])
        own, *others = (
            goal.typical_distance(each.nearest(pool.rows)[1], pool.weights)
            for each in (model, *rivals)
        )
        cost = goal.cost_over(own, best := min(others))
        if goal != K_MEANS:
            return own, cost, None
        single = goal.typical_distance(squared_to_the_mean(model, pool), pool.weights)
        if len(model.centers) == 1 or single <= best:
            return own, cost, 1.0
        return own, cost, (1 - (own / single) ** 2) / (1 - (best / single) ** 2)


def kmeans_centers(points: Matrix, weights: Floats | None, k: int, **parameters: int) -> Floats:
    """Those of scikit-learn."""
    # There may be few distinct rows.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        found = KMeans(k, random_state=0, **parameters).fit(points, sample_weight=weights)
    return np.asarray(found.cluster_centers_, np.float64)


def _scikit_learn(pool: Pool, own: Model) -> Model:
    """`KMeans` in the space of `own`, with exact deviations if that is standardised."""
    space, settings = own.space, own.settings
    if settings.scale == "std" and not space.is_spherical and not is_sparse(pool.rows):
        rows = replace(space, stretches=None).apply(pool.rows)
        offsets = rows - np.average(rows, axis=0, weights=pool.weights)
        deviations = np.sqrt(np.average(offsets * offsets, axis=0, weights=pool.weights))
        varies = own.layout.is_numeric & (np.ptp(rows, axis=0) > 0)
        space = replace(space, scales=np.where(varies, deviations, 1.0) * own.scales)
    rows = space.apply(pool.rows)
    points = kmeans_centers(rows, pool.weights, settings.n_clusters, n_init=_ORDINARY_RESTARTS)
    return replace(own, centers=space.undo(unit_rows(points) if space.is_spherical else points))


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
