"""A message names the parameter in Python and the flag in a command, and spares users' text."""

from dataclasses import fields
from pathlib import Path

import click
import pytest

from samecluster import InputError, ReplicableKMeans
from samecluster.cli import app
from samecluster.cli.wording import flag_for, with_flags
from samecluster.errors import READ_OPTIONS, option
from samecluster.tables import ReadOptions


@pytest.mark.parametrize(
    ("name", "value", "python", "command"),
    [
        ("groups", None, "ReadOptions.groups", "--group"),
        ("header", False, "ReadOptions(header=False)", "--no-header"),
        ("decimal", ",", "ReadOptions(decimal=',')", "--decimal ','"),
        ("skip_footer", 0, "ReadOptions(skip_footer=0)", "--skip-footer 0"),
        ("missing", "skip", "missing='skip'", "--missing skip"),
        ("missing_values", [-99, -98], "missing_values=[-99, -98]", "--missing-values -99,-98"),
        ("random_state", None, "random_state", "--seed"),
        ("oracle", None, "oracle", None),
    ],
)
def test_an_option_is_named_as_its_user_types_it(name, value, python, command):
    assert option(name, value) == python
    with click.Context(app):
        assert flag_for(name, value) == command


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("n_clusters=5 is too many; lower epsilon.", "-k 5, --epsilon"),
        ("Try method='steady', or rho=0.5.", "--method steady, --rho 0.5"),
        ("Clip them with `bounds` (not sample_weight).", "--bounds, --weights"),
        ("The scale of the columns is missing.", None),
        ("Column 'n_clusters' of n_init.csv is blank. Add --epsilon 0.", None),
    ],
)
def test_a_command_adds_the_flags_and_leaves_the_message_whole(text, flags):
    with click.Context(app):
        assert with_flags(text) == (f"{text}\n  As flags: {flags}" if flags else text)


def test_every_read_option_is_known():
    assert {field.name for field in fields(ReadOptions)} <= set(READ_OPTIONS)


def test_one_mistake_in_a_command_and_then_in_python(run):
    Path("n_init").write_text("rho,n_clusters\n1,2\n3,\n")
    shown = run("fit n_init -k 1").stderr
    assert shown.startswith("Error: n_init, row 3, column 'n_clusters'")
    assert "--missing drop" in shown
    with pytest.raises(InputError, match=r"^n_init, .*'n_clusters'.*ReadOptions\(missing='drop'\)"):
        ReplicableKMeans(1).fit("n_init")
    assert run("fit same.csv -k 3 --max-iter 0").stderr.startswith("Error: --max-iter must")
    with pytest.raises(InputError, match=r"^max_iter must"):
        ReplicableKMeans(3, max_iter=0).fit("same.csv")
    assert "--epsilon 0" in run("fit same.csv -k 3 --epsilon 0 --method direct").stderr
