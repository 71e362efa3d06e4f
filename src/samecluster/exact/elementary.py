"""Logarithms, powers and a cosine built from operations that IEEE 754 rounds exactly.

The results are within a few units in the last place of the true values, and unlike libm's they
are the same everywhere.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from samecluster.arrays import Floats

LN2 = 0.6931471805599453
_ATANH = [2 / (2 * i + 1) for i in range(11)]
_EXP = [1 / math.factorial(i) for i in range(14)]
_COS = [(-1) ** i / math.factorial(2 * i) for i in range(15)]


def _polynomial(coefficients: list[float], x: Floats) -> Floats:
    value = x * coefficients[-1] + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        value = value * x + coefficient
    return value


def log2(x: ArrayLike) -> Floats:
    """Base-2 logarithm of finite values. Zero counts as the smallest positive float."""
    mantissa, exponent = np.frexp(np.maximum(np.asarray(x, dtype=np.float64), 5e-324))
    low = mantissa < 0.7071067811865476
    mantissa = mantissa * (1.0 + low)
    ratio = (mantissa - 1) / (mantissa + 1)
    return np.asarray((exponent - low) + ratio * _polynomial(_ATANH, ratio * ratio) / LN2)


def exp2(x: ArrayLike) -> Floats:
    x = np.clip(np.asarray(x, dtype=np.float64), -1100.0, 1100.0)
    whole = np.rint(x)
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(np.ldexp(_polynomial(_EXP, (x - whole) * LN2), whole.astype(np.int32)))


def log(x: ArrayLike) -> Floats:
    return np.asarray(log2(x) * LN2)


def power(base: ArrayLike, exponent: float) -> Floats:
    """`base ** exponent` for base ≥ 0, with short cuts for k-means and k-medians."""
    base = np.asarray(base, dtype=np.float64)
    if exponent == 0:
        return np.ones_like(base)
    if exponent == 1:
        return base
    if exponent == 0.5:
        return np.asarray(np.sqrt(base))
    if exponent == -0.5:
        return np.asarray(1 / np.sqrt(base))
    if exponent == 2:
        return np.asarray(base * base)
    result = exp2(log2(base) * exponent)
    return np.where(base == 0, 0.0, result) if exponent > 0 else result


def cos_of_half_turns(x: Floats) -> Floats:
    """cos(πx) for x in [0, 1]."""
    angle = x * math.pi
    return _polynomial(_COS, angle * angle)
