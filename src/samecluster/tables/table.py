"""Open files as one table of numbers that can be passed over many times."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from samecluster.arrays import is_anndata
from samecluster.errors import InputError, option
from samecluster.model.blank_codes import checked_missing_values
from samecluster.model.coding import merged
from samecluster.model.columns import Column, lacking, name_key, places_of, shared_labels
from samecluster.model.sample import FittedModel
from samecluster.numerals import counted, listing, quoted
from samecluster.sources.base import Part, PartSource
from samecluster.tables.contents import Census
from samecluster.tables.context import Context, Progress
from samecluster.tables.formats import open_reader
from samecluster.tables.inputs import find_inputs, identity
from samecluster.tables.matrix_scan import ScannedMatrix
from samecluster.tables.messages import reading
from samecluster.tables.options import ReadOptions
from samecluster.tables.parts import as_chunks
from samecluster.tables.reader import EmptyFileError, Reader
from samecluster.tables.scan import ScannedFile
from samecluster.tables.selection import Selection, describable, expanded

PathName = str | os.PathLike[str]
Runner = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]


def run_here(jobs: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    return (job() for job in jobs)


class Table(AbstractContextManager["Table"]):
    """The checked, numeric columns of some files, from `open_table`. It can be passed as `X`.

    Close it, or use it in a `with` block, to remove its temporary files.

    Parameters
    ----------
    files, selection, context : object
        What `open_table` found. Call that instead.

    Attributes
    ----------
    columns : tuple of str
        The names of the chosen columns, in order.
    named : bool
        False if the files have no column names, and these were made up.
    is_chosen : bool
        Whether the user or a model listed the columns.
    categorical : tuple of int
        The places of the columns that hold categories.
    category_texts : dict
        By place, the texts of such a column.
    n_rows, n_dropped : int
        The rows kept, and those dropped for a missing value.
    is_sparse : bool
        Whether the rows are sparse.
    weights_column, groups_column : str or None
        The columns that have these roles.
    reading : dict
        The options that a model of these rows remembers for later files.
    notices, warnings : list of str
        What was done, and what may not be as it was meant.
    parts : list of callable
        Picklable readers of the kept rows, in file order.

    Examples
    --------
    >>> from pathlib import Path
    >>> from samecluster.tables import open_table
    >>> _ = Path("shops.csv").write_text("shop,sales\\nNorth,1.5\\nSouth,9\\n")
    >>> with open_table("shops.csv") as table:
    ...     table.columns, table.n_rows, table.notices
    (('sales',), 2, ["Left out 1 non-numeric column: 'shop'."])
    """

    def __init__(self, files: list[ScannedFile], selection: Selection, context: Context) -> None:
        self.files = files
        self.columns = selection.names
        self.named = selection.named
        self.categorical = selection.categorical
        self.tallies = {c: merged(file.tallies[c] for file in files) for c in self.categorical}
        self.category_texts = {c: {cell.text for cell in own} for c, own in self.tallies.items()}
        self.n_dropped = sum(file.n_dropped for file in files)
        self.n_rows = sum(file.n_rows for file in files) - self.n_dropped
        self.is_sparse = all(file.reader.is_sparse for file in files)
        self.reading = context.reading
        self.is_chosen = bool(context.named)
        self.notices = context.notices
        self.warnings = context.warnings
        self.blank_rows = context.blank_rows
        self.weights_column = context.options.weights
        self.groups_column = context.options.groups
        extras = self.weights_column is not None, self.groups_column is not None
        self.parts: list[Part] = [
            partial(as_chunks, blocks, *extras, file.n_dropped > 0)
            for file in files
            for blocks in file.blocks
        ]
        self._context = context

    def source(self, n_jobs: int | None = None) -> PartSource:
        """Give the rows in the form that the algorithms pass over.

        Parameters
        ----------
        n_jobs : int, optional
            The number of threads. By default, all cores.

        Returns
        -------
        PartSource
            Its `chunks()` yields the kept rows in order.
        """
        return PartSource(self.parts, len(self.columns), n_jobs)

    def refuse_overwrite(self, output: PathName) -> None:
        """Raise InputError if `output` is one of the input files, by any name.

        Parameters
        ----------
        output : path
            A file that is about to be written.
        """
        if Path(output).is_file() and identity(Path(output)) in self._context.identities:
            raise InputError(f"{output} is also an input. Write to another file.")

    def close(self) -> None:
        """Remove the temporary files. The rows cannot be read afterwards.

        Examples
        --------
        >>> import numpy as np
        >>> from samecluster.tables import open_table
        >>> np.save("rows.npy", np.eye(3))
        >>> table = open_table("rows.npy")
        >>> table.close()
        """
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
    mentioned: Sequence[Column] = (),
    model: FittedModel | None = None,
    others: bool = False,
    keep_order: bool = False,
    progress: Progress | None = None,
    run: Runner = run_here,
) -> Table:
    """Read files, folders, globs or standard input ("-") as one table, checking every cell.

    Parameters
    ----------
    paths : path, sequence of paths, or AnnData
        What to read. An AnnData is read as its h5ad file would be.
    options : ReadOptions
        Which columns to take, and how the files are written.
    model_columns : tuple of str, or int, optional
        The names of a model's columns, or their count if it has no names. Where either side has
        no names, columns match by position.
    model_weights, model_groups : str, optional
        The columns that had these roles for the model. They have them here too, if they are there.
    categorical : "auto" or sequence, optional
        The columns that hold categories, by name or by place among the chosen.
    missing_values : list or dict, optional
        Codes that stand for a blank, for all columns or as {column: list}.
    mentioned : sequence, optional
        Columns that other settings give by name or place, so that no id among them is left out.
    model : FittedModel, optional
        An estimator's `fitted_model_`, to read the files as its own were read.
    others : bool, default=False
        Also take the other columns of numbers or of few values, after the model's.
    keep_order : bool, default=False
        Take the model's columns in the order of the first file, not in the model's.
    progress : callable, optional
        Called with the number of rows read so far.
    run : callable, optional
        Yields the results of picklable jobs in order. They check the files that are read in place.

    Returns
    -------
    Table
        To pass as `X`, and to close afterwards.

    Raises
    ------
    InputError
        For anything wrong with the files, naming the cause and the remedy.

    Examples
    --------
    >>> from pathlib import Path
    >>> from samecluster.tables import ReadOptions, open_table
    >>> _ = Path("shops.csv").write_text("sales;staff\\n1,5;2\\n9;NA\\n4;7\\n")
    >>> with open_table("shops.csv", ReadOptions(missing="drop")) as table:
    ...     table.n_rows, table.n_dropped
    (2, 1)
    """
    if model_columns is not None and not isinstance(model_columns, int):
        model_columns = tuple(model_columns)
    named = options.columns or (model_columns if isinstance(model_columns, tuple) else ())
    codes = checked_missing_values(missing_values) or ()
    mentioned = [*mentioned, *(column for column, _ in codes if column is not None)]
    context = Context(options, tuple(named), mentioned, codes, model, progress)
    try:
        if not options.strip_flags and context.recall("strip_flags"):
            context.options = replace(options, strip_flags=True)
        readers = _open_readers(paths, context)
        if model and readers and not options.columns:
            model_columns = (
                shared_labels(None if model.columns else model.offered, readers[0].names)
                or model_columns
            )
        if keep_order and readers and isinstance(model_columns, tuple):
            model_columns = readers[0].matcher.in_order(model_columns)
        for role, name in (("weights", model_weights), ("groups", model_groups)):
            if getattr(options, role) is None and name is not None:
                _take_model_column(context, readers, role, name)
        census = Census(readers, context.options.weights)
        listed = census.few_valued() if categorical == "auto" else categorical or ()
        categories = frozenset[Column](listed)
        if others:
            names = expanded(readers[0], named) if readers else []
            context.n_checked = len(names)
            roles = context.options.weights, context.options.groups
            taken = {name_key(x) for x in (*names, *roles) if x}
            few = census.few_valued()
            names += [x for x in describable(readers, few) if name_key(x) not in taken]
            model_columns = tuple(names)
            categories |= {name for name in few if name_key(name) not in taken}
            context.options = replace(context.options, columns=None)
        selection = Selection(census, context, model_columns, categories)
        files = _scan_all(readers, selection, context, run)
        if categorical != "auto":
            places_of(categorical or (), len(selection.names), selection.names, "categorical")
        elif found := [selection.names[place] for place in selection.categorical]:
            context.notice(f"Read as categories: {listing(found)}.")
        table = Table(files, selection, context)
        if not table.n_rows:
            subject = readers[0].name if len(readers) == 1 else "the files"
            raise InputError(
                f"Every row of {subject} has a blank. Choose fuller {option('columns')}."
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


def _open_readers(paths: Any, context: Context) -> list[Reader]:
    if is_anndata(paths):
        from samecluster.tables.formats.h5ad import read_object

        return [read_object(paths, context)]
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    inputs = find_inputs([os.fspath(path) for path in given], context)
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
    readers: list[Reader], selection: Selection, context: Context, run: Runner
) -> list[ScannedFile]:
    files = []
    for reader in readers:
        if (sample := next(reader.batches(), None)) is None:
            context.notice("no data rows.", reader.name)
            continue
        with reading(reader.name):  # damaged text in a typed file shows only when it is looked at
            columns = selection.choose(reader, sample)
        context.blank_codes = selection.blank_codes(reader, columns)
        scan = ScannedMatrix if reader.is_matrix else ScannedFile
        files.append(scan(reader, columns, selection.coded, context))
    if not files:
        subject = f"{readers[0].name} has" if len(readers) == 1 else "The files have"
        raise InputError(f"{subject} no data rows.")
    checks = run(job for file in files for job in file.pending)
    for file in files:
        file.finish(islice(checks, len(file.pending)))
    return files
