"""A fit says when something other than the rows' real differences has shaped it."""

import warnings

import numpy as np
import pandas as pd
import pytest

from samecluster import ReplicableKMeans
from tests.mixed import PREPARED, customers


def warned(rows, k, **parameters):
    with warnings.catch_warnings(record=True) as found:
        warnings.simplefilter("always")
        model = ReplicableKMeans(k, rho=1, **parameters).fit(rows)
    return model, " ".join(str(each.message) for each in found)


def answers(n=400):
    rng = np.random.default_rng(0)
    values = rng.integers(1, 3, (n, 4)) + 3.0 * rng.integers(2, size=(n, 1))
    return pd.DataFrame(values, columns=["q1", "q2", "q3", "q4"])


@pytest.mark.parametrize("codes", [[-99], [-9], [999], [98, 99]], ids=str)
def test_a_coded_blank_that_takes_a_cluster_is_named(codes):
    table = answers()
    table.loc[::10, "q2"] = np.resize(codes, 40)
    text = warned(table, 3)[1]
    assert f"missing_values=[{codes[-1]}]" in text
    assert "'q2'" in text
    assert "scale" not in text
    assert "missing_values" not in warned(table, 3, missing_values=codes, missing="skip")[1]


@pytest.mark.parametrize(("low", "high"), [(0, 9), (0, 99), (-1, 1), (-9, 9)])
def test_the_end_of_a_scale_is_no_code(low, high):
    rng = np.random.default_rng(0)
    values = np.append(rng.integers(low, high, 300), np.full(600, high))
    assert "missing_values" not in warned(np.column_stack([values, values % 2]), 12)[1]


def test_blanks_that_decide_the_clusters_are_named():
    table = answers()
    table.loc[:120, ["q3", "q4"]] = np.nan
    assert "'q3' is blank in 100%" in warned(table, 3, missing="impute", categorical=range(4))[1]
    assert "blank" not in warned(table, 3, missing="skip", categorical=range(4))[1]
    assert "blank" not in warned(customers(1000, 0, 0.1), 3, **PREPARED)[1]


def test_the_advice_on_a_deciding_column_suits_it_and_its_container(tmp_path):
    table = answers().assign(q1=np.arange(400) % 2 * 1000)
    table.to_csv(tmp_path / "answers.csv", index=False)
    assert "leave it out. If its unit" in warned(table, 2)[1]
    assert "leave it out (ReadOptions.columns)." in warned(tmp_path / "answers.csv", 2)[1]
    assert "or column_weights" in warned(table / 1000, 2, categorical=["q1"])[1]


def test_clusters_of_outliers_are_named_whatever_rho_is(blobs):
    assert warned(blobs, 3)[1] == ""
    text = warned(np.vstack([blobs, 900 * np.eye(3)[:2]]), 5)[1]
    assert "holds only 1 row, and 1 more is tiny: probably outliers" in text
    assert "holds only 4 rows: probably" in warned(np.vstack([blobs[:200], blobs[:4] + 900]), 4)[1]


def test_a_centre_beyond_the_rows_is_named():
    rows = np.random.default_rng(0).choice([1, 2, 3, 4, 5], (300, 2), p=[0.05] * 4 + [0.8])
    outcomes = set()
    for seed in range(8):
        model, text = warned(rows, 3, method="direct", random_state=seed)
        is_outside = bool((np.abs(model.cluster_centers_ - 3) > 2).any())
        outcomes.add((is_outside, "from 1 to 5. If the column has fixed limits" in text))
        assert "limits" not in warned(rows, 3, method="direct", random_state=seed, bounds=(1, 5))[1]
    assert outcomes == {(True, True), (False, False)}


@pytest.mark.parametrize(
    ("gap", "parameters", "is_drowned"),
    [
        (6, {}, True),
        (3, {}, False),
        (6, {"scale": "std"}, False),
        (6, {"column_weights": {"plan": 9}}, False),
        (6, {"column_weights": {"plan": 0}}, False),
    ],
)
def test_numbers_that_drown_the_categories_are_named(gap, parameters, is_drowned):
    sides = np.arange(400) % 2
    table = pd.DataFrame({"age": gap * sides, "visits": sides, "plan": [*"aabb"] * 100})
    text = warned(table, 2, categorical=["plan"], **parameters)[1]
    assert (
        "of 'plan' have next to no say, since the numbers in column 'age'" in text
    ) == is_drowned
