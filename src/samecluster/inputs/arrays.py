"""Arrays, sparse matrices and nested lists as `X`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array

from samecluster.arrays import Floats, is_sparse
from samecluster.errors import InputError
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.coding import Coding, StoredColumn, Tally, recoded
from samecluster.model.columns import Column, places_of
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import Chunk
from samecluster.sources.sampler import real_array

Names = tuple[str, ...] | None


def checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, str):
        raise InputError(f"sample_weight names the column {sample_weight!r}, but X has no names.")
    weights = real_array(sample_weight, "sample_weight")
    if weights.ndim == 0:
        return np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    return weights


def group_codes(groups: Any, n_rows: int, weights: Floats | None = None) -> Floats | None:
    if groups is None:
        return None
    if isinstance(groups, str):
        raise InputError(f"groups names the column {groups!r}, but X has no names.")
    labels = np.asarray(groups)
    if labels.shape != (n_rows,):
        raise InputError(f"groups has shape {labels.shape}, but X has {n_rows} rows.")
    if labels.dtype.kind == "f":
        codes = labels.astype(np.float64)
    else:  # by their text, since a float cannot hold a long whole number
        codes = StoredColumn.of_objects(labels.tolist()).codes
    if weights is not None:
        codes[np.isnan(codes) & (weights == 0)] = 0  # an absent row needs no subject
    if np.isnan(codes).any():
        raise InputError("Some rows have a blank in groups. Give each row its subject, or drop it.")
    return codes


def bare_rows(X: Any, sample_weight: Any, groups: Any, n_jobs: int | None) -> Rows:
    """Numbers in memory, still without names or categories."""
    if np.ma.is_masked(X):
        raise InputError("X has masked values. Drop those rows or fill them.")
    # Finite values are checked chunk by chunk, in a pass that is made anyway.
    array = check_array(X, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=0)
    if array.dtype.kind not in "biuf":
        raise InputError(f"X must hold real numbers, but its type is {array.dtype}.")
    if array.shape[0] == 0:
        raise InputError(f"X has no rows: found 0 sample(s) (shape={array.shape}).")
    weights = checked_weights(sample_weight, array.shape[0])
    source = ArraySource(array, weights, n_jobs, group_codes(groups, array.shape[0], weights))
    rows = Rows(source, None, None, source.map_rows, chunks=source.chunks)
    return replace(rows, is_sparse=is_sparse(array), is_grouped=groups is not None)


def _as_array(X: Any) -> Any:
    return X if is_sparse(X) else np.asarray(X, None if hasattr(X, "shape") else object)


def _stored(array: Any, column: int) -> StoredColumn:
    values = array[:, [column]].toarray()[:, 0] if is_sparse(array) else array[:, column]
    if values.dtype.kind in "OU":
        return StoredColumn.of_objects(values)
    if values.dtype.kind == "f":
        return StoredColumn.of_floats(values)
    return StoredColumn.of_integers(values, values.tolist)


def _with_codes(array: Any, codes: Mapping[int, Floats]) -> Any:
    """A copy of the array with these columns replaced."""
    if not is_sparse(array):
        array = array.astype(object if array.dtype.kind in "OU" else np.float64)
        array[:, list(codes)] = np.column_stack(list(codes.values()))
        return array
    cells = array.tocoo().astype(np.float64)
    cells.sum_duplicates()
    for column, own in codes.items():
        cells.data[cells.col == column] = own[cells.row[cells.col == column]]
    return cells.tocsr()


@dataclass(frozen=True)
class ArrayColumns:
    """The columns of an array, or of a frame without names."""

    width: int
    codings: Mapping[int, Coding]  # of the categorical ones

    @classmethod
    def choose(cls, X: Any, request: ColumnRequest, names: Names) -> Self | None:
        """None if there is nothing to code, or `X` is not a table that could be."""
        listed = request.categorical
        if listed is None or np.ma.is_masked(X) or (array := _as_array(X)).ndim != 2:
            return None
        if listed == "auto":
            columns = enumerate(array.T) if array.dtype.kind in "OU" else ()
            listed = [c for c, cells in columns if any(isinstance(v, str | bool) for v in cells)]
        return cls.of(array.shape[1], listed, request, names)

    @classmethod
    def of(
        cls, width: int, categorical: Iterable[Column], request: ColumnRequest, names: Names = None
    ) -> Self:
        places = places_of(categorical, width, names, "categorical")
        return cls(width, request.codings(places, width, names))

    def read(self, X: Any, sample_weight: Any) -> tuple[Chunk, dict[int, Tally]]:
        """The rows with their categories as codes, and their weights. It copies only if it must."""
        array = X.tocsr() if is_sparse(X) else _as_array(X)
        weights = checked_weights(sample_weight, array.shape[0])
        tallies = {}
        changed = {}
        for column, coding in self.codings.items() if array.dtype.kind in "OUiuf" else ():
            stored = _stored(array, column)
            tallies[column] = stored.tally(weights)
            changes = coding.changes(tallies[column])
            if changes or (array.dtype.kind != "f" and stored.cells):
                changed[column] = recoded(stored.codes, changes)
        return Chunk(_with_codes(array, changed) if changed else array, weights), tallies


def array_rows(
    X: Any, weights: Any, groups: Any, n_jobs: int | None, request: ColumnRequest, names: Names
) -> Rows:
    chosen = ArrayColumns.choose(X, request, names)
    chunk, tallies = chosen.read(X, weights) if chosen else (Chunk(X, weights), {})
    rows = bare_rows(chunk.rows, chunk.weights, groups, n_jobs)
    return replace(
        rows, columns=names, codings=chosen.codings if chosen else {}, tallies=tallies.copy
    )
