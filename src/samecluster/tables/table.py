"""Open files as one table of numbers that can be passed over many times."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from samecluster.errors import InputError
from samecluster.model.columns import Column, lacking, name_key, places_of
from samecluster.sources.base import Part, PartSource
from samecluster.tables.categories import few_valued
from samecluster.tables.formats import open_reader
from samecluster.tables.inputs import Input, InputFinder, identity
from samecluster.tables.messages import Notes, counted, listing, quoted, reading
from samecluster.tables.options import ReadOptions
from samecluster.tables.parts import TablePart
from samecluster.tables.reader import Context, EmptyFileError, Reader
from samecluster.tables.scan import ScannedFile
from samecluster.tables.selection import NameIndex, Selection, describable
from samecluster.tables.workspace import Workspace

PathName = str | os.PathLike[str]
Progress = Callable[[int], None]
Runner = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]


def run_here(jobs: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    return (job() for job in jobs)


class Table:
    """The checked, numeric columns of some files. Close it to remove its temporary files.

    Attributes
    ----------
    columns : the names of the chosen columns, in chunk order.
    named : False if the files have no column names, and these were made up.
    categorical, category_texts : the places of the columns that hold codes, and their texts.
    n_rows, n_dropped : the rows kept, and those dropped for a missing value.
    notices, warnings : plain text for the user.
    parts : picklable readers of the kept rows, in file order.
    """

    def __init__(
        self,
        files: list[ScannedFile],
        selection: Selection,
        context: Context,
        identities: set[tuple[int, int]],
    ) -> None:
        self.files = files
        self.columns = selection.names
        self.named = selection.named
        self.categorical = selection.categorical
        self.category_texts = {
            place: set().union(*(file.texts.get(place, ()) for file in files))
            for place in self.categorical
        }
        self.n_dropped = sum(file.n_dropped for file in files)
        self.n_rows = sum(file.n_rows for file in files) - self.n_dropped
        self.notices = context.notes.notices
        self.warnings = context.notes.warnings
        self.weights_column = context.options.weights
        self.groups_column = context.options.groups
        extras = self.weights_column is not None, self.groups_column is not None
        self.parts: list[Part] = [
            TablePart(blocks, *extras, file.n_dropped > 0)
            for file in files
            for blocks in file.blocks
        ]
        self._workspace = context.workspace
        self._identities = identities

    def source(self, n_jobs: int | None = None) -> PartSource:
        return PartSource(self.parts, len(self.columns), n_jobs)

    def refuse_overwrite(self, output: PathName) -> None:
        """Raise InputError if `output` is one of the input files, by any name."""
        if Path(output).is_file() and identity(Path(output).stat()) in self._identities:
            raise InputError(f"{output} is also an input. Write to another file.")

    def close(self) -> None:
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_table(
    paths: PathName | Sequence[PathName],
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    *,
    model_columns: tuple[str, ...] | int | None = None,
    model_weights: str | None = None,
    model_groups: str | None = None,
    categorical: str | Sequence[Column] | None = None,
    others: bool = False,
    progress: Progress | None = None,
    run: Runner = run_here,
) -> Table:
    """Read files, folders, globs or standard input ("-") as one table, checking every cell.

    Parameters
    ----------
    model_columns : the names of a model's columns, or their count if it has no names.
        Where either side has no names, columns match by position.
    model_weights, model_groups : the columns that had these roles for the model. They have them
        here too, if the files have them.
    categorical : "auto", or the columns that hold categories, by name or by place among the chosen.
    others : also take the other columns of numbers or of few values, after the model's.
    progress : called with the number of rows read so far.
    run : yields the results of picklable jobs in order. They check the files read in place.

    Raises
    ------
    InputError : for anything wrong with the files, naming the cause and the remedy.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    if model_columns is not None and not isinstance(model_columns, int):
        model_columns = tuple(model_columns)
    named = options.columns or (model_columns if isinstance(model_columns, tuple) else ())
    context = Context(options, Workspace(options.spool_dir), Notes(), tuple(named))
    try:
        finder = InputFinder(context.workspace, context.notes)
        readers = _open_readers(finder.find([os.fspath(path) for path in given]), context)
        for role, name in (("weights", model_weights), ("groups", model_groups)):
            if getattr(options, role) is None and name is not None:
                context = _with_model_column(context, readers, role, name)
        listed = few_valued(readers) if categorical == "auto" else categorical or ()
        categories = frozenset(name_key(c) if isinstance(c, str) else c for c in listed)
        if others:
            model_columns, categories = _with_others(readers, context, categories)
            context = replace(context, options=replace(context.options, columns=None))
        files, selection = _scan_all(readers, context, model_columns, categories, progress, run)
        if categorical != "auto":
            places_of(categorical or (), len(selection.names), selection.names, "categorical")
        elif taken := [selection.names[place] for place in selection.categorical]:
            context.notes.notice(f"Read as categories: {listing(taken)}.")
        table = Table(files, selection, context, finder.identities)
        if not table.n_rows:
            subject = readers[0].name if len(readers) == 1 else "the files"
            raise InputError(
                f"Every row of {subject} has a missing value. Choose fuller columns with --columns."
            )
        if table.n_dropped:
            context.notes.notice(f"Dropped {counted(table.n_dropped, 'row')} with missing values.")
    except BaseException:
        context.workspace.close()
        raise
    return table


