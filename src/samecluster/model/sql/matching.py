"""Tests, in SQL, of which category a cell has.

SQL cannot compute a code. So this lists the ways in which a database may show a category, and
keeps those that the column's `Coding` takes for it. The rule itself is not written a second time.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from samecluster.model.blank_codes import Code
from samecluster.model.categories import BLANK_SPELLINGS, LONG_NUMBER, code_of, name_of, value_of
from samecluster.model.coding import Cell, Coding
from samecluster.model.sql.dialects import Dialect, number

_INSTANT = re.compile(r"(?P<second>.{19})(?P<fraction>\.\d+)?\+00:00")
_SHOWN_PLAINLY = 1e-4, 1e6  # no database gives a number of such a size an exponent


def _floats(name: str) -> set[float]:
    """The floats that may store the number with this name, if it is one."""
    value = value_of(name)
    if value is None or value.name != name_of(value.code, {}):
        return set()
    with np.errstate(over="ignore"):
        narrow = np.float32(name)
    found = value.code, float(name), float(narrow), float(np.format_float_scientific(narrow))
    return set(filter(math.isfinite, found))


def _spellings(name: str) -> Iterator[str]:
    """What a category might look like as text, but for zeros at the end of a fraction."""
    yield from (name, unicodedata.normalize("NFD", name))
    if (value := value_of(name)) is None:
        return
    yield value.name
    if value.code in (0, 1):
        truth = str(bool(value.code))
        yield from (truth, truth.lower(), truth.upper(), "0", "-0", "1")
    if ":" in value.name or "-" in value.name[1:5]:
        moment = value.name if ":" in value.name else f"{value.name} 00:00:00"
        yield from (moment, moment.replace(" ", "T"))
    for each in _floats(value.name) | _floats(name):
        yield (plain := np.format_float_positional(each, trim="-"))
        yield re.sub(r"^(-?)0\.", r"\1.", plain)  # as DuckDB shows a DECIMAL(2, 2)
        if each and not _SHOWN_PLAINLY[0] <= abs(each) < _SHOWN_PLAINLY[1]:
            yield from (np.format_float_scientific(each, trim="-", exp_digits=n) for n in (1, 2))


class Matcher:
    """Of one categorical column. `blanks` are its codes in `missing_values`."""

    def __init__(
        self, dialect: Dialect, column: str, coding: Coding, blanks: Collection[Code]
    ) -> None:
        self._dialect = dialect
        self._column = column
        self._text = dialect.as_text.format(column)
        names = (code if isinstance(code, str) else name_of(code, {}) for code in blanks)
        codes = (code_of(code) if isinstance(code, str) else code for code in blanks)
        self._blanks = dict(zip(codes, names, strict=True))
        self._coding = replace(coding, known={**coding.known, **self._blanks})

    def _code(self, text: str, is_typed: bool) -> float:
        if not is_typed:
            return self._coding.category_of(Cell(code_of(text), text, False)).code
        value = value_of(re.sub(r"^(-?)\.", r"\g<1>0.", text))
        if value is None:
            return math.nan
        stored = value.code
        if not self._coding.by_value and stored not in self._coding.known:
            with np.errstate(over="ignore"):  # a model of release 1.1 holds a float32 widened
                stored = float(np.float32(stored))
        return self._coding.category_of(Cell(stored, value.name, True)).code

    def _by_text(self, codes: Collection[float], is_typed: bool) -> str:
        whole = set()
        stems = set()  # any zeros may follow these
        instants = []
        for code in codes:
            name = self._coding.known[code]
            for text in _spellings(name):
                stem = text.rstrip("0") if "." in text else f"{text}."
                padded = (stem + "0" * n for n in range(1, 4))
                if self._code(text, is_typed) != code:
                    continue
                whole.add(text)
                if all(self._code(each, is_typed) == code for each in padded):
                    stems.add(stem)
            value = value_of(name) if is_typed or self._coding.by_value else None
            if value and (instant := _INSTANT.fullmatch(value.name)):
                instants.append(self._dialect.is_instant.format(self._text, *instant.groups("")))
        tests = [self._dialect.is_among(self._text, whole)] if whole else []
        if stems:
            tests.append(self._dialect.is_among(f"RTRIM({self._text}, '0')", stems))
        return " OR ".join(tests + instants) or "1 = 0"

    def _numbers(self, codes: Collection[float]) -> list[float]:
        stored = (each for code in codes for each in _floats(self._coding.known[code]))
        return sorted({each for each in stored if self._code(repr(each), True) in codes})

    def is_among(self, codes: Collection[float]) -> str:
        """Whether a cell has one of these codes. It is not true for any other, and may be NULL."""
        as_text = self._by_text(codes, False)
        if not self._dialect.prints_floats_whole:
            numbers = self._numbers(codes)
            are_plain = all(each.is_integer() and abs(each) < LONG_NUMBER for each in numbers)
            listed = ", ".join(map(number, numbers))
            typed = as_text if are_plain else f"{self._column} IN ({listed})"
        elif any(self._is_respelled(code) for code in codes):
            typed = self._by_text(codes, True)
        else:
            typed = as_text
        if typed == as_text:
            return f"({as_text})"
        is_typed = self._dialect.is_typed.format(self._column)
        return f"CASE WHEN {is_typed} THEN {typed} ELSE {as_text} END"

    def _is_respelled(self, code: float) -> bool:
        """Whether a typed cell could show this category otherwise than text does."""
        name = self._coding.known[code]
        return value_of(name) is not None and name not in ("true", "false")

    def is_blank(self) -> str:
        blank = self._dialect.is_among(self._text, [*BLANK_SPELLINGS, "-nan"])
        return f"({blank} OR {self.is_among(self._blanks)})" if self._blanks else blank

    def is_infinite(self) -> str | None:
        """None unless the column is one of numbers, where `predict` refuses an infinity."""
        names = self._coding.known.keys() - self._blanks.keys()
        if names and all(_floats(self._coding.known[code]) for code in names):
            return self._dialect.is_among(self._text, self._dialect.infinities)
        return None
