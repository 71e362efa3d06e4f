"""Check the settings that go column by column, and bring each to one form."""

import math
import numbers
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError, option
from samecluster.exact.transforms import TRANSFORMS
from samecluster.model.columns import Column, place_of
from samecluster.model.parameters import real_number

Numbers = tuple[float, ...]
Side = tuple[float | None, ...]  # None leaves a column open
Transforms = tuple[tuple[Any, str], ...]  # a column, or None for all numeric ones, and a name
ColumnWeights = tuple[tuple[Any, float], ...]

_WEIGHT_RANGE = 1e-30, 1e30  # keeps weighed values squarable


def _numbers(value: Any) -> Numbers | None:
    """A number or a flat sequence of finite numbers as a tuple; None for anything else."""
    try:
        array = np.atleast_1d(np.asarray(value))
    except ValueError:
        return None
    if array.dtype.kind not in "iuf" or array.ndim != 1 or not array.size:
        return None
    return tuple((array + 0.0).tolist()) if np.isfinite(array).all() else None


def checked_scale(scale: Any) -> str | Numbers | None:
    if scale is None or (isinstance(scale, str) and scale == "std"):
        return scale
    values = _numbers(scale)
    if values is None or not 1e-150 < min(values) <= max(values) < 1e150:
        raise InputError(f"scale must be None, 'std' or positive numbers, got {scale!r}.")
    return values


def _side(value: Any, open_end: float) -> Side | None:
    items = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
    is_open = [
        item is None or (isinstance(item, numbers.Real) and item == open_end) for item in items
    ]
    closed = _numbers([0 if free else item for item, free in zip(items, is_open, strict=True)])
    if closed is None:
        return None
    return tuple(None if free else item for item, free in zip(closed, is_open, strict=True))


def side_values(side: Side, open_end: float) -> Floats:
    return np.array([open_end if value is None else value for value in side])


def checked_bounds(bounds: Any) -> tuple[Side, Side] | None:
    if bounds is None:
        return None
    low = high = None
    if isinstance(bounds, tuple | list | np.ndarray) and np.iterable(bounds) and len(bounds) == 2:
        low, high = _side(bounds[0], -math.inf), _side(bounds[1], math.inf)
    if low is None or high is None or (len(low) != len(high) and min(len(low), len(high)) > 1):
        raise InputError(
            "bounds must be a pair (low, high) of numbers, or of sequences with one for each "
            f"column, with None for an open side; got {bounds!r}."
        )
    if (side_values(low, -math.inf) > side_values(high, math.inf)).any():
        raise InputError(f"bounds must have low ≤ high in every column, got {bounds!r}.")
    return low, high


def checked_column(parameter: str, column: Any) -> Column:
    if isinstance(column, str):
        return str(column)
    is_whole = isinstance(column, float) and column.is_integer()  # as JSON tools may write it
    if is_whole or (isinstance(column, numbers.Integral) and not isinstance(column, bool)):
        return int(column)
    raise InputError(f"{parameter} takes columns by name or by index, got {column!r}.")


def column_or_all(parameter: str, column: Any) -> Column | None:
    return None if column is None else checked_column(parameter, column)


def is_pairs(given: Any) -> bool:
    """Whether this is a mapping written as pairs, as settings and model files hold it."""
    return isinstance(given, tuple | list) and all(
        isinstance(pair, tuple | list) and len(pair) == 2 for pair in given
    )


def _checked_transform(given: Any) -> str:
    """A name, with any cofactor after a colon."""
    parts = given.split(":") if isinstance(given, str) else given
    if isinstance(parts, tuple | list) and parts and isinstance(parts[0], str):
        if len(parts) == 1 and parts[0] in TRANSFORMS:
            return str(parts[0])
        if len(parts) == 2 and parts[0] == "asinh":
            with suppress(ValueError):
                number = float(parts[1]) if isinstance(given, str) else parts[1]
                cofactor = real_number("cofactor", number, "", lambda value: value > 1e-300)
                return "asinh" if cofactor == 1 else f"asinh:{cofactor!r}"
    raise InputError(
        f"A transform must be one of {', '.join(map(repr, TRANSFORMS))}, or ('asinh', cofactor) "
        f"with a cofactor above 0; got {given!r}."
    )


