"""One column of a data frame, as numbers or as categories."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from samecluster.errors import InputError
from samecluster.model.coding import Coding, StoredColumn
from samecluster.tables.cells import stored_column

Series = nw.Series[Any]

STACK_ADVICE = "Pass them as one 2-D array, from np.stack, or pass the Parquet file's path."


def series_of(frame: nw.DataFrame[Any], name: str) -> Series:
    """Under a plain name, since Polars takes one such as ^a.$ for a pattern."""
    column = frame.get_column(name)
    return column.alias("column") if frame.implementation.is_polars() else column


def _first_value(column: Series) -> object:
    return next(iter(column.drop_nulls().head(1).to_list()), None)


def holds_lists(column: Series) -> bool:
    return isinstance(_first_value(column), list | tuple | np.ndarray)


def holds_text(column: Series) -> bool:
    return not column.dtype.is_numeric() and isinstance(_first_value(column), str)


def _objects(column: Series) -> list[object]:
    pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
    return [None if is_null else value for value, is_null in pairs]


def numbers_in(column: Series, name: str, blanks: Collection[str] = ()) -> NDArray[Any]:
    """With NaN for a null, and for each of the texts in `blanks`."""
    values: NDArray[Any] = column.to_numpy()
    if values.ndim == 1 and values.dtype.kind in "biuf":
        return values
    if holds_lists(column):
        raise InputError(f"Column {name!r} holds lists. {STACK_ADVICE}")
    if not column.dtype.is_temporal():  # NumPy would silently turn dates into numbers
        with suppress(TypeError, ValueError):
            is_blank = column.is_null().to_numpy()
            if blanks:
                is_blank = is_blank | np.array([str(v).strip() in blanks for v in values], bool)
            return np.where(is_blank, np.nan, values.astype(object)).astype(float)
    raise InputError(
        f"Column {name!r} holds values that are not numbers. Name it in `categorical`, or "
        "select the numeric columns."
    )


def categories_in(column: Series, coding: Coding = Coding()) -> StoredColumn:  # noqa: B008 (frozen)
    kind = column.dtype
    if kind.is_integer():
        return StoredColumn.of_integers(numbers_in(column, column.name), lambda: _objects(column))
    if kind.is_float():
        return StoredColumn.of_floats(numbers_in(column, column.name))
    if kind in (nw.Categorical, nw.Enum, nw.Unknown) and not holds_text(column):
        filled = column.drop_nulls().to_numpy()  # Python's floats would not show their width
        if filled.dtype in (np.float16, np.float32):
            return StoredColumn.of_floats(np.array(_objects(column), filled.dtype))
    # Polars gives Python no nanoseconds, and so a model of release 1.1 has none.
    has_clock = kind in (nw.Datetime, nw.Time) and column.implementation.is_polars()
    if has_clock and coding.by_value is not False:
        return stored_column(column.to_arrow())
    return StoredColumn.of_objects(_objects(column))
