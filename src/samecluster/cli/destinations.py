"""The one rule for outputs: each replaces only a file of its own kind, and never an input.

An option joins in by having the type `Output`. The rule is checked before the command starts.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from samecluster.atomic import open_descriptor
from samecluster.cli.file_kinds import MODEL, REPORT, OutputKind
from samecluster.cli.output import note
from samecluster.errors import InputError

if TYPE_CHECKING:
    from samecluster.diagnostics.results import Reportable


class Output(click.types.StringParamType):
    """A file that the command writes. It `updates` the argument of that name, if any."""

    name = "file"

    def __init__(self, kind: OutputKind, updates: str | None = None) -> None:
        self.kind = kind
        self.updates = updates


report_option = click.option(
    "--report", type=Output(REPORT), help="Write a self-contained HTML page."
)
updated_model_option = click.option(
    "-o",
    "--output",
    type=Output(MODEL, updates="model"),
    metavar="NEW",
    help="Write here.  [default: update MODEL]",
)


def guard_outputs(context: click.Context) -> None:
    flags_by_path: dict[str, str] = {}
    for option in context.command.params:
        name = context.params.get(option.name or "")
        if not isinstance(option.type, Output) or name is None:
            continue
        kind, flag = option.type.kind, option.opts[-1]
        if name == "-" and kind.dash_is_standard_output:
            continue
        earlier = flags_by_path.setdefault(os.path.realpath(name), flag)
        if earlier != flag:
            raise InputError(f"{earlier} and {flag} must be two files.")
        _require_folder(name)
        if Path(name).is_file():
            _refuse_input(name, _arguments(context, option.type.updates))
            _refuse_other_kind(name, kind, flag)
        kind.require_support(name)


def _arguments(context: click.Context, but: str | None) -> Iterator[tuple[str, str]]:
    """Files inside a folder or glob are known only later, and refused as they are read."""
    for argument in context.command.params:
        if isinstance(argument, click.Argument) and argument.name != but:
            given = context.params[argument.name or ""]
            if isinstance(given, str):
                yield "the model or its claim", given
            else:
                yield from (("also an input", each) for each in given or ())


def _require_folder(name: str) -> None:
    path = Path(name)
    if path.is_dir():
        raise InputError(f"{name} is a folder; give the name of a file to write.")
    if open_descriptor(name) is not None or (path.exists() and not path.is_file()):
        return
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise InputError(f"Cannot write {name}: its folder does not exist.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {name}: its folder is read-only.")


def _refuse_input(name: str, inputs: Iterator[tuple[str, str]]) -> None:
    for role, given in inputs:
        # Unlike Path.exists, this answers for a glob or a name that is too long.
        if os.path.exists(given) and Path(name).samefile(given):  # noqa: PTH110
            raise InputError(f"{name} is {role}, and would be overwritten. Choose another output.")


def _refuse_other_kind(name: str, kind: OutputKind, flag: str) -> None:
    path = Path(name)
    if open_descriptor(name) is None and path.stat().st_size and not kind.recognises(path):
        raise InputError(
            f"{name} is not {kind.noun}, and would be overwritten. Give {flag} another name, "
            "or delete the file first."
        )


def write_report(result: "Reportable", report: str | None) -> None:
    if report is not None:
        result.save_report(report)
        note(f"Wrote {report}.")
