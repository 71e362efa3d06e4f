"""A command's outputs, which are checked before its work starts.

An option joins in by having the type `Output`. Its command then has `--overwrite`.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from samecluster.atomic import atomic_write
from samecluster.cli.flags import Decorator, SharedOption, given, shared_option, together
from samecluster.cli.output import note
from samecluster.errors import InputError
from samecluster.limits import MIN_COUNT
from samecluster.overwriting import open_descriptor, require_replaceable

if TYPE_CHECKING:
    from samecluster.diagnostics.results import Reportable


@dataclass(eq=False)
class Output(click.types.StringParamType):
    """A file that the command writes, of a `kind` from `overwriting`.

    `check` refuses a name whose format cannot be written. The file may be that of the argument
    which it `updates`. A table can go to standard output as "-".
    """

    name = "file"

    kind: str | None = None
    check: Callable[[str], object] = str
    updates: str | None = None


def _require_matplotlib(_: str) -> None:
    from samecluster.reports.canvas import new_figure

    try:
        new_figure(1)
    except ImportError as error:
        raise InputError(str(error)) from None


def require_picture(name: str) -> None:
    from samecluster.reports.canvas import picture_format

    picture_format(name)
    _require_matplotlib(name)


OVERWRITE_OPTION = SharedOption(
    ["--overwrite"], is_flag=True, help="Let an output replace any file that is no input."
)


def output_option(kind: str | None, text: str, metavar: str | None = None, **how: Any) -> Decorator:
    return click.option("-o", "--output", type=Output(kind, **how), metavar=metavar, help=text)


updated_model_option = output_option(
    "model", "Write here.  [default: update MODEL]", "NEW", updates="model"
)
report_options = together(
    shared_option(
        "--report", type=Output("report", _require_matplotlib), help="Write an HTML page."
    ),
    shared_option(
        "--pictures",
        type=Output(check=require_picture),
        help="Write the page's pictures as SVG, PDF or PNG, each with a word added to this name.",
    ),
    shared_option(
        "--min-count",
        type=click.IntRange(1),
        default=MIN_COUNT,
        help="The fewest rows behind a value that a report or profile shows.",
    ),
)


def may_overwrite() -> bool:
    return bool(given("overwrite"))


def outputs_of(context: click.Context) -> Iterator[tuple[str, Output, str]]:
    """Each file that the command was asked to write, with its type and its flag."""
    for option in context.command.params:
        name, output = context.params.get(option.name or ""), option.type
        if (
            isinstance(output, Output)
            and name is not None
            and (name, output.kind) != ("-", "table")
        ):
            yield name, output, option.opts[-1]


def guard_outputs(context: click.Context) -> None:
    flags_by_path: dict[str, str] = {}
    for name, output, flag in outputs_of(context):
        earlier = flags_by_path.setdefault(os.path.realpath(name), flag)
        if earlier != flag:
            raise InputError(f"{earlier} and {flag} must be two files.")
        _require_folder(name)
        if Path(name).is_file():
            _refuse_argument(name, context, output.updates)
        require_replaceable(name, output.kind, may_overwrite())
        output.check(name)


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


def _refuse_argument(name: str, context: click.Context, but: str | None) -> None:
    """Files inside a folder or glob are known only later, and refused as they are read."""
    for argument in context.command.params:
        if isinstance(argument, click.Argument) and argument.name != but:
            value = given(argument.name or "")
            paths = [value] if isinstance(value, str) else value or ()
            # Unlike Path.exists, this answers for a glob or a name that is too long.
            if any(map(Path(name).samefile, filter(os.path.exists, paths))):
                raise InputError(
                    f"{name} is also an input, and would be overwritten. Choose another output."
                )


def write_file(name: str, content: bytes, kind: str | None = None) -> None:
    with atomic_write(name, kind, may_overwrite()) as stream:
        stream.write(content)


def write_report(result: "Reportable") -> None:
    how = {"min_count": given("min_count"), "overwrite": may_overwrite()}
    if (report := given("report")) is not None:
        result.save_report(report, **how)
        note(f"Wrote {report}.")
    if (pictures := given("pictures")) is not None:
        paths = result.save_pictures(pictures, **how)
        note(f"Wrote {', '.join(map(str, paths)) or 'no picture, as this result has none'}.")
