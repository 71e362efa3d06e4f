import re
import runpy
from itertools import pairwise
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def output_of(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)

    def run(name):
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_two_cohorts(output_of):
    output = output_of("two_cohorts")
    assert "second cohort: holds" in output
    assert "large stones: does not hold" in output


def test_two_sites(output_of):
    assert output_of("two_sites").count(": confirmed") >= 4


def test_monthly_refresh(output_of):
    months = re.findall(r"month +\d+: (\w+) +(\w+)", output_of("monthly_refresh"))
    assert len(months) == 12
    for (_, before), (action, after) in pairwise(months):
        assert (action == "kept") == (before == after)


def test_steady_palette(output_of):
    ours, theirs = map(int, re.findall(r"changed in (\d+)", output_of("steady_palette")))
    assert ours < theirs
