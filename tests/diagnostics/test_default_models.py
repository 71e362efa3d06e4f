"""A default model is rounded only where rows suffice, and the diagnostics follow it there."""

import numpy as np
import pytest

from samecluster import DataWarning, ReplicableKMeans, audit, compare, confirm, plan, verify


def cloud(seed, n=3000):
    return np.random.default_rng(seed).normal(size=(n, 4))


def test_a_plan_expects_no_match_before_fits_are_rounded(blobs):
    pilot = blobs(600, 0)
    few, many = (plan(pilot, 3, n_rows=n, n_seeds=3) for n in (600, 100_000))
    start = few.forecast.rows_to_round
    assert [ReplicableKMeans(3).fit(blobs(n, 0)).rounded_ for n in (start - 1, start)] == [0, 1]
    assert few.match_rate == few.forecast.match_rate_at(start - 1) == 0
    assert few.forecast.match_rate_at(start) > 0.2
    assert few.cost < 1.005 < many.cost
    assert min(few.same_id, few.confirmation_rate, many.match_rate) > 0.8
    assert few.rows_needed == many.rows_needed >= start


def test_a_pilot_too_small_for_a_twin_still_forecasts_the_rows_for_one():
    pilot = np.random.default_rng(0).normal(size=(200, 12))
    found = plan(pilot, 6, n_seeds=1)
    assert (found.match_rate, found.confirmation_rate) == (0, 0)
    assert 200 < found.rows_to_confirm < found.rows_needed
    assert 0 < found.same_id < 1


def test_an_audit_confirms_the_twins_of_fits_that_cannot_match(blobs, run):
    found = audit(blobs(600, 0), 3, n_trials=3)
    assert (found.is_rounded, found.n_matches, found.stages) == (False, 0, {})
    assert found.n_confirmed >= 2
    assert min(found.same_id, found.gain_kept) > 0.98
    said = run("audit same.csv -k 4 --trials 1 --effort 0").stdout
    assert "of the rounded twins" in said
    assert "Match" not in said


def test_rounding_is_no_change_of_the_population():
    """It moves the boundaries of a cut, so the twin's shares are not the model's."""
    moves = []
    for seed in range(3):
        rows = cloud(seed, 5000)
        model = ReplicableKMeans(4, random_state=seed).fit(rows)
        twin, summary = model.rounded(), model.claim(summary=True).summary
        shares = np.bincount(twin.predict(rows)) / len(rows)
        moves.append(abs(shares - model.cluster_sizes_ / len(rows)).max())
        assert summary.shares == pytest.approx(shares, abs=0.006)
        explained = 1 + twin.score(rows) / np.square(rows - rows.mean(axis=0)).sum()
        assert summary.explained == pytest.approx(explained, abs=0.002)
        assert not verify(twin, cloud(seed + 10, 5000)).population_changed
    assert max(moves) > 0.03


def test_a_twin_is_recognised_on_the_rows_of_its_fit(blobs):
    rows = blobs(600, 0)
    model = ReplicableKMeans(3).fit(rows)
    found = verify(model.rounded(), rows)
    assert found.identical
    assert [each.separated for each in found.clusters] == [None] * 3
    assert "Once rounded" in compare(model, model.rounded()).remarks[0]
    with pytest.warns(DataWarning, match="the very rows"):
        assert confirm(model, rows).rank == 1


def test_two_unrounded_fits_are_expected_to_differ(blobs):
    a, b = (ReplicableKMeans(3).fit(blobs(600, seed)) for seed in (0, 1))
    found = compare(a, b, blobs(600, 2))
    assert (found.bits_expected_to_differ, found.stage) == (True, None)
    assert found.same_id > 0.99


def test_rounding_alone_moves_no_cluster_of_a_twin_but_a_shift_does():
    for seed in range(6):
        twin = ReplicableKMeans(5, epsilon=0.2, random_state=seed).fit(cloud(seed)).rounded()
        assert {each.status for each in verify(twin, cloud(seed + 50)).clusters} == {"recurs"}
    assert "moved" in {each.status for each in verify(twin, cloud(99) + 2).clusters}
