"""Every output of every command replaces only a file of its own kind, and never an input."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from samecluster.cli import app
from samecluster.cli.destinations import Output

# A quick run of each output, and a name for it.
LINES = {
    ("fit", "--output"): ("fit same.csv -k 3", "out.json"),
    ("summarize", "--output"): ("summarize same.csv", "out.json"),
    ("predict", "--output"): ("predict model.json same.csv", "out.csv"),
    ("name", "--output"): ("name model.json a b c", "out.json"),
    ("profile", "--output"): ("profile model.json same.csv", "out.csv"),
    ("profile", "--report"): ("profile model.json same.csv", "out.html"),
    ("export", "--output"): ("export model.json --sql sqlite", "out.sql"),
    ("claim", "--output"): ("claim model.json", "out.json"),
    ("confirm", "--output"): ("confirm model.json same.csv", "out.json"),
    ("confirm", "--report"): ("confirm model.json same.csv", "out.html"),
    ("compare", "--report"): ("compare model.json model.json", "out.html"),
    ("verify", "--report"): ("verify model.json same.csv", "out.html"),
    ("refresh", "--output"): ("refresh model.json same.csv", "out.json"),
    ("audit", "--report"): ("audit same.csv -k 3 --trials 1", "out.html"),
    ("plan", "--plot"): ("plan same.csv -k 3 --seeds 1", "out.png"),
}
OPTIONS = {(name, p.opts[-1]): p for name, each in app.commands.items() for p in each.params}
FIXTURES = Path(__file__).parents[2] / "fixtures"
# What release 1.1.0 wrote, in short, and what people keep.
SAMPLES = {
    "model": ("model", (FIXTURES / "format-1.json").read_bytes()),
    "claim": ("claim", (FIXTURES / "claim-1.json").read_bytes()),
    "labelled": (None, b"a,b,cluster\n1,2,0\n"),
    "sql": (None, b"CASE\n  WHEN `a` IS NULL THEN NULL\n  ELSE (`a` - 1.5e+00)\nEND\n"),
    "report": ("report", b"<!DOCTYPE html>\n<footer>Made by samecluster 1.1.0. </footer>"),
    "own Table 1": (None, b"Characteristic,Men,Women,Overall\nn,1,2,3\n"),
    "table": (None, b"a,b\n1,2\n"),
    "table with clusters": (None, b"cluster,a,subcluster\n1,2,3\n"),
    "broken gzip": (None, gzip.compress(b"a,cluster\n" * 99)[:12]),
    "broken Parquet": (None, b"PAR1 and no more"),
    "query": (None, b"CASE WHEN a > 1.5 THEN 1 ELSE 0 END\n"),
    "page": (None, b"<!DOCTYPE html>\n<p>Notes on samecluster</p>"),
    "settings": (None, b'{"tool": "samecluster", "kept": {"format": "samecluster-model"}}'),
    "bytes": (None, bytes(range(256))),
}


def test_no_output_escapes():
    looks_written = {
        key
        for key, option in OPTIONS.items()
        if re.search("out$|output|report|plot|save|csv", key[1])
        or re.match("Write (?!the clusters)|Draw|Save", getattr(option, "help", None) or "")
    }
    guarded = {key for key, option in OPTIONS.items() if isinstance(option.type, Output)}
    flags = {key for key, option in OPTIONS.items() if getattr(option, "is_flag", False)}
    assert looks_written - flags <= guarded
    assert {key for key in guarded if key[1] != "--pictures"} == set(LINES)


@pytest.mark.parametrize(("command", "flag"), LINES)
def test_an_output_replaces_its_own_kind_alone(run, monkeypatch, command, flag):
    line, name = LINES[command, flag]
    line, path = f"{line} {flag} {name}", Path(name)
    path.write_text("mine")
    assert run(f"{line} --overwrite").exit_code == 0
    assert path.read_bytes() != b"mine"

    def start(*_, **__):
        raise KeyboardInterrupt

    for work in ("tables.table.find_inputs", "model.formats.envelope.FileKind.parse"):
        monkeypatch.setattr(f"samecluster.{work}", start)
    own = {OPTIONS[command, flag].type.kind} - {None, "table"}
    assert run(line).exit_code == (130 if own else 2), "only a marked file is known for its own"
    for what, (kind, content) in SAMPLES.items():
        path.write_bytes(content)
        result = run(line)
        if kind in own:
            assert result.exit_code == 130, what
        else:
            assert (result.exit_code, "would be overwritten" in result.stderr) == (2, True), what
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *(("predict model.json same.csv", f"out.{x}") for x in ("tsv", "csv.gz", "parquet")),
        ("predict model.json odd.csv", "out.csv"),
        ("predict model.json odd.csv --label-column a,(b", "out.csv"),
        *((f"export model.json --sql {x}", "out.sql") for x in ("duckdb", "postgresql")),
    ],
)
def test_a_command_can_be_run_again_with_overwrite(run, line, name):
    odd = pd.read_csv("same.csv").assign(**{"two\nlines": "x", "Cluster": "y"})
    odd.to_csv("odd.csv", sep=";", index=False)
    Path(name).touch()
    first, second, third = (run(f"{line} -o {name} {flag}") for flag in ("", "", "--overwrite"))
    assert (first.exit_code, second.exit_code, third.exit_code) == (0, 2, 0)
    assert "use --overwrite." in second.stderr


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_reports_pictures_can_be_saved_and_replace_nothing(run, suffix, start):
    line = f"profile model.json same.csv --pictures fig.{suffix}"
    (mine := Path(f"fig-rows.{suffix}")).write_text("mine")
    assert (run(line).exit_code, list(Path().glob("fig*")), mine.read_text()) == (2, [mine], "mine")
    assert run(f"{line} --overwrite").exit_code == 0
    assert [path.read_bytes().startswith(start) for path in Path().glob("fig*")] == [True, True]
    assert ".svg or .pdf" in run("verify model.json same.csv --pictures fig.gif").stderr


def test_a_model_is_replaced_even_if_cut_short_or_laid_out_anew(run):
    text = Path("model.json").read_text()
    for content in (text[:100], json.dumps(json.loads(text), sort_keys=True)):
        Path("out.json").write_text(content)
        assert run("name model.json a b c -o out.json").exit_code == 0


@pytest.mark.parametrize(
    "line",
    [
        "predict model.json kept/labelled.csv -o kept/labelled.csv",
        "predict model.json kept/labelled.csv -o link.csv",
        "predict model.json kept -o link.csv",
        "predict model.json kept/*.csv -o kept/labelled.csv",
        "confirm model.json same.csv -o model.json",
        "confirm model.json same.csv -o both --report ./both",
        "claim claim.json -o claim.json",
        "refresh claim.json same.csv",
        "refresh centres.csv same.csv",
        "name claim.json a b c",
        "fit same.csv --init centres.csv -o centres.csv",
        "fit kept -k 3 -o link.csv",
    ],
)
def test_an_input_of_the_same_kind_is_kept(run, line):
    Path("kept").mkdir()
    pd.read_csv("same.csv").assign(cluster=0).to_csv("kept/labelled.csv", index=False)
    pd.read_csv("same.csv").head(3).to_csv("centres.csv", index=False)
    Path("link.csv").symlink_to("kept/labelled.csv")
    shutil.copy(FIXTURES / "claim-1.json", "claim.json")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert run(f"{line} --overwrite").exit_code == 2
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_model_can_be_updated_in_place(run):
    for line in ("name model.json a b c", "refresh model.json same.csv"):
        assert run(f"{line} -o ./model.json").exit_code == 0
    assert not list(Path().glob("*earlier*")), "nothing was refitted"
    refits = "refresh model.json moved.csv", "fit same.csv --like model.json -o model.json"
    for n, line in enumerate(refits, 1):
        before, copy = Path("model.json").read_bytes(), Path(f"model.earlier-{n}.json")
        assert f"kept in {copy}" in run(line).stderr
        assert copy.read_bytes() == before != Path("model.json").read_bytes()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_predict_writes_a_row_for_each_row_read(run, model, end):
    lines = ["note,x,y", ",,", '"a\n\nb",0,0', "", "  ", ",,", '"", ,', "c,10,0", ",,", ""]
    Path("new.csv").write_bytes((end.join(lines) + end).encode())
    first, second = model.predict(pd.DataFrame({"x": [0, 10], "y": [0, 0]})).tolist()
    expected = [None, first, None, None, second, None]
    assert json.loads(run("predict model.json new.csv --json").stdout)["labels"] == expected
    for name, read in ("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet):
        assert "Wrote 6 rows" in run(f"predict model.json new.csv -o {name}").stdout
        assert read(name).cluster.fillna(-1).tolist() == [-1, first, -1, -1, second, -1]


def test_a_row_with_no_known_value_has_no_distance(run):
    Path("new.csv").write_text("key,x,y\na,0,0\nb,,\n")
    run("fit same.csv -k 3 --missing skip -o skip.json")
    assert run("predict skip.json new.csv --distances").stdout.splitlines()[2] == "b,,,0,,,"
    found = json.loads(run("predict skip.json new.csv --distances --json").stdout)
    assert (found["distance"][1], found["far"]) == (None, [False, None])


def test_what_predict_adds_to_a_csv_is_no_formula(run, model):
    names = ["=1+1", " @cmd", "a-b"]
    model.reordered([0, 1, 2]).set_cluster_names(names).save("named.json")
    for name in ("out.csv", "out.parquet"):
        run(f"predict named.json same.csv --names --label-column +id -o {name}")
    assert set(pd.read_csv("out.csv")["'+id"]) == {"'=1+1", "' @cmd", "a-b"}
    assert set(pd.read_parquet("out.parquet")["+id"]) == set(names)
