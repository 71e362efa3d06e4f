"""Files as `X`: read here, or by the workers of a Dask scheduler."""

import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Labels, is_sparse
from samecluster.errors import DataWarning, InputError, option
from samecluster.inputs.rows import ColumnRequest, RowFunction, Rows, first_rows_of
from samecluster.model.coding import Tally, recoded
from samecluster.model.columns import ColumnNames, places_of
from samecluster.sources.base import Chunk, Part, PartSource
from samecluster.sources.views import WatchedSource
from samecluster.tables.options import ReadOptions
from samecluster.tables.table import PathName, Table, open_table, run_here

if TYPE_CHECKING:
    from samecluster.sources.dask.workers import Workers

ProgressBar = AbstractContextManager[Callable[[int], None]]


def _no_bar() -> ProgressBar:
    return nullcontext(lambda _: None)


class Listener(NamedTuple):
    """Where news of the reading goes. A command prints it; a function warns."""

    notice: Callable[[str], None] = partial(warnings.warn, category=DataWarning)
    warning: Callable[[str], None] = partial(warnings.warn, category=DataWarning)
    rows_read: Callable[[], ProgressBar] = _no_bar
    passes_made: Callable[[], ProgressBar] = _no_bar


@dataclass(frozen=True)
class Files:
    """Paths, with how to read them and where."""

    paths: PathName | Sequence[PathName]
    options: ReadOptions = field(default_factory=ReadOptions)
    scheduler: str | None = None
    outputs: tuple[str, ...] = ()  # will be written later, so none may be one of the paths
    listener: Listener = field(default_factory=Listener)
    refuses_blanks: bool = False  # whether missing="error" was asked for, and is not the default


@dataclass(frozen=True, kw_only=True)
class FileRows(Rows):
    table: Table
    parts: Sequence[Part]  # the table's, with each category under its final code
    workers: "Workers | None" = None

    @property
    def shown_names(self) -> tuple[str, ...]:
        return self.columns or self.table.columns

    def first_rows(self, most: int) -> Floats:
        run = run_here if self.workers is None else self.workers.run
        return np.asarray(next(run([partial(first_rows_of, self.parts[0], most)])))

    def labels(self, label: Callable[[Floats], Labels]) -> Iterator[Labels]:
        """The labels of the kept rows, in order, a stretch at a time. Workers find them, if any."""
        if self.workers is None:
            return (label(chunk.rows) for part in self.parts for chunk in part())
        return self.workers.run(partial(_label_part, label, part) for part in self.parts)


def _label_part(label: Callable[[Floats], Labels], part: Part) -> Labels:
    return np.concatenate([np.empty(0, np.int32), *(label(chunk.rows) for chunk in part())])


def _map_to_disk(source: PartSource, function: RowFunction) -> NDArray[Any]:
    """Results for a file's rows, mapped from a temporary file so that memory stays bounded."""
    template = function(np.empty((0, source.n_columns)))
    with tempfile.TemporaryFile() as spool:
        for chunk in source.chunks():
            spool.write(function(chunk.rows).data)
        spool.flush()
        return np.memmap(spool, template.dtype, "r").reshape(-1, *template.shape[1:])


def _recoded_part(changes: Mapping[int, Mapping[float, float]], part: Part) -> Iterator[Chunk]:
    for chunk in part():
        rows = chunk.rows.copy()
        for column, own in changes.items():
            if is_sparse(rows):
                stored = rows.indices == column
                rows.data[stored] = recoded(rows.data[stored], own)
            else:
                rows[:, column] = recoded(rows[:, column], own)
        yield chunk._replace(rows=rows)


def _rows_of(
    table: Table, n_jobs: int | None, request: ColumnRequest, categorical: Sequence[int]
) -> FileRows:
    codings = request.codings(categorical, len(table.columns), table.columns)
    changes = {c: x for c in codings if (x := codings[c].changes(table.tallies.get(c, Tally())))}
    parts = [partial(_recoded_part, changes, part) if changes else part for part in table.parts]
    source = PartSource(parts, len(table.columns), n_jobs)
    return FileRows(
        source,
        table.columns if table.named else None,
        table.weights_column,
        partial(_map_to_disk, source),
        codings,
        table.tallies.copy,
        chunks=source.chunks,
        is_sparse=table.is_sparse,
        is_table=True,
        reading=table.reading,
        is_chosen=table.is_chosen,
        is_grouped=table.groups_column is not None,
        groups_column=table.groups_column,
        table=table,
        parts=parts,
    )


