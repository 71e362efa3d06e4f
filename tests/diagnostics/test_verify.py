import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

from samecluster import InputError, ReplicableKMeans, load, refresh, verify
from samecluster.diagnostics.resampling import gathering
from samecluster.diagnostics.verification import cost_ratio
from samecluster.diagnostics.verification import verify as verification
from samecluster.fitting.fit import fit_quietly


def test_the_interval_covers_the_true_ratio_and_the_verdicts_follow_it(blobs):
    verdicts, covered = Counter(), 0
    for seed in range(12):
        model = ReplicableKMeans(3, random_state=seed).fit(blobs(3000, seed))
        errors = model.cluster_centers_ - blobs.centers[:, None]
        # The best centres cost 2 a row, and a centre's error adds its square.
        true_ratio = 1 + np.square(errors).sum(axis=2).min(axis=1).mean() / 2
        fresh = blobs(3000, 100 + seed)
        same = verify(model, fresh)
        covered += same.interval[0] <= true_ratio <= same.interval[1]
        verdicts[same.verdict, same.population_changed] += 1
        verdicts[verify(model, fresh + np.array([1.0, 0])).verdict] += 1
    assert covered >= 10
    assert verdicts == {("holds", False): 12, "does not hold": 12}


def test_a_refits_overfit_does_not_reject_a_good_model():
    rng = np.random.default_rng(0)
    model = ReplicableKMeans(12).fit(rng.normal(size=(20_000, 4)))
    results = [verify(model, rng.normal(size=(100, 4))) for _ in range(4)]
    assert all(result.interval[1] > 1.3 for result in results)
    assert {result.verdict for result in results} == {"too few rows to tell"}


def test_its_own_rows_give_an_identical_refit(model, blobs):
    result = verify(model, blobs(3000, 0)[::-1])
    assert result.identical
    assert result.holds
    assert result.drift.cost_change == pytest.approx(1)


@pytest.mark.parametrize("n", [1, 2, 20])
def test_a_handful_of_rows_is_too_few(model, blobs, n):
    result = verify(model, blobs(n, 1))
    assert (result.verdict, result.population_changed) == ("too few rows to tell", False)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["ratio"] is None


def test_a_change_of_spread_or_shares_is_flagged_though_the_model_holds(model, blobs):
    wider = verify(model, blobs(3000, 1, spread=2))
    assert wider.holds
    assert wider.population_changed
    assert wider.drift.cost_change == pytest.approx(4, rel=0.15)
    uneven = verify(model, blobs(3000, 1, shares=[0.5, 0.25, 0.25]))
    assert (uneven.drift.shares_changed, uneven.drift.cost_changed) == (True, False)


def test_tolerance_moves_the_verdict(model, blobs):
    assert verify(model, blobs(3000, 1) + 1, tolerance=5).holds
    with pytest.raises(InputError, match="tolerance"):
        verify(model, blobs(100, 1), tolerance=-1)


def test_counts_copies_frames_and_files_give_one_answer(model, blobs, tmp_path):
    rows, counts = blobs(400, 1), np.random.default_rng(0).integers(0, 5, 400)
    copies = pd.DataFrame(np.repeat(rows, counts, axis=0), columns=["x", "y"])[["y", "x"]]
    copies.to_parquet(tmp_path / "rows.parquet")
    expected = verify(model, rows, counts).to_dict()
    assert verify(model, copies).to_dict() == expected
    assert verify(model, tmp_path / "rows.parquet").to_dict() == expected


def test_dask_rows_give_the_same_answer(model, blobs):
    rows = blobs(1000, 1)
    lazy = pytest.importorskip("dask.array").from_array(rows, chunks=(300, 2))
    assert verify(model, lazy).to_dict() == verify(model, rows).to_dict()


def test_importance_weights_do_not_pass_for_rows(model, blobs):
    rows, weights = blobs(20, 1), np.full(20, 1000)
    assert verify(model, rows, weights, weight_kind="importance").n_rows == pytest.approx(20)
    assert verify(model, rows, weights).n_rows == 20_000


def test_data_beyond_the_memory_limit_is_still_refitted_whole(model, blobs, monkeypatch):
    rows = blobs(3000, 0)
    whole = verify(model, rows)
    monkeypatch.setattr(gathering, "MAX_ROWS", 1000)
    sampled = verify(model, rows)
    assert sampled.identical
    assert sampled.n_rows == 3000
    assert sampled.drift.cost_change == pytest.approx(1)
    assert sampled.ratio == pytest.approx(whole.ratio, abs=0.02)


def test_a_model_of_few_distinct_rows_fails_only_on_new_values():
    rows = np.tile(np.eye(3), (50, 1))
    model = ReplicableKMeans(3).fit(rows)
    assert verify(model, rows[:90]).holds
    assert verify(model, 2 * rows).verdict == "does not hold"


