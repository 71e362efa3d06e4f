"""From a saved model to the estimator of its objective."""

import os

from samecluster.estimators.base import ReplicableEstimator
from samecluster.estimators.kcenters import ReplicableKCenters
from samecluster.estimators.power import ReplicableClustering, ReplicableKMeans, ReplicableKMedians
from samecluster.model.formats import read_model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Settings


def class_for(settings: Settings) -> type[ReplicableEstimator]:
    classes = ReplicableKCenters, ReplicableKMeans, ReplicableKMedians, ReplicableClustering
    return next(each for each in classes if each.can_have(settings))


def estimator_for(fitted: FittedModel) -> ReplicableEstimator:
    return class_for(fitted.model.settings).from_fitted(fitted)


def load(path: str | os.PathLike[str]) -> ReplicableEstimator:
    """Read a model file. `ModelFileError` says if it is truncated, edited or too new.

    Parameters
    ----------
    path : str or path
        A file that `save` or a command wrote, in this release or an earlier one.

    Returns
    -------
    estimator
        Fitted, and of the class of the model's objective. It has no `labels_`.

    Examples
    --------
    >>> from samecluster import ReplicableKMedians, load
    >>> ReplicableKMedians(2).fit([[0], [0], [9]] * 10).save("model.json")
    >>> type(load("model.json")).__name__
    'ReplicableKMedians'
    """
    return estimator_for(read_model(path))
