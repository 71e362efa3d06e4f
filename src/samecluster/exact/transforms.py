"""The transforms of a column and their inverses, with the same bits everywhere."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Mask
from samecluster.exact.elementary import LN2, exp2, log


def exp(x: Floats) -> Floats:
    return exp2(x / LN2)


def log1p(x: Floats) -> Floats:
    """The factor corrects for the digits of x that adding 1 lost."""
    u = 1 + x
    return np.where(u == 1, x, log(u) * (x / np.where(u == 1, 1.0, u - 1)))


def expm1(x: Floats) -> Floats:
    u = exp(np.clip(x, -40.0, 709.0))
    return np.where(u == 1, x, (u - 1) * np.where(x < -40, 1.0, x / np.where(u == 1, 1.0, log(u))))


def asinh(x: Floats) -> Floats:
    size = np.abs(x)
    held = np.minimum(size, 1e100)  # past it, the ratio below is 1
    return np.copysign(log1p(size + size * (held / (1 + np.sqrt(1 + held * held)))), x)


def sinh(x: Floats) -> Floats:
    grown = expm1(np.abs(x))
    return np.copysign((grown + grown / (grown + 1)) / 2, x)


@dataclass(frozen=True)
class Transform:
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    outside: Callable[[Floats], Mask]  # the values that it is not defined for
    domain: str


def transform_named(name: str) -> Transform:
    """One of `TRANSFORMS`, or "asinh:C" for asinh(x/C)."""
    kind, _, text = name.partition(":")
    if not text:
        return TRANSFORMS[kind]
    cofactor = float(text)
    return Transform(lambda x: asinh(x / cofactor), lambda y: sinh(y) * cofactor, np.isinf, "")


TRANSFORMS = {
    "log": Transform(log, exp, lambda x: x <= 0, "above 0"),
    "log1p": Transform(log1p, expm1, lambda x: x <= -1, "above -1"),
    "sqrt": Transform(
        np.sqrt, lambda y: np.square(np.maximum(y, 0)), lambda x: x < 0, "of 0 or more"
    ),
    "asinh": Transform(asinh, sinh, np.isinf, ""),
}
