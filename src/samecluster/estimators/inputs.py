"""Turn whatever a user passes as `X` into a source."""

import numbers
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from samecluster.arrays import Floats
from samecluster.errors import DataWarning, InputError
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import PartSource, Source

RowFunction = Callable[[Floats], NDArray[Any]]


@dataclass(frozen=True)
class Rows:
    source: Source
    columns: tuple[str, ...] | None
    # Applies a picklable function to each chunk of rows, and joins the results in order.
    # For Dask input, the result is a Dask array that has not been computed.
    map: Callable[[RowFunction], Any]


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names, if all of them are text."""
    names = getattr(X, "column_names", getattr(X, "columns", None))
    if names is None or not len(names) or not all(isinstance(name, str) for name in names):
        return None
    return tuple(str(name) for name in names)


def in_model_order(X: Any, expected: tuple[str, ...] | int | None) -> Any:
    """A data frame's columns picked by the model's names. Other input is left as it is."""
    names = column_names(X)
    if names is None or not isinstance(expected, tuple) or names == expected:
        return X
    exact = set(names) & set(expected)
    spare = {name.strip().casefold(): name for name in names if name not in exact}
    found = [
        name if name in exact else spare.pop(name.strip().casefold(), None) for name in expected
    ]
    if None in found:
        missing = [name for name, match in zip(expected, found, strict=True) if match is None]
        raise InputError(
            "The feature names should match those that were passed during fit. "
            f"Missing columns: {', '.join(map(repr, missing))}."
        )
    return X.select(found) if hasattr(X, "column_names") else X[found]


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


def _require_numeric_columns(X: Any) -> None:
    for name in column_names(X) or ():
        if np.ndim(X[name]) == 1 and not _is_numeric(np.asarray(X[name])):
            raise InputError(
                f"Column {name!r} holds values that are missing or are not numbers. "
                "Select the numeric columns first."
            )


def _is_numeric(values: NDArray[Any]) -> bool:
    if values.dtype.kind == "O":
        return all(isinstance(value, numbers.Number) for value in values)
    return values.dtype.kind in "biuf"


def _checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight)
        if weights.dtype.kind not in "biufO":
            raise TypeError(f"its type is {weights.dtype}")
        weights = weights.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be real numbers: {error}.") from None
    if weights.ndim == 0:
        return np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    return np.ascontiguousarray(weights)


def _array_rows(X: Any, sample_weight: Any, n_jobs: int | None) -> Rows:
    if np.ma.is_masked(X):
        raise InputError("X has masked values. Drop those rows or fill them.")
    if hasattr(X, "to_arrow"):  # Polars would silently turn dates into numbers
        _require_numeric_columns(X)
    # Finite values are checked chunk by chunk, in a pass that is made anyway.
    try:
        array = check_array(X, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=0)
    except (TypeError, ValueError):
        _require_numeric_columns(X)
        raise
    if array.dtype.kind not in "biuf":
        raise InputError(f"X must hold real numbers, but its type is {array.dtype}.")
    if array.shape[0] == 0:
        raise InputError(f"X has no rows: found 0 sample(s) (shape={array.shape}).")
    source = ArraySource(array, _checked_weights(sample_weight, array.shape[0]), n_jobs)
    return Rows(source, column_names(X), source.map_rows)


def _is_dask(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "dask"  # without importing it


def _dask_rows(X: Any, sample_weight: Any, expected: tuple[str, ...] | int | None) -> Rows:
    from samecluster.estimators import dask_inputs

    dask_inputs.require_table(X)
    X = in_model_order(X, expected)
    n_columns = dask_inputs.checked_width(X)
    rows, weights = dask_inputs.LazyRows(X), None
    if sample_weight is not None:
        if (n_rows := rows.count_rows()) == 0:
            raise InputError("X has no rows.")
        check = dask_inputs.lazy_weights if _is_dask(sample_weight) else _checked_weights
        weights = check(sample_weight, n_rows)
    source = dask_inputs.dask_source(rows, n_columns, weights)
    return Rows(source, column_names(X), partial(rows.map, n_columns=n_columns))


def _map_to_disk(source: PartSource, function: RowFunction) -> NDArray[Any]:
    """Results for a file's rows, mapped from a temporary file so that memory stays bounded."""
    template = function(np.empty((0, source.n_columns)))
    with tempfile.TemporaryFile() as spool:
        for chunk in source.chunks():
            spool.write(function(chunk.rows).data)
        spool.flush()
        return np.memmap(spool, template.dtype, "r").reshape(-1, *template.shape[1:])


def _is_path(X: Any) -> bool:
    return isinstance(X, str | os.PathLike)


@contextmanager
def open_rows(
    X: Any,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    expected: tuple[str, ...] | int | None = None,
) -> Iterator[Rows]:
    """Open an array, data frame, Dask collection, table or path.

    `expected` is a model's columns, or their count.
    """
    from samecluster import tables

    is_paths = _is_path(X) or (isinstance(X, list | tuple) and len(X) > 0 and all(map(_is_path, X)))
    if is_paths:
        if not isinstance(sample_weight, str | None):
            raise InputError("With files, sample_weight must be the name of a column.")
        options = tables.ReadOptions(weights=sample_weight)
        with tables.open_table(X, options, model_columns=expected) as table:
            for message in [*table.notices, *table.warnings]:
                warnings.warn(message, DataWarning, stacklevel=4)
            with open_rows(table, n_jobs=n_jobs) as rows:
                yield rows
    elif type(X).__module__.startswith(tables.__name__):  # avoids importing the readers
        if sample_weight is not None:
            raise InputError("A table takes its weights from ReadOptions(weights=...).")
        source = X.source(n_jobs)
        names = X.columns if X.named else None
        if names is not None and isinstance(expected, tuple) and names != expected:
            raise InputError(f"The table must be opened with model_columns={expected!r}.")
        yield Rows(source, names, partial(_map_to_disk, source))
    elif _is_dask(X):
        yield _dask_rows(X, sample_weight, expected)
    else:
        yield _array_rows(in_model_order(X, expected), sample_weight, n_jobs)
