"""The DATA arguments of a command, and the flags that say how to read and work on them."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import click

from samecluster.cli.destinations import outputs_of
from samecluster.cli.flags import Decorator, given, list_option, name_list, shared_option, together
from samecluster.cli.output import note, progress
from samecluster.errors import READ_OPTIONS
from samecluster.limits import FILE_FORMATS

if TYPE_CHECKING:
    from samecluster.inputs.files import Files

_MARK_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "point": ".",
    "dot": ".",
}


def _mark_flag(flag: str, text: str) -> Decorator:
    return shared_option(
        flag, metavar="CHAR", type=lambda x: _MARK_NAMES.get(x.lower(), x), help=text
    )


def _rows_flag(flag: str, text: str, default: int | None = None) -> Decorator:
    return shared_option(
        flag, metavar="N", type=click.IntRange(0), default=default, help=text, show_default=False
    )


data_argument = click.argument("data", nargs=-1, required=True)
# Of these, a command's function is passed only `n_jobs`.
data_options = together(
    list_option(
        "--columns",
        metavar="A,B",
        parse=name_list,
        help="Columns to use, in this order. Default: every numeric column, or the model's.",
    ),
    shared_option("--weights", metavar="COLUMN", help="The column of row weights."),
    shared_option(
        "--group", "groups", metavar="COLUMN", help="The column that names each row's subject."
    ),
    shared_option(
        "--missing",
        type=click.Choice(["error", "drop", "impute", "skip"]),
        default="error",
        show_default=False,
        help="Refuse rows with a blank (unless the model did not), drop them, fill or skip blanks.",
    ),
    _mark_flag("--delimiter", "Between cells: a character, tab or space. Default: detected."),
    _mark_flag("--decimal", "Before decimals: . or , Default: detected."),
    _mark_flag("--thousands", "Between thousands. Default: detected."),
    shared_option(
        "--encoding", metavar="NAME", help="Such as cp1252. Default: UTF-8, or a byte-order mark's."
    ),
    shared_option(
        "--header/--no-header",
        default=None,
        help="Whether the table starts with column names. Default: detected.",
    ),
    shared_option(
        "--quotes/--no-quotes",
        default=None,
        help="Whether quotes enclose cells, or are plain text. Default: they enclose cells.",
    ),
    _rows_flag("--skip-rows", "Lines above the table. Default: detected."),
    _rows_flag("--skip-after-header", "Rows between the header and the data, such as units.", 0),
    _rows_flag("--skip-footer", "Rows below the data, such as totals."),
    shared_option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number."),
    shared_option(
        "--layer",
        metavar="NAME",
        help="An h5ad file's obsm entry, layer or raw. Default: the model's, or X.",
    ),
    shared_option("--strip-flags", is_flag=True, help="Read a flagged number, as 8.1 b, as 8.1."),
    shared_option("--format", type=click.Choice(FILE_FORMATS), help="Default: detected."),
    shared_option(
        "--spool-dir",
        type=click.Path(exists=True, file_okay=False),
        help="Where parsed text is kept during the run. Default: TMPDIR.",
    ),
    click.option(
        "--jobs", "n_jobs", type=click.IntRange(1, 1024), help="Threads.  [default: all cores]"
    ),
    shared_option(
        "--scheduler",
        metavar="ADDRESS",
        help="Pass over the rows on this Dask scheduler's workers.",
    ),
)


def files_of(paths: Sequence[str], work: str | None = None) -> "Files":
    """What to pass as `X`. With a name for the `work`, a bar counts its passes."""
    from samecluster.inputs.files import Files, Listener
    from samecluster.tables import ReadOptions

    context = click.get_current_context()
    options = ReadOptions(**{name: given(name) for name in READ_OPTIONS})
    written = tuple(name for name, _, _ in outputs_of(context))
    terminal = Listener(
        partial(note, kind="Note"),
        partial(note, kind="Warning"),
        partial(progress, "Reading rows"),
        partial(progress, work and f"{work}, passes"),
    )
    is_typed = context.get_parameter_source("missing") is click.core.ParameterSource.COMMANDLINE
    return Files(paths, options, given("scheduler"), written, terminal, is_typed)
