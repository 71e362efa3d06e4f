"""New rows, same ids: with the gain that they keep, and an estimate that can be trusted."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from samecluster import (
    DataWarning,
    InputError,
    ReplicabilityWarning,
    ReplicableKMeans,
    audit,
    plan,
    verify,
)


def steady(k, seed=0, **parameters):
    return ReplicableKMeans(k, method="steady", random_state=seed, **parameters)


def overlapping(rng, n):
    """Many weak clusters in 60 columns, whose variances fall as in embeddings."""
    centers = np.random.default_rng(0).normal(size=(40, 60))
    return (0.6 * centers[rng.integers(40, size=n)] + rng.normal(size=(n, 60))) / np.arange(4, 64)


def mixture(centers):
    def draw(rng, n):
        return centers[np.arange(n) % len(centers)] + rng.normal(size=(n, centers.shape[1]))

    return draw


GRID = 10.0 * np.indices((6, 6)).reshape(2, -1).T
WIDE = np.random.default_rng(0).normal(size=(12, 100))


def pairs(draw, k, n, count, seed_gap=0, **parameters):
    """Means over pairs of the same-id share, its estimate, and the gain kept."""
    found = []
    for seed in range(count):
        rng = np.random.default_rng([seed, 1])
        a = steady(k, seed, **parameters).fit(first := draw(rng, n))
        b = steady(k, seed + seed_gap, **parameters).fit(draw(rng, n))
        new = draw(rng, 2000)
        whole = np.square(new - new.mean(axis=0)).sum()
        ordinary = KMeans(k, random_state=seed).fit(first)
        gain = (whole + a.score(new)) / (whole + ordinary.score(new))
        found.append((np.mean(a.predict(new) == b.predict(new)), a.same_id_, gain))
    return np.mean(found, axis=0)


@pytest.mark.parametrize(
    ("draw", "k", "least"),
    [(overlapping, 8, 0.75), (mixture(GRID), 36, 0.9), (mixture(WIDE), 12, 0.8)],
    ids=["overlapping", "grid", "wide and apart"],
)
def test_two_samples_give_most_rows_the_same_id(draw, k, least):
    same_id, estimate, gain = pairs(draw, k, 4000, 8)
    assert same_id > least
    assert gain > 0.94
    assert abs(estimate - same_id) < 0.1
    assert pairs(draw, k, 4000, 2, seed_gap=100)[0] < 0.4  # the seed is all that sites share


def test_clusters_that_lie_apart_are_found_among_columns_of_noise():
    def draw(rng, n):
        rows = mixture(np.array([[0.0, 0, 0, 0], [8, 0, 0, 0]]))(rng, n)
        return rows / rows.std(axis=0)

    same_id, _, gain = pairs(draw, 2, 2000, 12)
    assert same_id > 0.85
    assert gain > 0.97


def test_an_outlier_at_each_site_moves_no_other_id():
    def draw(rng, n):
        rows = mixture(6 * WIDE[:5, :8])(rng, n)
        rows[rng.integers(n)] *= 100
        return rows

    assert pairs(draw, 6, 1000, 8)[0] > 0.9


def test_epsilon_trades_gain_for_steadiness():
    ids, _, gains = np.transpose(
        [pairs(overlapping, 8, 2000, 4, epsilon=e) for e in (0, 0.05, 0.5)]
    )
    assert ids[0] < ids[1] < ids[2]
    assert gains[0] > gains[1] > gains[2]
    assert gains[0] > 0.98


def test_the_estimate_follows_the_rows_that_count():
    rng = np.random.default_rng(0)
    rows = overlapping(rng, 300)
    repeated = np.repeat(rows, 30, axis=0) + 1e-3 * rng.normal(size=(9000, 60))

    def estimate(*data, **more):
        return np.mean([steady(6, seed).fit(*data, **more).same_id_ for seed in range(4)])

    few = estimate(rows)
    assert estimate(repeated) > few + 0.2
    assert estimate(rows, sample_weight=np.full(300, 30)) > few + 0.2
    assert abs(estimate(rows, sample_weight=np.full(300, 29.5)) - few) < 0.05
    assert abs(estimate(repeated, groups=np.arange(9000) // 30) - few) < 0.1


def test_the_estimate_allows_for_rows_that_it_cannot_hold(monkeypatch):
    rows = overlapping(np.random.default_rng(0), 12_000)
    whole = np.mean([steady(6, seed).fit(rows).same_id_ for seed in range(4)])
    monkeypatch.setattr("samecluster.fitting.report.holding._MOST_ROWS", 800)
    assert abs(np.mean([steady(6, seed).fit(rows).same_id_ for seed in range(4)]) - whole) < 0.05


@pytest.mark.parametrize("held", [100_000, 3_000])
def test_rows_of_zeros_do_not_inflate_the_estimate(held, monkeypatch):
    def draw(rng, n):
        return (rng.normal(size=(n, 30)) + 1) * (rng.random((n, 1)) > 0.15)

    monkeypatch.setattr("samecluster.fitting.report.holding._MOST_ROWS", held)
    same_id, estimate, _ = pairs(draw, 12, 20_000, 2)
    assert abs(estimate - same_id) < 0.05


def test_audit_measures_it_and_plan_forecasts_it(tmp_path):
    rows = overlapping(np.random.default_rng(5), 1500)
    truth = pairs(overlapping, 6, 1500, 10)[0]
    measured = audit(rows, steady(6), n_trials=10)
    assert abs(measured.same_id - truth) < 0.08
    assert measured.same_id_interval[0] < measured.same_id < measured.same_id_interval[1]
    assert 0.85 < measured.gain_kept < 1
    assert (measured.n_confirmed, measured.stages) == (0, {})
    measured.save_report(tmp_path / "audit.html")
    assert "no\nevidence of clusters" in (tmp_path / "audit.html").read_text("utf-8")

    forecast = plan(rows, steady(6), n_rows=12_000, n_seeds=10, sweep=[2, 12])
    assert abs(forecast.same_id - pairs(overlapping, 6, 12_000, 6)[0]) < 0.08
    assert forecast.forecast.same_id_at(forecast.rows_needed) == pytest.approx(0.9, abs=0.01)
    assert forecast.sweep[0].same_id > forecast.sweep[1].same_id


def test_the_commands_speak_of_ids_and_gain(command, tmp_path):
    np.save(path := tmp_path / "rows.npy", overlapping(np.random.default_rng(0), 400))
    flags = [path, "-k", 3, "--method", "steady"]
    planned = command("plan", *flags, "--seeds", 2, "--sweep", "2:3", "--plot", tmp_path / "p.png")
    for result in (planned, command("audit", *flags, "--trials", 2)):
        assert result.exit_code == 0
        assert "gain" in result.stdout
        assert "same id" in result.stdout.lower()
        assert "confirm" not in result.stdout.lower()


def test_only_a_direct_fit_warns_about_bits_and_it_names_the_default():
    rows = overlapping(np.random.default_rng(0), 300)
    with pytest.warns(ReplicabilityWarning, match="With the default method"):
        ReplicableKMeans(8, method="direct").fit(rows)
    with warnings.catch_warnings():
        warnings.simplefilter("error", ReplicabilityWarning)
        assert steady(8).fit(rows).rho_ is None


def test_a_model_that_stopped_early_holds_on_its_own_population():
    """With three centres on four corners, a search can linger with one corner cut in two."""
    draw = mixture(10.0 * np.array([[0, 0], [0, 1], [1, 0], [1, 1]]))
    rng = np.random.default_rng(0)
    models = [steady(3, seed, max_iter=4).fit(draw(rng, 3000)) for seed in range(12)]
    worst = max(models, key=lambda model: model.rounding_cost_)
    assert worst.rounding_cost_ > 1.05
    assert verify(worst, draw(rng, 3000)).verdict != "does not hold"


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
class TestAwkwardRows:
    @pytest.mark.parametrize("parameters", [{}, {"scale": "std", "transforms": "log"}])
    def test_centres_lie_within_the_range_of_the_rows(self, parameters):
        answers = np.random.default_rng(0).choice([1.0, 2, 3, 4, 5], (500, 3), p=[0.05] * 4 + [0.8])
        for seed in range(10):
            centers = steady(6, seed, **parameters).fit(answers).cluster_centers_
            assert centers.min() >= 1
            assert centers.max() <= 5

    @pytest.mark.parametrize("unit", [2.0**-300, 2.0**300])
    def test_the_unit_does_not_matter(self, blobs, unit):
        np.testing.assert_array_equal(
            steady(5).fit(blobs * unit).cluster_centers_,
            steady(5).fit(blobs).cluster_centers_ * unit,
        )

    def test_one_cluster_is_the_mean(self, blobs):
        model = steady(1).fit(blobs)
        np.testing.assert_allclose(model.cluster_centers_[0], blobs.mean(axis=0))
        assert model.same_id_ == steady(1).fit(blobs[:1]).same_id_ == 1
        assert plan(blobs, steady(1), n_seeds=1).rows_needed == 1

    def test_a_constant_column_keeps_its_value(self, blobs):
        model = steady(3).fit(np.column_stack([blobs, np.full(len(blobs), 0.1)]))
        assert (model.cluster_centers_[:, 3] == 0.1).all()
        assert adjusted_rand_score(model.labels_, blobs.argmax(axis=1)) > 0.99

    @pytest.mark.parametrize("k", [7, 8, 9])
    def test_few_distinct_rows_leave_no_cluster_empty_that_could_be_filled(self, k):
        corners = np.indices((2, 2, 2)).reshape(3, -1).T.astype(float)
        for seed in range(5):
            model = steady(k, seed).fit(np.repeat(corners, 10 * np.arange(1, 9), axis=0))
            assert np.count_nonzero(model.cluster_sizes_) == min(k, 8)
            assert 0 <= model.same_id_ <= 1

    @pytest.mark.parametrize("far", [1e3, -1e6, 1e9])
    @pytest.mark.parametrize("form", [np.array, sparse.csr_array])
    def test_a_far_outlier_takes_one_cluster_and_spoils_no_other(self, blobs, far, form):
        for seed in range(4):
            model = steady(4, seed).fit(form(np.vstack([blobs, [far, 0, far]])))
            assert model.cluster_sizes_[model.labels_[-1]] == 1
            assert adjusted_rand_score(model.labels_[:-1], blobs.argmax(axis=1)) > 0.99

    @pytest.mark.parametrize("row", [[1e20, 0, 0], [1e20] * 3, [-1e50, 1, 1]])
    def test_an_absurd_outlier_is_named(self, blobs, row):
        with pytest.raises(InputError, match="one outlier dwarfs the rest"):
            steady(4).fit(np.vstack([blobs, row]))

    def test_more_clusters_than_distinct_rows_draw_a_warning(self):
        with pytest.warns(DataWarning, match="only 2 distinct rows"):
            steady(3).fit([[0.0], [1.0]] * 20)

    def test_a_step_limit_is_kept(self):
        rows = mixture(GRID)(np.random.default_rng(0), 2000)
        assert [steady(36, max_iter=most).fit(rows).n_iter_ for most in (1, 6)] == [1, 6]


def test_a_steady_fit_warns_where_it_gives_up_over_a_tenth_of_the_gain():
    rows = np.random.default_rng(0).normal(np.resize([[0, 0], [4, 0], [0, 4]], (2000, 2)))
    with warnings.catch_warnings(action="error", category=DataWarning):
        steady(3).fit(rows)
    rows[0] = 100
    with pytest.warns(DataWarning, match="keeps only about"):
        steady(3).fit(rows)


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_table_of_almost_only_zero_rows_gets_all_its_clusters(seed):
    rows = np.r_[np.zeros((5000, 4)), np.random.default_rng(7).integers(0, 2, (40, 4))]
    assert len(set(steady(10, seed).fit(rows).labels_)) == 10