def checked_transforms(given: Any) -> Transforms | None:
    if given is None:
        return None
    if isinstance(given, Mapping):
        given = list(given.items())
    elif not isinstance(given, tuple | list) or (given and isinstance(given[0], str)):
        given = [(None, given)]
    if not is_pairs(given):
        raise InputError(f"transforms must be one name or {{column: name}}, got {given!r}.")
    return tuple((column_or_all("transforms", c), _checked_transform(x)) for c, x in given) or None


def checked_categorical(given: Any) -> str | tuple[Column, ...] | None:
    if given is None or (isinstance(given, str) and given == "auto"):
        return given
    if isinstance(given, str) or not np.iterable(given):
        raise InputError(f"categorical must be a list of columns, or 'auto', got {given!r}.")
    return tuple(checked_column("categorical", column) for column in given) or None


def _checked_weight(column: Any, weight: Any) -> tuple[Column, float]:
    least, most = _WEIGHT_RANGE
    key = checked_column("column_weights", column)
    name, rule = f"{option('column_weights')} for {column!r}", f"from {least:g} to {most:g}, or 0"
    return key, real_number(name, weight, rule, lambda value: value == 0 or least <= value <= most)


def checked_column_weights(given: Any) -> ColumnWeights | None:
    if given is None:
        return None
    pairs = list(given.items()) if hasattr(given, "keys") else given
    if not is_pairs(pairs):
        raise InputError(f"column_weights must be {{column: weight}}, got {given!r}.")
    return tuple(_checked_weight(*pair) for pair in pairs) or None


def indexed_column_weights(
    given: ColumnWeights, n_columns: int, names: Sequence[str] | None
) -> ColumnWeights | None:
    """By index, without the weights of 1."""
    indexed: dict[int, float] = {}
    for key, weight in given:
        column = place_of(key, n_columns, names, "column_weights")
        if indexed.setdefault(column, weight) != weight:
            raise InputError(f"column_weights gives the column {key!r} two weights.")
    if len(indexed) == n_columns and not any(indexed.values()):
        raise InputError("column_weights gives every column a weight of 0, which leaves none.")
    return tuple(sorted(pair for pair in indexed.items() if pair[1] != 1)) or None


def require_no_scale_for(
    categorical: Sequence[int], scale: Numbers, n_columns: int, names: Sequence[str] | None
) -> None:
    """A scale for each column may give a category only 1, since indicators are never scaled."""
    for column in categorical if len(scale) == n_columns > 1 else ():
        if scale[column] != 1:
            shown = repr(names[column]) if names else column
            raise InputError(
                f"`scale` gives {scale[column]:g} to column {shown}, but a category is never "
                "scaled. Give it 1, and use column_weights to make it count for more or less."
            )


def per_column(
    name: str, values: tuple[Any, ...], n_columns: int, categorical: Sequence[int], neutral: Any
) -> tuple[Any, ...]:
    """One value for each column, given one in all, one for each, or one for each numeric column."""
    numeric = sorted(set(range(n_columns)) - set(categorical))
    if len(values) == n_columns:
        values = tuple(values[column] for column in numeric)
    elif len(values) == 1:
        values *= len(numeric)
    elif len(values) != len(numeric):
        raise InputError(f"{name} has {len(values)} values, but the data has {n_columns} columns.")
    given = dict(zip(numeric, values, strict=True))
    return tuple(given.get(column, neutral) for column in range(n_columns))


def indexed_transforms(
    given: Transforms, n_columns: int, names: Sequence[str] | None, categorical: Sequence[int]
) -> Transforms | None:
    """By index. A column's own transform overrides one that is given for all."""
    indexed = {c: name for key, name in given if key is None for c in range(n_columns)}
    indexed = {column: name for column, name in indexed.items() if column not in categorical}
    own = [
        (place_of(c, n_columns, names, "transforms"), name) for c, name in given if c is not None
    ]
    for column, name in own:
        shown = repr(names[column]) if names else column
        if column in categorical:
            raise InputError(f"Column {shown} is categorical, so it cannot take a transform.")
        if dict(own)[column] != name:
            raise InputError(f"Column {shown} is given two transforms.")
    return tuple(sorted((indexed | dict(own)).items())) or None
