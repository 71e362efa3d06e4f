"""Tables with ids, categories, blanks, groups and lists give the model of their data frame."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from samecluster import DataWarning, InputError, ReplicableKMeans

_random = np.random.default_rng(2)
KIND = np.arange(240) % 3
POINTS = np.round(_random.normal(size=(240, 3)) + 8 * np.eye(3)[KIND], 3)
FRAME = pd.DataFrame(POINTS, columns=list("xyz"))
MIXED = FRAME.assign(
    x=FRAME.x.mask(np.arange(240) % 17 == 3),
    town=pd.Series(np.array(["Köln", "a, b", "007"])[KIND]).mask(np.arange(240) % 19 == 5),
)
WRITERS = {
    "csv": lambda frame, name: frame.to_csv(name, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "jsonl": lambda frame, name: frame.to_json(name, orient="records", lines=True),
    "xlsx": lambda frame, name: frame.to_excel(name, index=False),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(frame, suffix="csv"):
    WRITERS[suffix](frame, f"data.{suffix}")
    return f"data.{suffix}"


@pytest.fixture
def fit(command):
    def fit(path, *flags):
        result = command("fit", path, "-k", 3, "-o", "model.json", "--json", *flags)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return fit


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("categorical", ["auto", "town"])
def test_categories_and_blanks(fit, command, suffix, categorical):
    expected = ReplicableKMeans(3, categorical=["town"], missing="impute").fit(MIXED)
    found = fit(path := save(MIXED, suffix), "--categorical", categorical, "--missing", "impute")
    assert found["fingerprint"] == expected.fingerprint_
    assert found["cluster_means"] == expected.cluster_means_.tolist()
    assert {"town=Köln", "town=a, b", "town=007"} <= set(found["center_names"])
    labels = json.loads(command("predict", "model.json", path, "--json").stdout)["labels"]
    assert labels == expected.labels_.tolist()


def test_a_model_without_fills_cannot_impute(fit, command):
    fit(save(FRAME))
    result = command("predict", "model.json", save(MIXED), "--missing", "impute")
    assert (result.exit_code, "has no fills" in result.stderr) == (2, True)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_groups(fit, suffix):
    frame = FRAME.assign(who=[f"person {i // 4}" for i in range(240)])
    found = fit(save(frame, suffix), "--group", "who")
    assert (found["n_groups"], found["columns"]) == (60, list("xyz"))
    assert found["fingerprint"] == ReplicableKMeans(3).fit(frame, groups="who").fingerprint_


def test_a_list_column_is_its_items(fit, command):
    frame = pd.DataFrame({"n": range(240), "vector": POINTS.tolist()})
    expected = ReplicableKMeans(3).fit(POINTS)
    found = fit(path := save(frame, "parquet"), "--columns", "vector")
    assert found["fingerprint"] == expected.fingerprint_
    assert found["columns"] == ["vector[0]", "vector[1]", "vector[2]"]
    command("predict", "model.json", path, "-o", "out.parquet")
    written = pd.read_parquet("out.parquet")
    assert list(written) == ["n", "vector", "cluster"]
    assert np.array_equal(np.stack(written.vector), POINTS)
    assert written.cluster.tolist() == expected.labels_.tolist()
    frame.at[1, "vector"] = None
    assert fit(save(frame, "parquet"), "--columns", "vector", "--missing", "drop")["n_dropped"] == 1
    frame.at[4, "vector"] = [1.0]
    refused = command("predict", "model.json", save(frame, "parquet"))
    assert "row 5, column 'vector': this list has 1 items" in refused.stderr


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_dropped_row_has_a_null_label(fit, command, suffix):
    fit(save(FRAME))
    whole = json.loads(command("predict", "model.json", "data.csv", "--json").stdout)["labels"]
    result = command("predict", "model.json", save(MIXED, suffix), "--json", "--missing", "drop")
    expected = [None if i % 17 == 3 else label for i, label in enumerate(whole)]
    assert json.loads(result.stdout)["labels"] == expected


@pytest.mark.parametrize("values", [np.arange(240) * 7, 20240101 + 100 * (np.arange(240) // 20)])
def test_a_column_that_decides_alone_is_named(command, values):
    frame = FRAME.assign(other=values)
    assert "'other' decides the clusters alone" in command("fit", save(frame), "-k", 3).stderr
    with pytest.warns(DataWarning, match="'other' decides the clusters alone.*scale"):
        ReplicableKMeans(3).fit(frame)
    with pytest.warns(DataWarning, match=r"Column 3 \(from 0\) decides"):
        ReplicableKMeans(3).fit(frame.to_numpy())
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        ReplicableKMeans(3).fit(FRAME)
        ReplicableKMeans(3).fit(frame[["other"]].to_numpy())
        ReplicableKMeans(3, scale="std").fit(frame.to_numpy())


def test_centres_of_a_headerless_file_are_named_as_its_columns_are(fit, command):
    FRAME.rename(index="p{}".format).to_csv("bare.csv", header=False)
    assert fit("bare.csv")["center_names"] == ["column_2", "column_3", "column_4"]
    assert "column_4" in command("fit", "bare.csv", "-k", 3).stdout


@pytest.mark.parametrize("suffix", WRITERS)
def test_fit_replaces_a_model_but_no_table(fit, command, suffix):
    FRAME.to_csv("other.csv")
    before = Path(table := save(MIXED, suffix)).read_bytes()
    result = command("fit", "-k", 3, "-o", table, "other.csv")
    assert (result.exit_code, "is not a samecluster model" in result.stderr) == (2, True)
    assert Path(table).read_bytes() == before
    assert fit("other.csv")["fingerprint"] == fit("other.csv")["fingerprint"]


@pytest.mark.parametrize(
    "words", ["refresh m.json rows.csv", "name m.json a b c", "confirm c.json rows.csv"]
)
def test_no_command_writes_a_model_over_another_kind_of_file(command, words):
    FRAME.to_csv("rows.csv", index=False)
    Path("notes.txt").write_text("keep")
    command("fit", "rows.csv", "-k", 3, "-o", "m.json")
    command("claim", "m.json", "-o", "c.json")
    result = command(*words.split(), "-o", "notes.txt")
    assert (result.exit_code, "is not a samecluster model" in result.stderr) == (2, True)
    assert Path("notes.txt").read_text() == "keep"


def test_a_blank_in_memory_is_placed():
    with pytest.raises(InputError, match=r"NaN in column 'x', at row 3 \(from 0\)") as caught:
        ReplicableKMeans(3).fit(MIXED[["y", "x"]])
    assert type(caught.value) is InputError


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d %H:%M"]
)
def test_auto_takes_no_dates_however_they_are_spelled(command, form):
    days = pd.to_datetime(["2024-01-15", "2024-02-15", "2024-03-15"]).strftime(form)[KIND]
    frame = FRAME.assign(day=days, size=np.array(["1-2", "3-4", "May"])[KIND])
    result = command("fit", save(frame), "-k", 3, "--categorical", "auto", "--json")
    assert "Read as categories: 'size'." in result.stderr
    with pytest.warns(DataWarning, match="Left out 'day'"):
        expected = ReplicableKMeans(3, categorical="auto").fit(frame)
    assert json.loads(result.stdout)["fingerprint"] == expected.fingerprint_
