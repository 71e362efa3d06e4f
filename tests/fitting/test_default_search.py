"""The default search: a good clustering first, and within that, ids that stay put."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from samecluster import ReplicableKMeans
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.search.auto.far_groups import GroupBars, far_group
from samecluster.fitting.search.auto.points import Points
from samecluster.fitting.search.auto.search import AutoSearch
from samecluster.model.settings import Settings

pytestmark = pytest.mark.filterwarnings(
    "ignore::samecluster.DataWarning", "ignore::samecluster.ReplicabilityWarning"
)


def fitted(rows, k, seed=0, weights=None, **parameters):
    return ReplicableKMeans(k, random_state=seed, **parameters).fit(rows, sample_weight=weights)


def points_of(rows):
    return Points.of_rows(rows, np.ones(len(rows)))


def minority(rng, n):
    """The first 6% stand out in one column, and a shared factor spreads all rows further."""
    rows = rng.normal(size=(n, 7)) + 0.8 * rng.normal(size=(n, 1))
    rows[: n * 6 // 100, 0] += 6.4
    return rows / np.sqrt([3.95, *[1.64] * 6])


def far(rng, n):
    rows = rng.normal(size=(n, 4))
    rows[: n // 100, 0] += 12
    return rows


def mixture(rng, n, k, d, spread=8.0):
    centers = spread * np.random.default_rng([k, d]).normal(size=(k, d))
    return centers[np.arange(n) % k] + rng.normal(size=(n, d))


def has_own_cluster(labels, size):
    """Whether the first rows fill most of one cluster, and lie mostly in it."""
    counts = np.bincount(labels[:size])
    return counts.max() > 0.7 * max(size, np.sum(labels == counts.argmax()))


def cost_of(rows, labels):
    return sum(rows[labels == j].var(axis=0).sum() * np.sum(labels == j) for j in set(labels))


@pytest.mark.parametrize(
    ("draw", "k", "size", "least"), [(minority, 4, 120, 0.85), (far, 5, 20, 0.8)], ids=["6%", "1%"]
)
def test_a_small_group_is_found_while_ids_and_gain_are_kept(draw, k, size, least):
    found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        first, second, others = (draw(rng, 2000) for _ in range(3))
        model, best = fitted(first, k, seed), KMeans(k, n_init=5, random_state=0).fit(first)
        labels = model.predict(others)
        assert has_own_cluster(labels, size)
        gains = [others.var(axis=0).sum() * 2000 + each.score(others) for each in (model, best)]
        alike = [np.mean(labels == fitted(second, k, s).predict(others)) for s in (seed, seed + 99)]
        found.append([*alike, model.same_id_, gains[0] / gains[1]])
    same, with_another_seed, estimate, gain = np.mean(found, axis=0)
    assert same > least
    assert with_another_seed < 0.5
    assert abs(estimate - same) < 0.1
    assert gain > 0.99


def test_a_small_group_is_found_among_rows_too_many_to_hold():
    rows = minority(np.random.default_rng(0), 40_000)
    assert all(has_own_cluster(fitted(rows, 4, seed).labels_, 2400) for seed in range(3))


def among_noise(rng, n, k, d):
    """Each cluster stands out in a column of its own, and all columns are standardised."""
    rows = rng.normal(size=(n, d)) + 5 * np.eye(k, d)[np.arange(n) % k]
    return rows / rows.std(axis=0)


@pytest.mark.parametrize(
    ("n", "k", "d"), [(1500, 3, 60), (1500, 6, 140), (40_000, 2, 24)], ids=["rows", "wide", "cells"]
)
def test_clusters_are_found_among_columns_of_noise_and_keep_their_ids(n, k, d):
    found = []
    for seed in range(8 if n < 10_000 else 3):
        first, second = (among_noise(np.random.default_rng([seed, i]), n, k, d) for i in (0, 1))
        model, other = fitted(first, k, seed), fitted(second, k, seed)
        labels = model.predict(second)
        truth = adjusted_rand_score(labels, np.arange(n) % k)
        found.append([truth, np.mean(labels == other.labels_), model.same_id_])
    assert (np.mean(found, axis=0) > [0.9, 0.75, 0.65]).all()


@pytest.mark.parametrize(
    ("k", "d", "spread"), [(5, 100, 0.22), (20, 200, 0.3)], ids=["rows", "wide"]
)
def test_clusters_that_differ_a_little_in_many_columns_keep_their_gain(k, d, spread):
    gains = []
    for seed in range(4):
        rows, others = np.split(mixture(np.random.default_rng(seed), 6000, k, d, spread), 2)
        truth = np.array([rows[j::k].mean(axis=0) for j in range(k)])
        fits = fitted(rows, k, seed), KMeans(k, init=truth, max_iter=1).fit(rows)
        gains.append([others.var(axis=0).sum() * len(others) + x.score(others) for x in fits])
    own, best = np.mean(gains, axis=0)
    assert own > 0.92 * best


def test_a_clumpy_column_does_not_displace_a_better_clustering():
    rng = np.random.default_rng(0)
    rows = np.column_stack([1.1 * rng.choice([-1, 1], 2000), rng.normal(size=(2000, 2)) * [1.6, 1]])
    for seed in range(4):
        labels = fitted(rows, 2, seed, epsilon=0).labels_
        assert adjusted_rand_score(labels, rows[:, 1] > 0) > 0.7


def test_the_bits_of_a_search_led_by_columns_depend_on_the_rows_alone():
    rng = np.random.default_rng(0)
    rows, counts = among_noise(rng, 1500, 6, 140).astype(np.float32), rng.integers(1, 3, size=1500)
    copies = rng.permutation(np.repeat(rows, counts, axis=0)).astype(np.float64)
    fits = fitted(rows, 6, 0, counts), fitted(copies, 6), fitted(sparse.csr_array(copies), 6)
    assert len({each.fingerprint_ for each in fits}) == 1
    assert "start" in fits[0].fitted_model_.sample.trace


def test_two_seeds_agree_where_the_data_decides():
    rows = minority(np.random.default_rng(0), 3000)
    first, *others = (fitted(rows, 4, seed).labels_ for seed in range(6))
    assert np.mean([adjusted_rand_score(first, each) for each in others]) > 0.8


def test_the_seed_cuts_a_featureless_cloud():
    rng, shares = np.random.default_rng(0), []
    for seed in range(6):
        first, second = rng.normal(size=(2, 3000, 10))
        shares.append(
            np.mean(fitted(first, 5, seed).labels_ == fitted(second, 5, seed).predict(first))
        )
    assert np.mean(shares) > 0.68


def test_a_group_gets_no_centre_that_would_save_much_more_elsewhere():
    rows = far(np.random.default_rng(0), 2000)
    rows[1::2, 1] += 10
    for seed in range(4):
        assert adjusted_rand_score(fitted(rows, 2, seed).labels_, np.arange(2000) % 2) > 0.99


@pytest.mark.parametrize(("shift", "is_group"), [(0.0, False), (4.0, False), (6.5, True)])
def test_a_group_must_lie_about_five_deviations_out(shift, is_group):
    rows = np.random.default_rng(0).normal(size=(3000, 5))
    rows[:90, 0] += shift
    for seed in range(5):
        shares = far_group(points_of(rows), 0, GroupBars.of(4, SharedRandom(seed)))
        assert (shares is not None) == is_group
        assert not is_group or (shares[:90].mean() > 0.9 and shares[90:].sum() < 2)


@pytest.mark.parametrize("count", [1, 255, 700])
def test_a_step_without_sharing_is_a_lloyd_step(count):
    rng = np.random.default_rng(0)
    rows, centers = 1e9 + rng.normal(size=(count, 5)), 1e9 + rng.normal(size=(3, 5))
    squared = np.square(rows[:, None] - centers).sum(axis=2)
    labels, step = squared.argmin(axis=1), points_of(rows).step(centers)
    means = [rows[labels == j].mean(axis=0) if j in labels else centers[j] for j in range(3)]
    np.testing.assert_allclose(step.means, means, rtol=0, atol=1e-5)
    np.testing.assert_allclose(step.masses, np.bincount(labels, minlength=3) / count)
    assert (step.cost, step.shared) == (pytest.approx(squared.min(axis=1).mean()), 0)


@pytest.mark.parametrize(("k", "d"), [(12, 2), (20, 10), (40, 3)])
def test_clusters_that_lie_apart_are_all_found(k, d):
    rows = mixture(np.random.default_rng(0), 60 * k, k, d, spread=60)
    for seed in range(3):
        assert adjusted_rand_score(fitted(rows, k, seed).labels_, np.arange(60 * k) % k) > 0.98


@pytest.mark.parametrize("value", [1e3, 1e30])
@pytest.mark.parametrize(
    ("n", "d"), [(600, 3), (9000, 3), (300, 200)], ids=["rows", "cells", "wide"]
)
def test_a_far_outlier_leaves_the_other_clusters_whole(n, d, value):
    rows, truth = mixture(np.random.default_rng(0), n, 4, d, spread=20), np.arange(n) % 4
    rows[0], truth[0] = value, 4
    assert adjusted_rand_score(fitted(rows, 5).labels_, truth) == 1


@pytest.mark.parametrize("d", [5, 200])
def test_rows_of_zeros_keep_one_id_and_hide_no_cluster(d):
    for seed in range(3):
        rows, truth = np.zeros((6000, d)), np.full(6000, 3)
        rows[:60], truth[:60] = mixture(np.random.default_rng(seed), 60, 3, d), np.arange(60) % 3
        labels = fitted(sparse.csr_array(rows), 4, seed).labels_
        assert adjusted_rand_score(labels[:100], truth[:100]) == 1
        assert labels[-1] == 0


@pytest.mark.parametrize(
    ("rows", "k"),
    [
        (np.random.default_rng(0).normal(size=(19, 3)), 18),
        (np.random.default_rng(0).integers(5, size=(2000, 2)).astype(float), 22),
    ],
    ids=["few rows", "duplicates"],
)
def test_nearly_as_many_clusters_as_distinct_rows_leave_none_empty(rows, k):
    labels, best = fitted(rows, k).labels_, KMeans(k, n_init=10, random_state=0).fit(rows)
    assert len(set(labels)) == k
    assert cost_of(rows, labels) < 1.1 * best.inertia_


@pytest.mark.parametrize(
    ("n", "d"), [(1500, 4), (9000, 4), (300, 150)], ids=["rows", "cells", "wide"]
)
def test_equal_rows_give_equal_bits(n, d):
    rng = np.random.default_rng(0)
    rows = np.hstack([far(rng, n), rng.normal(size=(n, d - 4))]) * (rng.random((n, d)) < 0.9)
    counts = rng.integers(1, 3, size=n)
    copies = rng.permutation(np.repeat(rows, counts, axis=0))
    fits = [
        fitted(rows, 5, weights=counts, n_jobs=1),
        fitted(copies, 5, n_jobs=2),
        fitted(sparse.csr_array(copies), 5),
    ]
    assert len({each.fingerprint_ for each in fits}) == 1


def test_a_column_that_is_constant_at_one_site_changes_no_id():
    rows = np.column_stack([np.zeros(2000), far(np.random.default_rng(0), 2000)])
    other = rows.copy()
    other[-1, 0] = 0.01
    for seed in range(3):
        assert np.mean(fitted(rows, 5, seed).labels_ == fitted(other, 5, seed).labels_) > 0.97


def test_a_given_start_changes_no_more_ids_than_scikit_learn_does():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        model, later = fitted(minority(rng, 2000), 6, seed), minority(rng, 2000) + 0.05
        fits = fitted(later, 6, seed, init=model), KMeans(6, init=model.cluster_centers_).fit(later)
        ours, theirs = (np.mean(each.labels_ != model.predict(later)) for each in fits)
        assert 0 < ours <= theirs
        assert fits[0].inertia_ < 1.03 * fits[1].inertia_


def test_a_smaller_epsilon_buys_a_lower_cost():
    rows = np.random.default_rng(0).laplace(size=(2000, 6))
    usual, lower = (
        np.mean([fitted(rows, 6, seed, epsilon=epsilon).inertia_ for seed in range(3)])
        for epsilon in (0.05, 0.0)
    )
    assert lower < 0.995 * usual


def test_other_samples_decisions_lead_to_the_end_that_a_second_site_reaches():
    """Three centres for four equal clusters tie, so samples part. `confirm` lists such ends."""
    corners, parted, listed = 6.0 * np.indices((2, 2)).reshape(2, -1).T, 0, 0
    for seed in range(16):
        rng = np.random.default_rng(seed)
        search = AutoSearch(Settings(3, seed=seed), SharedRandom(seed), varies=np.ones(2, bool))
        sites = [
            points_of(corners[rng.integers(4, size=500)] + rng.normal(size=(500, 2))) for _ in "ab"
        ]
        ours, theirs = (search.run(site, site).centers for site in sites)
        if np.abs(ours - theirs).max() > 1.5:
            ends = search.other_ends(sites[0].cell_cost, 500, 20)
            parted += 1
            listed += any(np.abs(end - theirs).max() < 1.5 for end in ends)
    assert parted >= 4
    assert listed >= 0.75 * parted
