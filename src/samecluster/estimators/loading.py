"""From a saved model to the estimator of its objective."""

import os

from samecluster.estimators.base import ReplicableEstimator
from samecluster.estimators.kcenters import ReplicableKCenters
from samecluster.estimators.power import ReplicableClustering, ReplicableKMeans, ReplicableKMedians
from samecluster.model.file import read_model
from samecluster.model.sample import FittedModel


def estimator_for(fitted: FittedModel) -> ReplicableEstimator:
    if fitted.model.settings.objective == "kcenters":
        return ReplicableKCenters.from_fitted(fitted)
    by_power = {1.0: ReplicableKMedians, 2.0: ReplicableKMeans}
    return by_power.get(fitted.model.settings.power, ReplicableClustering).from_fitted(fitted)


def load(path: str | os.PathLike[str]) -> ReplicableEstimator:
    """Read a model file. `ModelFileError` says if it is truncated, edited or too new."""
    return estimator_for(read_model(path))
