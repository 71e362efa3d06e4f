"""The DATA arguments of a command, and the flags that say how to work on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.output import note, progress
from samecluster.cli.table_options import table_options

if TYPE_CHECKING:
    from samecluster.inputs.files import Files
    from samecluster.tables import ReadOptions


@dataclass(frozen=True)
class DataRequest:
    """How the user asked for files to be read and worked on."""

    read: "ReadOptions"
    jobs: int | None
    scheduler: str | None = None
    refuses_blanks: bool = False

    def files(self, paths: Sequence[str], work: str | None = None, *outputs: str | None) -> "Files":
        """What to pass as `X`. With a name for the `work`, a bar counts its passes."""
        from samecluster.inputs.files import Files, Listener

        terminal = Listener(
            partial(note, kind="Note"),
            partial(note, kind="Warning"),
            partial(progress, "Reading rows"),
            partial(progress, work and f"{work}, passes"),
        )
        written = tuple(filter(None, outputs))
        return Files(paths, self.read, self.scheduler, written, terminal, self.refuses_blanks)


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
        source = click.get_current_context().get_parameter_source("missing")
        is_typed = source is click.core.ParameterSource.COMMANDLINE
        command(reading=DataRequest(read, jobs, scheduler, is_typed), **others)

    return with_request
