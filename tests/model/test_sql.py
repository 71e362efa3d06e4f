"""The exported expression, run in real databases against `predict`."""

import sqlite3
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from samecluster import InputError, ReplicableKMeans
from tests.mixed import PREPARED, customers
from tests.model.databases import DIALECTS, connected
from tests.typed_tables import CONTAINERS, KINDS, typed_table

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")

NOT_HELD = {  # by any type but text
    "sqlite": ["uint64", "long decimal"],
    "duckdb": [],
    "postgresql": ["nanoseconds"],
}
ODD = {
    "spend": 'a "b" `c`',
    "plan": "x'); DROP TABLE t; --",
    "visits": "größe\n?",
    "member": "select",
}


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    with connected(request.param) as opened:
        yield opened


def predicted(model, table):
    """Row by row, with None for one that is refused."""
    labels = []
    for row in range(len(table)):
        try:
            labels += model.predict(table[row : row + 1]).tolist()
        except InputError:
            labels.append(None)
    return labels


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"transforms": {0: "log", 2: "sqrt"}, "bounds": ([3, 1], [200, None])},
        {"transforms": ("asinh", 5), "scale": [2, 0.5]},
        {"categorical": [1, 2, 3]},
        {"metric": "cosine"},
        {"n_components": 3},
        {"n_clusters": 1},
        {"missing": "skip"},
        {"missing": "skip", "bounds": ([3, 1], [200, 9]), "column_weights": {1: 3, 2: 0.25}},
        {"missing": "skip", "missing_values": {1: ["unseen", "it's"], 2: [0, 4]}},
        {"missing_values": [0, "unseen"], "column_weights": {0: 0, 3: 2}},
        {"method": "steady", "missing": "skip", "column_weights": {1: 0}},
        {"method": "steady", "metric": "cosine"},
    ],
    ids=str,
)
def test_every_step_gives_the_labels_of_predict(database, change, monkeypatch):
    texts = {"basic": "it's", "plus": "\\'; --\\", "family": "größe %s"}
    first, second = (customers(300, seed).replace({"plan": texts}) for seed in (0, 1))
    first.loc[:19, "plan"] = [f"rare {i}" for i in range(20)]
    second.loc[:5, "plan"] = ["unseen", " it's ", "NA", "", "gro\u0308ße %s", "IT'S"]
    first, second = first.rename(columns=ODD), second.rename(columns=ODD)
    asked = {
        "n_clusters": 6,
        **PREPARED,
        "transforms": {0: "log1p"},
        "categorical": [1, 3],
        **change,
    }
    model = ReplicableKMeans(**asked).fit(first)
    assert database.labels(model, second) == model.predict(second).tolist()
    if database.dialect == "duckdb":  # and in the form that it gives a large model
        monkeypatch.setattr("samecluster.model.sql.expression._MOST_TERMS_WRITTEN_OUT", 0)
        assert "LIST_ZIP" in model.to_sql("duckdb")
        assert database.labels(model, second) == model.predict(second).tolist()


def test_ties_go_to_the_lowest_id_among_many_clusters(database):
    grid = pd.DataFrame(2 * np.indices((12, 11)).reshape(2, -1).T, columns=["x", "y"])
    model = ReplicableKMeans(len(grid)).fit(grid)
    assert database.labels(model, grid + 1) == model.predict(grid + 1).tolist()


def test_a_row_that_predict_refuses_gets_null(database):
    table = customers(200, 0, blanks=0)[["spend", "plan"]]
    model = ReplicableKMeans(3, transforms="log", categorical=["plan"]).fit(table)
    rows = pd.DataFrame({"spend": [9, None, 0, -1, 9], "plan": ["plus"] * 4 + [None]})
    assert database.labels(model, rows) == [*model.predict(rows[:1]), *[None] * 4]


def fit_kinds(X):
    return ReplicableKMeans(6, categorical=["kind"], missing="impute", n_init=1).fit(X)


@cache
def model_of(kind):
    return fit_kinds(typed_table(kind, 0))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "float16"])
def test_a_category_has_its_value_as_its_own_type_and_as_text(database, kind, tmp_path):
    table = typed_table(kind, 0)
    model = model_of(kind)
    expected = model.labels_.tolist()
    if (database.dialect, kind) == ("sqlite", "float32"):  # it has doubles only
        widened = table.set_column(1, "kind", table["kind"].cast(pa.float64()))
        assert database.labels(model, table) == model.predict(widened).tolist()
    elif kind not in NOT_HELD[database.dialect]:
        assert database.labels(model, table) == expected
    # The other two write a tiny decimal as 1.00E-8, which SQL is not asked to match.
    writers = ["polars"] if kind == "tiny decimal" else ["polars", "pandas", "arrow"]
    for writer in writers:
        texts = pd.read_csv(CONTAINERS[f"csv of {writer}"](table, tmp_path), dtype={"kind": str})
        assert database.labels(model, texts) == expected, writer


def test_text_and_typed_numbers_meet_a_model_that_tells_spellings_apart(database):
    model = model_of("versions")
    texts = pa.array(["1.1", "1.10", "1.1000", "2.000", "02", "-0.0"])
    for kind in (pa.string(), pa.float32(), pa.float64(), pa.decimal128(6, 4)):
        table = pa.table({"x": np.zeros(6), "kind": texts.cast(kind)})
        assert database.labels(model, table) == model.predict(table).tolist(), kind


