"""The kinds of file that commands write, and how to recognise one that any release wrote."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from samecluster.errors import InputError
from samecluster.limits import MAX_MODEL_BYTES

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_END_BYTES = 1 << 16  # a mark is looked for this near to a file's start or end


@dataclass(frozen=True)
class OutputKind:
    noun: str
    recognises: Callable[[Path], bool]
    require_support: Callable[[str], None] = lambda name: None
    dash_is_standard_output: bool = False


def _start(path: Path, n_bytes: int = _END_BYTES) -> bytes:
    with path.open("rb") as file:
        return file.read(n_bytes)


def _end(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _END_BYTES))
        return file.read()


def _has_format(name: str, path: Path) -> bool:
    if re.match(rf'\{{\s*"format":\s*"{name}"'.encode(), _start(path)):  # even if it is truncated
        return True
    if b"{" not in _start(path, 16):  # spares reading a large table
        return False
    try:  # another tool may have laid it out anew
        return bool(json.loads(_start(path, MAX_MODEL_BYTES))["format"] == name)
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def _is_report(path: Path) -> bool:
    return _start(path).startswith(b"<!DOCTYPE html>") and b"Made by samecluster" in _end(path)


def _is_plot(path: Path) -> bool:
    """A photograph can be a command's data, so the suffix is not enough."""
    marks = rb"Software\0Matplotlib|<dc:title>Matplotlib v|/Producer \(Matplotlib"
    return bool(re.search(marks, _start(path) + _end(path)))


def _is_sql_export(path: Path) -> bool:
    """A bare expression, whose numbers have exponents as nobody types them."""
    is_expression = _start(path).startswith((b"CASE", b"("))
    return is_expression and bool(re.search(rb"\de[+-]\d\d", _start(path, MAX_MODEL_BYTES)))


def _possible_headers(path: Path) -> Iterator[list[str]]:
    """The column names under each way in which a command writes a table."""
    magic = _start(path, 4)
    if magic == b"PAR1":
        import pyarrow as pa
        import pyarrow.parquet as pq

        with suppress(pa.ArrowException, OSError):
            yield pq.read_schema(path).names
        return
    opener = gzip.open if magic.startswith(b"\x1f\x8b") else open
    for delimiter in ",;|\t":
        with (
            suppress(csv.Error, ValueError, EOFError, gzip.BadGzipFile, zlib.error),
            opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="") as file,
        ):
            lines = iter(partial(file.readline, MAX_MODEL_BYTES), "")
            yield next(csv.reader(lines, delimiter=delimiter), [])


def _is_labelled_table(path: Path) -> bool:
    """It ends in the columns that `predict` adds, each numbered if its name was taken."""
    label = re.escape(click.get_current_context().params["label_column"])
    added = rf"\0(cluster|{label})(_\d+)?(\0distance(_\d+)?\0far(_\d+)?)?\Z"
    return any(re.search(added, "\0".join(names)) for names in _possible_headers(path))


def _is_profile_table(path: Path) -> bool:
    return any(
        names[:1] == ["Characteristic"] and re.match(r"Cluster 0\b", "".join(names[1:2]))
        for names in _possible_headers(path)
    )


def _require_csv(name: str) -> None:
    if Path(name).suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"Cannot write {name}. A profile is written as .csv.")


def _require_matplotlib(name: str) -> None:
    from samecluster.reports.canvas import new_figure

    try:
        new_figure(1)
    except ImportError as error:
        raise InputError(str(error)) from None


def _require_picture_format(name: str) -> None:
    if Path(name).suffix.lower() not in _PICTURE_SUFFIXES:
        raise InputError(f"A plot needs a name that ends in .png, .svg or .pdf, got {name}.")
    _require_matplotlib(name)


def _require_table_format(name: str) -> None:
    from samecluster.tables.sinks import OutputFormat

    OutputFormat.of(name, None)


MODEL = OutputKind("a model file", partial(_has_format, "samecluster-model"))
CLAIM = OutputKind("a claim file", partial(_has_format, "samecluster-claim"))
SQL = OutputKind("an exported SQL expression", _is_sql_export)
REPORT = OutputKind("a samecluster report", _is_report, _require_matplotlib)
PLOT = OutputKind("a plot", _is_plot, _require_picture_format)
LABELLED_TABLE = OutputKind(
    "a table that ends in the cluster column",
    _is_labelled_table,
    _require_table_format,
    dash_is_standard_output=True,
)
PROFILE_TABLE = OutputKind(
    "a profile's table", _is_profile_table, _require_csv, dash_is_standard_output=True
)
