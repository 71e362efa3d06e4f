"""What a category is. Each travels as a float code, which depends on its text alone.

`code_of` takes a text as it is written. `value_of` takes it as the number or moment that it
spells, so that every program's spelling of one value has one code.
"""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats

# Text hashes to a code from 2⁶⁰ to 2⁶¹. A number is its own code, so that 3, 3.0 and "3" agree.
_FIRST_HASH = float(1 << 60)
BLANK, OTHER = 4 * _FIRST_HASH, 8 * _FIRST_HASH
FEW_VALUES = 100  # categorical="auto" leaves out a column with more

# What pandas, R, spreadsheets and databases write for no value. "None" and "-" stay categories.
BLANK_SPELLINGS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N")
LONG_NUMBER = 1e15  # from here on, a whole number is text
_TRUTHS = {"false": 0.0, "true": 1.0}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.0+|\.[0-9]*[1-9])?")
# Programs differ in whether they write a date's midnight, and a time's fraction of zero.
_IDLE_CLOCK = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?$|(?<=\d:\d\d:\d\d)\.0+$")
# Numbers and moments as programs write them. "007" and "1e3" are more likely to be codes.
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(?P<fraction>\.[0-9]+)?(?P<exponent>[eE][-+][0-9]+)?")
_MOST_MEANT_DIGITS = 11
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_MOMENT = re.compile(
    rf"(?:(?P<day>{_DAY.pattern})[ T])?(?P<clock>[0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}})"
    r"(?:\.(?P<fraction>[0-9]{1,9}))?(?P<zone>Z|[+-][0-9]{2}(?::?[0-9]{2}){0,2})?"
)


class Category(NamedTuple):
    code: float
    name: str


def _tidy(text: str) -> str:
    text = _IDLE_CLOCK.sub("", unicodedata.normalize("NFC", text.strip()))
    return text.lower() if text.lower() in _TRUTHS else text


def code_of(text: str) -> float:
    """NaN for a blank. Padding and the coding of accents do not count; case does."""
    text = _tidy(text)
    if text in BLANK_SPELLINGS:
        return math.nan
    if text in _TRUTHS:
        return _TRUTHS[text]
    if _NUMBER.fullmatch(text):
        return float(text) + 0.0
    digest = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return _FIRST_HASH + 256.0 * (int.from_bytes(digest, "little") >> 12)


def codes_of(texts: Iterable[str]) -> Floats:
    return np.array([code_of(text) for text in texts], dtype=np.float64)


def _without_idle_zeros(digits: str) -> str:
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _unwidened(number: float) -> float:
    """A float32's 0.1 shows as 0.10000000149011612 in a wider type, and is 0.1 all the same."""
    if number.is_integer() or float(f"{number:.{_MOST_MEANT_DIGITS}g}") == number:
        return number
    narrow = np.float32(number)
    return float(np.format_float_scientific(narrow)) if float(narrow) == number else number


def _moment_name(moment: re.Match[str]) -> str | None:
    """As Python writes it, with six or nine decimals or none. One with a zone is put in UTC."""
    day, clock, digits, zone = moment.groups("")
    digits = digits.rstrip("0")
    fraction = "." + digits.ljust(6 if len(digits) <= 6 else 9, "0") if digits else ""
    if not zone:
        return f"{day} {clock}{fraction}".lstrip()
    try:
        instant = datetime.fromisoformat(f"{day} {clock}{zone}").astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return f"{instant.replace(tzinfo=None)}{fraction}+00:00"


def value_of(text: str) -> Category | None:
    """The number, Boolean, date or time that a text spells, or None if it spells none."""
    text = _tidy(text)
    name = text if text in _TRUTHS or _DAY.fullmatch(text) else None
    if decimal := _DECIMAL.fullmatch(text):
        number = float(text) + 0.0
        is_float = decimal["exponent"] or repr(number) == text  # its own code, at any size
        if is_float or abs(number) < LONG_NUMBER:
            number = _unwidened(number)
            return Category(number, name_of(number, {})) if math.isfinite(number) else None
        name = _without_idle_zeros(text)
    elif moment := _MOMENT.fullmatch(text):
        name = _moment_name(moment)
    return None if name is None else Category(code_of(name), name)


def are_versions(texts: Iterable[str]) -> bool:
    """Whether a final zero is meant, as in 3.9 and 3.10. A program pads all its numbers alike."""
    decimals = filter(None, (_DECIMAL.fullmatch(text.strip()) for text in texts))
    fractions = {each["fraction"] or "" for each in decimals if not each["exponent"]}
    is_padded = any(each.endswith("0") and each.strip(".0") for each in fractions)
    return is_padded and len(set(map(len, fractions))) > 1


def text_of(value: object) -> str:
    if isinstance(value, Decimal):  # a number, whatever digits its type keeps
        return _without_idle_zeros(f"{value:f}")
    return "" if value is None else str(value)


def distinct_texts(values: Iterable[object]) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct values as text, with "" for None, and each value's place among them."""
    known: dict[str, int] = {}
    places = [known.setdefault(text_of(value), len(known)) for value in values]
    return list(known), np.array(places, np.intp)


def has_few_values(texts: Iterable[str]) -> bool:
    found = codes_of(texts)
    return 0 < len(np.unique(found[~np.isnan(found)])) <= FEW_VALUES


def names_by_code(texts: Iterable[str]) -> dict[float, str]:
    """One spelling for each code, whatever the order of the texts. Numbers need none."""
    tidy = sorted({_tidy(text) for text in texts})
    return {code_of(text): text for text in tidy if not _NUMBER.fullmatch(text)}


def name_of(code: float, names: Mapping[float, str]) -> str:
    special = {BLANK: "(blank)", OTHER: "(other)"}
    return special.get(code) or names.get(code) or repr(float(code)).removesuffix(".0")