def test_a_columns_collation_does_not_count(database):
    table = pd.DataFrame({"x": np.arange(60) % 7 / 100, "kind": ["mW", "MW", "mw"] * 20})
    if database.dialect == "postgresql":
        database.link.execute(
            "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', "
            "deterministic = false)"
        )
    model = fit_kinds(table)
    assert database.labels(model, table, {"kind": "TEXT COLLATE NOCASE"}) == model.labels_.tolist()


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"scale": [1e-3, 1e30, 1]},
        {"bounds": (-5, 50)},
        {"transforms": {0: ("asinh", 1e9), 1: "sqrt"}},
        {"metric": "cosine"},
        {"n_components": 2},
        {"missing": "impute"},
        {"missing": "skip", "column_weights": {0: 1e-20}},
    ],
    ids=str,
)
def test_extreme_values_get_null_or_the_id_of_predict(database, change, blobs):
    table = pd.DataFrame(np.where(blobs > 3, blobs, 0), columns=list("xyz"))
    model = ReplicableKMeans(3, **change).fit(table)
    extremes = [np.inf, -np.inf, np.nan, 1e200, -1e200, 1e-200, -1e-200, 5e-324]
    rows = pa.table({"x": [*extremes, *[6] * 8], "y": [*[6] * 8, *extremes], "z": [1.0] * 16})
    expected = predicted(model, rows)
    assert expected[:2] == [None, None] and None not in expected[5:8]
    assert database.labels(model, rows) == expected


@pytest.mark.parametrize("missing", ["error", "impute", "skip"])
def test_codes_are_blanks_in_every_type(database, missing):
    table = customers(200, 0, blanks=0).drop(columns="member").assign(size=[0.5, 1.5] * 100)
    codes = [-9.9, "refused"]
    model = ReplicableKMeans(
        5, categorical=["plan", "size"], missing=missing, missing_values=codes, scale="std"
    ).fit(table)
    rows = table[:40].astype({"visits": str, "spend": np.float32})
    rows.loc[::2, "spend"] = np.float32(-9.9)
    rows.loc[::3, "visits"] = "refused"
    rows.loc[::4, "plan"] = " refused"
    rows.loc[::5, "size"] = -9.9
    rows.loc[7, "size"] = np.inf
    assert database.labels(model, rows) == predicted(model, rows)


def test_wide_rows(database):
    table = pd.DataFrame(np.random.default_rng(0).integers(3, size=(20, 901))).add_prefix("c")
    table = table.rename(columns={"c0": "_row", "c1": "_pair"})
    model = ReplicableKMeans(3, epsilon=0, n_init=1).fit(table)
    assert database.labels(model, table) == model.labels_.tolist()


def test_a_missing_column_is_an_error_even_in_sqlite(blobs):
    model = ReplicableKMeans(3).fit(pd.DataFrame(blobs, columns=list("xyz")))
    with connected("sqlite") as sqlite, pytest.raises(sqlite3.OperationalError, match="column: z"):
        sqlite.labels(model, pd.DataFrame(blobs[:3], columns=list("xyw")))


def test_what_sql_cannot_hold_is_refused(blobs):
    wide = ReplicableKMeans(30).fit(np.random.default_rng(0).normal(size=(30, 600)))
    with pytest.raises(InputError, match="too large for one SQLite expression"):
        wide.to_sql()
    model = ReplicableKMeans(3).fit(pd.DataFrame(blobs, columns=["t", "T", "u"]))
    with pytest.raises(InputError, match="differ only in case"):
        model.to_sql("duckdb")
    with pytest.raises(InputError, match="dialect must be one of"):
        model.to_sql("oracle")
    nul = model.from_fitted(replace(model.fitted_model_, columns=("a\0", "b", "c")))
    with pytest.raises(InputError, match="a character that SQL cannot"):
        nul.to_sql()


def test_padding_of_any_common_kind_does_not_count(database):
    model = ReplicableKMeans(2, categorical=["plan"]).fit(pd.DataFrame({"plan": ["v", "x"] * 40}))
    rows = pd.DataFrame({"plan": [f"{pad}{x}{pad}" for pad in "\t\r\n\v\xa0\u3000" for x in "vx"]})
    assert database.labels(model, rows) == model.labels_[:12].tolist()


@pytest.mark.parametrize("missing", ["error", "impute"])
@pytest.mark.parametrize("kind", ["REAL", "TEXT", ""])
def test_text_among_sqlites_numbers_is_never_zero(missing, kind):
    model = ReplicableKMeans(2, missing=missing, missing_values=["Refused"])
    zero, ten = model.fit(pd.DataFrame({"a": [0, 10, 11, 10] * 20})).labels_[:2].tolist()
    blanks, junk = ["NA", " n/a\t", "-", "", "Refused", None], ["1x", "1,5", "Inf"]
    rows = pd.DataFrame({"a": ["0", " 1e1 ", *blanks, *junk]})
    with connected("sqlite") as database:
        found = database.labels(model, rows, {"a": kind})
    assert found == [zero, ten, *[ten if missing == "impute" else None] * 6, *[None] * 3]
