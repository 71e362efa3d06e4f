"""Sample access: a function that returns fresh draws, read a batch at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.exact.sums import MAX_TOTAL_WEIGHT
from samecluster.sources.base import Chunk, chunk_rows

Draw = Callable[[int], Any]
"""Given n, returns n draws, or a pair (values, counts) whose counts add up to n."""

MAX_SAMPLES = 1_000_000_000
_FIRST_BATCH = 256  # small, since the width of a draw is not known yet


def require_affordable(needed: int, max_samples: float, remedy: str) -> None:
    """Refuse a long draw before it starts."""
    if needed > MAX_TOTAL_WEIGHT:
        limit = "the 2⁵³ that can be counted exactly"
    elif needed > max_samples:
        limit = f"max_samples={max_samples:,.0f}"
    else:
        return
    raise InputError(f"This needs {needed:,} samples, more than {limit}. {remedy}")


def _checked_counts(counts: Any, n_values: int, size: int) -> Floats:
    array = np.asarray(counts)
    if array.shape != (n_values,) or array.dtype.kind not in "iuf":
        raise InputError(
            f"The sampler returned {n_values} values, but counts of shape {array.shape} "
            f"and type {array.dtype}."
        )
    whole = array.astype(np.float64)
    if not ((whole >= 0) & (whole == np.rint(whole))).all() or whole.sum() != size:
        raise InputError(
            f"The sampler's counts must be whole numbers, none negative, that add up to the "
            f"{size:,} draws asked for; they add up to {whole.sum():,.17g}."
        )
    return whole


def _is_sized(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def draw_batch(draw: Draw, size: int) -> tuple[Any, Floats | None]:
    """Call the sampler once. Returns its values, and their counts if it gave any."""
    if not callable(draw):
        raise InputError(f"The sampler must be a function of n, got {type(draw).__name__}.")
    result = draw(size)
    if isinstance(result, tuple) and len(result) == 2 and all(map(_is_sized, result)):
        return result[0], _checked_counts(result[1], len(result[0]), size)
    if not _is_sized(result) or len(result) != size:
        found = f"{len(result):,}" if _is_sized(result) else f"a {type(result).__name__}"
        raise InputError(f"The sampler was asked for {size:,} draws, but returned {found}.")
    return result, None


def draw_batches(draw: Draw, n: int) -> Iterator[tuple[Any, Floats | None]]:
    """`n` draws in all. A sampler that answers with counts is asked for the rest at once."""
    size = _FIRST_BATCH
    while n > 0:
        size = n if n <= size + 2 else size  # a last batch of two could pass for a pair
        values, counts = draw_batch(draw, size)
        yield values, counts
        n -= size
        width = math.prod(getattr(values, "shape", ())[1:])
        size = chunk_rows(width) if counts is None else n


def real_array(values: Any, name: str) -> Floats:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"their type is {array.dtype}")
        return np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers: {error}.") from None


def as_rows(values: Any, n_columns: int | None = None) -> Floats:
    """A sampler's values as finite rows, of `n_columns` if that is known."""
    rows = real_array(values, "The sampler's rows")
    if rows.ndim != 2 or not rows.shape[1] or n_columns not in (None, rows.shape[1]):
        raise InputError(
            f"The sampler returned shape {rows.shape}, not (n, {n_columns or 'columns'})."
        )
    if not np.isfinite(rows).all():
        raise InputError("The sampler returned NaN or infinity. Draws may hold no blanks.")
    return rows


def draw_chunks(draw: Draw, n: int, n_columns: int) -> Iterator[Chunk]:
    for values, counts in draw_batches(draw, n):
        yield Chunk(as_rows(values, n_columns), counts)


def probe(draw: Draw) -> Any:
    """The values of a small draw, to learn their shape from before a long one."""
    return draw_batch(draw, 8)[0]
