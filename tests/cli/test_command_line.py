import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from samecluster import ReplicableClustering, ReplicableKMeans, audit, load, verify
from samecluster.cli import app


@pytest.fixture(autouse=True)
def table(blobs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(blobs, columns=["x", "[red]y[/red]", "z\x1b[2J"])
    frame.to_csv("rows.csv", index=False)
    return frame


def test_fit_show_and_predict(command, blobs):
    expected = ReplicableKMeans(3, random_state=5).fit(blobs)
    fitted = command("fit", "rows.csv", "-k", 3, "--seed", 5, "-o", "model.json", "--json")
    result = json.loads(fitted.stdout)
    assert (result["fingerprint"], result["n_rows"]) == (expected.fingerprint_, 600)
    assert result["centers"] == expected.cluster_centers_.tolist()
    assert fitted.stderr == ""
    asked = command("fit", "rows.csv", "-k", 3, "--seed", 5, "--rho", 0.1).stderr
    assert "Warning: Use confirm" in asked
    assert "Another sample of 600 rows" in asked
    assert (
        json.loads(command("show", "model.json", "--json").stdout)["columns"] == result["columns"]
    )

    shown = command("show", "model.json").stdout
    assert expected.fingerprint_ in shown
    assert "[red]y[/red]" in shown
    assert "z\\x1b[2J" in shown

    assert command("predict", "model.json", "rows.csv", "-o", "out.csv").exit_code == 0
    np.testing.assert_array_equal(pd.read_csv("out.csv")["cluster"], expected.labels_)


def test_like_takes_every_setting(command, table, blobs):
    flags = "-k 2 --seed 9 --epsilon 0.2 --power 1.5 --scale 1,2,3 --bounds -1:7 --n-components 2"
    command("fit", "rows.csv", *flags.split(), "-o", "first.json")
    table.iloc[::-1, ::-1].assign(extra=1.5).to_parquet("site.parquet", index=False)
    second = command("fit", "site.parquet", "--like", "first.json", "-o", "second.json")
    expected = ReplicableClustering(
        2, random_state=9, epsilon=0.2, power=1.5, scale=[1, 2, 3], bounds=(-1, 7), n_components=2
    )
    assert load("second.json").fingerprint_ == expected.fit(blobs).fingerprint_
    assert "identical to the --like model" in second.stdout
    conflict = command("fit", "site.parquet", "--like", "first.json", "--seed", 1)
    assert conflict.exit_code == 2
    assert "--seed 9, not 1" in conflict.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit rows.csv", "-k"),
        ("fit absent.csv -k 2", "absent.csv"),
        ("fit rows.csv -k 601", "more than the number of rows"),
        ("fit rows.csv -k 2 --epsilon -1", "epsilon"),
        ("fit rows.csv -k 2 --scale max", "--scale"),
        ("fit rows.csv -k 2 --bounds 5", "--bounds"),
        ("fit rows.csv -k 2 --column-weights x", "COLUMN=WEIGHT"),
        ("fit rows.csv -k 2 --column-weights x=-1", "--column-weights"),
        ("fit rows.csv -k 2 --missing-values q1=-99", "--missing-values"),
        ("fit rows.csv --init absent.json", "--init"),
        ("fit rows.csv -k 2 --objective kmedians --power 2", "disagree"),
        ("fit rows.csv -k 2 --objective kcenters --method direct", "no direct method"),
        ("fit rows.csv -k 2 -o nowhere/model.json", "folder does not exist"),
        ("fit rows.csv -k 2 -o rows.csv", "rows.csv"),
        ("show absent.json", "absent.json"),
        ("show rows.csv", "not a samecluster model"),
    ],
)
def test_a_mistake_is_named_and_exits_with_2(command, table, arguments, cause):
    result = command(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert pd.read_csv("rows.csv").shape == table.shape


def test_a_model_remembers_its_weights(command, table):
    weighted = table.assign(w=np.where(table["x"] > 3, 500, 1))
    weighted.to_csv("weighted.csv", index=False)
    flags = "-k 3 --weights w --weight-kind importance -o model.json --json"
    first = json.loads(command("fit", "weighted.csv", *flags.split()).stdout)
    again = json.loads(command("fit", "weighted.csv", "--like", "model.json", "--json").stdout)
    assert (again["matches_like"], again["effective_rows"]) == (True, first["effective_rows"])
    verified = json.loads(command("verify", "model.json", "weighted.csv", "--json").stdout)
    assert verified["n_rows"] == pytest.approx(first["effective_rows"])
    assert verify("model.json", table, sample_weight=weighted["w"]).n_rows < 600
    assert "each row counts once" in command("verify", "model.json", "rows.csv").stderr
    assert "weighted" not in command("predict", "model.json", "rows.csv").stderr


def test_a_model_file_may_come_first(command, table):
    command("fit", "rows.csv", "-k", 2, "-o", "model.json")
    assert audit("model.json", table, n_trials=2).n_trials == 2


def test_help_shows_every_command_and_option_once(command):
    assert sorted(re.findall(r"(?m)^  (\w+)  ", command("--help").stdout)) == sorted(app.commands)
    for name, each in app.commands.items():
        shown = re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", command(name, "--help").stdout)
        flags = [flag for p in each.params for flag in p.opts if flag.startswith("--")]
        assert sorted(shown) == sorted([*flags, "--help"])
        assert "--json" in shown
    sections = command("fit", "--help").stdout.split("\n\n")[2:]
    assert max(section.count("\n  -") for section in sections) <= 12


def imported_by(*arguments):
    script = "import sys, samecluster.cli as c; c.app(standalone_mode=False); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    return set(run.stdout.splitlines()[-1].split())


def test_commands_import_only_what_they_need():
    assert not imported_by("--help") & {"numpy", "numba", "pyarrow", "rich"}
    assert not imported_by("fit", "rows.csv", "-k", "2") & {
        "sklearn",
        "dask",
        "matplotlib",
    }


def test_demo(command):
    result = command("demo")
    shown = result.stdout
    assert "Warning" not in result.stderr
    ours, theirs, few = (line.split() for line in shown.splitlines() if " of 20 " in line)
    assert int(ours[1]) >= 14
    assert float(ours[-1]) < 1.06
    assert theirs[:2] == ["scikit-learn", "0"]
    assert int(few[1]) < 14 < 17 < int(few[4])  # plain matches, and confirmations
    assert float(few[-1]) < 1.07
    default, ordinary = re.findall(r"(\S+)% +(\S+)", shown.partition("The same bits")[0])
    assert float(default[0]) > 50 > 15 > float(ordinary[0])  # "most pixels keep their id"
    assert float(default[1]) < 1.06
