"""The exported expression, run in real databases against `predict`.

Set SAMECLUSTER_POSTGRES to a connection string, and install psycopg, to add PostgreSQL.
"""

import os
import sqlite3
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from samecluster import InputError, ReplicableKMeans
from tests.mixed import PREPARED, customers

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")

DIALECTS = ["sqlite", "duckdb", *(["postgresql"] if "SAMECLUSTER_POSTGRES" in os.environ else [])]
TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "O": "TEXT"}
ODD = {
    "spend": 'a "b" `c`',
    "plan": "x'); DROP TABLE t; --",
    "visits": "größe\n?",
    "member": "select",
}


def connect(dialect):
    if dialect == "postgresql":
        import psycopg

        return psycopg.connect(os.environ["SAMECLUSTER_POSTGRES"])
    return {"sqlite": sqlite3, "duckdb": duckdb}[dialect].connect(":memory:")


def in_database(model, table, dialect):
    table, database = table.assign(place=range(len(table))), connect(dialect)
    columns = (
        f'"{n.replace(chr(34), chr(34) * 2)}" {TYPES[t.kind]}' for n, t in table.dtypes.items()
    )
    database.execute(f"CREATE TEMPORARY TABLE t ({', '.join(columns)})")
    marks = ", ".join(["%s" if dialect == "postgresql" else "?"] * table.shape[1])
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    database.execute(
        f"INSERT INTO t VALUES {', '.join([f'({marks})'] * len(rows))}",
        [v for row in rows for v in row],
    )
    found = database.execute(f"SELECT {model.to_sql(dialect)} FROM t ORDER BY place").fetchall()
    database.close()
    return [label for (label,) in found]


@pytest.mark.parametrize("dialect", DIALECTS)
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
    ],
    ids=str,
)
def test_every_step_gives_the_labels_of_predict(dialect, change):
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
    assert in_database(model, second, dialect) == model.predict(second).tolist()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_ties_go_to_the_lowest_id_among_many_clusters(dialect):
    grid = pd.DataFrame(2 * np.indices((12, 11)).reshape(2, -1).T, columns=["x", "y"])
    model = ReplicableKMeans(len(grid)).fit(grid)
    assert in_database(model, grid + 1, dialect) == model.predict(grid + 1).tolist()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_row_that_predict_refuses_gets_null(dialect):
    table = customers(200, 0, blanks=0)[["spend", "plan"]]
    model = ReplicableKMeans(3, transforms="log", categorical=["plan"]).fit(table)
    rows = pd.DataFrame({"spend": [9, None, 0, -1, 9], "plan": ["plus"] * 4 + [None]})
    assert in_database(model, rows, dialect) == [*model.predict(rows[:1]), *[None] * 4]


def test_a_missing_column_is_an_error_even_in_sqlite(blobs):
    model = ReplicableKMeans(3).fit(pd.DataFrame(blobs, columns=list("xyz")))
    with pytest.raises(sqlite3.OperationalError, match="no such column: z"):
        in_database(model, pd.DataFrame(blobs[:3], columns=list("xyw")), "sqlite")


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
