"""Open the DATA arguments of a command."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, wraps
from itertools import count
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.output import note, progress
from samecluster.cli.table_options import table_options
from samecluster.errors import InputError
from samecluster.tables import ReadOptions

if TYPE_CHECKING:
    from samecluster.arrays import Floats, Labels
    from samecluster.model.sample import FittedModel
    from samecluster.sources.base import Source
    from samecluster.sources.dask_cluster import Cluster
    from samecluster.tables import Table


@dataclass(frozen=True)
class OpenData:
    table: "Table"
    source: "Source"
    cluster: "Cluster | None" = None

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

    def labels(self, label: Callable[["Floats"], "Labels"]) -> Iterator["Labels"]:
        """The labels of the kept rows, in order, a stretch at a time. Workers find them, if any."""
        from samecluster.tables.parts import label_part

        if self.cluster is None:
            return (label(chunk.rows) for part in self.table.parts for chunk in part())
        return self.cluster.run(partial(label_part, label, part) for part in self.table.parts)


@contextmanager
def _connected(address: str) -> Iterator["Cluster"]:
    try:
        from samecluster.sources.dask_cluster import connect
    except ImportError as error:
        raise InputError(
            f"--scheduler needs Dask ({error}). Install it with: pip install 'samecluster[dask]'"
        ) from error
    with connect(address) as cluster:
        if cluster.n_threads == 0:
            note("The scheduler has no workers yet. Waiting for one.", "Note")
        yield cluster


@dataclass(frozen=True)
class DataRequest:
    """How the user asked for files to be read and worked on."""

    read: ReadOptions
    jobs: int | None
    scheduler: str | None = None

    @contextmanager
    def open(
        self, paths: Sequence[str], like: "FittedModel | None" = None, *, weighted: bool = True
    ) -> Iterator[OpenData]:
        """Read the files, and print any notices.

        They get the columns of the model `like`, and its column of weights if `weighted`.
        """
        from samecluster.tables.table import open_table, run_here

        expected = None if like is None else like.columns or like.model.centers.shape[1]
        weights = like.weights_column if like and weighted else None
        with ExitStack() as stack:
            address = self.scheduler
            cluster = None if address is None else stack.enter_context(_connected(address))
            run = run_here if cluster is None else cluster.run
            with progress("Reading rows") as update:
                table = open_table(
                    paths,
                    self.read,
                    model_columns=expected,
                    model_weights=weights,
                    progress=update,
                    run=run,
                )
            stack.enter_context(table)
            for notice in table.notices:
                note(notice, "Note")
            for warning in table.warnings:
                note(warning, "Warning")
            if cluster is None:
                yield OpenData(table, table.source(self.jobs))
            else:
                yield OpenData(table, cluster.source(table.parts, len(table.columns)), cluster)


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
        *, read: ReadOptions, jobs: int | None, scheduler: str | None, **others: Any
    ) -> None:
        command(reading=DataRequest(read, jobs, scheduler), **others)

    return with_request
