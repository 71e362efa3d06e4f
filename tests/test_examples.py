import re
import runpy
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def output_of(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)

    def run(name):
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_two_cohorts(output_of):
    output = output_of("two_cohorts")
    assert "second cohort: confirmed" in output
    assert "large stones: confirmed" not in output
    assert "second cohort: holds" in output
    assert "large stones: does not hold" in output


def test_two_sites(output_of):
    assert output_of("two_sites").count(": match") >= 4


def test_monthly_refresh(output_of):
    months = re.findall(r"month +\d+: (\w+) +(\w+)", output_of("monthly_refresh"))
    assert len(months) == 12
    for (_, before), (action, after) in pairwise(months):
        assert (action == "kept") == (before == after)


def test_steady_palette(output_of):
    ours, theirs = map(int, re.findall(r"changed in (\d+)", output_of("steady_palette")))
    assert ours < theirs


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_mixed_table(output_of):
    output = output_of("mixed_table")
    assert output.count("segment") == 4
    assert "high sales" in output


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_repeated_measures(output_of):
    output = output_of("repeated_measures")
    assert "600 other aircraft: confirmed" in output
    assert output.count("recurs") == 3
    assert "600 subjects" in Path("verification.html").read_text("utf-8")


def test_text_topics(output_of):
    output = output_of("text_topics")
    ours, theirs, estimate = map(int, re.findall(r"(\d+)%", output))
    assert "distribution" in output
    assert ours > 55 > theirs
    assert abs(estimate - ours) < 15  # few pairs, of a text that changes with SciPy's version


def test_two_batches(output_of):
    output = output_of("two_batches")
    assert int(re.search(r"(\d+)% of cells", output)[1]) >= 90
    assert float(re.search(r"types: (\d\.\d+)", output)[1]) >= 0.9


def test_pooled_sites(command, monkeypatch, tmp_path):
    """The shell prepares the files and notes each command, which then runs in this process."""
    monkeypatch.chdir(tmp_path)
    stand_in = f'samecluster() {{ echo "$@" >> lines; }}; python() {{ "{sys.executable}" "$@"; }}'
    subprocess.run(["sh", "-c", f'{stand_in}; . "{EXAMPLES}/pooled_sites.sh"'], check=True)
    results = [command(*line.split()) for line in Path("lines").read_text("utf-8").splitlines()]
    assert [each.exit_code for each in results[:-1]] == [0] * 8
    assert "53,940 rows" in results[5].stdout
    assert "site = Fair" in Path("table.csv").read_text("utf-8")
    assert "Verdict" in results[-1].stdout
