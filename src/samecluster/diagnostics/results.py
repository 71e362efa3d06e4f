"""What the typed results share."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def _fields_of(result: Any) -> dict[str, Any]:
    return {part.name: _plain(getattr(result, part.name)) for part in fields(result) if part.repr}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return _fields_of(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Result:
    """A dataclass of findings. Fields with `repr=False` hold working material, not findings."""

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain values that JSON can hold. NaN and infinity become None."""
        return _fields_of(self)
