"""Where results go. Checks come before the long work whose result could not be written."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from samecluster.atomic import open_descriptor
from samecluster.cli.output import note
from samecluster.errors import InputError
from samecluster.limits import MAX_MODEL_BYTES

if TYPE_CHECKING:
    from samecluster.diagnostics.results import Reportable

report_option = click.option("--report", metavar="FILE", help="Write a self-contained HTML page.")


def require_writable(output: str | None, *models: str | None) -> None:
    """`models` are files that the command reads, and that `output` must not replace."""
    if output is None:
        return
    path = Path(output)
    if path.is_dir():
        raise InputError(f"{output} is a folder; give the name of a file to write.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot write {output}: its folder does not exist.")
    if path.exists() and any(model is not None and path.samefile(model) for model in models):
        raise InputError(
            f"{output} is the model or its claim, and would be overwritten. Choose another output."
        )


def require_model_output(output: str | None, *models: str | None) -> None:
    """`fit -o *.csv` makes the first table the output, so only a model may be replaced."""
    require_writable(output, *models)
    if output is None or open_descriptor(output) is not None or not Path(output).is_file():
        return
    with Path(output).open("rb") as file:
        start = file.read(MAX_MODEL_BYTES if file.peek(1).startswith(b"{") else 1)
    if start and b'"samecluster' not in start:
        raise InputError(
            f"{output} is not a model file, and would be overwritten. If it is also an input, "
            "give -o another name. To replace it, delete it first."
        )


def require_drawable(output: str | None, *models: str | None) -> None:
    if output is None:
        return
    from samecluster.reports.canvas import new_figure

    require_writable(output, *models)
    try:
        new_figure(1)
    except ImportError as error:
        raise InputError(str(error)) from None


def write_report(result: "Reportable", report: str | None) -> None:
    if report is not None:
        result.save_report(report)
        note(f"Wrote {report}.")
