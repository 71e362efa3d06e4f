"""Dask arrays and data frames as `X`. This module is imported only when one arrives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute, is_dask_collection
from dask.delayed import delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.inputs.arrays import checked_weights, group_codes
from samecluster.inputs.frames import FrameColumns, column_names, texts_in
from samecluster.inputs.partitions import (
    Columns,
    map_partition,
    read_partition,
    read_weighted,
    row_count,
    weight_values,
    width_of,
    with_weights,
)
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.columns import places_of
from samecluster.sources.dask.source import DaskSource, Partition, unique_name


class LazyRows:
    """The blocks of rows of a Dask array, frame or series. Unknown lengths are NaN."""

    def __init__(self, collection: Any) -> None:
        if isinstance(collection, da.Array):
            whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
            self.blocks = list(whole_rows.to_delayed().ravel())
            self.lengths = tuple(whole_rows.chunks[0])
        else:
            self.blocks = collection.to_delayed()
            self.lengths = (math.nan,) * len(self.blocks)

    def count_rows(self) -> int:
        """The number of rows, which costs a pass if any length is unknown."""
        if any(map(math.isnan, self.lengths)):
            counts = self._apply(row_count, np.empty(0, np.int64), (1,) * len(self.blocks))
            self.lengths = tuple(counts.compute().tolist())
        return int(sum(self.lengths))

    def map(self, function: Callable[[Floats], NDArray[Any]], columns: Columns) -> Any:
        """A Dask array of `function`'s results for each row."""
        template = function(np.empty((0, width_of(columns))))
        return self._apply(partial(map_partition, function, columns), template, self.lengths)

    def as_weights(self) -> Any:
        return self._apply(weight_values, np.empty(0), self.lengths)

    def _apply(
        self, function: Callable[[Any], Any], template: NDArray[Any], lengths: tuple[float, ...]
    ) -> Any:
        name, widths = unique_name("map"), template.shape[1:]
        tasks = {}
        for index, block in enumerate(self.blocks):
            key = (name, index, *(0 for _ in widths))
            tasks[key] = Task(key, function, TaskRef(block.key))
        graph = HighLevelGraph.from_collections(name, tasks, self.blocks)
        return da.Array(graph, name, (lengths, *((w,) for w in widths)), meta=template)


def _can_be_real(dtype: Any) -> bool:
    # Objects, decimals and categories may hold numbers, which only their values can tell.
    return dtype.kind in "biuf" or (dtype.kind == "O" and not str(dtype).startswith("str"))


def _has_dimensions(collection: Any, count: int) -> bool:
    ndim = getattr(collection, "ndim", None)  # of a Delayed, this is another Delayed
    return isinstance(ndim, int) and ndim == count


def _require_table(X: Any) -> None:
    if not _has_dimensions(X, 2):
        raise InputError(
            "X must be a Dask array or data frame of shape (rows, columns). For one column, use "
            "X.reshape(-1, 1) or X.to_frame()."
        )


def _checked_width(X: Any, coded: Sequence[str] = ()) -> int:
    """The number of columns, once all that can be checked without computing has been."""
    if isinstance(X, da.Array):
        if X.shape[0] == 0:
            raise InputError("X has no rows.")
        if not _can_be_real(X.dtype):
            raise InputError(f"X must hold real numbers, but its type is {X.dtype}.")
        width = X.shape[1]
    else:
        for name, dtype in X.dtypes.items():
            if not _can_be_real(dtype) and name not in coded:
                raise InputError(f"X must hold real numbers, but column {name!r} holds {dtype}.")
        width = len(X.columns)
    if math.isnan(width):
        raise InputError("X has an unknown number of columns. Call X.compute_chunk_sizes() first.")
    if width == 0:
        raise InputError("X has no columns.")
    return int(width)


