"""What is made for others to see rests on enough people, and cannot be had from the totals."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

import samecluster as sc
from samecluster.disclosure import count_people, with_total, withheld_cells
from samecluster.reports.centers import centers_table

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
CENTERS = pd.DataFrame({"x": [0.0, 100, 200]})


def possible_counts(table, hidden, cell):
    """The least and most that a reader can find for a cell, from all that is shown."""
    n_rows, n_columns = table.shape
    across = np.kron(np.eye(n_rows), np.append(np.ones(n_columns - 1), -1))
    down = np.kron(np.append(np.ones(n_rows - 1), -1), np.eye(n_columns))
    bounds = [(0, 1e6) if h else (x, x) for x, h in zip(table.flat, hidden.flat, strict=True)]
    goal = np.eye(table.size)[np.ravel_multi_index(cell, table.shape)]
    rules = {"A_eq": np.vstack([across, down]), "b_eq": np.zeros(n_rows + n_columns)}
    return [sign * linprog(sign * goal, bounds=bounds, **rules).fun for sign in (1, -1)]


@pytest.mark.parametrize("min_count", [3, 11])
def test_no_small_cell_follows_from_the_totals(min_count):
    rng, n_checked = np.random.default_rng(0), 0
    for _ in range(25):
        counts = rng.choice(
            [0.0, 1, 2, 7, 40], rng.integers(1, 5, 2), p=[0.2, 0.15, 0.1, 0.2, 0.35]
        )
        table = with_total(with_total(counts), axis=1)
        hidden = withheld_cells(table, min_count)
        for cell in np.argwhere((table > 0) & (table < min_count)):
            least, most = possible_counts(table, hidden, tuple(cell))
            assert most - least > 0.99, (table, hidden)
            n_checked += 1
    assert n_checked > 30


def test_little_else_is_withheld():
    counts = np.array([[1.0, 50, 9], [20, 60, 8], [30, 70, 90]])
    hidden = withheld_cells(with_total(with_total(counts), axis=1), 3)
    assert np.argwhere(hidden).tolist() == [[0, 0], [0, 2], [1, 0], [1, 2]]


def test_people_are_distinct_groups():
    cells, groups = np.array([0, 0, 0, 2, 2]), np.array([7.0, 7, 8, 7, 7])
    assert count_people(cells, 3, groups).tolist() == [2, 0, 1]
    flags = np.array([[True], [True], [False], [False], [False]])
    for each in (flags, sparse.csr_array(flags)):
        assert count_people(cells, 3, groups, each).tolist() == [[1], [0], [0]]


@pytest.fixture
def rows():
    """Three clusters of 40."""
    return pd.DataFrame({"x": np.repeat(CENTERS.x, 40) + np.linspace(0, 1, 120)}).reset_index(
        drop=True
    )


def published(result, tmp_path):
    result.save_report(tmp_path / "page.html")
    page = re.sub(r"base64,[^\"]*", "", (tmp_path / "page.html").read_text("utf-8"))
    return page + json.dumps(result.to_dict())


def test_rare_categories_are_shown_as_one_and_free_text_is_left_out(rows, tmp_path):
    rows["town"] = ["Ely", "Rye", "Wye", "Wye", *["north", "south"] * 58]
    rows["remark"] = [f"rang {i}" if i < 30 else "no remark" for i in range(120)]
    rows["email"] = [f"u{i}@example.invalid" for i in range(120)]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for X in (rows, tmp_path / "rows.csv"):
        with pytest.warns(sc.DataWarning, match="Left out.*'remark', 'email'"):
            result = sc.profile(CENTERS, X)
        assert result.overall.category_counts == {"town": {"north": 58, "south": 58, "(other)": 4}}
        assert result.left_out == ("remark", "email")
        assert "remark, email" in " ".join(result.notes)
    assert not re.search("Ely|Rye|Wye|rang |@example", published(result, tmp_path))
    assert "remark = rang 7, n (%)" in sc.profile(CENTERS, rows, min_count=1).to_frame().index


def test_a_small_cell_takes_others_with_it(rows):
    rows["plan"] = ["a"] * 39 + ["b"] + ["a", "b"] * 10 + ["a"] * 20 + ["a", "b"] * 20
    result = sc.profile(CENTERS, rows)
    assert result.to_frame().loc[["plan = a, n (%)", "plan = b, n (%)"]].to_numpy().tolist() == [
        ["withheld", "withheld", "20 (50.0%)", "89 (74.2%)", ""],
        ["withheld", "withheld", "20 (50.0%)", "31 (25.8%)", ""],
    ]
    first = result.to_dict()["clusters"][0]
    assert first["categories"] == first["category_counts"] == {"plan": {"a": None, "b": None}}
    assert "plan" not in result.clusters[0].summary
    assert "withheld" in result.notes[0]


@pytest.mark.parametrize("others", [np.nan, 0.0, 1.0])
def test_one_persons_number_cannot_be_had_from_the_means(rows, others):
    found = []
    for secret in (4321.0, 8765.0):
        rows["paid"] = [secret, *[others] * 39, *np.arange(80.0)]
        found.append(sc.profile(CENTERS, rows).to_dict())
    assert found[0] == found[1]
    assert [each["means"]["paid"] for each in found[0]["clusters"]] == [None, 19.5, 59.5]


def test_a_cluster_of_two_rows_is_withheld_and_left_out_of_the_whole(rows, tmp_path):
    result = sc.profile(CENTERS, rows[:82].assign(kind=["a"] * 80 + ["odd"] * 2))
    assert set(result.to_frame()["Cluster 2"]) == {"withheld"}
    assert (result.overall.n, result.means["x"]) == (80, pytest.approx(rows.x[:80].mean()))
    assert "odd" not in published(result, tmp_path)
    assert sc.profile(CENTERS, rows[:2]).to_dict()["means"] == {"x": None}


@pytest.mark.parametrize(("n", "min_count", "is_shown"), [(10, 3, 0), (11, 3, 1), (2, 1, 1)])
def test_quartiles_need_eleven_rows(rows, n, min_count, is_shown):
    last = sc.profile(CENTERS, rows[: 80 + n], min_count=min_count).clusters[2]
    assert np.isfinite([last.medians["x"], *last.quartiles["x"]]).tolist() == [is_shown] * 3
    assert last.means["x"] == pytest.approx(rows.x[80 : 80 + n].mean())


def test_with_groups_people_are_counted(rows):
    rows["who"] = [*np.arange(80) % 40, *[40, 41] * 20]
    rows["town"] = np.where(rows.who < 2, "Rye", "Ely")
    rows["dose"] = rows.x.where(rows.who < 2)
    by_row, by_person = sc.profile(CENTERS, rows), sc.profile(CENTERS, rows, groups="who")
    assert (by_row.clusters[2].n, "Rye" in str(by_row.to_dict())) == (40, True)
    assert (by_person.to_dict()["clusters"][2]["n"], by_person.overall.n) == (None, 80)
    assert "Rye" not in str(by_person.to_dict())


def drawn(figure):
    axes = figure.axes[0]
    return np.array([path.vertices[:4] for path in axes.collections[0].get_paths()]), axes


@pytest.mark.parametrize("min_count", [3, 11])
def test_every_drawn_bin_holds_enough_rows(model, blobs, min_count):
    rows = np.vstack([blobs(900, 1), [[500.0, 500]]])
    corners, axes = drawn(sc.plots.plot_fits(model, model, rows, min_count=min_count))
    inside = ((rows >= corners[:, None, 0]) & (rows <= corners[:, None, 2])).all(axis=2)
    assert inside.sum(axis=1).min() == min_count
    assert inside.any(axis=0).mean() > 0.4
    assert max(axes.get_xlim() + axes.get_ylim()) < 20


def test_one_persons_many_rows_are_not_drawn(blobs):
    rows = pd.DataFrame(blobs(600, 0), columns=["x", "y"]).assign(who=np.arange(600))
    model = sc.ReplicableKMeans(3).fit(rows, groups="who")
    rows.loc[:19] = 20, 20, 0
    assert drawn(sc.plots.plot_fits(model, model, rows))[0].max() < 18
    for result in sc.compare(model, model, rows), sc.verify(model, rows), sc.profile(model, rows):
        assert result.preview.n_units == 581
    assert drawn(sc.plots.plot_fits(model, model, rows.assign(who=np.arange(600))))[0].max() > 19


def test_a_page_hides_what_a_model_holds_of_one_row(blobs, tmp_path):
    rows = pd.DataFrame(blobs(40, 0), columns=["x", "y"]).assign(by=["post", "phone"] * 20)
    rows.loc[0] = 9876.0, 4321.0, "pigeon"
    model = sc.ReplicableKMeans(4, categorical=["by"], epsilon=0, protocol=2).fit(rows)
    assert re.search("9,?876.*4,?321.*pigeon", centers_table(model.fitted_model_, 1), re.S)
    for result in sc.verify(model, rows), sc.compare(model, model, rows), sc.profile(model, rows):
        text = published(result, tmp_path)
        assert "withheld" in text
        assert not re.search(r"\b9,?876\b|\b4,?321\b|pigeon|<td>2\.5%", text)
    assert drawn(sc.plots.plot_fits(model, model, rows))[1].get_xlim()[1] < 100
