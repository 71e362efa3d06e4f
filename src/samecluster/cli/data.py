"""Open the DATA arguments of a command."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from itertools import count
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.output import note, progress
from samecluster.cli.table_options import table_options
from samecluster.tables import ReadOptions

if TYPE_CHECKING:
    from samecluster.model.sample import FittedModel
    from samecluster.sources.base import Source
    from samecluster.tables import Table


@dataclass(frozen=True)
class OpenData:
    table: "Table"
    source: "Source"

    @property
    def columns(self) -> tuple[str, ...] | None:
        return self.table.columns if self.table.named else None

    @contextmanager
    def passes(self, label: str) -> Iterator["Source"]:
        """The source, with a progress bar that counts the passes over it."""
        from samecluster.sources.views import WatchedSource

        done = count(1)
        with progress(f"{label}, passes") as update:
            yield WatchedSource(self.source, lambda: update(next(done)))


@dataclass(frozen=True)
class DataRequest:
    """How the user asked for files to be read and worked on."""

    read: ReadOptions
    jobs: int | None

    @contextmanager
    def open(self, paths: Sequence[str], like: "FittedModel | None" = None) -> Iterator[OpenData]:
        """Read the files, with the columns of the model `like` if given, and print any notices."""
        from samecluster.tables import open_table

        expected = None if like is None else like.columns or like.model.centers.shape[1]
        with progress("Reading rows") as update:
            table = open_table(paths, self.read, model_columns=expected, progress=update)
        with table:
            for notice in table.notices:
                note(notice, "Note")
            for warning in table.warnings:
                note(warning, "Warning")
            yield OpenData(table, table.source(self.jobs))


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the reading flags, and pass them to `command` as `reading: DataRequest`."""

    @table_options
    @click.option("--jobs", type=click.IntRange(1, 1024), help="Threads.  [default: all cores]")
    @wraps(command)
    def with_request(*, read: ReadOptions, jobs: int | None, **others: Any) -> None:
        command(reading=DataRequest(read, jobs), **others)

    return with_request
