"""What a worker does with one block of a Dask array, or one partition of a data frame."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Ints
from samecluster.errors import InputError
from samecluster.inputs.arrays import ArrayColumns, group_codes
from samecluster.inputs.frames import FrameColumns, tallies_in
from samecluster.model.coding import Tally
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import Chunk

Columns = FrameColumns | ArrayColumns
_WEIGHTS = "samecluster weights"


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


def _with_weights_apart(block: Any, weights: Any) -> tuple[Any, Floats | None]:
    """The weights come beside the block, or in the last column that `with_weights` gave it."""
    if _WEIGHTS in getattr(block, "columns", ()):
        block, weights = block.iloc[:, :-1], block.iloc[:, -1]
    if weights is None:
        return block, None
    values = weight_values(weights)
    if values.shape != block.shape[:1]:
        raise InputError(
            f"A partition of X has {block.shape[0]} rows, but its sample_weight has shape "
            f"{values.shape}. Persist both, so that every pass sees the same rows."
        )
    return block, values


def _read(columns: Columns, block: Any, weights: Any) -> tuple[Chunk, dict[int, Tally]]:
    block, weights = _with_weights_apart(block, weights)
    if isinstance(columns, ArrayColumns):
        block = _numbers(block, "X")
        # Dask never checks a block against its declared shape, and the kernels trust theirs.
        if block.shape[1:] != (columns.width,):
            raise InputError(
                f"X has {columns.width} columns, but a partition has shape {block.shape}."
            )
    return columns.read(block, weights)


def _source(columns: Columns, block: Any, weights: Any = None, groups: Any = None) -> ArraySource:
    chunk = _read(columns, block, weights)[0]
    groups = groups if chunk.groups is None else chunk.groups
    codes = group_codes(groups, chunk.n_rows, chunk.weights)
    return ArraySource(chunk.rows, chunk.weights, 1, codes)  # Dask runs the threads


def tally_block(columns: ArrayColumns, block: Any, weights: Any) -> dict[int, Tally]:
    return _read(columns, block, weights)[1]


def tally_partition(
    names: Sequence[str], weights_column: str | None, most: int | None, block: Any, weights: Any
) -> dict[str, Tally]:
    return tallies_in(*_with_weights_apart(block, weights), names, weights_column, most)


def read_partition(columns: Columns, *inputs: Any) -> Iterator[Chunk]:
    return _source(columns, *inputs).chunks()


def with_weights(block: Any, weights: Any) -> Any:
    """A frame's partition with its weights, by position, as a last column."""
    if len(weights) != len(block):
        raise InputError(
            f"A partition of X has {len(block)} rows, but its sample_weight has {len(weights)}. "
            "Make the weights a column of X, and give its name."
        )
    return block.assign(**{_WEIGHTS: weight_values(weights)})


def map_partition(
    function: Callable[[Floats], NDArray[Any]], columns: Columns, block: Any
) -> NDArray[Any]:
    return _source(columns, block).map_rows(function)


def weight_values(block: Any) -> Floats:
    return np.ascontiguousarray(_numbers(block, "sample_weight"), np.float64)


def row_count(block: Any) -> Ints:
    return np.array(block.shape[:1], np.int64)
