import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from samecluster import InputError, ReplicableKMeans, load, refresh, verify
from samecluster.diagnostics.resampling import gathering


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
    [[[2, 2], [2, 2], [2, 2]], [[0, 0], [0, 0], [40, -40]], [[90, 70], [90, 70], [90, 70]]],
    ids=["all a little", "one far", "all far"],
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
