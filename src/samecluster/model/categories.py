"""Categories travel as float codes, which depend on a value's text alone."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal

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


def _text_of(value: object) -> str:
    if isinstance(value, Decimal):  # a number, whatever digits its type keeps
        return f"{value.normalize():f}"
    return "" if value is None else str(value)


def distinct_texts(values: Iterable[object]) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct values as text, with "" for None, and each value's place among them."""
    known: dict[str, int] = {}
    places = [known.setdefault(_text_of(value), len(known)) for value in values]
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
