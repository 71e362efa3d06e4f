"""The direct method under protocol 3: from given centres, and with nothing new."""

import numpy as np
import pytest
from scipy import sparse

from samecluster import DataWarning, ReplicableClustering, ReplicableKMeans

ORDER = [2, 0, 1]
CENTERS = 6.0 * np.eye(3)[ORDER]


@pytest.mark.parametrize("method", ["direct", "coreset"])
def test_protocol_3_changes_no_centre_without_a_new_setting(blobs, method):
    new, usual = (ReplicableKMeans(3, method=method, protocol=p, rho=1) for p in (3, None))
    assert (new.fit(blobs).cluster_centers_ == usual.fit(blobs).cluster_centers_).all()


@pytest.mark.parametrize(
    "parameters",
    [{}, {"power": 1}, {"power": 3}, {"scale": "std"}, {"metric": "cosine"}, {"missing": "skip"}],
    ids=str,
)
def test_cluster_j_grows_from_centre_j(blobs, parameters):
    model = ReplicableClustering(3, init=CENTERS + 1.5, rho=1, **parameters).fit(blobs)
    assert (model.labels_ == np.argsort(ORDER)[blobs.argmax(axis=1)]).mean() > 0.99
    assert model.rounding_cost_ < 1.2
    if "metric" not in parameters:
        assert np.abs(model.cluster_centers_ - CENTERS).max() < 1


def test_wide_sparse_rows_keep_their_ids_and_the_bits_of_dense_ones(blobs):
    rows = np.tile(np.where(blobs > 3, blobs, 0), 120)
    model = ReplicableKMeans(3, init=np.tile(CENTERS, 120), rho=1)
    assert model.fit(rows).fingerprint_ == model.fit(sparse.csr_array(rows[::-1])).fingerprint_
    assert model.cluster_centers_[:, :3].argmax(axis=1).tolist() == ORDER


def test_two_samples_from_one_start_usually_share_their_bits():
    matches = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        model = ReplicableKMeans(2, init=[[5.0], [1.0]], random_state=seed, rho=1)
        samples = rng.normal(size=(2, 20_000, 1)) + 6 * rng.integers(2, size=(2, 20_000, 1))
        matches += len({model.fit(rows).rounded().fingerprint_ for rows in samples}) == 1
    assert matches >= 4


def test_a_centre_that_gets_no_rows_keeps_its_place(blobs):
    with pytest.warns(DataWarning, match="1 of the 4 clusters hold no rows"):
        model = ReplicableKMeans(4, init=np.vstack([[50, 50, 50], CENTERS]), rho=1).fit(blobs)
    np.testing.assert_allclose(model.cluster_centers_[0], 50, atol=3)
    assert model.cluster_centers_[1:].argmax(axis=1).tolist() == ORDER


def test_few_distinct_rows_keep_the_given_order():
    model = ReplicableKMeans(3, init=CENTERS + 1, rho=1).fit(np.tile(6 * np.eye(3), (5, 1)))
    assert (model.cluster_centers_ == CENTERS).all()


def test_max_iter_limits_the_steps():
    rows = np.arange(200.0)[:, None]
    model = ReplicableKMeans(2, init=[[0.0], [1.0]], epsilon=0, rho=1)
    np.testing.assert_allclose(model.fit(rows).cluster_centers_, [[49.5], [149.5]], atol=1)
    model.set_params(max_iter=1).fit(rows)
    np.testing.assert_allclose(model.cluster_centers_, [[0], [100]], atol=1e-6)
    assert model.n_iter_ == 1
