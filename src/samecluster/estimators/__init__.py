"""The scikit-learn face of the methods."""

from samecluster.estimators.kcenters import ReplicableKCenters
from samecluster.estimators.loading import load
from samecluster.estimators.power import ReplicableClustering, ReplicableKMeans, ReplicableKMedians

__all__ = [
    "ReplicableClustering",
    "ReplicableKCenters",
    "ReplicableKMeans",
    "ReplicableKMedians",
    "load",
]
