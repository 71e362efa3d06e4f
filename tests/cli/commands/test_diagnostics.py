import json
import sys
from pathlib import Path

import numpy as np
import pytest


def test_compare_exits_by_whether_the_models_differ(run):
    run("fit moved.csv --like model.json -o other.json")
    assert run("compare model.json model.json").exit_code == 0
    differing = run("compare model.json other.json same.csv")
    assert differing.exit_code == 1
    assert "3 of 3 centres moved" in differing.stdout
    document = json.loads(run("compare model.json other.json same.csv --json").stdout)
    assert sum(map(sum, document["migration"])) == 3000


@pytest.mark.parametrize(
    ("data", "status", "verdict"),
    [("same", 0, "holds"), ("moved", 1, "does not hold"), ("few", 3, "too few rows to tell")],
)
def test_verify_exits_by_its_verdict(run, data, status, verdict):
    text, as_json = (run(f"verify model.json {data}.csv {flag}") for flag in ("", "--json"))
    assert text.exit_code == as_json.exit_code == status
    assert verdict in text.stdout
    assert json.loads(as_json.stdout)["verdict"] == verdict


@pytest.mark.parametrize(("data", "status"), [("same", 0), ("few", 3)])
def test_refresh_keeps_a_file_byte_for_byte(run, data, status):
    original = Path("model.json").read_bytes().replace(b"\n", b"\r\n")
    Path("model.json").write_bytes(original)
    assert run(f"refresh model.json {data}.csv").exit_code == status
    assert run(f"refresh model.json {data}.csv -o new.json").exit_code == status
    assert Path("model.json").read_bytes() == Path("new.json").read_bytes() == original


def test_a_refreshed_model_says_that_it_descends(run):
    original = Path("model.json").read_bytes()
    assert run("refresh model.json moved.csv -o new.json").exit_code == 0
    assert Path("model.json").read_bytes() == original
    assert "B descends from A" in run("compare model.json new.json").stdout
    assert "descends from" in run("verify new.json moved.csv").stdout
    assert not json.loads(run("refresh model.json moved.csv --json").stdout)["kept"]
    assert Path("model.json").read_bytes() == Path("new.json").read_bytes()


def test_audit_and_plan_print_and_draw(run):
    audited = run("audit same.csv -k 3 --trials 2 --halves --report out.html")
    assert "of 2 pairs" in audited.stdout
    assert "n/2 = 1,500" in Path("out.html").read_text(encoding="utf-8")
    document = json.loads(run("audit same.csv --like model.json --trials 2 --json").stdout)
    assert len(document["trials"]) == 2
    planned = run("plan same.csv -k 3 --seeds 1 --sweep 2:3 --plot plan.svg")
    assert "true k" in planned.stdout
    assert "<svg" in Path("plan.svg").read_text(encoding="utf-8")
    assert json.loads(run("plan same.csv -k 3 --seeds 1 --rows 500 --json").stdout)["n_rows"] == 500


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("refresh model.json moved.csv -o moved.csv", "also an input"),
        ("audit same.csv -k 3 --report same.csv", "also an input"),
        ("audit same.csv --like model.json --report model.json", "would be overwritten"),
        ("audit same.csv -k 3 --report nowhere/out.html", "does not exist"),
        ("plan same.csv -k 3 --sweep 5:2", "LOW:HIGH"),
        ("plan same.csv -k 3 --plot plan.txt", ".png"),
        ("verify same.csv same.csv", "not a samecluster model"),
    ],
)
def test_mistakes_exit_with_2_and_their_cause(run, line, cause):
    result = run(line)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_report_without_matplotlib_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    result = run("audit same.csv -k 3 --report out.html")
    assert result.exit_code == 2
    assert "pip install '.[plot]'" in result.stderr


@pytest.mark.parametrize(("data", "status"), [("same", 0), ("moved", 1), ("few", 3)])
def test_confirm_exits_by_its_verdict_and_writes_only_a_confirmed_model(run, data, status):
    assert run("claim model.json -o claim.json").exit_code == 0
    assert run(f"confirm claim.json {data}.csv --effort 0.1 -o found.json").exit_code == status
    assert Path("found.json").exists() == (status == 0)
    if status == 0:
        assert run("compare model.json found.json").exit_code == 0
        assert "by confirm" in run("show found.json").stdout


def test_compare_names_a_difference_of_protocol_and_its_remedy(run):
    run("fit same.csv -k 3 -o new.json")
    run("fit same.csv -k 3 --protocol 1 -o old.json")
    printed = run("compare new.json old.json").stdout
    assert "protocol differs: 4 and 1" in printed
    assert "--protocol 1" in printed


def test_like_takes_a_flag_that_agrees_with_it(run):
    run("fit same.csv -k 3 --objective kcenters --outlier-fraction 0.05 -o k.json")
    assert "identical to" in run("fit same.csv --like k.json --objective kcenters").stdout
    assert "k-centers model" in run("fit same.csv --like k.json --objective kmeans").stderr


def test_a_model_is_shown_with_its_true_means(run, model):
    lines = [line.split() for line in run("show model.json").stdout.splitlines()]
    means = [list(map(float, line[1:])) for line in lines if line[:1] == ["mean"]]
    np.testing.assert_allclose(means, model.cluster_means_, atol=0.006)
    assert sum("centre" in line[2:3] for line in lines) == 3