def test_bad_rows_are_refused_by_cause(model):
    with pytest.raises(InputError, match="3 features, but the model is expecting 2"):
        verify(model, np.ones((50, 3)))
    with pytest.raises(InputError, match="NaN"):
        verify(model, np.full((50, 2), np.nan))


def test_refresh_keeps_a_model_that_holds_or_cannot_be_judged(model, blobs):
    for rows in (blobs(3000, 1), blobs(10, 1) + 50):
        result = refresh(model, rows)
        assert result.kept
        assert result.model is model


@pytest.mark.parametrize(
    "moves",
    [[[2, 2], [2, 2], [2, 2]], [[0, 0], [0, 0], [3, 4]], [[90, 70], [90, 70], [90, 70]]],
    ids=["all a little", "one", "all far"],
)
def test_refresh_gives_each_id_to_its_successor(model, blobs, moves, tmp_path):
    centers = blobs.centers + moves
    rows = blobs(3000, 1, centers, shares=[0.25, 0.35, 0.4])
    result = refresh(model, rows)
    result.save(tmp_path / "new.json")
    new = load(tmp_path / "new.json")
    assert not result.kept
    np.testing.assert_array_equal(new.predict(centers), model.predict(blobs.centers))
    np.testing.assert_array_equal(new.cluster_sizes_, np.bincount(new.predict(rows)))
    assert new.ancestors_ == verify(new, rows).ancestors == (model.fingerprint_,)
    assert list(new.feature_names_in_) == ["x", "y"]


def test_a_refit_does_not_undo_the_order_of_the_ids(model, blobs):
    order = [2, 0, 1]
    result = refresh(model.reordered(order), blobs(3000, 1) + 2)
    expected = np.argsort(order)[model.predict(blobs.centers)]
    np.testing.assert_array_equal(result.model.predict(blobs.centers + 2), expected)


def test_the_limit_is_the_recorded_ratio_plus_the_tolerance(model, blobs):
    rows = blobs(3000, 1) + 0.5
    found = verify(model, rows)
    assert found.recorded_ratio > 1.01
    low, high = np.array(found.interval) - found.recorded_ratio
    tolerances = low - 0.002, low + 0.002, high - 0.002, high + 0.002
    assert [verify(model, rows, tolerance=each).verdict for each in tolerances] == [
        "does not hold", "too few rows to tell", "too few rows to tell", "holds",
    ]  # fmt: skip


def test_the_interval_has_the_margin_of_its_sampling_error(blobs):
    """A centre off by (1, 0) costs 1 + 2x more a row, which gives the log ratio's error."""
    found = verify(np.array([[1.0, 0.0]]), blobs(3000, 1, np.zeros((1, 2))))
    error = np.sqrt((4 / 9 + 4 / 36) / 3000)
    assert np.log(found.interval[1] / found.interval[0]) / 2 == pytest.approx(1.96 * error, rel=0.1)


def test_a_poor_refit_does_not_excuse_a_model(blobs, monkeypatch):
    def far_off(source, settings, options, space=None):
        fit = fit_quietly(source, settings, options, space)
        return replace(fit, unrounded=replace(fit.unrounded, centers=fit.unrounded.centers + 9))

    monkeypatch.setattr(verification, "fit_quietly", far_off)
    monkeypatch.setattr(cost_ratio, "fit_quietly", far_off)
    assert verify(blobs.centers + 1, blobs(600, 1)).verdict == "does not hold"


@pytest.mark.parametrize(
    ("k", "n_rows", "n_groups", "is_tested"),
    [
        (3, 29, None, False), (3, 30, None, True), (12, 35, None, False), (12, 36, None, True),
        (3, 60, 1, False), (3, 60, 3, False), (3, 60, 4, True),
    ],
)  # fmt: skip
def test_the_least_rows_and_groups_for_a_verdict(blobs, k, n_rows, n_groups, is_tested):
    groups = n_groups and np.arange(n_rows) % n_groups
    found = verify(blobs(k, 5), blobs(n_rows, 1), groups=groups)
    assert np.isfinite(found.ratio) == is_tested == (found.beats_shuffled is not None)


def test_one_group_is_too_few_whatever_its_rows(model, blobs):
    for rows in (blobs(3000, 0), blobs(600, 1, shares=[0.5, 0.5, 0]) + 1):
        result = refresh(model, rows, groups=np.zeros(len(rows)), n_clusters="auto")
        assert (result.kept, result.verification.verdict) == (True, "too few rows to tell")


def with_sizes(blobs, sizes):
    parts = (blobs(n, j, blobs.centers[[j]]) for j, n in enumerate(sizes))
    return np.vstack(list(parts))


@pytest.mark.parametrize(
    ("sizes", "status"),
    [
        ((120, 1440, 1440), "absent"),  # 4% of rows, from 33%
        ((180, 1410, 1410), "shrank"),  # 6% is under a fifth, but not clearly
        ((460, 1270, 1270), "shrank"),
        ((540, 1230, 1230), "recurs"),
        ((2, 6, 6), "too few rows to tell"),
        ((3, 6, 6), "recurs"),
    ],
)
def test_a_cluster_is_absent_clearly_below_a_fifth_of_its_share(model, blobs, sizes, status):
    found = verify(model, with_sizes(blobs, sizes))
    assert found.clusters[model.predict(blobs.centers)[0]].status == status
    assert (found.verdict == "does not hold") == (status == "absent")


