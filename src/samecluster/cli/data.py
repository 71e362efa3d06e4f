"""The DATA arguments of a command, and the flags that say how to work on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.output import note, progress
from samecluster.cli.table_options import table_options

if TYPE_CHECKING:
    from samecluster.inputs.files import Counter, Files
    from samecluster.tables import ReadOptions

_TYPED = click.core.ParameterSource.COMMANDLINE


@dataclass(frozen=True)
class _Terminal:
    work: str | None

    def notice(self, text: str) -> None:
        note(text, "Note")

    def warning(self, text: str) -> None:
        note(text, "Warning")

    def rows_read(self) -> "Counter":
        return progress("Reading rows")

    def passes_made(self) -> "Counter":
        return progress(self.work and f"{self.work}, passes")


@dataclass(frozen=True)
class DataRequest:
    """How the user asked for files to be read and worked on."""

    read: "ReadOptions"
    jobs: int | None
    scheduler: str | None = None

    def files(self, paths: Sequence[str], work: str | None = None, *outputs: str | None) -> "Files":
        """What to pass as `X`. With a name for the `work`, a bar counts its passes."""
        from samecluster.inputs.files import Files

        is_typed = click.get_current_context().get_parameter_source("missing") is _TYPED
        written = tuple(filter(None, outputs))
        return Files(paths, self.read, self.scheduler, written, _Terminal(work), is_typed)


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the reading flags, and pass them to `command` as `reading: DataRequest`."""

    @table_options
    @click.option("--jobs", type=click.IntRange(1, 1024), help="Threads.  [default: all cores]")
    @click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Pass over the rows on this Dask scheduler's workers.",
    )
    @wraps(command)
    def with_request(
        *, read: "ReadOptions", jobs: int | None, scheduler: str | None, **others: Any
    ) -> None:
        command(reading=DataRequest(read, jobs, scheduler), **others)

    return with_request
