"""How numbers and missing values are spelled. The patterns suit both `re` and Arrow's RE2."""

import re
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from samecluster.errors import option
from samecluster.model.categories import has_few_values
from samecluster.numerals import MISSING
from samecluster.tables.cells import matches, text_bytes
from samecluster.tables.options import GROUP_MARKS

CURRENCY = "[$€£¥₹₩₽₺₪฿]"
SPACE = "[ \u00a0\u202f\u2009]"
# Statistical offices mark a value or a blank as provisional, estimated or the like: 8.1 p, 8.1*.
_FLAG = rf"{SPACE}+(?:[a-z]{{1,3}}|[A-Z])|{SPACE}*(?:[*†‡]+|[(\[][a-zA-Z]{{1,3}}[)\]])"
FLAGGED = rf"\s*([-+−]?[0-9.,{GROUP_MARKS}]*[0-9]|:|\.\.)({_FLAG})\s*"


_SIGN_RULES = (
    ("−", "-"),
    (f"^([-+(]*){CURRENCY}{SPACE}*", r"\1"),
    (f"{SPACE}*{CURRENCY}([-)]?)$", r"\1"),
    (r"^\((.*)\)$", r"-\1"),
    ("^(.*[0-9])-$", r"-\1"),
    (f"{SPACE}*%$", "e-2"),  # shifting the exponent rounds once; dividing would round twice
)


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def unsigned_number(decimal: str) -> str:
    """Digits with this decimal mark, and thousands only in their proper places."""
    western = f"[1-9][0-9]{{0,2}}(?:[{other_mark(decimal)}{GROUP_MARKS}][0-9]{{3}})+"
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = f"(?:[0-9]+|{western}{indian})"
    return f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"


_NUMBER = re.compile(
    f'"?[(]?[-+−]?(?:{CURRENCY}{SPACE}*[-+−(]?)?'
    f"(?:{unsigned_number('.')}|{unsigned_number(',')}|(?i:inf|infinity))"
    f'(?:{SPACE}*(?:{CURRENCY}|%))?[-)]?"?'
)
_MONTH = r"(?:\d\d?|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:(?<=[a-z])[a-z]*)?"
_DAY = rf"\d{{4}}[-/.]{_MONTH}[-/.]\d\d?|(?:\d\d?[-/. ]+{_MONTH}|{_MONTH} \d\d?,)[-/. ]+\d\d(\d\d)?"
_DATE = re.compile(rf"(?i)(?:{_DAY})(?:[ T]\d.*)?")


def are_categories(texts: Collection[str]) -> bool:
    """Whether "auto" takes a column. A date is none, since text may spell it in many ways."""
    dates = sum(_DATE.fullmatch(text.strip()) is not None for text in texts)
    return has_few_values(texts) and 2 * dates <= sum(not is_missing(text) for text in texts)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether a cell is meant as a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def without_flag(cell: str) -> str:
    return re.sub(f"^{FLAGGED}$", r"\1", cell).strip()


def advice_on_flags(cell: str) -> str:
    """A sentence to add to a message, if the cell is a number with a flag."""
    advice = f" If such marks are flags, not units, add {option('strip_flags', True)}."
    return advice if re.fullmatch(FLAGGED, cell) else ""


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def plain_signs(cells: pa.Array) -> pa.Array:
    """Rewrite currency, percent and accountants' signs, leaving digits and marks alone."""
    if re.search(rb"[$%()\x80-\xff]", text_bytes(cells)) or matches(cells, "-$").any():
        for pattern, replacement in _SIGN_RULES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def without_flags(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, f"^{FLAGGED}$", r"\1")
