"""Columns, names and rows that a table may well have, and that are easy to misread."""

import warnings

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from samecluster import DataWarning, InputError, ReplicableKMeans, profile
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest
from samecluster.model.coding import StoredColumn
from tests.inputs.holders import HOLDERS
from tests.mixed import PREPARED, customers

SIDE = np.arange(60) % 2
TABLE = pd.DataFrame({"x": np.arange(60) % 7 + 20.0 * SIDE, "y": np.arange(60) % 5 + 20.0 * SIDE})
PLAIN = ReplicableKMeans(2).fit(TABLE)


def auto(X, **more):
    return ReplicableKMeans(2, categorical="auto").fit(X, **more)


def doubts(action, *arguments, **more):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action(*arguments, **more)
    return " ".join(str(each.message) for each in caught if each.category is DataWarning)


@pytest.mark.parametrize("holder", ["pandas", "polars", "lazy polars", "arrow"])
def test_a_column_of_lists_is_left_out(holder):
    X = HOLDERS[holder](TABLE.assign(v=[[1.0, side] for side in SIDE]), None)
    with pytest.warns(DataWarning, match="Left out 'v'.*lists"):
        assert auto(X).fingerprint_ == PLAIN.fingerprint_
    assert profile(PLAIN, X).columns == ("x", "y")


@pytest.mark.parametrize("hold", [duckdb.from_df, lambda frame: pl.from_pandas(frame).lazy()])
def test_auto_takes_a_lazy_frame_without_text(hold):
    assert auto(hold(TABLE)).fingerprint_ == PLAIN.fingerprint_
    assert profile(PLAIN, hold(TABLE)).columns == ("x", "y")


