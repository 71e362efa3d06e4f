"""What `verify` says of each column, and of clusters against shuffled rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans

from samecluster import ReplicableKMeans, ReplicableKMedians, verify
from samecluster.diagnostics.verification import structure
from samecluster.model.sample import Explained


def table(seed, n=1500):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "height": rng.normal(170, 10, n),
            "score": rng.normal(size=n),
            "spend": rng.lognormal(3, 2, n),
            "<plan>": rng.choice(["a", "b", "c"], n),
        }
    )


@pytest.fixture(scope="module")
def mixed():
    preparation = {"transforms": {"spend": "log"}, "categorical": ["<plan>"], "missing": "impute"}
    return ReplicableKMeans(
        2, n_init=1, scale="std", missing_values=[-99], rho=1, **preparation
    ).fit(table(0))


def first(share):
    return np.arange(1500) < share * 1500


@pytest.mark.parametrize(
    ("name", "change", "kind", "words"),
    [
        ("height", lambda x: x / 2.54, "unit", "about 1/2.5"),
        ("score", lambda x: x * 100, "unit", "times what they were"),
        ("spend", lambda x: x * 100, "unit", "times what they were"),
        ("height", lambda x: x + 3.5, "shift", "rose from 1"),
        ("height", lambda x: 170 + 1.45 * (x - 170), "spread", "deviation grew"),
        ("score", lambda x: 0 * x, "spread", "deviation shrank"),
        ("score", lambda x: x.mask(first(0.08), -99), "blanks", "8% blank, against 0%"),
        ("score", lambda x: x * np.nan, "blanks", "100% blank"),
        ("<plan>", lambda x: x.mask(first(0.4), "z"), "new categories", "make up 40% of its"),
        ("<plan>", lambda x: x.mask(first(0.3), "b"), "categories", "'b' makes up 5"),
    ],
)
def test_the_column_that_changed_is_named_first(mixed, name, change, kind, words):
    rows = table(1)
    found = verify(mixed, rows.assign(**{name: change(rows[name])}))
    assert [(each.name, each.kind) for each in found.columns if each.changed] == [(name, kind)]
    assert found.reason.startswith(f"Column {name!r} changed")
    assert words in found.columns[0].description
    assert found.population_changed


def test_a_new_segment_is_no_new_unit(blobs):
    model = ReplicableKMeans(2, rho=1).fit(blobs(600, 0, np.array([[0.0], [10.0]])))
    found = verify(model, blobs(600, 1, np.array([[0.0], [10.0], [25.0]]))).columns[0]
    assert found.kind != "unit"
    assert found.description.endswith("mostly through the far rows")


@pytest.mark.parametrize(("tail", "factor", "is_unit"), [(1.5, 1, False), (1, 60, True)])
def test_delays_with_a_longer_tail_have_no_new_unit(tail, factor, is_unit):
    def delays(seed, tail):
        rng = np.random.default_rng(seed)
        return (
            rng.normal(-3, 5, 3000) + (rng.random(3000) < 0.25) * rng.exponential(50 * tail, 3000)
        )[:, None]

    found = verify(ReplicableKMeans(3).fit(delays(0, 1)), factor * delays(1, tail)).columns[0]
    assert (found.changed, found.kind == "unit") == (True, is_unit)


def test_a_factor_must_explain_both_mean_and_spread():
    before, after = np.random.default_rng(0).normal(size=(2, 20_000, 1))
    model = ReplicableKMeans(2).fit(before + 0.3)
    assert verify(model, 1.5 * (after + 0.3)).columns[0].kind == "unit"
    assert verify(model, 1.5 * (after + 0.45)).columns[0].kind == "spread"


def test_the_most_changed_column_comes_first(mixed):
    rows = table(1)
    found = verify(mixed, rows.assign(height=rows.height + 5, spend=rows.spend * 1000)).columns
    assert [each.name for each in found if each.changed] == ["spend", "height"]


def test_a_slight_change_is_not_flagged_however_many_rows_show_it():
    model = ReplicableKMeans(1, categorical=["<plan>"], missing="impute", rho=1)
    model.fit(table(0), sample_weight=np.full(1500, 1000))
    rows = table(0)
    rows = rows.assign(height=rows.height + 1.5, score=rows.score * 1.2)
    rows.loc[first(0.04), ["score", "<plan>"]] = [np.nan, "z"]
    assert not verify(model, rows, np.full(1500, 1000)).columns[0].changed


def test_chance_flags_no_column(mixed):
    assert not any(verify(mixed, table(seed, 35)).columns[0].changed for seed in range(1, 5))
    rows = table(1, 60)
    rows.loc[0, "height"] = 1e6
    assert not verify(mixed, rows).columns[0].changed
    subjects = np.arange(1000) // 100
    repeated = table(1, 10).iloc[subjects]
    assert verify(mixed, repeated).columns[0].changed
    assert not verify(mixed, repeated, groups=subjects).columns[0].changed


def test_a_few_subjects_still_show_a_new_unit(mixed):
    rows = table(1, 1000)
    found = verify(mixed, rows.assign(score=rows.score * 1000), groups=np.arange(1000) // 50)
    assert (found.columns[0].name, found.columns[0].kind) == ("score", "unit")


def test_sparse_rows_give_the_answers_of_dense_ones():
    rng = np.random.default_rng(0)
    old, new = rng.poisson(0.1, (2, 400, 20)).astype(float)
    new[:, 7] += rng.random(400) < 0.5
    found = [
        verify(ReplicableKMeans(2, rho=1).fit(form(old)), form(new))
        for form in (np.array, sparse.csr_array)
    ]
    assert [each.columns[0].name for each in found] == ["column_8"] * 2
    assert found[0].shuffled_explained == pytest.approx(found[1].shuffled_explained)
    assert found[0].far_share == found[1].far_share


def test_an_older_file_cannot_tell(model, blobs, without_record):
    found = verify(without_record(model), blobs(600, 1) * [100, 1])
    assert {(each.changed, each.description) for each in found.columns} == {(None, "cannot tell")}
    assert found.far_share is None
    assert found.recorded_explained == verify(model, blobs(600, 1)).recorded_explained


def cohort(seed, n=1500):
    """Six measures that share one factor."""
    rng = np.random.default_rng(seed)
    return 0.7 * rng.normal(size=(n, 1)) + rng.normal(size=(n, 6))


def shuffled(rows):
    return np.random.default_rng(0).permuted(rows, axis=0)


@pytest.fixture(scope="module")
def segments():
    return ReplicableKMeans(4, rho=1).fit(cohort(0))


def test_the_shares_explained_are_those_of_the_centres(segments):
    def explained(rows):
        return 1 + segments.score(rows) / np.square(rows - rows.mean(axis=0)).sum()

    found = verify(segments, cohort(1))
    assert (found.verdict, found.beats_shuffled) == ("holds", True)
    assert found.explained == pytest.approx(explained(cohort(1)))
    assert found.shuffled_explained == pytest.approx(explained(shuffled(cohort(1))), abs=0.02)
    assert 0 < explained(cohort(0)) - found.recorded_explained < 0.01


def test_a_shuffled_cohort_does_not_hold(segments, without_record):
    others = KMeans(4, random_state=0).fit(cohort(0)), ReplicableKMedians(4, rho=1).fit(cohort(0))
    for model in (segments, without_record(segments), *others):
        found = verify(model, shuffled(cohort(1)), tolerance=1)
        assert (found.verdict, found.beats_shuffled) == ("does not hold", False)
        assert "no longer does" in found.reason


def test_few_rows_cannot_tell_whether_the_lead_is_lost():
    segments = ReplicableKMeans(4, method="direct", rho=1).fit(cohort(0))
    found = verify(segments, cohort(1, 40), tolerance=5)
    assert (found.verdict, found.beats_shuffled) == ("too few rows to tell", False)
    assert "still beats shuffled rows" in found.reason


def test_a_slight_lead_is_none_however_many_rows_show_it():
    found = [structure._is_clear(Explained(0.5 + lead, 0.5, 0.0), 3.0) for lead in (0.004, 0.006)]
    assert found == [False, True]


def test_clusters_that_survive_shuffling_hold(blobs, without_record):
    grid = np.array([[0.0, 0], [0, 10], [10, 0], [10, 10]])
    model = ReplicableKMeans(4, rho=1).fit(blobs(1500, 0, grid))
    for each in (model, without_record(model)):
        for spread in (1, 2):
            found = verify(each, blobs(1500, 1, grid, spread))
            assert (found.verdict, found.beats_shuffled) == ("holds", False)


def test_the_overfit_of_featureless_rows_is_no_lead():
    old, new = np.split(np.random.default_rng(0).normal(size=(500, 100)), [60])
    found = verify(ReplicableKMeans(4, epsilon=0, rho=1).fit(old), new, tolerance=1)
    assert (found.verdict, found.beats_shuffled) == ("holds", False)


def test_the_command_and_the_page_give_three_answers(mixed, run):
    said = run("verify model.json same.csv").stdout
    assert "as good as a refit?  Yes" in said
    assert "like the fit's?  No evident change" in said
    assert "more than a cut?  Yes" in said

    mixed.save("mixed.json")
    assert (
        "categorical=(<plan>), missing=impute, n_init=1, missing_values=(all: -99)"
        in run("show mixed.json").stdout
    )
    rows = table(1)
    rows.assign(**{"<plan>": rows["<plan>"].mask(first(0.4), "z")}).to_csv("new.csv", index=False)
    said = run("verify mixed.json new.csv --report page.html").stdout
    assert "like the fit's?  No, it changed.\n  Column '<plan>'" in said
    assert "can hold and not be confirmed" in said
    page = Path("page.html").read_text("utf-8")
    assert 'alt="The changed columns"' in page
    assert "<plan>" not in page
    found = json.loads(run("verify mixed.json new.csv --json").stdout)
    assert found["columns"][0]["after"] == [pytest.approx(0.4, abs=1e-3)]
