"""The scikit-learn face of the methods."""

from samecluster.estimators.loading import load
from samecluster.estimators.power import ReplicableClustering, ReplicableKMeans, ReplicableKMedians

__all__ = ["ReplicableClustering", "ReplicableKMeans", "ReplicableKMedians", "load"]
