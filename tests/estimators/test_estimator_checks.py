import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from samecluster import ReplicableClustering, ReplicableKMeans, ReplicableKMedians


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
@parametrize_with_checks(
    [
        ReplicableKMeans(),
        ReplicableKMeans(3, scale="std"),
        ReplicableKMeans(3, transforms="asinh", missing="impute"),
        ReplicableKMedians(3, protocol=1),
        ReplicableClustering(3, power=3),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
