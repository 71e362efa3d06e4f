"""Anyone's clustering as a model: a fitted scikit-learn clusterer, or a table of centres."""

import math
import os
from typing import Any

import numpy as np

from samecluster.diagnostics.arguments import fitted_model
from samecluster.errors import InputError
from samecluster.estimators.base import ReplicableEstimator
from samecluster.inputs.centers import is_model_path, read_centers
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel, SampleReport
from samecluster.model.settings import Settings

_MOST_CENTERS_IN_A_FILE = 256  # more are probably the data, given first by mistake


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
