import numpy as np
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_info, threadpool_limits

from samecluster import DataWarning, InputError, ReplicableKMeans

ROWS = make_blobs(2000, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)[0]


def fitted(oracle, rows=ROWS):
    return ReplicableKMeans(3, method="coreset", oracle=oracle, n_jobs=1).fit(rows)


def kmeans(points, weights, k, seed):
    return (
        KMeans(k, n_init=3, random_state=seed).fit(points, sample_weight=weights).cluster_centers_
    )


@pytest.mark.parametrize("oracle", [KMeans(n_init=3), DBSCAN(6, min_samples=1), kmeans])
def test_any_weighted_clusterer_will_do(oracle):
    model = fitted(oracle)
    assert model.rounding_cost_ <= 1.08
    assert model.coreset_ == fitted(None).coreset_
    assert model.fingerprint_ == fitted(oracle, ROWS[::-1]).fingerprint_
    assert not hasattr(oracle, "labels_")


def test_float_noise_and_the_order_of_centers_do_not_reach_the_fingerprint():
    rng = np.random.default_rng(0)

    def noisy(*arguments):
        return rng.permutation(kmeans(*arguments) * (1 + 1e-14 * rng.normal(size=(3, 2))))

    assert {fitted(noisy).fingerprint_ for _ in range(4)} == {fitted(kmeans).fingerprint_}


def test_the_oracle_gets_one_thread_and_its_own_copy():
    threads = []

    def careless(points, weights, k, seed):
        threads.extend(pool["num_threads"] for pool in threadpool_info())
        centers = kmeans(points, weights, k, seed)
        points[:], weights[:] = 0, 0
        return centers

    with threadpool_limits(2):
        assert fitted(careless).coreset_ == fitted(None).coreset_
    assert set(threads) == {1}


@pytest.mark.parametrize(
    ("oracle", "cause"),
    [
        (lambda *_: 1 / 0, "oracle failed.*ZeroDivisionError"),
        (lambda *_: np.full((3, 2), np.nan), "NaN"),
        (lambda *_: np.zeros((2, 2)), r"shape \(2, 2\), not \(3, 2\)"),
        (lambda *_: None, "shape"),
        (AgglomerativeClustering(), "does not accept sample_weight"),
        (KMeans, "instance"),
        ("kmeans", "clusterer or a function"),
    ],
)
def test_a_broken_oracle_is_named(oracle, cause):
    with pytest.raises(InputError, match=cause):
        fitted(oracle)


def test_a_poor_oracle_warns():
    with pytest.warns(DataWarning, match="oracle may be at fault"):
        fitted(lambda points, weights, k, seed: np.zeros((k, 2)))


def test_the_direct_method_takes_no_oracle():
    with pytest.raises(InputError, match="method='coreset' only"):
        ReplicableKMeans(3, oracle=kmeans).fit(ROWS[:3])
