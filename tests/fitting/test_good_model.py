"""A good model: at any size, in any units, with centres that a person can read."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, make_blobs

from benchmarks.populations import population
from samecluster import DataWarning, ReplicableClustering, ReplicableKMeans, ReplicableKMedians

pytestmark = pytest.mark.usefixtures("without_same_id")


def best_cost(rows, k):
    return KMeans(k, n_init=10, random_state=0).fit(rows).inertia_


def mean_cost(rows, k, seeds=12, **parameters):
    fits = [ReplicableKMeans(k, random_state=seed, **parameters).fit(rows) for seed in range(seeds)]
    return np.mean([fit.inertia_ for fit in fits])


RNG = np.random.default_rng(0)
TABLES = {
    "50 rows": (RNG.normal(size=(50, 2)), 5),
    "k + 1 rows": (RNG.normal(size=(9, 2)), 8),
    "one cluster": (RNG.normal(size=(200, 3)), 1),
    "one column": (RNG.exponential(size=(2000, 1)), 6),
    "long tail": (RNG.lognormal(0, 2, (5000, 3)), 8),
    "iris": (load_iris().data, 3),
    "small distant clusters": (population("unequal")[:10_000], 6),
    "30 clusters": (make_blobs(3000, 2, centers=30, cluster_std=0.3, random_state=1)[0], 30),
}


@pytest.mark.parametrize("name", TABLES)
def test_cost_is_near_one_plus_epsilon(name):
    rows, k = TABLES[name]
    assert mean_cost(rows, k) < 1.075 * best_cost(rows, k)


def test_cost_in_many_columns():
    rows = load_digits().data
    assert mean_cost(rows, 10, seeds=3) < 1.06 * best_cost(rows, 10)


@pytest.mark.parametrize("epsilon", [0.002, 0.3])
def test_epsilon_sets_the_cost(blobs, epsilon):
    extra = mean_cost(blobs, 3, method="direct", epsilon=epsilon) / best_cost(blobs, 3) - 1
    assert 0.4 * epsilon < extra < 1.2 * epsilon


@pytest.mark.parametrize(
    ("factor", "offset"), [(1e-30, 0), (1e30, 0), (1e-90, 0), (1e90, 0), (1, [1e9, 0, -1e12])]
)
def test_units_and_offsets_do_not_matter(blobs, factor, offset):
    assert mean_cost(blobs * factor + offset, 4) / factor**2 < 1.075 * best_cost(blobs, 4)


@pytest.mark.parametrize("far", [999, 3e4, 99999, 1e6, 1e15, 1e25, 1.2345e30, 9.97e36])
@pytest.mark.parametrize("columns", [1, 2])
def test_a_sentinel_value_takes_one_cluster_and_spoils_no_other(far, columns):
    rng = np.random.default_rng(0)
    rows = 10.0 * rng.integers(2, size=(500, 2)) + rng.normal(size=(500, 2))
    rows[0, :columns] = far
    limit = 1.075 * best_cost(rows[1:], 4)
    assert mean_cost(rows, 5, seeds=10, method="direct") < limit
    # The default blurs the sentinel's own centre, so it is judged on the other rows.
    fits = [ReplicableKMeans(5, random_state=seed).fit(rows) for seed in range(3)]
    assert all(fit.cluster_sizes_[fit.labels_[0]] == 1 for fit in fits)
    assert -np.mean([fit.score(rows[1:]) for fit in fits]) < limit


@pytest.mark.parametrize("power", [1, 1.5, 3, 8])
def test_other_powers_are_near_their_own_optimum(power):
    rows = np.random.default_rng(0).exponential(size=(500, 2))

    def cost(flat):
        return np.sum(
            np.linalg.norm(rows[:, None] - flat.reshape(3, 2), axis=2).min(axis=1) ** power
        )

    fits = [ReplicableClustering(3, power=power, random_state=seed).fit(rows) for seed in range(10)]
    starts = [fit.cluster_centers_ for fit in fits[:3]] + [rows[i : i + 3] for i in (0, 3, 6)]
    best = min(minimize(cost, start.ravel(), method="Powell").fun for start in starts)
    assert fits[0].inertia_ == pytest.approx(cost(fits[0].cluster_centers_), rel=1e-6)
    assert np.mean([fit.inertia_ for fit in fits]) < 1.075 * best


def test_a_very_high_power_does_not_overflow(blobs):
    fit = ReplicableClustering(3, power=200).fit(blobs * 1e6)
    assert sorted(fit.cluster_centers_.argmax(axis=1)) == [0, 1, 2]
    assert 0.5 < fit.rounding_cost_ < 1.5


def test_k_medians_resists_outliers(blobs):
    rows = np.vstack([blobs, [[300, 300, 300]]])
    assert ReplicableKMedians(3).fit(rows).cluster_centers_.max() < 10
    assert ReplicableKMeans(3).fit(rows).cluster_centers_.max() > 100


def test_diamond_centres_are_readable():
    rows = population("diamonds")
    for seed in range(6):
        fit = ReplicableKMeans(5, random_state=seed).fit(rows)
        assert (np.abs(fit.cluster_centers_ - fit.cluster_means_) < rows.std(axis=0) / 2).all()
        assert (fit.cluster_centers_ > 0).all()


@pytest.mark.parametrize("parameters", [{}, {"scale": "std"}, {"scale": 3}, {"n_components": 3}])
def test_a_constant_column_comes_back_exactly(blobs, parameters):
    fit = ReplicableKMeans(3, **parameters).fit(np.insert(blobs, 1, 0.1, axis=1))
    assert fit.cluster_centers_[:, 1].tolist() == fit.cluster_means_[:, 1].tolist() == [0.1] * 3


@pytest.mark.parametrize("scale", [None, "std"])
def test_k_distinct_rows_are_the_centres(scale):
    rows = np.tile([[0.3, 1e9], [0.1, 7.0], [0.2, -1.0]], (5, 1))
    fit = ReplicableKMeans(3, scale=scale).fit(rows)
    np.testing.assert_array_equal(fit.cluster_centers_[fit.labels_], rows)
    assert (fit.inertia_, fit.rounding_cost_) == (0, 1)
    with pytest.warns(DataWarning, match="only 3 distinct rows"):
        more = ReplicableKMeans(5, scale=scale).fit(rows)
    np.testing.assert_array_equal(np.unique(more.cluster_centers_, axis=0), fit.cluster_centers_)


def test_bounds_clip_rows_and_hold_centres(blobs):
    low, high = [0, -1, 0], [5, 9, 0.5]
    for seed in range(5):
        fit = ReplicableKMeans(4, bounds=(low, high), epsilon=0.5, random_state=seed)
        assert fit.fit(blobs).fingerprint_ == fit.fit(blobs.clip(low, high)).fingerprint_
        np.testing.assert_array_equal(fit.cluster_centers_, fit.cluster_centers_.clip(low, high))
        np.testing.assert_array_equal(fit.predict(blobs), fit.labels_)


def test_standard_scales_are_near_the_deviations(blobs):
    rows = blobs * [1e-8, 1, 1e8]
    fit = ReplicableKMeans(3, scale="std").fit(rows)
    assert np.abs(np.log2(fit.scale_ / rows.std(axis=0))).max() <= 0.5
    assert sorted((fit.cluster_centers_ / [1e-8, 1, 1e8]).argmax(axis=1)) == [0, 1, 2]
