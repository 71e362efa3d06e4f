"""A category has one value, whatever holds it."""

from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from samecluster import ReplicableKMeans, load
from samecluster.model.categories import code_of, value_of
from tests.typed_tables import CONTAINERS, KINDS, as_pandas, typed_table

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")


def fit(X, k=6, column="kind", **weights):
    return ReplicableKMeans(k, categorical=[column], missing="impute", n_init=1).fit(X, **weights)


def table_of(values):
    return pd.DataFrame({"x": np.arange(len(values)) % 7 / 100, "kind": values})


@pytest.mark.parametrize("kind", KINDS)
def test_one_table_has_one_fingerprint_and_one_set_of_labels(kind, tmp_path):
    table = typed_table(kind, 1)
    values = table["kind"].dictionary_encode("encode").combine_chunks()
    model = fit(table, len(values.dictionary))
    pairs = set(zip(values.indices.to_pylist(), model.labels_, strict=True))
    assert len(pairs) == len(set(model.labels_)) == len(values.dictionary)
    for name, hold in CONTAINERS.items():
        if kind == "float16" and name in ("csv of polars", "csv of arrow"):
            continue  # these write 0.1 as another number, 0.099975586
        X = hold(table, tmp_path)
        other = fit(X, len(values.dictionary))
        assert (other.fingerprint_, other.center_names_) == (
            model.fingerprint_,
            model.center_names_,
        ), name
        other.save(tmp_path / "model.json")
        assert model.predict(X).tolist() == model.labels_.tolist(), name
        assert load(tmp_path / "model.json").predict(table).tolist() == model.labels_.tolist(), name


@pytest.mark.parametrize("kind", ["versions", "float32", "decimal", "int64", "berlin"])
def test_dask_objects_and_categorical_types_agree(kind):
    table = typed_table(kind, 2)
    model = fit(table)
    frame = table.to_pandas(types_mapper=pd.ArrowDtype).sort_values("kind")
    parts = dd.from_pandas(frame.reset_index(drop=True), npartitions=5)
    assert fit(parts).fingerprint_ == model.fingerprint_
    assert model.predict(parts).compute().tolist() == model.labels_[frame.index].tolist()
    assert fit(as_pandas(table).astype({"kind": "category"})).fingerprint_ == model.fingerprint_
    objects = as_pandas(table).astype(object).to_numpy()
    if kind != "float32":  # widened, a whole number of twelve digits is another number
        assert fit(objects, column=1).fingerprint_ == model.fingerprint_
    encoded = table.set_column(1, "kind", table["kind"].dictionary_encode())
    assert fit(encoded).fingerprint_ == model.fingerprint_


ARRAYS = {
    "dense": np.asarray,
    "sparse": sparse.csr_array,
    "dask": lambda rows: da.from_array(rows, chunks=25),
    "lists": np.ndarray.tolist,
    "widened": lambda rows: pd.DataFrame(rows.astype(np.float64)),
}


@pytest.mark.parametrize("holder", ARRAYS)
def test_an_array_of_float32_has_the_decimals_that_it_shows(holder):
    rows = np.column_stack([np.arange(60) % 7 / 64, [0.1, 0.2, 0] * 20])
    model = fit(ARRAYS[holder](rows.astype(np.float32)), 3, 1)
    assert model.center_names_[1:4] == ("column_2=0", "column_2=0.1", "column_2=0.2")
    assert model.fingerprint_ == fit(ARRAYS[holder](rows), 3, 1).fingerprint_


@pytest.mark.parametrize("holder", ["dense", "sparse", "dask"])
def test_an_array_tells_long_whole_numbers_apart(holder):
    rows = np.column_stack([np.arange(60) % 2, 2**60 + np.arange(60) % 3])
    assert f"column_2={2**60 + 1}" in fit(ARRAYS[holder](rows), 3, 1).center_names_


def test_padded_decimals_in_one_file_join_typed_ones_in_another(tmp_path):
    table = table_of([Decimal("0.50"), Decimal("1.10"), Decimal("2.00")] * 20)
    table[:30].to_csv(tmp_path / "a.csv", index=False)
    table[30:].to_parquet(tmp_path / "b.parquet")
    model = fit([tmp_path / "a.csv", tmp_path / "b.parquet"], 3)
    assert model.center_names_[1:4] == ("kind=0.5", "kind=1.1", "kind=2")
    assert model.fingerprint_ == fit(table.astype({"kind": float}), 3).fingerprint_


@pytest.mark.parametrize(
    "texts",
    [["1.1", "1.10"], ["3.9", "3.10", "3.11"], ["2.50", "V45"], ["1e-03", "0.001", "1e-04"]],
    ids=["two spellings", "versions", "other text", "two spellings of a float"],
)
def test_text_that_is_not_plainly_numbers_counts_as_it_is_written(texts):
    model = fit(table_of(texts * 20), 2)
    assert {f"kind={text}" for text in texts} < set(model.center_names_)


def test_a_rows_label_does_not_depend_on_the_rows_beside_it(tmp_path):
    table = table_of(["2.5", "1.1", "1.1"] * 200 + ["1.10"]).assign(x=[1, 0, 0] * 200 + [1])
    model = fit(table, 2)
    assert "kind=1.10" not in model.center_names_  # too rare, but not the same as 1.1
    model.save(tmp_path / "model.json")
    unseen = model.transform(table[-1:].assign(kind="unseen"))
    assert (load(tmp_path / "model.json").transform(table[-1:]) == unseen).all()


def test_a_spelling_in_an_absent_row_does_not_count():
    table = table_of(["0.50", "1.10"] * 30 + ["1.1"])
    weighted = fit(table, 2, sample_weight=[1] * 60 + [0])
    assert weighted.fingerprint_ == fit(table[:60], 2).fingerprint_


def test_one_instant_is_one_category_in_any_zone():
    table = typed_table("berlin", 3)
    moved = table.set_column(1, "kind", table["kind"].cast(pa.timestamp("ns", "America/Lima")))
    assert fit(moved).fingerprint_ == fit(table).fingerprint_


@pytest.mark.parametrize(
    "text", ["007", "1e3", ".5", "+1", "1e+999", "2024-02-30 10:00:00Z", "10:00:00Z", "9:30"]
)
def test_what_no_program_writes_for_a_value_is_text(text):
    assert value_of(text) is None


@pytest.mark.parametrize(
    "text", ["1048576.25", "0.000244140625", "123456792", "2024-01-31 09:30:00.120000"]
)
def test_a_plain_spelling_keeps_its_code(text):
    assert value_of(text) == (code_of(text), text)
