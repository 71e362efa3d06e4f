"""Checks on the values that a file's JSON holds."""

from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.model.parameters import whole_number


def finite_array(value: Any, name: str, *shape: int) -> Floats:
    array = np.array(value, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"{name} should be finite numbers of shape {shape}")
    return array


def texts(value: Any, name: str, count: int | None = None) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InputError(f"{name} should be a list of text")
    if count not in (None, len(value)):
        raise InputError(f"there should be {count} {name}")
    return tuple(value)


def text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} should be text")
    return value


def places(values: Any, name: str, count: int) -> tuple[int, ...]:
    if not isinstance(values, list):
        raise InputError(f"{name} should be a list")
    return tuple(whole_number(name, value, 0, count - 1) for value in values)


def optional(part: dict[str, Any], name: str, read: Any, *details: Any) -> Any:
    """None for a field that is null, or that the file's format did not have yet."""
    return None if part.get(name) is None else read(part[name], *details)
