"""The flags that say how to read a table, shared by every command that takes data."""

import csv
import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import click

from samecluster.limits import FILE_FORMATS

Result = TypeVar("Result")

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


def name_list(given: tuple[str, ...]) -> tuple[str, ...] | None:
    if not given:
        return None
    lists = csv.reader((" ".join(text.splitlines()) for text in given), skipinitialspace=True)
    return tuple(name.strip() for names in lists for name in names if name.strip())


def _mark(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    return None if given is None else _MARK_NAMES.get(given.lower(), given)


def _mark_flag(flag: str, text: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar="CHAR", callback=_mark, help=text)


def _rows_flag(flag: str, text: str, default: int | None = None) -> Callable[[Any], Any]:
    return click.option(flag, metavar="N", type=click.IntRange(0), default=default, help=text)


_FLAGS = (
    click.option(
        "--columns",
        metavar="A,B",
        multiple=True,
        callback=lambda _, __, given: name_list(given),
        help="Columns to use, in this order. Default: every numeric column, or the model's.",
    ),
    click.option("--weights", metavar="COLUMN", help="The column of row weights."),
    click.option(
        "--group", "groups", metavar="COLUMN", help="The column that names each row's subject."
    ),
    click.option(
        "--missing",
        type=click.Choice(["error", "drop", "impute", "skip"]),
        default="error",
        help="Refuse rows with a blank (unless the model did not), drop them, fill or skip blanks.",
    ),
    _mark_flag("--delimiter", "Between cells: a character, tab or space. Default: detected."),
    _mark_flag("--decimal", "Before decimals: . or , Default: detected."),
    _mark_flag("--thousands", "Between thousands. Default: detected."),
    click.option(
        "--encoding", metavar="NAME", help="Such as cp1252. Default: UTF-8, or a byte-order mark's."
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the table starts with column names. Default: detected.",
    ),
    click.option(
        "--quotes/--no-quotes",
        default=None,
        help="Whether quotes enclose cells, or are plain text. Default: they enclose cells.",
    ),
    _rows_flag("--skip-rows", "Lines above the table. Default: detected."),
    _rows_flag("--skip-after-header", "Rows between the header and the data, such as units.", 0),
    _rows_flag("--skip-footer", "Rows below the data, such as totals."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number."),
    click.option(
        "--layer",
        metavar="NAME",
        help="An h5ad file's obsm entry, layer or raw. Default: the model's, or X.",
    ),
    click.option("--strip-flags", is_flag=True, help="Read a flagged number, as 8.1 b, as 8.1."),
    click.option("--format", type=click.Choice(FILE_FORMATS), help="Default: detected."),
    click.option(
        "--spool-dir",
        type=click.Path(exists=True, file_okay=False),
        help="Where parsed text is kept during the run. Default: TMPDIR.",
    ),
)


def table_options(command: Callable[..., Result]) -> Callable[..., Result]:
    """Add the reading flags to a command, which receives them as `read: ReadOptions`."""

    @functools.wraps(command)
    def with_options(*args: Any, **kwargs: Any) -> Result:
        from samecluster.tables import ReadOptions

        given = {field.name: kwargs.pop(field.name) for field in fields(ReadOptions)}
        return command(*args, read=ReadOptions(**given), **kwargs)

    for flag in reversed(_FLAGS):
        flag(with_options)
    return with_options
