import warnings
from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from samecluster import DataWarning, InputError
from samecluster.estimators import ReplicableKCenters
from samecluster.exact.distances import nearest
from samecluster.fitting.fit import fit_source
from samecluster.model.settings import Options, Settings
from samecluster.passes.radius import covering_radius
from samecluster.sources.arrays import ArraySource

pytestmark = pytest.mark.filterwarnings("error::samecluster.DataWarning")
CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])
FOUR = make_blobs(4000, centers=CORNERS, cluster_std=0.1, random_state=0)[0]


def radius(rows, centers, outliers=0.01):
    return np.sort(cdist(rows, centers).min(axis=1))[-1 - int(outliers * len(rows))]


@parametrize_with_checks([ReplicableKCenters()])
def test_scikit_learn_checks(estimator, check):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        check(estimator)


def test_independent_samples_match_at_a_good_radius():
    matches = []
    for seed in range(20):
        first, second = (
            ReplicableKCenters(4, random_state=seed, n_jobs=1).fit(FOUR, sample_weight=counts)
            for counts in np.random.default_rng(seed).multinomial(140_000, [1 / 4000] * 4000, 2)
        )
        matches.append(first.fingerprint_ == second.fingerprint_)
        assert radius(FOUR, first.cluster_centers_) <= 1.6 * radius(FOUR, CORNERS)
    assert np.mean(matches) >= 0.8


def test_inertia_and_score_are_the_covering_radius():
    model = ReplicableKCenters(4, outlier_fraction=0.1).fit(FOUR)
    assert model.inertia_ == pytest.approx(radius(FOUR, model.cluster_centers_, 0.1), rel=1e-6)
    assert model.score(FOUR) == model.score(FOUR, sample_weight=np.full(4000, 0.25))
    assert model.score(FOUR) == -model.inertia_


@pytest.mark.parametrize(
    ("fraction", "expected"), [(0.001, 99), (0.01, 98), (0.29, 70), (0.999, 0)]
)
def test_the_radius_leaves_out_no_more_than_the_fraction(fraction, expected):
    source = ArraySource(np.arange(100.0)[:, None])
    assert covering_radius(source, partial(nearest, centers=np.zeros((1, 1))), fraction) == expected


def test_outliers_within_the_fraction_are_ignored_and_a_larger_cluster_is_not():
    rows = np.vstack([FOUR, np.random.default_rng(0).uniform(-1e6, 1e6, (20, 2))])
    assert ReplicableKCenters(4).fit(rows).inertia_ <= 1.6 * radius(rows, CORNERS)
    rows = np.vstack([FOUR, FOUR[:80] / 10 + 50])
    assert ReplicableKCenters(5).fit(rows).cluster_centers_.max() == pytest.approx(50, abs=0.5)


@pytest.mark.parametrize(("n", "d"), [(50, 2), (50, 40), (3000, 2), (3000, 10)])
def test_the_ordinary_fit_is_as_good_as_the_true_centers(n, d):
    rows, _, centers = make_blobs(n, d, centers=5, random_state=2, return_centers=True)
    settings = Settings(5, objective="kcenters", outlier_fraction=0.01)
    fit = fit_source(ArraySource(rows), settings, Options())
    ordinary = radius(rows, fit.unrounded.centers)
    assert ordinary <= 1.07 * radius(rows, centers)
    assert fit.sample.rounding_cost == pytest.approx(fit.sample.inertia / ordinary)
    assert fit.sample.rounding_cost <= 1 + 2.5 * np.sqrt(settings.epsilon)


def test_repeated_rows_that_cover_enough_are_the_centers():
    rows = np.vstack([np.repeat(CORNERS, 500, axis=0), FOUR[:5] + 9])
    model = ReplicableKCenters(4).fit(rows)
    assert model.inertia_ == 0
    assert sorted(model.cluster_centers_.tolist()) == CORNERS.tolist()
    with pytest.warns(DataWarning, match="lie on 4 distinct rows"):
        assert ReplicableKCenters(5).fit(rows).cluster_centers_.max() == 1


def test_an_oracle_can_cover_the_cells():
    model = ReplicableKCenters(4, oracle=KMeans(n_init=3)).fit(FOUR)
    assert model.inertia_ <= 1.6 * radius(FOUR, CORNERS)


@pytest.mark.parametrize("fraction", [0, 1, None, "a"])
def test_the_outlier_fraction_is_checked(fraction):
    with pytest.raises(InputError, match="outlier_fraction"):
        ReplicableKCenters(outlier_fraction=fraction).fit(FOUR)


def test_settings_of_other_objectives_are_refused():
    with pytest.raises(InputError, match="do not apply to k-centers"):
        Settings(objective="kcenters", outlier_fraction=0.01, rounding="grid")
