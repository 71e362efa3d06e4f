"""Open files as one table of numbers that can be passed over many times."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from samecluster.errors import InputError
from samecluster.model.blank_codes import BlankCodes, checked_missing_values, placed_missing_values
from samecluster.model.columns import Column, lacking, name_key, places_of
from samecluster.sources.base import Part, PartSource
from samecluster.tables.contents import Census
from samecluster.tables.context import Context, Progress
from samecluster.tables.formats import open_reader
from samecluster.tables.inputs import Input, find_inputs, identity
from samecluster.tables.messages import counted, listing, quoted, reading
from samecluster.tables.options import ReadOptions
from samecluster.tables.parts import TablePart
from samecluster.tables.reader import EmptyFileError, Reader
from samecluster.tables.scan import ScannedFile
from samecluster.tables.selection import Selection, describable, expanded

PathName = str | os.PathLike[str]
Runner = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]


def run_here(jobs: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    return (job() for job in jobs)


class Table(AbstractContextManager["Table"]):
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

    def __init__(self, files: list[ScannedFile], selection: Selection, context: Context) -> None:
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
        self.notices = context.notices
        self.warnings = context.warnings
        self.weights_column = context.options.weights
        self.groups_column = context.options.groups
        extras = self.weights_column is not None, self.groups_column is not None
        self.parts: list[Part] = [
            TablePart(blocks, *extras, file.n_dropped > 0)
            for file in files
            for blocks in file.blocks
        ]
        self._context = context

    def source(self, n_jobs: int | None = None) -> PartSource:
        return PartSource(self.parts, len(self.columns), n_jobs)

    def refuse_overwrite(self, output: PathName) -> None:
        """Raise InputError if `output` is one of the input files, by any name."""
        if Path(output).is_file() and identity(Path(output)) in self._context.identities:
            raise InputError(f"{output} is also an input. Write to another file.")

    def close(self) -> None:
        self._context.close()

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
    missing_values: Any = None,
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
    missing_values : codes that stand for a blank, as a list or {column: list}.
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
    context = Context(options, tuple(named), progress)
    try:
        readers = _open_readers(find_inputs([os.fspath(path) for path in given], context), context)
        for role, name in (("weights", model_weights), ("groups", model_groups)):
            if getattr(options, role) is None and name is not None:
                _take_model_column(context, readers, role, name)
        census = Census(readers, context.options.weights)
        listed = census.few_valued() if categorical == "auto" else categorical or ()
        categories = frozenset(name_key(c) if isinstance(c, str) else c for c in listed)
        if others:
            names = expanded(readers[0], named) if readers else []
            context.n_checked = len(names)
            roles = context.options.weights, context.options.groups
            taken, few = {name_key(x) for x in (*names, *roles) if x}, census.few_valued()
            names += [x for x in describable(readers, few) if name_key(x) not in taken]
            model_columns, categories = tuple(names), categories | (few - taken)
            context.options = replace(context.options, columns=None)
        selection = Selection(census, context, model_columns, categories)
        files = _scan_all(readers, selection, context, missing_values, run)
        if categorical != "auto":
            places_of(categorical or (), len(selection.names), selection.names, "categorical")
        elif found := [selection.names[place] for place in selection.categorical]:
            context.notice(f"Read as categories: {listing(found)}.")
        table = Table(files, selection, context)
        if not table.n_rows:
            subject = readers[0].name if len(readers) == 1 else "the files"
            raise InputError(
                f"Every row of {subject} has a missing value. Choose fuller columns with --columns."
            )
        if table.n_dropped:
            context.notice(f"Dropped {counted(table.n_dropped, 'row')} with missing values.")
    except BaseException:
        context.close()
        raise
    return table


def _take_model_column(context: Context, readers: list[Reader], role: str, name: str) -> None:
    if any(reader.matcher.candidates(name) for reader in readers):
        given: dict[str, Any] = {role: name}
        context.options = replace(context.options, **given)
        context.notice(f"Rows are {role[:-1]}ed by {quoted(name)}, as they were for the model.")
    else:
        context.warn(lacking(role, name))


def _open_readers(inputs: list[Input], context: Context) -> list[Reader]:
    readers = []
    for file in inputs:
        try:
            readers.append(open_reader(file, context))
        except EmptyFileError:
            if len(inputs) == 1:
                raise
            context.warn("empty, and passed over.", file.name)
    return readers


def _scan_all(
    readers: list[Reader],
    selection: Selection,
    context: Context,
    missing_values: Any,
    run: Runner,
) -> list[ScannedFile]:
    files = []
    for reader in readers:
        if (sample := next(reader.batches(), None)) is None:
            context.notice("no data rows.", reader.name)
            continue
        with reading(reader.name):  # damaged text in a typed file shows only when it is looked at
            columns = selection.choose(reader, sample)
        if codes := checked_missing_values(missing_values):
            placed = placed_missing_values(codes, len(selection.names), selection.names)
            context.blank_codes = BlankCodes(placed)
        files.append(ScannedFile(reader, columns, selection.coded, context))
    if not files:
        subject = f"{readers[0].name} has" if len(readers) == 1 else "The files have"
        raise InputError(f"{subject} no data rows.")
    checks = run(job for file in files for job in file.pending)
    for file in files:
        file.finish(islice(checks, len(file.pending)))
    return files
