"""A message names the parameter in Python and the flag in a command, and spares users' text."""

import pickle
from dataclasses import fields
from pathlib import Path

import click
import pytest

from samecluster import DataWarning, InputError, ReplicabilityWarning, ReplicableKMeans
from samecluster.cli import app
from samecluster.cli.wording import with_flags
from samecluster.errors import READ_OPTIONS
from samecluster.tables import ReadOptions


def in_a_command(text):
    with click.Context(app):
        return with_flags(text)


@pytest.mark.parametrize("kind", [InputError, DataWarning, ReplicabilityWarning])
@pytest.mark.parametrize(
    ("python", "command"),
    [
        ("Use ReadOptions.skip_rows or ReadOptions.groups.", "Use --skip-rows or --group."),
        ("Add ReadOptions(header=False).", "Add --no-header."),
        ("Add ReadOptions(decimal=',').", "Add --decimal ','."),
        ("Add ReadOptions(skip_footer=0).", "Add --skip-footer 0."),
        ("ReadOptions(missing='drop'), missing='skip'", "--missing drop, --missing skip"),
        ("The model's rows need `categorical`.", "The model's rows need --categorical."),
    ],
)
def test_a_flag_may_be_written_for_a_parameter(kind, python, command):
    raised = pickle.loads(pickle.dumps(kind(command)))
    assert (str(raised), in_a_command(str(raised))) == (python, command)


@pytest.mark.parametrize(
    ("python", "command"),
    [
        ("n_clusters=5 is too many; lower epsilon.", "-k 5 is too many; lower --epsilon."),
        ("Try method='steady', or rho=0.5.", "Try --method steady, or --rho 0.5."),
        ("Add missing_values=[-99, -98].", "Add --missing-values -99,-98."),
        ("effort must be finite.", "--effort must be finite."),
        ("Use verify(), with sample_weight.", "Use verify, with --weights."),
        ("The scale of the columns is missing.", "The scale of the columns is missing."),
    ],
)
def test_a_command_names_the_flag(python, command):
    assert (str(InputError(python)), in_a_command(python)) == (python, command)


@pytest.mark.parametrize(
    "text",
    [
        "Column 'n_clusters' and column 'use --columns here' are blank.",
        """The model's column "it's rho=1" is blank.""",
        "n_init.csv is empty.",
        "runs/seed=3/part-0 is empty.",
        "old n_clusters --header (2).csv is empty.",
        "C:\\n_jobs\\rho is empty.",
        "Run pip install --upgrade samecluster.",
    ],
)
def test_quoted_text_and_paths_are_spared(text):
    assert in_a_command(str(InputError(text))) == str(InputError(text)) == text


def test_every_read_option_is_known():
    assert {field.name for field in fields(ReadOptions)} <= set(READ_OPTIONS)


def test_one_mistake_in_python_and_in_a_command(run):
    Path("n_init").write_text("rho,n_clusters\n1,2\n3,\n")
    with pytest.raises(InputError, match=r"^n_init, .*'n_clusters'.*ReadOptions\(missing='drop'\)"):
        ReplicableKMeans(1).fit("n_init")
    shown = run("fit n_init -k 1").stderr
    assert shown.startswith("Error: n_init, row 3, column 'n_clusters'")
    assert "--missing drop" in shown
    with pytest.raises(InputError, match=r"^max_iter must"):
        ReplicableKMeans(3, max_iter=0).fit("same.csv")
    assert run("fit same.csv -k 3 --max-iter 0").stderr.startswith("Error: --max-iter must")
    assert "With --epsilon 0" in run("fit same.csv -k 3 --epsilon 0 --method direct").stderr
