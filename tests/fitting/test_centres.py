"""Centres that could be rows, at a cost that respects the gain, for any number of clusters."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from samecluster import ReplicabilityWarning, ReplicableKMeans


def fits(k, rows, seeds=8, **parameters):
    return [ReplicableKMeans(k, random_state=seed, **parameters).fit(rows) for seed in range(seeds)]


@pytest.mark.parametrize("scale", [None, "std"])
def test_signs_and_shares_stay_possible(scale):
    rng = np.random.default_rng(0)
    money = rng.lognormal(5, 1.5, (2000, 2)) * (rng.random((2000, 2)) < 0.5)
    rows = np.column_stack([money, -money[:, 0], money[:, 1] > 2000, rng.beta(9, 0.05, 2000)])
    centers = np.vstack([fit.cluster_centers_ for fit in fits(5, rows, scale=scale)])
    assert (centers * [1, 1, -1, 1, 1] >= 0).all()
    assert (centers[:, 3:] <= 1).all()
    assert (
        min(fit.cluster_centers_[:, :2].min() for fit in fits(5, rows, scale=scale, protocol=1)) < 0
    )


def test_a_tight_cluster_moves_within_its_own_deviation():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(0, 1, (1500, 2)), rng.normal([60, 0], [12, 30], (500, 2))])
    for fit in fits(2, rows):
        tight = fit.labels_[0]
        own = np.hypot(rows[fit.labels_ == tight].std(axis=0), 0.1 * rows.std(axis=0))
        assert (np.abs(fit.cluster_centers_ - fit.cluster_means_)[tight] < 1.1 * own).all()


@pytest.mark.parametrize("bounds", [(1, None), (1, np.inf), ([1, None, -np.inf], None)])
def test_bounds_may_be_open(blobs, bounds):
    fit = ReplicableKMeans(3, bounds=bounds).fit(blobs)
    assert fit.cluster_centers_[:, 0].min() >= 1
    assert fit.cluster_centers_.max() > 5


@pytest.mark.parametrize("d", [60, 300])
def test_most_of_a_small_gain_is_kept(d):
    rows = np.random.default_rng(0).normal(size=(1500, d))
    rows[:, :3] *= 2
    whole = rows.var(axis=0).sum() * len(rows)
    for fit in fits(4, rows, seeds=3):
        assert (whole - fit.inertia_) / (whole - fit.inertia_ / fit.rounding_cost_) > 0.8


def test_many_touching_clusters_are_found():
    truth = 4.25 * np.indices((7, 7)).reshape(2, -1).T
    rows = np.repeat(truth, 100, axis=0) + np.random.default_rng(0).normal(size=(4900, 2))
    best = KMeans(49, init=truth, n_init=1).fit(rows).inertia_
    assert np.mean([fit.inertia_ / fit.rounding_cost_ for fit in fits(49, rows, 3)]) < 1.02 * best


def test_one_hot_rows_with_nearly_a_cluster_each():
    rows = np.eye(50)[np.random.default_rng(0).integers(50, size=2000)]
    best = KMeans(45, n_init=10, random_state=0).fit(rows).inertia_
    assert max(fit.inertia_ for fit in fits(45, rows, 3)) < 1.07 * best


def test_epsilon_zero_rounds_nothing_and_says_that_new_rows_will_differ(blobs):
    with pytest.warns(ReplicabilityWarning, match="new rows will not match"):
        fit = ReplicableKMeans(3, epsilon=0, scale="std", rho=0.1).fit(blobs)
    np.testing.assert_allclose(fit.cluster_centers_, fit.cluster_means_, atol=1e-2)
    np.testing.assert_allclose(fit.scale_, blobs.std(axis=0), rtol=1e-9)
    assert fit.rho_ == 1
    assert (
        ReplicableKMeans(3, epsilon=0, scale="std").fit(blobs[::-1]).fingerprint_
        == fit.fingerprint_
    )


@pytest.mark.parametrize("d", [2, 200])
def test_n_init_and_max_iter_are_real(d):
    rows = np.random.default_rng(0).normal(size=(9000 // d * 20, d))[:8000]
    short, long = (
        ReplicableKMeans(7, epsilon=0, n_init=starts, max_iter=steps).fit(rows)
        for starts, steps in ((1, 1), (4, 30))
    )
    assert short.n_iter_ == 1 <= long.n_iter_ <= 30
    assert long.inertia_ < short.inertia_
    assert ReplicableKMeans(n_init="auto").settings() == ReplicableKMeans().settings()
