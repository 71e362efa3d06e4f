"""A command and its function give one answer, on weighted files and on their frames."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import samecluster as sc
from samecluster.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")

FUNCTIONS = {
    "compare w.json model.json w.csv": lambda X: sc.compare("w.json", "model.json", X),
    "verify w.json w.csv": lambda X: sc.verify("w.json", X),
    "verify w.json w.csv --weights v": lambda X: sc.verify("w.json", X, "v"),
    "refresh w.json w.csv -o new.json": lambda X: sc.refresh("w.json", X),
    "refresh w.json w.csv --weights v -o new.json": lambda X: sc.refresh("w.json", X, "v"),
    "refresh w.json w.csv -k 4 -o new.json": lambda X: sc.refresh("w.json", X, n_clusters=4),
    "refresh w.json w.csv -k auto --force -o new.json": lambda X: sc.refresh(
        "w.json", X, n_clusters="auto", force=True
    ),
    "confirm w.json w.csv --weights w": lambda X: sc.confirm("w.json", X, "w"),
    "certify w.json w.csv --draws 2": lambda X: sc.certify("w.json", X, n_draws=2),
    "profile w.json w.csv": lambda X: sc.profile("w.json", X),
    "summarize w.csv --weights w --transform v=log1p --min-count 20": lambda X: sc.summarize(
        X, sample_weight="w", transforms={"v": "log1p"}, min_count=20
    ),
    "claim w.json": lambda X: sc.load("w.json").claim(),
    "claim w.json --summary": lambda X: sc.load("w.json").claim(summary=True),
    "audit w.csv --like w.json --trials 2": lambda X: sc.audit(X, "w.json", n_trials=2),
    "plan w.csv --like w.json --seeds 1": lambda X: sc.plan(X, "w.json", n_seeds=1),
}
INPUTS = pytest.mark.parametrize("opened", [str, pd.read_csv], ids=["file", "frame"])


@pytest.fixture
def answer(run, blobs):
    """Half of the rows lie elsewhere, and the weights `w` and `v` each count one half."""
    table = pd.DataFrame(np.vstack([blobs(400, 2), blobs(400, 3) + 30]), columns=["x", "y"])
    table.round(3).assign(w=np.repeat([5, 0], 400), v=np.repeat([0, 2], 400)).to_csv(
        "w.csv", index=False
    )
    run("fit w.csv -k 3 --columns x,y --weights w -o w.json")
    return lambda line: json.loads(run(f"{line} --json").stdout)


def test_every_command_is_covered():
    elsewhere = {"fit", "predict", "show", "name", "export", "demo", "selftest"}
    assert {line.split()[0] for line in FUNCTIONS} | elsewhere == set(app.commands)


@INPUTS
@pytest.mark.parametrize("line", FUNCTIONS)
def test_a_diagnostic(answer, line, opened):
    printed = answer(line)
    printed.pop("output", None)
    assert printed == json.loads(json.dumps(FUNCTIONS[line](opened("w.csv")).to_dict()))


@INPUTS
def test_fit_show_and_predict(answer, opened):
    pd.read_csv("w.csv").drop(columns="v").to_csv("one.csv", index=False)
    model = sc.ReplicableKMeans(3).fit(opened("one.csv"), sample_weight="w")
    model.save("python.json")
    assert Path("python.json").read_bytes() == Path("w.json").read_bytes()
    assert answer("show w.json")["centers"] == model.cluster_centers_.tolist()
    assert answer("predict w.json w.csv")["labels"] == model.predict(opened("w.csv")).tolist()


def test_the_models_weights_are_used_unless_others_are_named(answer):
    assert sc.verify("w.json", "w.csv").holds
    assert not answer("refresh w.json w.csv --weights v -o new.json")["kept"]
    assert json.loads(Path("new.json").read_bytes())["weights_column"] == "v"
    with pytest.warns(sc.DataWarning, match="weighted by 'w', which this data lacks"):
        assert not sc.verify("w.json", pd.read_csv("w.csv")[["x", "y"]]).holds


def test_name_and_export(answer):
    model = sc.load("w.json").set_cluster_names(["a", "b", "c"])
    model.save("python.json")
    assert answer("name w.json a b c")["cluster_names"] == ["a", "b", "c"]
    assert Path("python.json").read_bytes() == Path("w.json").read_bytes()
    assert answer("predict w.json w.csv --names")["labels"] == model.predict_names("w.csv").tolist()
    assert answer("export w.json --sql duckdb")["sql"] == model.to_sql("duckdb")


SETTINGS = {
    "--method steady --missing skip": {"method": "steady", "missing": "skip"},
    "--missing skip": {"missing": "skip"},
    "--missing skip --missing-values -99,..": {"missing": "skip", "missing_values": [-99, ".."]},
    "--missing impute --missing-values x=-99,-98 --missing-values -97": {
        "missing": "impute",
        "missing_values": {"x": [-99, -98, -97], "y": -97},
    },
    "--missing impute --column-weights y=3,x=0.5": {
        "missing": "impute",
        "column_weights": {"x": 0.5, "y": 3},
    },
}


@pytest.mark.parametrize("flags", SETTINGS)
def test_a_flag_is_its_parameter_and_like_carries_it(answer, flags):
    table = pd.read_csv("same.csv")
    table.loc[:9, "x"] = [-99, -98, -97, None, None] * 2
    table.to_csv("coded.csv", index=False)
    expected = sc.ReplicableKMeans(3, **SETTINGS[flags]).fit(pd.read_csv("coded.csv"))
    assert answer(f"fit coded.csv -k 3 {flags} -o m.json")["fingerprint"] == expected.fingerprint_
    for again in ("", flags):
        assert answer(f"fit coded.csv --like m.json {again}")["matches_like"]
    assert answer("predict m.json coded.csv")["labels"] == expected.labels_.tolist()


@pytest.mark.parametrize("start", ["model.json", "centres.csv"])
def test_init_gives_the_start_and_k(answer, blobs, start):
    pd.DataFrame(blobs.centers, columns=["x", "y"])[["y", "x"]].to_csv("centres.csv", index=False)
    expected = sc.ReplicableKMeans(3, init=start).fit("moved.csv")
    printed = answer(f"fit moved.csv --init {start}")
    assert printed["fingerprint"] == expected.fingerprint_
    assert printed["ancestors"] == list(expected.ancestors_)


def test_far_rows_and_another_order(answer):
    model, table = sc.load("w.json"), pd.read_csv("w.csv")
    answer("predict w.json w.csv --distances -o far.csv")
    written = pd.read_csv("far.csv")
    assert written["far"].tolist() == model.is_far(table).tolist()
    assert 0.5 <= written["far"].mean() < 0.55
    np.testing.assert_allclose(written["distance"], model.transform(table).min(axis=1))
    for flag, order in (("size", "size"), ("2,0,1", [2, 0, 1]), ("model.json", "model.json")):
        printed = answer(f"name w.json --order {flag} -o new.json")
        assert printed["fingerprint"] == model.reordered(order).fingerprint_


def test_a_fit_like_a_steady_model_gives_the_same_id_share_of_compare(run):
    run("fit moved.csv -k 5 --method steady -o first.json")
    shown = json.loads(run("fit same.csv --like first.json -o second.json --json").stdout)
    share = json.loads(run("compare first.json second.json same.csv --json").stdout)["same_id"]
    assert shown["same_id_as_like"] == share < 1
    assert f"gives {share:.1%} of these rows" in run("fit same.csv --like first.json").stdout
    assert "identical to" in run("fit moved.csv --like first.json").stdout
