"""A category that is typed in two ways is never split in silence."""

import datetime
import warnings
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest

from samecluster import DataWarning, InputError, ReplicableKMeans
from samecluster.inputs.doubts import doubt_about
from tests.mixed import PREPARED, customers

TABLE = customers(300, 0)


@pytest.mark.parametrize("typed", ["Plus", "plus.", "ｐｌｕｓ"])
def test_a_fit_names_both_spellings(typed, command, tmp_path):
    table = TABLE.copy()
    table.loc[3, "plan"] = typed
    with pytest.warns(DataWarning, match=f"column 'plan'.*'{typed}'.*different categories"):
        ReplicableKMeans(3, **PREPARED).fit(table)
    table.to_csv(tmp_path / "a.csv", index=False)
    result = command(
        "fit", tmp_path / "a.csv", "-k", 3, "--categorical", "auto", "--missing", "drop"
    )
    assert repr(typed) in result.stderr


def test_new_rows_are_held_against_the_model_spelling():
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        model = ReplicableKMeans(3, **PREPARED).fit(TABLE)
        model.predict(TABLE.assign(plan=["unseen"] * 5 + ["basic"] * 295))
    with pytest.warns(DataWarning, match="'basic' and 'BASIC'"):
        model.predict(TABLE.assign(plan=TABLE.plan.str.upper()))


@pytest.mark.parametrize(
    "texts",
    [["A+", "A-", "A"], [" a", "a"], ["TRUE", "true"], ["NA", "", "n/a", "N/A"], ["3", "3.0"]],
)
def test_other_pairs_pass(texts):
    assert doubt_about(texts) is None


def test_a_model_that_tells_two_apart_is_taken_at_its_word():
    assert doubt_about(["mW", "MW"], {"mW", "MW"}) is None


def test_a_column_that_is_all_new_to_the_model_is_named():
    model = ReplicableKMeans(3, **PREPARED).fit(TABLE)
    with pytest.warns(DataWarning, match="column 'member', no value is among.*'false', 'true'"):
        model.predict(TABLE.assign(member=TABLE.member.map({True: "WAHR", False: "FALSCH"})))


def fingerprint(X):
    return ReplicableKMeans(3, categorical=["kind"], missing="impute").fit(X).fingerprint_


@pytest.mark.parametrize("x", [1, 0.25], ids=["whole numbers", "decimals"])
def test_a_decimal_comma_holds_in_categories(x, tmp_path):
    table = pd.DataFrame({"x": np.arange(60) % 7 * x, "kind": [1, 2.5, None] * 20})
    table.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    assert fingerprint(tmp_path / "a.csv") == fingerprint(table)


@pytest.mark.parametrize(
    "values",
    [
        pd.to_datetime(["2024-01-01", "2024-02-01"]),
        pd.to_datetime(["2024-01-01 09:30", "2024-01-01 00:00"]),
        [datetime.time(9, 30), datetime.time(0)],
        [Decimal("1.50"), Decimal("20.00")],
    ],
    ids=["dates", "moments", "times", "decimals"],
)
def test_typed_categories_have_one_spelling(values, tmp_path):
    table = pd.DataFrame({"x": np.arange(60) % 7 / 9, "kind": list(values) * 30})
    table.to_parquet(tmp_path / "a.parquet")
    assert fingerprint(tmp_path / "a.parquet") == fingerprint(table)
    model = ReplicableKMeans(2, categorical=["kind"]).fit(table)
    if not isinstance(values[0], Decimal):
        table.to_csv(tmp_path / "a.csv", index=False)
        assert fingerprint(tmp_path / "a.csv") == fingerprint(table)
    scored = duckdb.sql(f"SELECT {model.to_sql('duckdb')} FROM '{tmp_path / 'a.parquet'}'")
    assert [row[0] for row in scored.fetchall()] == model.labels_.tolist()


def test_without_a_header_a_model_with_categories_takes_all_columns_or_none(command, tmp_path):
    model, path = ReplicableKMeans(3, **PREPARED).fit(TABLE), tmp_path / "a.csv"
    TABLE.to_csv(path, index=False, header=False)
    assert (model.predict(path) == model.labels_).all()
    flags = "--columns 1,2,3,4 --categorical 2,4 --transform 1=log1p --missing impute --scale std"
    assert model.fingerprint_ in command("fit", path, "-k", 3, *flags.split()).stdout
    TABLE.assign(a=1.0, b=2.0).to_csv(path, index=False, header=False)
    with pytest.raises(InputError, match=r"6 columns.*with .*columns"):
        model.predict(path)


def test_lists_in_a_frame_are_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"'v' holds lists.*np\.stack"):
        ReplicableKMeans(2).fit(pd.DataFrame({"v": list(np.eye(3))}))
