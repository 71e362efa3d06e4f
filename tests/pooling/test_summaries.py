"""What a summary holds, and what nobody can work out from it."""

import json
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from samecluster import InputError, summarize
from samecluster.pooling import summarize as summarizing


def normal(n, d=4, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def moments(summary):
    """The mean and deviation of each column's known values, from the groups alone."""
    weights = summary.weights[:, None] * summary.known_shares
    means = np.average(summary.means, 0, weights)
    return means, np.sqrt(
        np.average(summary.deviations**2 + (summary.means - means) ** 2, 0, weights)
    )


def miss(summary, row):
    """The error of the best guess at `row` as a group's one odd row, over its distance."""
    steps = np.sqrt(summary.counts - 1)[:, None] * summary.deviations * np.sign(row)
    guesses = np.vstack([summary.means, summary.means + steps])
    return np.linalg.norm(guesses - row, axis=1).min() / np.linalg.norm(row)


@pytest.fixture
def small_memory(monkeypatch):
    monkeypatch.setattr(summarizing, "_MOST_ROWS", 1_000)


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    found = pd.DataFrame(rng.uniform(1, 9, (3_000, 3)), columns=["a", "b", "c"])
    found["kind"] = rng.choice(["x", "y", "z"], 3_000)
    found = found.mask(rng.random(found.shape) < 0.1)
    return found.assign(w=rng.uniform(1, 2, 3_000), person=np.arange(3_000) // 3)


STEPS = {"categorical": ["kind"], "missing": "impute", "sample_weight": "w", "groups": "person"}


def test_the_groups_add_up_to_the_rows(table):
    table = table.fillna({"a": 5.0, "b": 5.0})
    summary = summarize(table, transforms={"a": "log"}, bounds=(None, 8), **STEPS)
    assert (summary.counts.sum(), summary.n_subjects, summary.n_drawn_in) == (3_000, 1_000, 0)
    assert summary.weights.sum() == pytest.approx(table.w.sum())
    true = table[["a", "b", "c"]].clip(upper=8).assign(a=lambda x: np.log(x.a))
    true = true.join(pd.get_dummies(table.kind).astype(float).mask(table.kind.isna()))
    names = ["a", "b", "c", *summary.categories[3].values()]
    for name, mean, deviation in zip(names, *moments(summary), strict=False):
        known = true[name].dropna()
        error = 1e-5 if name in "ab" else 1e-3  # a few values of the others are withheld
        assert mean == pytest.approx(np.average(known, weights=table.w[known.index]), error)
        variance = np.cov(known, aweights=table.w[known.index], ddof=0)
        assert deviation == pytest.approx(np.sqrt(variance), error)


@pytest.mark.usefixtures("small_memory")
@pytest.mark.parametrize("n_rows", [600, 3_000])
def test_the_order_of_the_rows_changes_no_bit(table, n_rows):
    table = table[:n_rows]
    first = summarize(table, n_jobs=1, **STEPS).to_dict()
    assert summarize(table.sample(frac=1, random_state=0), n_jobs=2, **STEPS).to_dict() == first


@pytest.mark.usefixtures("small_memory")
def test_every_holder_of_the_rows_gives_one_summary():
    rows = normal(2_000).clip(0).round(1)
    expected = summarize(rows).to_dict()
    for held in (sparse.csr_array(rows), da.from_array(rows, chunks=(300, 4))):
        assert summarize(held).to_dict() == expected
    distinct, copies = np.unique(rows, axis=0, return_counts=True)
    assert summarize(distinct, sample_weight=copies, weight_kind="counts").to_dict() == expected


@pytest.mark.usefixtures("small_memory")
@pytest.mark.parametrize(("n_rows", "min_count"), [(11, 11), (400, 11), (400, 40), (5_000, 11)])
def test_no_group_is_too_small_and_none_is_a_row(n_rows, min_count):
    rows = np.exp(normal(n_rows))
    summary = summarize(rows, min_count=min_count)
    assert summary.counts.min() >= min_count
    assert summary.counts.sum() == n_rows
    assert len(summary.counts) >= min(n_rows, 1_000) // (3 * min_count)
    assert np.abs(summary.means[:, None] - rows).max(axis=2).min() > 1e-3


def test_subjects_are_counted_and_not_their_rows():
    """Each subject has a column of their own, which shows the groups that they are in."""
    people = np.repeat(np.arange(60), 20)
    rows = np.column_stack([100 * normal(60, 2)[people] + normal(1_200, 2), np.eye(60)[people]])
    assert len(summarize(rows).counts) > 40
    summary = summarize(rows, groups=people)
    assert 1 < len(summary.counts) <= 5
    assert summary.counts.min() >= 11 * 20


@pytest.mark.parametrize("grouped", [False, True])
def test_a_heavy_row_or_subject_is_no_group(grouped):
    rows, copies = normal(500), np.r_[100, np.ones(499, int)]
    people = np.arange(500).repeat(copies)
    summary = (
        summarize(rows[people], groups=people) if grouped else summarize(rows, sample_weight=copies)
    )
    assert summary.weights.max() >= 200
    assert len(summary.counts) > 1


@pytest.mark.usefixtures("small_memory")
@pytest.mark.parametrize(("n_rows", "width"), [(11, 1), (25, 10), (300, 3), (300, 600), (4_000, 5)])
@pytest.mark.parametrize("is_in_one_column", [False, True])
def test_a_lone_far_row_cannot_be_worked_out(n_rows, width, is_in_one_column):
    far = 50 * np.eye(width)[0] if is_in_one_column else np.full(width, 50 / np.sqrt(width))
    summary = summarize(np.vstack([normal(n_rows, width), far]))
    assert summary.n_drawn_in >= 1 or (width, is_in_one_column) == (600, False)
    assert miss(summary, far) > 0.5


def test_the_guess_finds_a_row_that_is_not_drawn_in():
    far = np.array([50.0, 0.1])
    assert miss(summarize(np.vstack([normal(20, 2), far]), min_count=3), far) < 0.1


def test_two_far_rows_or_one_far_subject_are_drawn_in():
    far = np.array([0, 0, 0, 50.0])
    assert miss(summarize(np.vstack([normal(200), far, far])), far) > 0.7
    rows, people = np.vstack([normal(200), far + normal(9, seed=1)]), np.arange(209).clip(max=200)
    summary = summarize(rows, groups=people)
    assert summary.n_drawn_in >= 9
    assert miss(summary, far) > 0.7


def test_far_rows_in_different_columns_do_not_hide_behind_each_other():
    far = 50 * np.eye(4)
    summary = summarize(np.vstack([normal(14), far]))
    assert min(miss(summary, row) for row in far) > 0.7


def test_one_odd_value_among_equal_ones_is_evened():
    rows = np.column_stack([np.repeat([0.1, 7.0], 20), np.full(40, 1e9 + 0.25)])
    rows[0, 0], rows[-1, 1] = 0.3, 5.0
    summary = summarize(rows)
    assert sorted(summary.means.tolist()) == [[0.1, 1e9 + 0.25], [7.0, 1e9 + 0.25]]
    assert (summary.n_drawn_in, summary.deviations.max()) == (2, 0)


@pytest.mark.usefixtures("small_memory")
@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_a_far_group_of_enough_people_is_kept(n_rows):
    few = normal(15, seed=1) + 6
    summary = summarize(np.vstack([normal(n_rows), few]))
    group = summary.means[:, 0].argmax()
    assert summary.counts[group] == 15
    np.testing.assert_allclose(summary.means[group], few.mean(axis=0), atol=1e-5)


def test_rare_categories_and_free_text_are_nowhere_in_the_file(tmp_path):
    kinds = ["common"] * 250 + ["eleven"] * 11 + ["ten"] * 10 + ["one person's"] * 29
    table = pd.DataFrame(
        {"x": normal(300)[:, 0], "kind": kinds, "note": [f"seen {i}" for i in range(300)]}
    )
    summary = summarize(table, categorical=["kind", "note"], groups=np.arange(300).clip(max=271))
    assert [sorted(x.values()) for x in summary.categories.values()] == [["common", "eleven"], []]
    assert summary.counts @ summary.means[:, 3] == pytest.approx(39, 1e-5)
    summary.save(tmp_path / "site.json")
    text = (tmp_path / "site.json").read_text("utf-8")
    assert not [word for word in ('"ten"', "person's", "seen") if word in text]


@pytest.mark.parametrize(("n_knowing", "rows_each"), [(1, 1), (2, 1), (2, 5), (3, 1)])
def test_a_column_that_one_or_two_of_a_group_know_is_withheld(n_knowing, rows_each):
    people = np.repeat(np.arange(24), rows_each)
    rows = np.column_stack([100.0 * (people >= 12), people % 4, normal(len(people))[:, 0]])
    rows[people >= 12 + n_knowing, 1] = np.nan
    found = summarize(rows, missing="skip", groups=people if rows_each > 1 else None).to_dict()
    group = [each[0] for each in found["means"]].index(100)
    shown = [found[name][group][1] for name in ("means", "deviations", "known_shares")]
    assert shown == (pytest.approx([1, 0.8165, 0.25], 1e-4) if n_knowing == 3 else [None, None, 0])


def test_a_column_that_too_few_of_the_site_know_is_withheld():
    rows = normal(100)
    rows[10:, 0], rows[:10, 1] = np.nan, 9
    assert not summarize(rows, missing="impute").known_shares[:, 0].any()


@pytest.mark.parametrize(
    ("rows", "given", "words"),
    [
        (normal(10), {}, "too small to summarise: it has 10 people"),
        (normal(99), {"groups": np.arange(99) % 9}, "it has 9 people"),
        (normal(5), {"sample_weight": [900] * 5}, "only with weight_kind='counts'"),
        (normal(20), {"sample_weight": [0] * 10 + [1] * 10}, "it has 10 people"),
        (normal(20), {"sample_weight": [99] + [1] * 19}, "most of the weight"),
        (normal(20), {"min_count": 0}, "min_count must"),
        (normal(20), {"transforms": "log"}, "log needs values above 0"),
        (normal(20) * [1, 1, np.nan, 1], {}, "NaN in"),
        (sparse.eye(3_000).tocsr(), {}, "a summary can hold 2,048"),
    ],
)
def test_bad_input_is_refused(rows, given, words):
    with pytest.raises(InputError, match=words):
        summarize(rows, **given)


def test_the_command_says_what_the_file_holds(command, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.round(3).to_csv("rows.csv", index=False)
    flags = "--categorical kind --missing impute --weights w --group person -o site.json"
    printed = command("summarize", "rows.csv", *flags.split()).stdout
    written = json.loads(Path("site.json").read_bytes())
    assert "3,000, of 1,000 people" in printed
    assert f"{len(written['counts'])}, of {min(written['counts'])} to" in printed
    assert "no differential privacy" in printed
    assert summarize(table.round(3), **STEPS).to_dict().items() <= written.items()
