"""Columns of numbers that are no measurements: ids, dates and bookkeeping."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import option
from samecluster.model.columns import Column, name_key
from samecluster.numerals import listing
from samecluster.tables.spelling import is_missing

ROWS_JUDGED = 1_000
SAVED_INDEX = re.compile(r"Unnamed: 0(\.[0-9]+)?|__index_level_[0-9]+__|__null_dask_index__")
_ID = re.compile(rf"(?i:(.*[ _.-])?id\W*|id[ _.-].*)|.*[a-z](Id|ID)|{SAVED_INDEX.pattern}")
_DATE = re.compile(r"(?i:(.*[ _.-])?(date|timestamp|dob)([ _.-].*|\W*)|time)|.*[a-z]Date")
_BOOKKEEPING = re.compile(r"(?i)cluster(_[0-9]+)?|progress|finished|event[ _]?length")
_FEWEST_ROWS = 10
# The years 2000 to 2039 as a spreadsheet's days, and as seconds to nanoseconds since 1970.
_DATE_SPANS = [(36526, 51135), *((9.46e8 * 1000**n, 2.21e9 * 1000**n) for n in range(4))]


def is_id_name(name: str) -> bool:
    return _ID.fullmatch(name.strip()) is not None


def plain_ids(
    names: Sequence[str], cells_of: Callable[[str], Iterable[object]], mentioned: Collection[Column]
) -> list[str]:
    """The columns that a fit leaves out: those named like an id, without fractions or yes/no.

    Settings keep a column that they mention, and all if they count on the columns' places.
    """
    if any(isinstance(column, int) for column in mentioned):
        return []
    spared, found = {name_key(str(column)) for column in mentioned}, []
    for name in (x for x in names if is_id_name(x) and name_key(x) not in spared):
        texts = {
            x.lower().removesuffix(".0") for x in map(str, cells_of(name)) if not is_missing(x)
        }
        has_fractions = any(re.fullmatch(r"\s*-?\d*[.,]\d*[1-9]\d*\s*", text) for text in texts)
        if not (has_fractions or texts <= {"0", "1", "true", "false"}):
            found.append(name)
    return found if len(found) < len(names) else []


def left_out_as_ids(names: Iterable[str]) -> str:
    advice = f"To cluster it, rename it, or for a file list it in {option('columns')}."
    return f"Left out {listing(names)}: an id is no measurement. {advice}"


def suspicion_of(name: str, values: Floats) -> str | None:
    """What a column may be instead of a measurement, by its name and its first values."""
    values = values[np.isfinite(values)]
    is_whole = len(values) >= _FEWEST_ROWS and bool((values == np.rint(values)).all())
    if _DATE.fullmatch(name) or (is_whole and np.ptp(values) > 0 and _are_dates(values)):
        return "a date or time"
    counts_rows = is_whole and np.ptp(values) + 1 == len(np.unique(values)) == len(values) > 30
    if counts_rows or (is_whole and is_id_name(name) and values.max() > 1):
        return "an id"
    return "bookkeeping, or an earlier fit's labels" if _BOOKKEEPING.fullmatch(name) else None


def _are_dates(values: Floats) -> bool:
    """Such as 202401, 20240131 or 20240131235959, or a count of days or seconds."""
    for months in (values, values // 100, values // 10**6, values // 10**8):
        if ((months // 100 >= 1900) & (months // 100 < 2100) & ((months - 1) % 100 < 12)).all():
            return True
    return any(low <= values.min() and values.max() <= high for low, high in _DATE_SPANS)