def test_a_share_that_few_rows_recorded_is_itself_in_doubt(blobs):
    small = ReplicableKMeans(3, epsilon=0, rho=1).fit(with_sizes(blobs, (10, 10, 10)))
    statuses = {
        each.status for each in verify(small, with_sizes(blobs, (130, 1435, 1435))).clusters
    }
    assert "absent" not in statuses


@pytest.mark.parametrize(("size", "status"), [(8, "absent"), (20, "recurs")])
def test_a_bare_centre_is_absent_below_a_fiftieth_of_an_equal_share(blobs, size, status):
    assert verify(blobs.centers, with_sizes(blobs, (size, 1500, 1500))).clusters[0].status == status


@pytest.mark.parametrize(
    ("radii", "n", "status"), [(0.22, 9000, "recurs"), (0.4, 9000, "moved"), (0.33, 100, "recurs")]
)
def test_a_cluster_has_moved_clearly_beyond_a_quarter_radius(blobs, radii, n, status):
    rows = blobs(n, 1, blobs.centers[:1])
    found = verify(blobs.centers[:1], rows - rows.mean(axis=0) + [radii * np.sqrt(2), 0])
    assert found.clusters[0].shift == pytest.approx(radii, rel=0.15)
    assert found.clusters[0].status == status


@pytest.mark.parametrize(
    ("n", "change", "is_flagged"),
    [(9000, 1.17, False), (9000, 1.4, True), (9000, 0.7, True), (40, 1.4, False), (40, 0.7, False)],
)
def test_a_change_of_cost_must_be_notable_and_clear(blobs, n, change, is_flagged):
    exact = ReplicableKMeans(3, epsilon=0, rho=1).fit(blobs(3000, 0))
    rows = blobs(n, 1)
    own = exact.cluster_centers_[exact.predict(rows)]
    growth = np.sqrt(change * exact.inertia_ / 3000 / np.square(rows - own).sum(axis=1).mean())
    drift = verify(exact, own + growth * (rows - own)).drift
    assert (drift.cost_change, drift.cost_changed) == (pytest.approx(change, rel=0.01), is_flagged)


def test_the_optimism_of_a_small_fit_is_no_change_of_cost():
    first, second = np.split(np.random.default_rng(0).normal(size=(1040, 30)), [40])
    drift = verify(ReplicableKMeans(8, epsilon=0, rho=1).fit(first), second).drift
    assert (drift.cost_change > 1.4, drift.cost_changed) == (True, False)


@pytest.mark.parametrize(
    ("sizes", "is_flagged"),
    [((3400, 2800, 2800), False), ((3700, 2650, 2650), True), ((45, 28, 27), False)],
)
def test_a_change_of_shares_must_be_notable_and_clear(blobs, sizes, is_flagged):
    even = ReplicableKMeans(3, rho=1).fit(with_sizes(blobs, (3000, 3000, 3000)))
    assert verify(even, with_sizes(blobs, sizes)).drift.shares_changed == is_flagged


@pytest.mark.parametrize(
    ("n", "n_far", "is_flagged"), [(9000, 110, False), (3000, 120, True), (40, 2, False)]
)
def test_far_rows_change_the_population_if_notably_and_clearly_more(
    model, blobs, n, n_far, is_flagged
):
    rows = blobs(n, 1)
    rows = rows[~model.is_far(rows)]
    rows[:n_far] = model.cluster_centers_[0] + 1.01 * model.fitted_model_.record.far_distances[
        0
    ] * np.array([0, -1])
    found = verify(model, rows)
    assert found.far_share == pytest.approx(model.is_far(rows).mean())
    assert (found.drift.cost_changed, found.drift.shares_changed) == (False, False)
    assert found.population_changed == is_flagged


def test_a_small_share_that_doubles_is_a_change(blobs):
    model = ReplicableKMeans(3, rho=1).fit(with_sizes(blobs, (150, 3000, 3000)))
    for size, is_changed in ((300, True), (180, False)):
        drift = verify(model, with_sizes(blobs, (size, 3000, 3000))).drift
        assert (drift.share_shift < 0.05, drift.shares_changed) == (True, is_changed)


@pytest.mark.parametrize("seed", range(3))
def test_the_far_rows_of_a_skewed_sample_do_not_raise_the_limit(seed):
    rows = np.random.default_rng(seed).lognormal(0, 2, (20_000, 2))
    model = ReplicableKMeans(10, method="steady").fit(rows)
    settled = KMeans(10, init=model.cluster_centers_).fit(rows)
    assert model.rounding_cost_ < model.inertia_ / settled.inertia_ + 0.05
