import numpy as np
import pytest

from samecluster import (
    ReplicableClustering,
    ReplicableKCenters,
    ReplicableKMeans,
    ReplicableKMedians,
    audit,
    plan,
    refresh,
    verify,
)

ESTIMATORS = {
    "medians": ReplicableKMedians(3),
    "cubes": ReplicableClustering(3, power=3),
    "coreset": ReplicableKMeans(3, method="coreset"),
    "centers": ReplicableKCenters(3, outlier_fraction=0.05),
    "scaled and projected": ReplicableKMeans(3, scale="std", n_components=2, bounds=(-50, 50)),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_kind_of_model_is_verified_refreshed_audited_and_planned(blobs, name):
    centers = np.column_stack([blobs.centers, [0, 8, 4]])
    rows, fresh = blobs(3000, 0, centers), blobs(3000, 1, centers)
    model = ESTIMATORS[name].fit(rows)
    same = verify(model, fresh)
    assert (same.verdict, same.population_changed) == ("holds", False)

    moved = refresh(model, fresh + 2)
    assert not moved.kept
    assert type(moved.model) is type(model)
    np.testing.assert_array_equal(moved.model.predict(centers + 2), model.predict(centers))

    assert 0.95 < audit(rows, model, n_trials=2).cost < 1.4
    assert 0.95 < plan(rows, model, n_seeds=1).cost < 1.4
