"""Dask arrays and data frames as `X`. This module is imported only when one arrives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import dask.array as da
import numpy as np
from dask.base import compute, is_dask_collection
from dask.delayed import delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.inputs import partitions
from samecluster.inputs.arrays import ArrayColumns, checked_weights, group_codes
from samecluster.inputs.frames import FrameColumns, column_names
from samecluster.inputs.partitions import Columns
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.coding import Tally, merged
from samecluster.sources.dask.source import DaskSource, Partition, unique_name
from samecluster.tables.suspects import is_id_name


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
            counts = self._apply(
                partitions.row_count, np.empty(0, np.int64), (1,) * len(self.blocks)
            )
            self.lengths = tuple(counts.compute().tolist())
        return int(sum(self.lengths))

    def map(self, function: Callable[[Floats], NDArray[Any]], columns: Columns) -> Any:
        """A Dask array of `function`'s results for each row."""
        template = function(np.empty((0, columns.width)))
        return self._apply(
            partial(partitions.map_partition, function, columns), template, self.lengths
        )

    def as_weights(self) -> Any:
        return self._apply(partitions.weight_values, np.empty(0), self.lengths)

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


def _is_real_vector(collection: Any) -> bool:
    return _has_dimensions(collection, 1) and _can_be_real(collection.dtype)


def _checked_width(X: Any, coded: Sequence[str | None] = ()) -> int:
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
    if not _is_real_vector(sample_weight):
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
    from dask.dataframe.dask_expr._expr import are_co_aligned

    if not (_is_real_vector(weights) and are_co_aligned(X.expr, weights.expr)):
        return None
    meta = partitions.with_weights(X._meta, weights._meta)
    return LazyRows(
        X.map_partitions(partitions.with_weights, weights, meta=meta, enforce_metadata=False)
    )


@dataclass(frozen=True)
class _WeightedBlocks:
    """Blocks of rows, with the weights that were given apart from them."""

    rows: LazyRows
    weights: Any = None  # a NumPy or Dask vector
    is_paired: bool = False  # whether each block holds its weights, as a last column

    @classmethod
    def of(cls, X: Any, sample_weight: Any) -> Self:
        if (paired := _paired(X, sample_weight)) is not None:
            return cls(paired, is_paired=True)
        rows = LazyRows(X)
        if sample_weight is None:
            return cls(rows)
        if (n_rows := rows.count_rows()) == 0:
            raise InputError("X has no rows.")
        check = _lazy_weights if is_dask_collection(sample_weight) else checked_weights
        return cls(rows, check(sample_weight, n_rows))

    def _cut(self, vector: Any) -> list[Any]:
        """A NumPy or Dask vector in pieces of the blocks' lengths."""
        if vector is None:
            return [delayed(None)] * len(self.rows.blocks)
        cut = da.rechunk if isinstance(vector, da.Array) else partial(da.from_array, name=False)
        return list(cut(vector, (self.rows.lengths,)).to_delayed())

    def bare_rows(self, X: Any, columns: Columns, groups: Any) -> Rows:
        """Still without names or categories."""
        if is_dask_collection(groups):
            raise InputError("With Dask, groups must be a column's name, or labels in memory.")
        codes = None if groups is None else group_codes(groups, self.rows.count_rows())
        read = partial(partitions.read_partition, columns)
        inputs = [self.rows.blocks, self._cut(self.weights), self._cut(codes)]
        count = 3 if codes is not None else 1 + (self.weights is not None)
        parts = [Partition(read, own) for own in zip(*inputs[:count], strict=True)]
        mapper = partial((LazyRows(X) if self.is_paired else self.rows).map, columns=columns)
        rows = Rows(DaskSource(parts, columns.width), None, None, mapper)
        is_sparse = isinstance(X, da.Array) and hasattr(X._meta, "tocsr")
        return replace(rows, is_sparse=is_sparse, is_grouped=codes is not None)

    def tallies(self, tally: Callable[[Any, Any], dict[Any, Tally]]) -> dict[Any, Tally]:
        """What `tally` finds in each block and its weights, added up. It takes a pass."""
        pairs = zip(self.rows.blocks, self._cut(self.weights), strict=True)
        (found,) = compute([delayed(tally)(*pair) for pair in pairs])
        return {key: merged(each[key] for each in found) for key in found[0]}


def _frame_tallies(
    X: Any, sample_weight: Any, names: Sequence[str], weights_column: str | None, most: int | None
) -> dict[str, Tally]:
    if not names:
        return {}
    used = list(names) if weights_column is None else [*names, weights_column]
    blocks = _WeightedBlocks.of(X[used], sample_weight if weights_column is None else None)
    return blocks.tallies(partial(partitions.tally_partition, names, weights_column, most))


def _frame_rows(X: Any, sample_weight: Any, groups: Any, request: ColumnRequest) -> Rows:
    tallier = partial(_frame_tallies, X, sample_weight)
    may_have_ids = request.columns is None and any(map(is_id_name, X.columns))
    top = X.get_partition(0).compute() if may_have_ids else X._meta
    chosen = FrameColumns.choose(top, sample_weight, groups, request, tallier)
    X = X[chosen.used]
    names = {place: chosen.clustered[place] for place in chosen.codings}
    may_be_text = [chosen.clustered[place] for place in (*chosen.codings, *chosen.blank_texts)]
    _checked_width(X, [*may_be_text, chosen.groups])

    @cache
    def tallies() -> dict[int, Tally]:
        found = tallier(list(names.values()), chosen.weights, None)
        return {place: found[name] for place, name in names.items()}

    if any(coding.by_value is None for coding in chosen.codings.values()):
        # All the rows decide together, since one partition may lack a spelling that another has.
        codings = {c: coding.settled(tallies()[c]) for c, coding in chosen.codings.items()}
        chosen = replace(chosen, codings=codings)
    blocks = _WeightedBlocks.of(X, sample_weight if chosen.weights is None else None)
    rows = blocks.bare_rows(X, chosen, groups if chosen.groups is None else None)
    rows = replace(rows, is_grouped=rows.is_grouped or chosen.groups is not None)
    return chosen.describe(rows, tallies)


def dask_rows(X: Any, sample_weight: Any, groups: Any, request: ColumnRequest) -> Rows:
    if not _has_dimensions(X, 2):
        raise InputError(
            "X must be a Dask array or data frame of shape (rows, columns). For one column, use "
            "X.reshape(-1, 1) or X.to_frame()."
        )
    if column_names(getattr(X, "_meta", None)) is not None:
        return _frame_rows(X, sample_weight, groups, request)
    width = _checked_width(X)
    listed = () if request.categorical in (None, "auto") else request.categorical
    columns = ArrayColumns.of(width, listed, request)
    blocks = _WeightedBlocks.of(X, sample_weight)
    rows = replace(blocks.bare_rows(X, columns, groups), codings=columns.codings)
    if columns.codings and isinstance(X, da.Array) and X.dtype in (np.int64, np.uint64):
        # Of the numbers, only long whole ones need names.
        tally = partial(partitions.tally_block, columns)
        return replace(rows, tallies=cache(partial(blocks.tallies, tally)))
    return rows
