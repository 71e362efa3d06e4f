"""Turn the models, data and parameters that users pass into what the diagnostics work on."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from samecluster import estimators
from samecluster.errors import InputError
from samecluster.estimators.base import ReplicableEstimator
from samecluster.inputs.centers import is_model_path, read_centers
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.claim import Claim
from samecluster.model.formats import read_model
from samecluster.model.parameters import one_of
from samecluster.model.placing import readable
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel, SampleReport
from samecluster.model.settings import Options, Settings

ModelLike = ReplicableEstimator | FittedModel | str | os.PathLike[str]
Progress = Callable[[int], None]

_MOST_CENTERS_IN_A_FILE = 256  # more are probably the data, given first by mistake
_ESTIMATORS: dict[str, type[ReplicableEstimator]] = {
    "kmeans": estimators.ReplicableKMeans,
    "kmedians": estimators.ReplicableKMedians,
    "kcenters": estimators.ReplicableKCenters,
    "power": estimators.ReplicableClustering,
}


def fitted_model(model: ModelLike) -> FittedModel:
    if isinstance(model, FittedModel):
        return model
    if isinstance(model, str | os.PathLike):
        return read_model(model)
    if not isinstance(model, ReplicableEstimator):
        raise InputError(
            "A model must be a fitted samecluster estimator or the path of a model file, "
            f"got {type(model).__name__}."
        )
    if not hasattr(model, "fitted_model_"):
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
    return model.fitted_model_


def any_model(model: Any) -> FittedModel:
    """Foreign centres are taken as k-means centres in the data's own units."""
    if is_model_path(model) or isinstance(model, ReplicableEstimator | FittedModel):
        return fitted_model(model)
    centers, columns = read_centers(model)
    k = len(centers)
    if isinstance(model, str | os.PathLike) and k > _MOST_CENTERS_IN_A_FILE:
        raise InputError(
            f"{model} is not a samecluster model file, and its {k:,} rows are too many for a table "
            "of centres. The model comes first, then the data."
        )
    sizes, n_rows, inertia = np.full(k, np.nan), math.nan, math.nan
    if hasattr(model, "labels_") and hasattr(model, "inertia_"):
        sizes = np.bincount(model.labels_, minlength=k).astype(np.float64)
        n_rows, inertia = float(sizes.sum()), float(model.inertia_)
    sample = SampleReport(int(np.nan_to_num(n_rows)), n_rows, inertia, sizes, centers, 1.0)
    return FittedModel(Model(Settings(k).for_columns(centers.shape[1]), centers), sample, columns)


def claim_of(fitted: FittedModel) -> Claim | None:
    """None for a model that no other site could find."""
    with suppress(InputError):
        return Claim.of(fitted)
    return None


def options_of(
    model: ModelLike, fitted: FittedModel, weight_kind: str | None, n_jobs: int | None
) -> Options:
    """An estimator's own options, which include its oracle, with any that were given instead."""
    own = Options(fitted.rho_limit or Options.rho, fitted.sample.weight_kind)
    if isinstance(model, ReplicableEstimator):
        own = model._own_options()
    return replace(
        own,
        weight_kind=own.weight_kind if weight_kind is None else weight_kind,
        n_jobs=own.n_jobs if n_jobs is None else n_jobs,
    )


@contextmanager
def open_like(
    fitted: FittedModel, X: Any, sample_weight: Any, n_jobs: int | None, groups: Any = None
) -> Iterator[Rows]:
    """The rows of `X`, with the model's columns in the model's order, and its weights.

    Their source has NaN for each coded blank, and lacks any row that the model cannot measure.
    """
    with open_rows(X, sample_weight, n_jobs, ColumnRequest.by(fitted), groups=groups) as rows:
        yield replace(rows, source=readable(rows.source, fitted.model.space))


def _is_model_path(value: Any) -> bool:
    """Data may be JSON too, but a model file names its format."""
    if not (isinstance(value, str | os.PathLike) and os.fspath(value).lower().endswith(".json")):
        return False
    with suppress(OSError), Path(value).open("rb") as stream:
        return b'"samecluster-' in stream.read(4096)
    return True


def _is_data(value: Any) -> bool:
    return not (isinstance(value, ReplicableEstimator | Integral | None) or _is_model_path(value))


def _estimator(given: Any, parameters: dict[str, Any]) -> ReplicableEstimator:
    if isinstance(given, str | os.PathLike):
        return estimators.load(given)
    if isinstance(given, ReplicableEstimator):
        return given
    if given is not None:
        raise InputError(
            "estimator must be a samecluster estimator, the path of a model file or a number of "
            f"clusters, got {type(given).__name__}."
        )
    if "n_clusters" not in parameters:
        raise InputError("Give n_clusters, or an estimator to take the settings from.")
    objective = one_of("objective", parameters.pop("objective", "power"), *_ESTIMATORS)
    return _ESTIMATORS[objective]()


def data_and_settings(
    X: Any, estimator: Any, parameters: dict[str, Any]
) -> tuple[Any, Settings, Options, ColumnRequest]:
    """The data, what to fit to it, and what to take from it if `estimator` is fitted.

    The estimator may come first, as it does in `verify`.
    """
    if isinstance(X, ReplicableEstimator) or (_is_model_path(X) and _is_data(estimator)):
        X, estimator = estimator, X
    if X is None:
        raise InputError("Give the data as well as the estimator.")
    parameters = dict(parameters)
    if isinstance(estimator, Integral):
        estimator, parameters["n_clusters"] = None, estimator
    template = _estimator(estimator, parameters)
    known = template.get_params(deep=False)
    if unknown := sorted(parameters.keys() - known.keys()):
        raise InputError(f"Unknown parameter {unknown[0]!r}. Choose from {', '.join(known)}.")
    chosen = type(template)(**known | parameters)
    settings = chosen.settings()
    wanted = chosen._start().wanted(settings)
    if (fitted := getattr(template, "fitted_model_", None)) is not None:
        names = fitted.columns, fitted.weights_column, fitted.groups_column
        wanted = replace(ColumnRequest.of(settings, *names), reads_like=fitted)
    return X, settings, chosen.options(), wanted
