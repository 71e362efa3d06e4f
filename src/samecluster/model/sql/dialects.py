"""What the databases write differently. In each template, {0} is a column or an expression."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from samecluster.errors import InputError


def number(value: float) -> str:
    """The exponent makes it a float, and not a decimal, in DuckDB."""
    text = np.format_float_scientific(value, trim="-")
    return f"({text})" if text.startswith("-") else text


def _quoted(text: str, quote: str) -> str:
    if "\0" in text or text.encode("utf-8", "ignore").decode() != text:
        raise InputError(f"{text!r} holds a character that SQL cannot.")
    return quote + text.replace(quote, quote * 2) + quote


@dataclass(frozen=True, kw_only=True)
class Dialect:
    name: str
    most_bytes: int
    quote: str = '"'
    least: str = "LEAST"
    greatest: str = "GREATEST"
    # A column as a float, with NULL for the dialect's other form of blank.
    as_number: str = "NULLIF(CAST({0} AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))"
    # A column as text that is compared byte for byte, whatever collation the column has.
    as_text: str
    is_typed: str  # whether a cell is a number or a moment whose text the database makes up
    # Whether text with a zone is the moment {1}, given in UTC with the fraction of a second {2}.
    is_instant: str
    infinities: tuple[str, str]  # as text
    has_escapes: bool = False  # whether a backslash in a string depends on the server's settings
    ignores_case: bool = True  # in the names of columns
    has_lists: bool = False
    prints_floats_whole: bool = True  # whether a float's text has all the digits that it needs
    refuses_underflow: bool = False
    mixes_types: bool = False  # whether a column of numbers may hold any text

    def column(self, name: str) -> str:
        return _quoted(name, self.quote)

    def string(self, text: str) -> str:
        if self.has_escapes and "\\" in text:
            return "E" + _quoted(text.replace("\\", "\\\\"), "'")
        return _quoted(text, "'")

    def is_among(self, text: str, options: Iterable[str]) -> str:
        return f"{text} IN ({', '.join(map(self.string, sorted(options)))})"


# It admits no month or hour that would make PostgreSQL end the query.
_ZONED = (
    "^[1-9][0-9]{{3}}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])[ T](?:[01][0-9]|2[0-3])"
    "(?::[0-5][0-9]){{2}}(?:[.][0-9]+)?(?:Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])*)$"
)
_INSTANT = " AS TIMESTAMPTZ) = TIMESTAMPTZ '{1}{2}+00'"
# SQLite reads a zone only as +HH:MM, and rounds a fraction, so the parts are compared apart.
_ZONE = "REPLACE(REPLACE(LTRIM(SUBSTR({0}, 20), '.0123456789'), 'Z', '+00'), ':', '')"

# Python also strips a few rarer spaces. Listing them in every test would bloat the expression.
_PADDING = 9, 10, 11, 12, 13, 32, 0xA0, 0x2003, 0x2009, 0x202F, 0x3000
_TRIMMED = "COALESCE(TRIM(CAST({0} AS TEXT), PADDING), '') COLLATE \"C\""

DIALECTS = {
    "sqlite": Dialect(
        name="SQLite",
        most_bytes=1_000_000,
        quote="`",  # it would take a double-quoted name that it cannot find for a string
        least="MIN",
        greatest="MAX",
        # A cast alone makes 0 of any text. The comparison converts only what is wholly a number.
        as_number="CASE {0} WHEN CAST({0} AS NUMERIC) THEN {0} * 1e0 END",
        # A function's result has no collation.
        as_text=f"COALESCE(TRIM({{0}}, CHAR({','.join(map(str, _PADDING))})), '')",
        mixes_types=True,
        is_typed="TYPEOF({0}) = 'real'",
        is_instant=(
            f"DATETIME(SUBSTR({{0}}, 1, 19) || SUBSTR({_ZONE}, 1, 3) || ':' || "
            f"SUBSTR({_ZONE} || '00', 4, 2)) = '{{1}}' "
            "AND CAST('0' || SUBSTR({0}, 20) AS REAL) = CAST('0{2}' AS REAL)"
        ),
        infinities=("Inf", "-Inf"),
        prints_floats_whole=False,
    ),
    "duckdb": Dialect(
        name="DuckDB",
        as_text=_TRIMMED.replace("PADDING", " || ".join(f"CHR({code})" for code in _PADDING)),
        most_bytes=4_000_000,
        is_typed="REGEXP_MATCHES(TYPEOF({0}), '^(FLOAT|DOUBLE|DECIMAL|TIME|DATE)')",
        is_instant=f"TRY_CAST(REGEXP_EXTRACT({{0}}, '{_ZONED}'){_INSTANT}",
        infinities=("inf", "-inf"),
        has_lists=True,
    ),
    "postgresql": Dialect(
        name="PostgreSQL",
        as_text=_TRIMMED.replace("PADDING", "E'" + "".join(f"\\u{x:04x}" for x in _PADDING) + "'"),
        most_bytes=4_000_000,
        is_typed="CAST(PG_TYPEOF({0}) AS TEXT) ~ '^(real|double|numeric|time|date)'",
        is_instant=f"CAST(SUBSTRING({{0}} FROM '{_ZONED}'){_INSTANT}",
        infinities=("Infinity", "-Infinity"),
        has_escapes=True,
        ignores_case=False,
        refuses_underflow=True,
    ),
}