@pytest.mark.parametrize("holder", HOLDERS)
def test_long_group_ids_stay_apart(holder, tmp_path):
    X = HOLDERS[holder](TABLE.assign(who=2**60 + np.arange(60) // 2), tmp_path)
    assert ReplicableKMeans(2).fit(X, groups="who").fitted_model_.sample.n_groups == 30


@pytest.mark.parametrize("holder", HOLDERS)
def test_rows_of_weight_zero_are_absent_for_auto_and_for_checks(holder, tmp_path):
    present = TABLE.assign(plan=np.array(["a", "b"])[SIDE], who=np.arange(60) // 2, w=1)
    absent = pd.DataFrame({"x": np.nan, "y": np.inf, "plan": range(150), "who": None, "w": 0})
    absent["plan"] = ["A", *absent.plan[1:].astype(str)]
    X = HOLDERS[holder](
        pd.concat([present, absent.astype({"who": float})], ignore_index=True), tmp_path
    )
    model = ReplicableKMeans(2, categorical="auto")
    assert "different categories" not in doubts(model.fit, X, sample_weight="w", groups="who")
    assert model.fingerprint_ == auto(present[["x", "y", "plan"]]).fingerprint_


@pytest.mark.parametrize("lazily", [False, True])
def test_dask_weights_from_outside_count_for_auto(lazily):
    table = pd.concat([TABLE] * 4, ignore_index=True).assign(
        plan=[*"ab" * 30, *map(str, range(180))]
    )
    parts = dd.from_pandas(table.assign(w=[1] * 60 + [0] * 180), npartitions=3)
    weights = parts.w if lazily else parts.w.compute().to_numpy()
    model = auto(parts[list(table)], sample_weight=weights)
    assert model.fingerprint_ == auto(table[:60]).fingerprint_


@pytest.mark.parametrize("holder", HOLDERS)
def test_auto_leaves_out_a_column_in_which_no_value_repeats(holder, tmp_path):
    table = TABLE.assign(customer=[None, None, *(f"K{i}" for i in range(58))])
    with pytest.warns(DataWarning, match="Left out.*'customer'"):
        assert auto(HOLDERS[holder](table, tmp_path)).fingerprint_ == PLAIN.fingerprint_
    # A weight of 2 is two copies, which do repeat.
    counted = auto(HOLDERS[holder](table[2:12].assign(w=2), tmp_path), sample_weight="w")
    assert "customer" in counted.fitted_model_.columns


def test_the_columns_on_offer_include_those_left_out():
    table = TABLE.assign(note=list(map(str, range(60))), w=1)[["x", "note", "w", "y"]]
    request = ColumnRequest(categorical="auto")
    with pytest.warns(DataWarning), open_rows(table, "w", request=request) as rows:
        assert (rows.columns, rows.offered) == (("x", "y"), ("x", "note", "y"))


@pytest.mark.parametrize("hold", [pd.DataFrame, lambda frame: dd.from_pandas(frame, npartitions=2)])
def test_names_that_are_partly_numbers_match_by_name(hold):
    table = pd.DataFrame({0: TABLE.x, "b": -TABLE.y})
    model = ReplicableKMeans(2).fit(hold(table))
    assert np.array_equal(model.predict(hold(table[["b", 0]])), model.labels_)
    with pytest.raises(InputError, match="Missing columns: '0'"):
        model.predict(hold(table.rename(columns={0: 1})))


@pytest.mark.parametrize("hold", [pd.DataFrame, lambda frame: dd.from_pandas(frame, npartitions=2)])
def test_the_labels_of_the_fit_match_in_any_order_even_if_none_is_text(hold, tmp_path):
    table = pd.DataFrame({2020: TABLE.x, 2021: -TABLE.y})
    fit = ReplicableKMeans(2).fit(hold(table))
    fit.save(tmp_path / "model.json")
    model = ReplicableKMeans.load(tmp_path / "model.json")
    assert not hasattr(model, "feature_names_in_")
    by_position = table.set_axis([2022, 2021], axis=1)
    for rows in (hold(table[[2021, 2020]]), hold(by_position), table.to_numpy()):
        assert np.array_equal(model.predict(rows), fit.labels_)


@pytest.mark.parametrize("holder", ["polars", "lazy polars"])
def test_a_name_is_never_a_pattern(holder):
    table = TABLE.assign(plan=np.array(["a", None])[SIDE], who=np.arange(60) // 2, w=SIDE + 1)
    names = {"x": "ab", "y": "*", "plan": "^a.$", "who": "^b$", "w": "^.*$"}
    model = ReplicableKMeans(2, categorical="auto", missing="impute")
    expected = model.fit(table, sample_weight="w", groups="who").fingerprint_
    X = HOLDERS[holder](table.rename(columns=names), None)
    assert model.fit(X, sample_weight="^.*$", groups="^b$").fingerprint_ == expected
    assert np.array_equal(model.predict(X), model.labels_)


FLAGS_AND_CODES = TABLE.assign(flag=SIDE == 1, zip=np.array(["02139", "94305"])[SIDE])


@pytest.mark.parametrize(
    ("container", "numbers", "categories"),
    [
        ("frame", ["x", "y", "flag", "zip"], ["flag", "zip"]),
        ("csv", ["x", "y", "zip"], ["flag"]),
        ("parquet", ["x", "y"], ["flag", "zip"]),
    ],
)
def test_booleans_and_postal_codes(container, numbers, categories, tmp_path):
    X = FLAGS_AND_CODES
    if container != "frame":
        X = tmp_path / f"rows.{container}"
        getattr(FLAGS_AND_CODES, f"to_{container}")(X, index=False)
    model = ReplicableKMeans(2)
    said = doubts(model.fit, X)
    assert list(model.center_names_) == numbers
    assert ("'zip' h" in said and "postal codes" in said) == ("zip" in numbers)
    assert "postal" not in doubts(model.predict, X)
    found = auto(X).fitted_model_
    assert [found.columns[c] for c in found.model.layout.categorical] == categories


@pytest.mark.parametrize("holder", HOLDERS)
def test_text_codes_are_blanks_among_numbers_and_among_categories(holder, tmp_path):
    clean = TABLE.assign(rate=np.array([0.5, 1.1])[SIDE]).mask(np.eye(60, 3, dtype=bool))
    coded = clean.fillna({"x": -99}).assign(
        y=clean.y.map("{}".format).replace("nan", "refused"),
        rate=clean.rate.map("{:.2f}".format).replace("nan", "refused"),
    )
    model = ReplicableKMeans(
        2, categorical=["rate"], missing="skip", missing_values=[-99, "refused"]
    )
    expected = model.fit(clean).fingerprint_
    assert model.fit(HOLDERS[holder](coded, tmp_path)).fingerprint_ == expected
    model.set_params(categorical="auto").fit(HOLDERS[holder](coded[["x", "y"]], tmp_path))
    assert model.center_names_ == ("x", "y")


NEW = customers(300, 1, blanks=0.02)
AT_HAND = [name for name in HOLDERS if name != "dask"]


@pytest.fixture(scope="module")
def model():
    return ReplicableKMeans(3, **PREPARED, missing_values=[-99]).fit(customers(300, 0))


@pytest.mark.parametrize("holder", AT_HAND)
def test_a_wholly_blank_column_is_named(model, holder, tmp_path):
    for blank in (np.nan, -99):
        X = HOLDERS[holder](NEW.assign(visits=blank), tmp_path)
        assert "Every value is blank in column 'visits'," in doubts(model.predict, X)


@pytest.mark.parametrize("holder", AT_HAND)
def test_many_unseen_categories_are_named_with_their_share(model, holder, tmp_path):
    X = HOLDERS[holder](NEW.assign(plan=NEW.plan.mask(NEW.index % 5 < 2, "gold")), tmp_path)
    said = doubts(model.predict, X)
    assert "column 'plan'" in said and "40% of the rows" in said


def test_ordinary_new_rows_draw_no_warning(model):
    assert not doubts(model.predict, NEW.assign(visits=[np.nan] * 299 + [1]))
    assert not doubts(model.predict, NEW[:2].assign(visits=np.nan, plan="gold"))
    assert not doubts(model.predict, NEW.assign(plan=NEW.plan.mask(NEW.index < 150, "-99")))
    absent = NEW.assign(plan=NEW.plan.mask(NEW.index < 150, "gold"))
    assert not doubts(model.score, absent, sample_weight=NEW.index >= 150)


def test_values_that_were_as_rare_at_the_fit_draw_no_warning():
    def long_tailed(seed):
        rng = np.random.default_rng(seed)
        kinds = np.where(
            rng.random(2000) < 0.4, rng.integers(2, 600, 2000), rng.integers(2, size=2000)
        )
        return pd.DataFrame({"x": rng.random(2000), "kind": kinds})

    model = ReplicableKMeans(2, categorical=["kind"]).fit(long_tailed(0))
    assert not doubts(model.predict, long_tailed(1))
    assert "100% of the rows" in doubts(model.predict, long_tailed(1).assign(kind=-1))


def test_predict_walks_a_categorical_column_once(model, monkeypatch):
    walks = []
    walk = StoredColumn.of_objects
    monkeypatch.setattr(StoredColumn, "of_objects", lambda cells: walks.append(1) or walk(cells))
    model.predict(pa.Table.from_pandas(NEW))
    assert len(walks) == len(PREPARED["categorical"])


@pytest.mark.parametrize("holder", ["pandas", "polars", "lazy polars", "arrow"])
@pytest.mark.parametrize("kind", ["float32", "int64", "Int64", "Float32", "int64[pyarrow]", "bool"])
def test_a_frame_read_at_once_has_the_values_of_its_columns(holder, kind):
    values = [2**40 + 1, None if kind[0].isupper() or "[" in kind else 0, 3]
    frame = pd.DataFrame({"a": np.float32([0.1, 2, 3]), "b": pd.Series(values, dtype=kind)})
    with open_rows(HOLDERS[holder](frame, None)) as rows:
        found = np.vstack([chunk.rows for chunk in rows.chunks()])
    np.testing.assert_array_equal(found, frame.to_numpy(np.float64, na_value=np.nan))