def _with_model_column(context: Context, readers: list[Reader], role: str, name: str) -> Context:
    if any(NameIndex(reader).candidates(name) for reader in readers):
        given: dict[str, Any] = {role: name}
        context.notes.notice(
            f"Rows are {role[:-1]}ed by {quoted(name)}, as they were for the model."
        )
        return replace(context, options=replace(context.options, **given))
    context.notes.warn(lacking(role, name))
    return context


def _with_others(
    readers: list[Reader], context: Context, categories: frozenset[Column]
) -> tuple[tuple[str, ...], frozenset[Column]]:
    """The named columns, then those that every file could add to a description."""
    options, few = context.options, few_valued(readers)
    names = NameIndex(readers[0]).expanded(context.named) if readers else []
    taken = {name_key(name) for name in (*names, options.weights, options.groups) if name}
    shared = [set(map(name_key, reader.names)) for reader in readers if reader.named]
    first = next(((r, batch) for r in readers if r.named for batch in islice(r.batches(), 1)), None)
    for name in describable(*first, few) if first and len(shared) == len(readers) else ():
        if (key := name_key(name)) not in taken and all(key in keys for keys in shared):
            names.append(name)
    return tuple(names), categories | (few - taken)


def _open_readers(inputs: list[Input], context: Context) -> list[Reader]:
    readers = []
    for file in inputs:
        try:
            readers.append(open_reader(file, context))
        except EmptyFileError:
            if len(inputs) == 1:
                raise
            context.notes.warn("empty, and passed over.", file.name)
    return readers


def _scan_all(
    readers: list[Reader],
    context: Context,
    model: tuple[str, ...] | int | None,
    categories: frozenset[Column],
    progress: Progress | None,
    run: Runner,
    promoted: frozenset[str] = frozenset(),
) -> tuple[list[ScannedFile], Selection]:
    n_read = 0

    def advance(n_rows: int) -> None:
        nonlocal n_read
        n_read += n_rows
        if progress is not None:
            progress(n_read)

    earlier_notices = list(context.notes.notices)
    selection = Selection(readers, context, model, promoted, categories)
    scanners = []
    for reader in readers:
        sample = next(reader.batches(), None)
        if sample is None:
            context.notes.notice("no data rows.", reader.name)
            continue
        with reading(reader.name):  # damaged text in a typed file shows only when it is looked at
            columns = selection.choose(reader, sample)
        scanners.append(ScannedFile(reader, columns, selection.coded, context, advance))
        scanners[-1].scan(selection.watched(reader))
    if not scanners:
        subject = f"{readers[0].name} has" if len(readers) == 1 else "The files have"
        raise InputError(f"{subject} no data rows.")
    if late := selection.late_numeric() - promoted:
        # Reading again is rare, and keeps the choice of columns independent of row order.
        context.notes.notices[:] = earlier_notices
        return _scan_all(readers, context, model, categories, progress, run, promoted | late)
    checks = run(job for scanner in scanners for job in scanner.pending)
    for scanner in scanners:
        scanner.finish(islice(checks, len(scanner.pending)))
    selection.report()
    return scanners, selection
