"""Intervals and tables for the benchmark reports."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.stats import binomtest


def rate_with_interval(successes: int, trials: int) -> str:
    """A share with its 95% Wilson interval."""
    low, high = binomtest(int(successes), int(trials)).proportion_ci(method="wilson")
    return f"{successes / trials:.0%} ({low * 100:.0f}–{high * 100:.0f})"


def mean_with_interval(values: Sequence[float], digits: int = 3) -> str:
    """A mean with the half-width of its 95% interval."""
    error = 1.96 * np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{np.mean(values):.{digits}f} ± {error:.{digits}f}"


def print_header(*names: str) -> None:
    print_row(names)
    print("|" + "---|" * len(names), flush=True)


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
