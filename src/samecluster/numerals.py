"""Numbers, names and answers as people read them."""

import math
from collections.abc import Callable, Iterable

# What stands for no value in a column of numbers, in lower case.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "+nan", "null", "none", "nil"}
    | {"missing", "\\n", "-", "--", "–", "—", "?", ".", "..", "...", "…", ":"}
    # A sheet's failed formulas, so that it reads alike when saved as CSV.
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)


def readable(values: list[float]) -> list[str]:
    """One column of centres, with enough digits to tell them apart whatever their offset."""
    span, largest = max(values) - min(values), max(map(abs, values))
    if span == 0:
        return [f"{value:.15g}" for value in values]
    if largest >= 1e15 or span < 1e-4:
        digits = min(17, 4 + max(0, math.ceil(math.log10(largest / span))))
        return [f"{value:.{digits}g}" for value in values]
    comma = "," if largest >= 1e4 else ""
    return [f"{value:z{comma}.{max(0, 3 - math.floor(math.log10(span)))}f}" for value in values]


def short(value: float) -> str:
    """Four significant digits, with no exponent at everyday sizes."""
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def to_spread(value: float, spread: float) -> str:
    """`value` down to the third digit of `spread`, so that noise in a mean never shows."""
    if math.isnan(value):
        return ""
    if not 0 < spread < math.inf:
        return f"{value:z.15g}"
    decimals = 2 - math.floor(math.log10(float(f"{spread:.3g}")))
    if decimals <= 8 and abs(value) < 1e15:
        return f"{value:z.{max(decimals, 0)}f}"  # commas would blur "[Q1, Q3]"
    return f"{round(value, decimals):z.15g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """A user's text, short enough for a message and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[str], most: int = 12, show: Callable[[str], str] = quoted) -> str:
    items = list(names)
    shown = ", ".join(map(show, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def yes_or_no(answer: bool | None) -> str:
    return {True: "yes", False: "no", None: "cannot tell"}[answer]
