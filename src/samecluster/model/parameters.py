"""Check single parameters, with an error that names them."""

import math
import numbers
from collections.abc import Callable
from typing import Any

from samecluster.errors import InputError, option


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Integral)
        or not low <= int(value) <= high
    ):
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{option(name)} must be a whole number {allowed}, got {value!r}.")
    return int(value)


def real_number(name: str, value: Any, allowed: str, accept: Callable[[float], bool]) -> float:
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_real and abs(value) < 1e300 and accept(float(value))):
        raise InputError(f"{option(name)} must be a finite number {allowed}, got {value!r}.")
    return float(value) + 0.0


def probability(name: str, value: Any) -> float:
    return real_number(name, value, "between 0 and 1", lambda number: 0 < number < 1)


def one_of(name: str, value: Any, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise InputError(f"{option(name)} must be one of {allowed}, got {value!r}.")
    return value
