"""Run a black-box solver on a coreset, so that equal coresets give equal centres."""

import inspect
import warnings
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import DataWarning, InputError
from samecluster.exact.rounding.grid import round_to_grid
from samecluster.fitting.constants.coreset import CORESET
from samecluster.fitting.coreset.pooling import group_sums
from samecluster.fitting.coreset.refining import Draft
from samecluster.fitting.problem import Problem
from samecluster.fitting.search.ordering import canonical_order
from samecluster.model.coreset import Coreset
from samecluster.model.settings import Settings
from samecluster.passes.survey import MAX_MAGNITUDE


def require_usable_oracle(settings: Settings, oracle: Any) -> None:
    """Refuse, before any pass over the rows, what could not be run on a weighted coreset."""
    if oracle is not None and settings.steps.rounding != "coreset":
        raise InputError("oracle applies to method='coreset' only.")
    if isinstance(oracle, type):
        raise InputError(f"oracle must be an instance: {oracle.__name__}(), not the class.")
    if hasattr(oracle, "fit"):
        parameters = inspect.signature(oracle.fit).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        if "sample_weight" not in parameters and not takes_any:
            raise InputError(
                f"The oracle {type(oracle).__name__} does not accept sample_weight, "
                "which a coreset needs."
            )
    elif oracle is not None and not callable(oracle):
        raise InputError(
            "oracle must be a scikit-learn clusterer or a function (points, weights, k, seed), "
            f"got {oracle!r}."
        )


def _fit_clusterer(oracle: Any, coreset: Coreset, k: int, seed: int) -> Any:
    from sklearn.base import clone

    clusterer = clone(oracle, safe=False)
    if hasattr(clusterer, "get_params"):
        known, shared = clusterer.get_params(), {"n_clusters": k, "random_state": seed}
        clusterer.set_params(**{name: value for name, value in shared.items() if name in known})
    # Weights that average 1, since some clusterers read them as counts.
    clusterer.fit(coreset.points.copy(), sample_weight=coreset.weights * len(coreset))
    if hasattr(clusterer, "cluster_centers_"):
        return clusterer.cluster_centers_
    labels = np.asarray(clusterer.labels_)
    member = labels >= 0  # a negative label marks noise
    names, groups = np.unique(labels[member], return_inverse=True)
    terms = np.column_stack([coreset.points, np.ones(len(coreset))]) * coreset.weights[:, None]
    sums = group_sums(groups, terms[member], len(names))
    return sums[:, :-1] / sums[:, -1:]


def _ask(oracle: Any, coreset: Coreset, k: int, seed: int) -> Floats:
    from threadpoolctl import threadpool_limits

    try:
        with threadpool_limits(1):
            if hasattr(oracle, "fit"):
                answer = _fit_clusterer(oracle, coreset, k, seed)
            else:
                answer = oracle(coreset.points.copy(), coreset.weights.copy(), k, seed)
        centers = np.array(answer, dtype=np.float64)
    except Exception as error:
        raise InputError(
            f"The oracle failed on a coreset of {len(coreset)} points: "
            f"{type(error).__name__}: {error}"
        ) from error
    expected = (k, coreset.points.shape[1])
    if centers.shape != expected:
        raise InputError(f"The oracle returned centres of shape {centers.shape}, not {expected}.")
    if not (np.abs(centers) <= 2 * MAX_MAGNITUDE).all():
        cause = "NaN" if np.isnan(centers).any() else "an infinite or enormous value"
        raise InputError(f"The oracle returned centres that contain {cause}.")
    return centers


def in_shared_order(centers: Floats, problem: Problem) -> Floats:
    centers = centers[np.lexsort(centers.T[::-1])]
    return centers[canonical_order(centers, problem.random.at("order"))]


def oracle_centers(problem: Problem, draft: Draft) -> Floats:
    """The oracle's centres, free of its float noise and of the order it listed them in."""
    settings, oracle, coreset = problem.settings, problem.options.oracle, draft.coreset
    k, centers = settings.n_clusters, draft.centers
    if len(coreset) < k:
        warnings.warn(
            f"The tree collapsed to {len(coreset)} cell{'s' * (len(coreset) > 1)}, fewer than "
            f"n_clusters={k}, so some centres are repeats and their clusters are empty. "
            "Lower n_clusters or epsilon, and check any bounds and opt.",
            DataWarning,
            stacklevel=2,
        )
    elif oracle is not None:
        centers = _ask(oracle, coreset, k, problem.random.at("oracle").key >> 33)
    # One grid for all centres, so that snapping does not depend on their order.
    steps, random = draft.units * CORESET.oracle_step, problem.random.at("snap")
    snapped = np.array([round_to_grid(center, steps, random) for center in centers])
    return in_shared_order(snapped, problem)
