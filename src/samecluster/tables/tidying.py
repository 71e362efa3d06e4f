"""Take from a column of written numbers what stands around their digits."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from samecluster.tables.cells import matches, text_bytes
from samecluster.tables.spelling import CURRENCY, FLAGGED, SPACE

_SIGN_RULES = (
    ("−", "-"),
    (f"^([-+(]*){CURRENCY}{SPACE}*", r"\1"),
    (f"{SPACE}*{CURRENCY}([-)]?)$", r"\1"),
    (r"^\((.*)\)$", r"-\1"),
    ("^(.*[0-9])-$", r"-\1"),
    (f"{SPACE}*%$", "e-2"),  # shifting the exponent rounds once; dividing would round twice
)


def plain_signs(cells: pa.Array) -> pa.Array:
    """Rewrite currency, percent and accountants' signs, leaving digits and marks alone."""
    if re.search(rb"[$%()\x80-\xff]", text_bytes(cells)) or matches(cells, "-$").any():
        for pattern, replacement in _SIGN_RULES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def without_flags(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, f"^{FLAGGED}$", r"\1")
