"""Open whatever a user passes as `X`. Each kind's libraries are imported when it arrives."""

import glob
import os
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from samecluster.arrays import is_anndata
from samecluster.errors import ColumnError, DataWarning, InputError
from samecluster.exact.sparse import dense
from samecluster.inputs.doubts import warn_of_doubts, warn_of_suspects
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.columns import shared_labels
from samecluster.pooling.rows import is_summary, pooled_rows
from samecluster.sources.arrays import ArraySource
from samecluster.sources.checks import NotFiniteError

_LOOKED_AT = 20  # items of a list, to tell summaries from rows or their files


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


def _with_names(X: Any, request: ColumnRequest) -> tuple[Any, tuple[str, ...] | None]:
    """A pandas or Dask frame with its labels as text if they are names, and otherwise those labels.

    They are names if any is text, as in [0, "b"]. Others, such as years, tell the columns apart
    only where they are the model's own.
    """
    is_frame = hasattr(type(X), "iloc") and hasattr(X, "columns")  # a Dask delayed has any name
    are_text = [isinstance(each, str) for each in X.columns] if is_frame else []
    if all(are_text):
        return X, None
    labels = tuple(map(str, X.columns))
    known = request.names or (request.fitted.offered if request.fitted else None)
    return (
        (X.rename(columns=str), None)
        if any(are_text) or shared_labels(known, labels)
        else (X, labels)
    )


def _memory_rows(
    X: Any, weights: Any, groups: Any, n_jobs: int | None, request: ColumnRequest
) -> Rows:
    from samecluster.inputs.arrays import array_rows, bare_rows
    from samecluster.inputs.frames import FrameColumns, column_names, tallies_in, wrapped

    if column_names(frame := wrapped(X)) is None:
        return array_rows(X, weights, groups, n_jobs, request, None)
    tallier = partial(tallies_in, frame, weights)
    chosen = FrameColumns.choose(frame, weights, groups, request, tallier)
    chunk, tallies = chosen.read(frame, weights)
    if request.columns is None and (texts := chosen.text_taken_as_numbers(frame)):
        warnings.warn(
            f"Column {', '.join(map(repr, texts))} holds text, which is clustered as numbers. If "
            "it holds codes, such as postal codes, name it in `categorical` or leave it out.",
            DataWarning,
            stacklevel=2,
        )
    groups = groups if chunk.groups is None else chunk.groups
    return chosen.describe(bare_rows(chunk.rows, chunk.weights, groups, n_jobs), tallies.copy)


def _open(
    X: Any, weights: Any, groups: Any, n_jobs: int | None, request: ColumnRequest
) -> AbstractContextManager[Rows]:
    is_request = type(X).__module__ == "samecluster.inputs.files"  # paths, with a command's flags
    items = X.paths if is_request else X
    items = items if isinstance(items, list | tuple) else [items]
    if len(items) == 1 and isinstance(items[0], str) and items[0].endswith("*.json"):
        items = sorted(glob.glob(items[0]))  # noqa: PTH207 (the pattern may be absolute)
    if any(map(is_summary, items[:_LOOKED_AT])):
        flags = (X.options.weights, X.options.groups, X.options.columns) if is_request else ()
        if any(each is not None for each in (weights, groups, *flags)):
            raise InputError("Weights, groups and columns are given to summarize(), at each site.")
        return nullcontext(pooled_rows(list(items), n_jobs, request))
    if _is_dask(X):
        from samecluster.inputs.dask import dask_rows

        return nullcontext(dask_rows(X, weights, groups, request))
    if is_anndata(X):
        from samecluster.inputs.anndata import open_anndata

        return open_anndata(X, weights, groups, n_jobs, request)
    if not (_is_paths(X) or type(X).__module__.startswith("samecluster.")):
        return nullcontext(_memory_rows(X, weights, groups, n_jobs, request))

    from samecluster.inputs.files import Files, open_files, table_rows
    from samecluster.tables.table import Table

    if isinstance(X, Table):
        return nullcontext(table_rows(X, weights, groups, n_jobs, request))
    if not (isinstance(X, Files) or _is_paths(X)):
        raise InputError(f"X must be data, got a {type(X).__name__}.")
    return open_files(X if isinstance(X, Files) else Files(X), weights, groups, n_jobs, request)


@contextmanager
def open_rows(
    X: Any,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    request: ColumnRequest = ColumnRequest(),  # noqa: B008 (frozen)
    asker: str = "the model",
    groups: Any = None,
) -> Iterator[Rows]:
    """Open an array, data frame, Dask collection, table or path, with the columns of `request`."""
    X, labels = _with_names(X, request)
    with _open(X, sample_weight, groups, n_jobs, request) as rows:
        if not request.names:
            rows = replace(rows, offered=rows.offered or labels)
        has_others = request.others and request.names
        others = (rows.columns or ())[request.count :] if has_others else ()
        if request.count not in (None, rows.source.n_columns - len(others)):
            raise InputError(
                f"X has {rows.source.n_columns} features, but {asker} is expecting "
                f"{request.count} features as input."
            )
        if request.columns is None and not rows.is_chosen:
            warn_of_suspects(rows, request.mentioned)
        if not (_is_dask(X) and request.columns):  # scoring on Dask stays lazy
            warn_of_doubts(rows, request.fitted)
        if request.names and not (request.keeps_order and rows.columns):
            rows = replace(rows, columns=request.names + others)
        try:
            yield rows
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
