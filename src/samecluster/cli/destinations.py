"""A command's outputs, which are checked before its work starts.

An option joins in by having the type `Output`. Its command then has `--overwrite`.
"""

import os
from collections.abc import Callable
from functools import wraps
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.output import note
from samecluster.errors import InputError
from samecluster.limits import MIN_COUNT
from samecluster.overwriting import open_descriptor, require_replaceable

if TYPE_CHECKING:
    from samecluster.diagnostics.results import Reportable

_OVERWRITE = "samecluster.overwrite"


class Output(click.types.StringParamType):
    """A file that the command writes, of a `kind` from `overwriting`.

    `check` refuses a name whose format cannot be written. The file may be that of the argument
    which it `updates`. A table can go to standard output as "-".
    """

    name = "file"

    def __init__(
        self,
        kind: str | None = None,
        check: Callable[[str], object] = str,
        updates: str | None = None,
    ) -> None:
        self.kind = kind
        self.check = check
        self.updates = updates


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


OVERWRITE_OPTION = click.Option(
    ["--overwrite"],
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, given: context.meta.update({_OVERWRITE: given}),
    help="Let an output replace any file that is no input.",
)
updated_model_option = click.option(
    "-o",
    "--output",
    type=Output("model", updates="model"),
    metavar="NEW",
    help="Write here.  [default: update MODEL]",
)


def report_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add --report, and the flags that go with it, which `write_report` reads for itself."""

    @click.option(
        "--report", type=Output("report", _require_matplotlib), help="Write an HTML page."
    )
    @click.option(
        "--pictures",
        type=Output(check=require_picture),
        help="Write the page's pictures as SVG, PDF or PNG, each with a word added to this name.",
    )
    @click.option(
        "--min-count",
        type=click.IntRange(1),
        default=MIN_COUNT,
        show_default=True,
        help="The fewest rows behind a value that a report or profile shows.",
    )
    @wraps(command)
    def without_those(*, pictures: str | None, min_count: int, **others: Any) -> None:
        command(**others)

    return without_those


def may_overwrite() -> bool:
    return bool(click.get_current_context().meta[_OVERWRITE])


def guard_outputs(context: click.Context) -> None:
    flags_by_path: dict[str, str] = {}
    for option in context.command.params:
        name, output, flag = context.params.get(option.name or ""), option.type, option.opts[-1]
        if (
            not isinstance(output, Output)
            or name is None
            or (name == "-" and output.kind == "table")
        ):
            continue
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
            given = context.params[argument.name or ""]
            paths = [given] if isinstance(given, str) else given or ()
            # Unlike Path.exists, this answers for a glob or a name that is too long.
            if any(map(Path(name).samefile, filter(os.path.exists, paths))):
                raise InputError(
                    f"{name} is also an input, and would be overwritten. Choose another output."
                )


def write_report(result: "Reportable", report: str | None) -> None:
    pictures, min_count = itemgetter("pictures", "min_count")(click.get_current_context().params)
    if report is not None:
        result.save_report(report, min_count=min_count, overwrite=may_overwrite())
        note(f"Wrote {report}.")
    if pictures is not None:
        paths = result.save_pictures(pictures, min_count=min_count, overwrite=may_overwrite())
        note(f"Wrote {', '.join(map(str, paths)) or 'no picture, as this result has none'}.")