def _lazy_weights(sample_weight: Any, n_rows: int) -> Any:
    """A Dask array or series of weights, as a Dask array of known length."""
    if not _has_dimensions(sample_weight, 1) or not _can_be_real(sample_weight.dtype):
        raise InputError("sample_weight must be one column of real numbers.")
    weights = LazyRows(sample_weight)
    if (n_weights := weights.count_rows()) != n_rows:
        raise InputError(f"sample_weight has shape ({n_weights},), but X has {n_rows} rows.")
    return weights.as_weights()


def _paired(X: Any, weights: Any) -> LazyRows | None:
    """A frame and a series of one origin, as one expression. Dask plans two expressions apart,
    and may then divide or shuffle their rows differently.
    """
    if not (hasattr(X, "columns") and is_dask_collection(weights) and hasattr(weights, "to_frame")):
        return None
    if not _has_dimensions(weights, 1) or not _can_be_real(weights.dtype):
        return None
    from dask.dataframe.dask_expr._expr import are_co_aligned

    if not are_co_aligned(X.expr, weights.expr):
        return None
    meta = with_weights(X._meta, weights._meta)
    return LazyRows(X.map_partitions(with_weights, weights, meta=meta, enforce_metadata=False))


def _source(
    rows: LazyRows, read: Callable[..., Any], columns: Columns, weights: Any, groups: Any
) -> DaskSource:
    """`weights` and `groups`, NumPy or Dask vectors, are cut to match the blocks' lengths."""
    inputs = [rows.blocks]
    for vector in (weights, groups):
        cut = da.rechunk if isinstance(vector, da.Array) else partial(da.from_array, name=False)
        absent = [delayed(None)] * len(rows.blocks)
        inputs.append(absent if vector is None else list(cut(vector, (rows.lengths,)).to_delayed()))
    count = 3 if groups is not None else 1 + (weights is not None)
    parts = [Partition(partial(read, columns), own) for own in zip(*inputs[:count], strict=True)]
    return DaskSource(parts, width_of(columns))


def _texts(X: Any, names: Sequence[str], most: float) -> dict[str, set[str]]:
    blocks = X[list(names)].to_delayed() if names else []
    (found,) = compute([delayed(partial(texts_in, names, most))(block) for block in blocks])
    return {name: set().union(*(each[name] for each in found)) for name in names}


def dask_rows(X: Any, sample_weight: Any, groups: Any, wanted: ColumnRequest) -> Rows:
    _require_table(X)
    names, chosen, texts = column_names(getattr(X, "_meta", None)), None, partial(_texts, X)
    if names is not None:
        chosen = FrameColumns.choose(X._meta, sample_weight, groups, wanted, texts)
        X, names = X[chosen.used], chosen.clustered
    coded = [chosen.clustered[place] for place in chosen.categorical] if chosen else []
    coded += [chosen.groups] if chosen and chosen.groups else []
    width, named_weights = _checked_width(X, coded), chosen.weights if chosen else None
    paired = _paired(X, sample_weight)
    rows, weights = paired or LazyRows(X), None
    if sample_weight is not None and named_weights is None and paired is None:
        if (n_rows := rows.count_rows()) == 0:
            raise InputError("X has no rows.")
        check = _lazy_weights if is_dask_collection(sample_weight) else checked_weights
        weights = check(sample_weight, n_rows)
    columns, labels = chosen or width, None
    if groups is not None and not (chosen and chosen.groups):
        if is_dask_collection(groups):
            raise InputError("With Dask, groups must be a column's name, or labels in memory.")
        labels = group_codes(groups, rows.count_rows())
    source = _source(rows, read_weighted if paired else read_partition, columns, weights, labels)
    mapper = partial((LazyRows(X) if paired else rows).map, columns=columns)
    if chosen is not None:
        is_grouped = labels is not None or chosen.groups is not None
        return replace(chosen.rows(source, mapper, texts), is_grouped=is_grouped)
    listed = () if wanted.categorical in (None, "auto") else wanted.categorical
    found = Rows(source, None, None, mapper, places_of(listed, width, None, "categorical"))
    return replace(found, is_sparse=hasattr(X._meta, "tocsr"), is_grouped=labels is not None)