def table_rows(
    table: Table, sample_weight: Any, groups: Any, n_jobs: int | None, request: ColumnRequest
) -> Rows:
    """The rows of a table that the user opened."""
    if sample_weight is not None or groups is not None:
        raise InputError(
            "A table takes its weights and groups from ReadOptions(weights=, groups=)."
        )
    request = request.among(table.columns)
    layer = request.fitted.reading.get("layer") if request.fitted else None
    if layer and table.files[0].reader.is_matrix and "layer" not in table.reading:
        raise InputError(f"The table must be opened with {option('layer', layer)}, or another.")
    in_order = list(range(len(table.columns)))
    places = ColumnNames(table.columns).places(request.names or table.columns)
    if table.named and places != in_order:
        raise InputError(f"The table must be opened with model_columns={request.names!r}.")
    if request.categorical not in (None, "auto"):
        listed = places_of(request.categorical, len(in_order), table.columns, "categorical")
        if set(table.categorical) - set(listed):
            raise InputError("The table has categorical columns that the settings do not list.")
        return _rows_of(table, n_jobs, request, listed)
    if table.categorical and request.categorical is None:
        raise InputError("The table has categorical columns: pass categorical='auto' too.")
    return _rows_of(table, n_jobs, request, table.categorical)


@contextmanager
def _connected(address: str, listener: Listener) -> Iterator["Workers"]:
    try:
        from samecluster.sources.dask.workers import connect
    except ImportError as error:
        raise InputError(
            f"--scheduler needs Dask ({error}). In samecluster's clone, run: pip install '.[dask]'"
        ) from error
    with connect(address) as workers:
        if workers.n_threads == 0:
            listener.notice("The scheduler has no workers yet. Waiting for one.")
        yield workers


@contextmanager
def open_files(
    files: Files, sample_weight: Any, groups: Any, n_jobs: int | None, request: ColumnRequest
) -> Iterator[FileRows]:
    for name, given in (("sample_weight", sample_weight), ("groups", groups)):
        if not isinstance(given, str | None):
            raise InputError(f"With files, {name} must be the name of a column.")
    roles = {"weights": sample_weight, "groups": groups}
    options = replace(files.options, **{role: x for role, x in roles.items() if x is not None})
    listener, address = files.listener, files.scheduler
    usual = request.reads_like.reading.get("missing") if request.reads_like else None
    may_drop = not (files.refuses_blanks or request.needs_every_row)
    if usual == "drop" and options.missing == "error" and may_drop:
        options = replace(options, missing="drop")
    drops = request.others and options.missing == "drop"
    if request.others or (request.keeps_blanks and options.missing == "error"):
        options = replace(options, missing="impute")
    elif options.keeps_blanks and not request.keeps_blanks:
        raise InputError(
            f"The model was fitted without {option('missing', options.missing)}, so it has no "
            f"fills, and skips no blanks. Use {option('missing', 'drop')}."
        )
    with ExitStack() as stack:
        workers = None if address is None else stack.enter_context(_connected(address, listener))
        with listener.rows_read() as on_rows:
            table = open_table(
                files.paths,
                options,
                model_columns=request.columns,
                model_weights=request.weights,
                model_groups=request.groups,
                categorical=request.categorical,
                mentioned=request.mentioned,
                model=request.reads_like,
                others=request.others and request.names is not None,
                keep_order=request.keeps_order,
                missing_values=request.missing_values,
                progress=on_rows,
                run=run_here if workers is None else workers.run,
            )
        stack.enter_context(table)
        for notice in table.notices:
            listener.notice(notice)
        for warning in table.warnings:
            listener.warning(warning)
        for output in files.outputs:
            table.refuse_overwrite(output)
        rows = _rows_of(table, n_jobs, request, table.categorical)
        source = rows.source if workers is None else workers.source(rows.parts, len(table.columns))
        on_pass, done = stack.enter_context(listener.passes_made()), count(1)
        source = WatchedSource(source, lambda: on_pass(next(done)))
        yield replace(rows, source=source, workers=workers, drops_blanks=drops)
