"""What a worker does with one block of a Dask array, or one partition of a data frame."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Ints
from samecluster.errors import InputError
from samecluster.inputs.arrays import group_codes
from samecluster.inputs.frames import FrameColumns
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import Chunk

Columns = FrameColumns | int  # those to take by name, or how many there are


def width_of(columns: Columns) -> int:
    return columns if isinstance(columns, int) else len(columns.clustered)


def _numbers(block: Any, name: str) -> Any:
    """`block` as a real array or sparse matrix, with NaN for pandas' missing values."""
    if np.ma.is_masked(block):
        raise InputError(f"{name} has masked values. Drop those rows or fill them.")
    try:
        if hasattr(block, "to_numpy"):
            return block.to_numpy(np.float64, na_value=np.nan)
        if hasattr(block, "tocsr"):
            return block.tocsr()
        return np.asarray(block, np.float64 if block.dtype == object else None)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers: {error}.") from None


def _source(columns: Columns, block: Any, weights: Any = None, groups: Any = None) -> ArraySource:
    if isinstance(columns, FrameColumns):
        block, own_weights, own_groups = columns.read(block)
        groups = groups if own_groups is None else own_groups
        weights = weights if own_weights is None else own_weights
    n_columns = width_of(columns)
    # Dask never checks a block against the shape that it declares, and the kernels trust theirs.
    rows = _numbers(block, "X")
    if rows.shape[1:] != (n_columns,):
        raise InputError(f"X has {n_columns} columns, but a partition has shape {rows.shape}.")
    if weights is not None:
        weights = np.ascontiguousarray(_numbers(weights, "sample_weight"), np.float64)
        if weights.shape != rows.shape[:1]:
            raise InputError(
                f"A partition of X has {rows.shape[0]} rows, but its sample_weight has shape "
                f"{weights.shape}. Persist both, so that every pass sees the same rows."
            )
    return ArraySource(
        rows, weights, 1, group_codes(groups, rows.shape[0])
    )  # Dask runs the threads


def read_partition(
    columns: Columns, block: Any, weights: Any = None, groups: Any = None
) -> Iterator[Chunk]:
    return _source(columns, block, weights, groups).chunks()


def with_weights(block: Any, weights: Any) -> Any:
    """A frame's partition with its weights, by position, as a last column."""
    if len(weights) != len(block):
        raise InputError(
            f"A partition of X has {len(block)} rows, but its sample_weight has {len(weights)}. "
            "Make the weights a column of X, and give its name."
        )
    return block.assign(**{"samecluster weights": weight_values(weights)})


def read_weighted(
    columns: Columns, block: Any, _: Any = None, groups: Any = None
) -> Iterator[Chunk]:
    """Read a partition that `with_weights` made."""
    return read_partition(columns, block.iloc[:, :-1], block.iloc[:, -1], groups)


def map_partition(
    function: Callable[[Floats], NDArray[Any]], columns: Columns, block: Any
) -> NDArray[Any]:
    return _source(columns, block).map_rows(function)


def weight_values(block: Any) -> Floats:
    return np.asarray(_numbers(block, "sample_weight"), np.float64)


def row_count(block: Any) -> Ints:
    return np.array(block.shape[:1], np.int64)
