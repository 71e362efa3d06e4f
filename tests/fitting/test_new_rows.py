"""New rows, same model: usually, and the estimate of how usually is honest."""

import re
import warnings

import numpy as np
import pytest
from sklearn.datasets import load_sample_image

from samecluster import ReplicabilityWarning, ReplicableClustering, ReplicableKMeans

PIXELS = load_sample_image("china.jpg").reshape(-1, 3)[::40].astype(float)
CORNERS = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 500, axis=0)
# Every corner has the same cloud, so that four clusterings tie exactly at k = 3.
TIED = CORNERS + np.tile(np.random.default_rng(0).normal(0, 0.1, (500, 2)), (4, 1))


def fit_sample(rows, n, seed, site, **parameters):
    counts = np.random.default_rng([seed, site]).multinomial(n, np.full(len(rows), 1 / len(rows)))
    return ReplicableClustering(random_state=seed, **parameters).fit(rows, sample_weight=counts)


def pairs(rows, sizes, count, **parameters):
    return [
        [fit_sample(rows, n, seed, site, **parameters) for site, n in enumerate(sizes)]
        for seed in range(count)
    ]


@pytest.mark.parametrize(
    ("rows", "parameters"),
    [
        (PIXELS, {"n_clusters": 4}),
        (PIXELS, {"n_clusters": 4, "power": 1}),
        (PIXELS * [1, 100, 0.01], {"n_clusters": 3, "scale": "std", "power": 3}),
        (PIXELS, {"n_clusters": 3, "n_components": 2}),
        (TIED, {"n_clusters": 3}),
    ],
)
@pytest.mark.usefixtures("without_same_id")
def test_sites_of_different_size_usually_match(rows, parameters):
    fits = pairs(rows, (1_000_000, 3_000_000), 15, **parameters)
    assert sum(a.fingerprint_ == b.fingerprint_ for a, b in fits) >= 12
    assert np.mean([a.rounding_cost_ for a, _ in fits]) < 1.06
    assert len({a.cluster_centers_.tobytes() for a, _ in fits}) == 15
    assert not any(np.array_equal(a.cluster_means_, b.cluster_means_) for a, b in fits)


@pytest.mark.parametrize("shape", [(3,), (5,), (3, 3)])
def test_symmetric_whole_numbers_match(shape):
    rows = np.array(list(np.ndindex(shape)), dtype=float)
    fits = pairs(rows, (10**7, 10**7), 20, n_clusters=2)
    assert sum(a.fingerprint_ == b.fingerprint_ for a, b in fits) >= 18


# Clusters explain little of these rows, and protocol 2 spends only a part of that gain.
@pytest.mark.parametrize(("protocol", "least", "most"), [(1, 1.01, 1.06), (2, 1.001, 1.01)])
def test_the_trellis_path_matches_given_enough_rows(protocol, least, most):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 150)) + 3 * np.eye(150)[rng.integers(3, size=400)]
    fits = pairs(rows, (10**11, 10**11), 5, n_clusters=3, protocol=protocol)
    assert sum(a.fingerprint_ == b.fingerprint_ for a, b in fits) >= 4
    assert least < np.mean([a.rounding_cost_ for a, _ in fits]) < most


@pytest.mark.parametrize("n", [10_000, 100_000])
@pytest.mark.usefixtures("without_same_id")
def test_rho_tracks_the_measured_mismatch(n):
    fits = pairs(PIXELS, (n, n), 50, n_clusters=4)
    measured = np.mean([a.fingerprint_ != b.fingerprint_ for a, b in fits])
    estimated = np.mean([a.rho_ for a, _ in fits])
    assert 0.5 < estimated / measured < 2 or abs(estimated - measured) < 0.05


def test_rho_respects_the_kind_of_weights(blobs):
    def rho(weight, kind):
        weights = np.full(len(blobs), weight)
        return ReplicableKMeans(3, weight_kind=kind).fit(blobs, sample_weight=weights).rho_

    assert rho(1e4, "auto") == rho(1e4, "counts") < 0.05
    assert rho(1e4, "importance") == pytest.approx(rho(1, "auto"), rel=0.05)
    assert rho(1e4 + 0.5, "auto") == pytest.approx(rho(1, "auto"), rel=0.05)


def test_following_the_warning_reaches_rho():
    with pytest.warns(ReplicabilityWarning) as caught:
        fit_sample(PIXELS, 15_000, 0, 0, n_clusters=3, rho=0.1)
    found = re.search(r"take about ([\d,]+) rows, or epsilon=([\d.]+)", str(caught[0].message))
    rows, epsilon = int(found[1].replace(",", "")), float(found[2])
    more_rows = [fit_sample(PIXELS, rows, seed, 0, n_clusters=3).rho_ for seed in range(8)]
    coarser = [
        fit_sample(PIXELS, 15_000, seed, 0, n_clusters=3, epsilon=epsilon).rho_ for seed in range(8)
    ]
    assert 0.05 < np.mean(more_rows) < 0.2
    assert 0.05 < np.mean(coarser) < 0.2


def test_no_warning_with_enough_rows():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert fit_sample(PIXELS, 10**9, 0, 0, n_clusters=4).rho_ < 0.02


def test_the_warning_names_a_cluster_of_outliers():
    rows = np.random.default_rng(0).normal(size=(200_000, 2))
    rows[:3] = [[900, 900], [950, 880], [870, 940]]
    with pytest.warns(UserWarning, match="holds only 3 rows. probably outliers"):
        assert ReplicableKMeans(3).fit(rows).rho_ > 0.3
