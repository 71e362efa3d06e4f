"""Anyone's clustering as a model: a fitted scikit-learn clusterer, or a table of centres."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from samecluster.diagnostics.arguments import fitted_model
from samecluster.errors import InputError
from samecluster.estimators.base import ReplicableEstimator
from samecluster.exact.sparse import dense
from samecluster.inputs.opening import open_rows
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel, SampleReport
from samecluster.model.settings import Settings
from samecluster.sources.checks import require_finite

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".npy")
_MOST_CENTERS_IN_A_FILE = 256  # more are probably the data, given first by mistake


def _is_own(model: Any) -> bool:
    if isinstance(model, str | os.PathLike):
        return Path(model).suffix.lower() not in _TABLE_SUFFIXES
    return isinstance(model, ReplicableEstimator | FittedModel)


def any_model(model: Any) -> FittedModel:
    """Foreign centres are taken as k-means centres in the data's own units."""
    if _is_own(model):
        return fitted_model(model)
    if hasattr(model, "fit") and not hasattr(model, "cluster_centers_"):
        raise InputError(
            f"This {type(model).__name__} has no cluster_centers_. Give a fitted k-means, or a "
            "table of centres. For a pipeline, give its last step, with the data as that sees it."
        )
    with open_rows(getattr(model, "cluster_centers_", model)) as rows:
        centers, columns = np.array(rows.map(dense)), rows.columns
    require_finite(centers)
    k = len(centers)
    if isinstance(model, str | os.PathLike) and k > _MOST_CENTERS_IN_A_FILE:
        raise InputError(
            f"{model} is not a samecluster model file, and its {k:,} rows are too many for a table "
            "of centres. The model comes first, then the data."
        )
    sizes, n_rows, inertia = np.full(k, np.nan), math.nan, math.nan
    if hasattr(model, "feature_names_in_"):
        columns = tuple(model.feature_names_in_)
    if hasattr(model, "labels_") and hasattr(model, "inertia_"):
        sizes = np.bincount(model.labels_, minlength=k).astype(np.float64)
        n_rows, inertia = float(sizes.sum()), float(model.inertia_)
    sample = SampleReport(int(np.nan_to_num(n_rows)), n_rows, inertia, sizes, centers, 1.0)
    return FittedModel(Model(Settings(k).for_columns(centers.shape[1]), centers), sample, columns)
