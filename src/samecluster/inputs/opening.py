"""Open whatever a user passes as `X`. Each kind's libraries are imported when it arrives."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from samecluster.arrays import is_sparse
from samecluster.errors import ColumnError, DataWarning, InputError
from samecluster.exact.sparse import dense
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.inputs.spellings import doubt_about
from samecluster.sources.arrays import ArraySource
from samecluster.sources.checks import NotFiniteError


def require_column_order(columns: tuple[str, ...] | None, **parameters: Any) -> None:
    """Per-column values go by position, so a pandas Series in another order would mislead."""
    for name, value in parameters.items():
        for part in value if isinstance(value, tuple | list) else [value]:
            labels = tuple(part.keys()) if hasattr(part, "keys") else ()
            if columns and any(isinstance(label, str) for label in labels) and labels != columns:
                raise InputError(
                    f"{name} is labelled {list(labels)}, but the columns are {list(columns)}. "
                    "Give its values in the columns' order."
                )


def _is_paths(X: Any) -> bool:
    items = X if isinstance(X, list | tuple) and X else [X]
    return all(isinstance(item, str | os.PathLike) for item in items)


def _is_dask(X: Any) -> bool:
    return type(X).__module__.partition(".")[0] == "dask"


def _warn_of_spellings(rows: Rows, wanted: ColumnRequest) -> None:
    for column, texts in rows.texts().items():
        if doubt := doubt_about(set(texts), wanted.known.get(column, ())):
            name, advice = rows.shown(column), "Spell a category alike everywhere."
            warnings.warn(f"In column {name}, {doubt}. {advice}", DataWarning, stacklevel=2)


def _memory_rows(
    X: Any, weights: Any, groups: Any, n_jobs: int | None, wanted: ColumnRequest
) -> Rows:
    from samecluster.inputs.arrays import array_source, coded_array
    from samecluster.inputs.frames import FrameColumns, column_names, texts_in

    if column_names(X) is None:
        array, known = coded_array(X, wanted.categorical)
        source = array_source(array, weights, groups, n_jobs)
        rows = Rows(source, None, None, source.map_rows, tuple(known), known.copy)
        return replace(rows, is_sparse=is_sparse(source.rows), is_grouped=groups is not None)
    texts = partial(texts_in, X=X)
    chosen = FrameColumns.choose(X, weights, groups, wanted, texts)
    own = chosen.read(X)
    weights = weights if own.weights is None else own.weights
    source = array_source(own.rows, weights, groups if own.groups is None else own.groups, n_jobs)
    return replace(
        chosen.rows(source, source.map_rows, texts), is_grouped=source.groups is not None
    )


def _open(
    X: Any,
    sample_weight: Any,
    groups: Any,
    n_jobs: int | None,
    wanted: ColumnRequest,
    stack: ExitStack,
) -> Rows:
    if _is_dask(X):
        from samecluster.inputs.dask import dask_rows

        return dask_rows(X, sample_weight, groups, wanted)
    if not (_is_paths(X) or type(X).__module__.startswith("samecluster.")):
        return _memory_rows(X, sample_weight, groups, n_jobs, wanted)
    from samecluster.inputs.files import Files, open_files, table_rows
    from samecluster.tables.table import Table

    if isinstance(X, Table):
        return table_rows(X, sample_weight, groups, n_jobs, wanted)
    if not (isinstance(X, Files) or _is_paths(X)):
        raise InputError(f"X must be data, got a {type(X).__name__}.")
    files = X if isinstance(X, Files) else Files(X)
    return stack.enter_context(open_files(files, sample_weight, groups, n_jobs, wanted))


@contextmanager
def open_rows(
    X: Any,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    wanted: ColumnRequest = ColumnRequest(),  # noqa: B008 (frozen)
    asker: str = "the model",
    groups: Any = None,
) -> Iterator[Rows]:
    """Open an array, data frame, Dask collection, table or path, with the `wanted` columns."""
    with ExitStack() as stack:
        rows = _open(X, sample_weight, groups, n_jobs, wanted, stack)
        others = (
            rows.columns[wanted.count :] if wanted.others and wanted.names and rows.columns else ()
        )
        if wanted.count not in (None, rows.source.n_columns - len(others)):
            raise InputError(
                f"X has {rows.source.n_columns} features, but {asker} is expecting "
                f"{wanted.count} features as input."
            )
        if rows.categorical and not (_is_dask(X) and wanted.columns):  # scoring on Dask stays lazy
            _warn_of_spellings(rows, wanted)
        try:
            yield replace(rows, columns=wanted.names + others if wanted.names else rows.columns)
        except ColumnError as error:
            placed = ColumnError(error.column, error.before, _row_of(error, rows) + error.after)
            names = rows.shown_names
            raise placed.named(names[error.column]) if names else InputError(str(placed)) from None


def _row_of(error: ColumnError, rows: Rows) -> str:
    """Where in memory the first refused value of a column is. Other sources cannot say."""
    source = rows.source
    if not (isinstance(error, NotFiniteError) and isinstance(source, ArraySource)):
        return ""
    values = dense(source.rows[:, [error.column]])[:, 0]
    refused = np.isnan(values) if "NaN" in error.before else np.isinf(values)
    found = np.flatnonzero(refused if source.weights is None else refused & (source.weights > 0))
    return f", at row {found[0]:,} (from 0)" if len(found) else ""
