"""Every output of every command replaces only a file of its own kind, and never an input."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from samecluster.cli import app, file_kinds
from samecluster.cli.destinations import Output

# A quick run of each output, and a name for it.
LINES = {
    ("fit", "--output"): ("fit same.csv -k 3", "out.json"),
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
    "model": (file_kinds.MODEL, (FIXTURES / "format-1.json").read_bytes()),
    "claim": (file_kinds.CLAIM, (FIXTURES / "claim-1.json").read_bytes()),
    "labelled": (file_kinds.LABELLED_TABLE, b"a,b,cluster\n1,2,0\n"),
    "sql": (file_kinds.SQL, b"CASE\n  WHEN `a` IS NULL THEN NULL\n  ELSE (`a` - 1.5e+00)\nEND\n"),
    "report": (file_kinds.REPORT, b"<!DOCTYPE html>\n<footer>Made by samecluster 1.1.0. </footer>"),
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
    assert looks_written - flags <= guarded == set(LINES)


@pytest.mark.parametrize(("command", "flag"), LINES)
def test_an_output_replaces_its_own_kind_alone(run, monkeypatch, command, flag):
    line, name = LINES[command, flag]
    line, path = f"{line} {flag} {name}", Path(name)
    path.touch()
    assert run(line).exit_code == 0
    assert path.stat().st_size > 0

    def start(*_, **__):
        raise KeyboardInterrupt

    for work in ("tables.table.find_inputs", "model.formats.envelope.FileKind.parse"):
        monkeypatch.setattr(f"samecluster.{work}", start)
    assert run(line).exit_code == 130, "its own output is in the way"
    for what, (kind, content) in SAMPLES.items():
        path.write_bytes(content)
        result = run(line)
        if kind is OPTIONS[command, flag].type.kind:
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
def test_a_command_can_be_run_again(run, line, name):
    odd = pd.read_csv("same.csv").assign(**{"two\nlines": "x", "Cluster": "y"})
    odd.to_csv("odd.csv", sep=";", index=False)
    assert [run(f"{line} -o {name}").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_plot_is_told_from_a_photograph(tmp_path, suffix):
    from matplotlib.figure import Figure

    Figure().savefig(plot := tmp_path / f"plot.{suffix}")
    Image.new("RGB", (8, 8)).save(photo := tmp_path / f"photo.{suffix.replace('svg', 'png')}")
    assert (file_kinds.PLOT.recognises(plot), file_kinds.PLOT.recognises(photo)) == (True, False)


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
    ],
)
def test_an_input_of_the_same_kind_is_kept(run, line):
    Path("kept").mkdir()
    pd.read_csv("same.csv").assign(cluster=0).to_csv("kept/labelled.csv", index=False)
    pd.read_csv("same.csv").head(3).to_csv("centres.csv", index=False)
    Path("link.csv").symlink_to("kept/labelled.csv")
    shutil.copy(FIXTURES / "claim-1.json", "claim.json")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert run(line).exit_code == 2
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_model_can_be_updated_in_place(run):
    for line in ("name model.json a b c", "refresh model.json same.csv"):
        assert run(f"{line} -o ./model.json").exit_code == 0
    assert run("fit same.csv --like model.json -o model.json").exit_code == 0
