"""Evidence for clusters, against a null with one peak."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from samecluster import ReplicableKMeans, plan, plots, verify
from samecluster.diagnostics.measures.gap import GapTest
from samecluster.diagnostics.measures.one_peak import by_columns, with_one_peak
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.model.replicable import Model
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
N = 1000


def cloud(rng, n=N, d=4):
    return (rng.normal(size=(n, d)) + rng.normal(size=(n, 1))) / np.sqrt(2)


def two_apart(rng, n=N, d=4):
    return rng.normal(size=(n, d)) + 5 * np.eye(d)[0] * rng.integers(2, size=(n, 1))


def is_clear(rows, k, weights=None, groups=None, **settings):
    d = rows.shape[1]
    options = Options(grouped=groups is not None)
    pool = gather_pool(ArraySource(rows, weights, 1, groups), options)
    model = Model(Settings(1, **settings).for_columns(d), np.ones((1, d)))
    gap = GapTest(pool, model).gap(k)
    return gap and gap.is_clear


ONE_PEAK = {
    "correlated": cloud,
    "skewed": lambda rng: np.exp(cloud(rng)),
    "heavy tails": lambda rng: cloud(rng) / np.sqrt(rng.chisquare(3, (N, 1))),
    "tilted box": lambda rng: rng.random((N, 2)) @ [[1, 1], [1, -1]],
    "ratings": lambda rng: np.clip(np.rint(cloud(rng, d=2)), -2, 2),
    "floor and ceiling": lambda rng: np.clip(cloud(rng), -0.5, 0.5),
    "only 0/1": lambda rng: 1.0 * (cloud(rng) > 0),
    "one-hot": lambda rng: np.hstack([cloud(rng) / 4, np.eye(4)[rng.integers(4, size=N)]]),
    "constant": lambda rng: np.hstack([cloud(rng), np.ones((N, 1))]) + 1e9,
}


@pytest.mark.parametrize("kind", ONE_PEAK)
def test_one_peak_is_no_evidence(kind):
    assert is_clear(ONE_PEAK[kind](np.random.default_rng(0)), 4) is False


@pytest.mark.parametrize("form", [np.array, np.rint, sparse.csr_array, lambda rows: rows + 1e9])
def test_two_peaks_are(form):
    assert is_clear(form(two_apart(np.random.default_rng(0))), 2)


def test_a_cloud_does_not_gain_peaks_at_unit_length():
    assert (
        is_clear(np.random.default_rng(0).normal(size=(N, 2)) * [5, 1], 2, metric="cosine") is False
    )


def test_weights_shape_the_population():
    rows = np.random.default_rng(0).uniform(-4, 4, (4 * N, 1))
    assert is_clear(rows, 2) is False
    assert is_clear(rows, 2, np.exp(-np.square(abs(rows[:, 0]) - 2.5)))


def test_repeated_rows_are_no_clusters():
    rng = np.random.default_rng(0)
    people, who = cloud(rng, 70), np.repeat(np.arange(70), 20)
    visits = people[who] + rng.normal(0, 0.01, (len(who), 4))
    assert is_clear(visits, 6)
    assert is_clear(visits, 6, groups=1.0 * who) is False
    assert is_clear(people, 6, np.full(70, 1000.0)) is False
    assert is_clear(visits, 6, groups=1.0 * (who // 2)) is None


def test_a_null_keeps_the_correlations_and_fills_only_real_valleys():
    rng = np.random.default_rng(0)
    rows = np.exp(cloud(rng))
    null = next(by_columns(rows, rng))
    np.testing.assert_array_equal(np.sort(null, axis=0), np.sort(rows, axis=0))
    np.testing.assert_allclose(np.corrcoef(null.T), np.corrcoef(rows.T), atol=0.05)
    column = two_apart(rng)[:, 0]
    in_valley = [np.sum(abs(each - 2.5) < 0.5) for each in (column, with_one_peak(column))]
    assert in_valley[1] > 3 * in_valley[0]


def test_a_sweep_names_the_k_and_draws_the_band(blobs):
    found = plan(blobs(600, 0), 3, sweep=[1, 2, 3, 4, 70], n_seeds=1, method="steady")
    assert found.supported_k == found.to_dict()["supported_k"] == 3
    assert [found.sweep[i].beats_null for i in (0, 2, 4)] == [False, True, None]
    axes = plots.plot_sweep(found).axes[1]
    assert axes.patches[2].get_height() == pytest.approx(2 * found.sweep[2].null_band)
    assert axes.lines[0].get_ydata()[2] == found.sweep[2].gap


@pytest.mark.parametrize(
    ("n", "sweep", "expected"), [(N, [2, 3], 1), (N, [], None), (4, [2], None)]
)
def test_no_evidence_is_not_too_few_rows(n, sweep, expected):
    rows = cloud(np.random.default_rng(0), n)
    assert plan(rows, 2, sweep=sweep, n_seeds=1, method="direct").supported_k == expected


def test_a_sweep_describes_the_centres_before_rounding():
    rows = two_apart(np.random.default_rng(0))
    fine, coarse = (
        plan(rows, 2, sweep=[2], n_seeds=1, method="direct", epsilon=epsilon).sweep[0]
        for epsilon in (0.001, 1)
    )
    assert coarse.cost > 1.2
    assert coarse.explained == pytest.approx(fine.explained, abs=0.002)
    assert coarse.silhouette == pytest.approx(fine.silhouette, abs=0.002)


def test_verify_judges_the_models_own_clusters():
    rows = two_apart(np.random.default_rng(0))
    rows[:, 1] *= 2
    assert verify(np.array([[0.0, 0, 0, 0], [5, 0, 0, 0]]), rows).beats_null
    assert verify(np.array([[2.5, -9, 0, 0], [2.5, 9, 0, 0]]), rows).beats_null is False


def test_skipped_blanks_neither_make_nor_hide_clusters():
    rng = np.random.default_rng(0)
    for draw, expected in ((cloud, False), (two_apart, True)):
        old, new = (np.where(rng.random((N, 4)) < 0.1, np.nan, draw(rng)) for _ in range(2))
        model = ReplicableKMeans(2, method="steady", missing="skip").fit(old)
        assert verify(model, new).beats_null is expected


def test_a_cut_is_named_beside_holds(run):
    for seed, name in enumerate(["old.csv", "new.csv"]):
        pd.DataFrame(cloud(np.random.default_rng(seed)), columns=[*"abcd"]).to_csv(
            name, index=False
        )
    run("fit old.csv -k 2 -o cut.json")
    words = "with no evidence that the clusters are more than a cut"
    assert f"holds, on 1,000 rows, {words}" in run("verify cut.json new.csv --report p.html").stdout
    assert words in Path("p.html").read_text("utf-8")
    assert json.loads(run("verify cut.json new.csv --json").stdout)["beats_null"] is False
    assert words not in run("verify model.json same.csv").stdout
    assert "Supported k  1: no k" in run("plan old.csv -k 2 --sweep 2:2 --seeds 1").stdout
