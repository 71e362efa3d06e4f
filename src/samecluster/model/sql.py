"""A model as one SQL expression for the cluster id."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from samecluster.errors import InputError
from samecluster.model.categories import BLANK, BLANK_SPELLINGS, OTHER, code_of, name_of
from samecluster.model.parameters import one_of
from samecluster.model.sample import FittedModel

_MOST_ARGUMENTS = 100  # of one call, which every dialect allows
_MOST_TERMS = 3_000  # four are added at a time, and an expression may nest 1,000 deep
_DOMAINS = {"log": "<= 0", "log1p": "<= -1", "sqrt": "< 0"}
_FUNCTIONS = {"log": "LN({})", "log1p": "LN(1 + {})", "sqrt": "SQRT({})", "asinh": "ASINH({})"}


@dataclass(frozen=True)
class _Dialect:
    name: str
    quote: str
    least: str
    greatest: str
    number: str  # a column as a float, with NULL for the dialect's other form of blank
    most_bytes: int
    has_escapes: bool = False  # whether a backslash in a string depends on the server's settings
    ignores_case: bool = True
    has_lists: bool = False  # DuckDB would plan the least score again for each WHEN


_NOT_NAN = "NULLIF(CAST({} AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))"
DIALECTS = {
    # SQLite would take a double-quoted name that it cannot find for a string.
    "sqlite": _Dialect("SQLite", "`", "MIN", "MAX", "CAST(NULLIF({}, '') AS REAL)", 1_000_000),
    "duckdb": _Dialect("DuckDB", '"', "LEAST", "GREATEST", _NOT_NAN, 4_000_000, has_lists=True),
    "postgresql": _Dialect(
        "PostgreSQL", '"', "LEAST", "GREATEST", _NOT_NAN, 4_000_000, True, False
    ),
}


def _number(value: float) -> str:
    """The exponent makes it a float, and not a decimal, in DuckDB."""
    text = np.format_float_scientific(value, trim="-")
    return f"({text})" if text.startswith("-") else text


def _sum(terms: Sequence[str]) -> str:
    """In the order of `predict`: pairs, pairs of pairs, then from first to last."""
    for _ in range(2):
        terms = [f"({' + '.join(terms[i : i + 2])})" for i in range(0, len(terms), 2)]
    return " + ".join(terms)


class _Writer:
    def __init__(self, fitted: FittedModel, dialect: _Dialect) -> None:
        self._fitted, self._model, self._dialect = fitted, fitted.model, dialect
        self._layout, self._transforms = fitted.model.layout, dict(fitted.model.layout.transforms)
        names = fitted.column_names
        if dialect.ignores_case and len({name.lower() for name in names}) < len(names):
            raise InputError(f"{dialect.name} cannot tell apart columns that differ only in case.")
        self._columns = [self._quoted(name, dialect.quote) for name in names]

    def _quoted(self, text: str, quote: str) -> str:
        if "\0" in text or text.encode("utf-8", "ignore").decode() != text:
            raise InputError(f"{text!r} holds a character that SQL cannot.")
        return quote + text.replace(quote, quote * 2) + quote

    def _string(self, text: str) -> str:
        if self._dialect.has_escapes and "\\" in text:
            return "E" + self._quoted(text.replace("\\", "\\\\"), "'")
        return self._quoted(text, "'")

    def _spellings(self, column: int, code: float) -> list[str]:
        if code == BLANK:
            return list(BLANK_SPELLINGS)
        name = name_of(code, {})
        found = [name, f"{name}.0", f"{name}.00"] if code == int(code) else [name, f"{name}0"]
        if code in (0, 1):
            truth = str(bool(code))
            return [*found, truth, truth.lower(), truth.upper()]
        text = self._fitted.categories.get(column, {}).get(code)
        if text is None:
            return found
        forms = text, unicodedata.normalize("NFD", text), f"{text} 00:00:00"
        return sorted({form for form in forms if code_of(form) == code})

    def _is_among(self, column: int, codes: Sequence[float]) -> str:
        spellings = (self._string(each) for code in codes for each in self._spellings(column, code))
        return (
            f"COALESCE(TRIM(CAST({self._columns[column]} AS TEXT)), '') IN ({', '.join(spellings)})"
        )

    def _indicator(self, column: int, code: float) -> str:
        levels = self._layout.levels(column).tolist()
        if len(levels) == 1 or code not in levels:
            return _number(float(code in levels))
        if code == OTHER:
            return f"CASE WHEN {self._is_among(column, levels[:-1])} THEN 0e0 ELSE 1e0 END"
        return f"CASE WHEN {self._is_among(column, [code])} THEN 1e0 ELSE 0e0 END"

    def _clipped(self, column: int) -> str:
        """A number before its transform. Fills lie within the bounds, so they can come first."""
        value, box = self._dialect.number.format(self._columns[column]), self._model.space.box
        if self._layout.fills is not None:
            value = f"COALESCE({value}, {_number(self._layout.fills[column])})"
        for function, side in zip(
            (self._dialect.greatest, self._dialect.least), box or (), strict=False
        ):
            if np.isfinite(side[column]):
                value = f"{function}({value}, {_number(side[column])})"
        return value

    def _numeric(self, column: int, scale: float) -> str:
        value, (kind, _, cofactor) = (
            self._clipped(column),
            self._transforms.get(column, "").partition(":"),
        )
        if kind:
            value = _FUNCTIONS[kind].format(
                f"{value} / {_number(float(cofactor))}" if cofactor else value
            )
        return value if scale == 1 else f"{value} / {_number(scale)}"

    def _unscorable(self) -> Iterator[str]:
        """The rows that `predict` would refuse."""
        for column, name in enumerate(self._columns):
            if self._layout.fills is None and column in self._layout.categorical:
                yield self._is_among(column, [BLANK])
            elif self._layout.fills is None:
                yield f"{self._dialect.number.format(name)} IS NULL"
            if outside := _DOMAINS.get(self._transforms.get(column, "")):
                yield f"{self._clipped(column)} {outside}"

    def _require_room(self, n_bytes: int, n_terms: int = 0) -> None:
        if n_bytes > self._dialect.most_bytes or n_terms > _MOST_TERMS:
            raise InputError(
                f"This model is too large for one {self._dialect.name} expression: it needs at "
                f"least {n_bytes:,} bytes, and {len(self._layout.sources):,} terms a centre. The "
                f"limits are {self._dialect.most_bytes:,} and {_MOST_TERMS:,}. Use predict, or a "
                "vector index."
            )

    def _features(self) -> list[str]:
        model, outputs = self._model, self._layout.outputs.tolist()
        self._require_room(20 * model.points.size, len(outputs))
        scales = np.ones(len(outputs)) if model.scales is None else model.scales
        features = [
            self._numeric(int(column), scale)
            if np.isnan(code)
            else self._indicator(int(column), code)
            for (column, code), scale in zip(outputs, scales, strict=True)
        ]
        if model.projection is None:
            return features
        self._require_room(4 * model.points.size * sum(map(len, features)))
        return [
            _sum(
                [
                    f"{feature} * {_number(weight)}"
                    for feature, weight in zip(features, row, strict=True)
                ]
            )
            for row in model.projection
        ]

    def _first_least(self, scores: list[str]) -> str:
        if self._dialect.has_lists:
            listed = "[" + ",\n    ".join(scores) + "]"
            return f"(LIST_POSITION({listed}, LIST_MIN({listed})) - 1)"
        least = scores
        while len(least) > 1:
            groups = (least[i : i + _MOST_ARGUMENTS] for i in range(0, len(least), _MOST_ARGUMENTS))
            least = [f"{self._dialect.least}({', '.join(g)})" if g[1:] else g[0] for g in groups]
        choices = "".join(f"\n    WHEN {score} THEN {j}" for j, score in enumerate(scores))
        return f"CASE {least[0]}{choices}\n  END"

    def expression(self) -> str:
        features, points = self._features(), self._model.points
        self._require_room(2 * len(points) * sum(map(len, features)))
        # A row's length does not change which cosine is greatest.
        term = "{0} * -{1}" if self._model.space.is_spherical else "({0} - {1}) * ({0} - {1})"
        scores = [
            _sum([term.format(f, _number(value)) for f, value in zip(features, point, strict=True)])
            for point in points
        ]
        text = self._first_least(scores)
        if guards := "".join(f"\n  WHEN {test} THEN NULL" for test in self._unscorable()):
            text = f"CASE{guards}\n  ELSE {text}\nEND"
        self._require_room(len(text.encode()))
        return text


def to_sql(fitted: FittedModel, dialect: str) -> str:
    dialect = "postgresql" if dialect == "postgres" else dialect
    return _Writer(fitted, DIALECTS[one_of("dialect", dialect, *DIALECTS)]).expression()
