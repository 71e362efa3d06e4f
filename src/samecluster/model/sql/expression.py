"""The steps of a model's space, and the choice of the nearest centre, in SQL."""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.model.blank_codes import Code, as_stored
from samecluster.model.categories import BLANK, OTHER
from samecluster.model.coding import Coding
from samecluster.model.sample import FittedModel
from samecluster.model.sql.dialects import Dialect, number
from samecluster.model.sql.matching import Matcher
from samecluster.numerals import MISSING

_MOST_ARGUMENTS = 100  # of one call, which every dialect allows
_MOST_TERMS = 3_000  # four are added at a time, and an expression may nest 1,000 deep
_MOST_TERMS_WRITTEN_OUT = 500  # past this, DuckDB takes longer to plan them than to loop over lists
_DOMAINS = {"log": "<= 0", "log1p": "<= -1", "sqrt": "< 0"}
_FUNCTIONS = {"log": "LN({})", "log1p": "LN(1 + {})", "sqrt": "SQRT({})", "asinh": "ASINH({})"}
_LARGEST = sys.float_info.max
# Adding one of these and taking it away again turns what is far smaller into 0, and leaves
# alone what is 2⁵³ times larger. The rest can be scaled, or squared, without underflow.
_TINY_VALUE = 1e-250
_TINY_OFFSET = 1e-145


class _Choice(NamedTuple):
    """An indicator, as the constant that it is in each case. NaN is a blank that is skipped."""

    cases: tuple[tuple[str, float], ...]
    otherwise: float

    def __str__(self) -> str:
        def shown(value: float) -> str:
            return "NULL" if math.isnan(value) else number(value)

        cases = "".join(f" WHEN {test} THEN {shown(value)}" for test, value in self.cases)
        text = f"CASE{cases} ELSE {shown(self.otherwise)} END" if cases else shown(self.otherwise)
        return f"CAST({text} AS DOUBLE PRECISION)"  # PostgreSQL's constants are decimals

    def squared_from(self, center: float) -> "_Choice":
        def squared(value: float) -> float:
            return 0.0 if math.isnan(value) else (value - center) * (value - center)

        return _Choice(tuple((test, squared(x)) for test, x in self.cases), squared(self.otherwise))


_Feature = str | _Choice


def _sum(terms: Sequence[str]) -> str:
    """In the order of `predict`: pairs, pairs of pairs, then from first to last."""
    for _ in range(2):
        terms = [f"({' + '.join(terms[i : i + 2])})" for i in range(0, len(terms), 2)]
    return " + ".join(terms)


def _in_fours(items: Sequence[str]) -> str:
    padded = [*items, *["0e0"] * (-len(items) % 4)]
    fours = (f"[{', '.join(padded[i : i + 4])}]" for i in range(0, len(padded), 4))
    return f"[{', '.join(fours)}]"


class Writer:
    def __init__(self, fitted: FittedModel, dialect: Dialect) -> None:
        names = fitted.column_names
        if dialect.ignores_case and len({name.lower() for name in names}) < len(names):
            raise InputError(f"{dialect.name} cannot tell apart columns that differ only in case.")
        self._dialect = dialect
        self._model = model = fitted.model
        self._space = space = model.space
        self._layout = model.layout
        self._transforms = dict(model.layout.transforms)
        self._columns = [dialect.column(name) for name in names]
        ones = np.ones(len(model.layout.sources))
        self._scales = ones if space.scales is None else space.scales
        self._stretches = ones if space.stretches is None else space.stretches
        self._matchers = {
            c: Matcher(dialect, self._columns[c], Coding.of_model(fitted, c), self._blank_codes(c))
            for c in model.layout.categorical
        }

    def _blank_codes(self, column: int) -> tuple[Code, ...]:
        return () if self._space.codes is None else self._space.codes.of_column(column)

    def _without_tiny(self, value: str, tiny: float) -> str:
        if not self._dialect.refuses_underflow:
            return value
        return f"({value} + {number(tiny)} - {number(tiny)})"

    def _indicator(self, column: int, code: float, stretch: float) -> _Choice:
        matcher = self._matchers[column]
        levels = self._layout.levels(column).tolist()
        cases = [(matcher.is_blank(), math.nan)] if self._space.skips_blanks else []
        if len(levels) == 1 or code not in levels:
            return _Choice(tuple(cases), stretch * (code in levels))
        sought = [each for each in levels if each != OTHER] if code == OTHER else [code]
        inside, outside = (0.0, stretch) if code == OTHER else (stretch, 0.0)
        if BLANK in sought:
            sought.remove(BLANK)
            cases.append((matcher.is_blank(), inside))
        if sought:
            cases.append((matcher.is_among(sought), inside))
        return _Choice(tuple(cases), outside)

    def _raw(self, column: int) -> str:
        """A number, with NULL for a blank, coded or not."""
        name = self._columns[column]
        value = self._dialect.as_number.format(name)
        codes = self._blank_codes(column)
        if numbers := [x for code in codes if not isinstance(code, str) for x in as_stored(code)]:
            value = f"CASE WHEN {value} NOT IN ({', '.join(map(number, numbers))}) THEN {value} END"
        if texts := [code for code in codes if isinstance(code, str)]:
            is_coded = self._dialect.is_among(self._dialect.as_text.format(name), texts)
            value = f"CASE WHEN NOT ({is_coded}) THEN {value} END"
        return value

    def _clipped(self, column: int) -> str:
        """A number before its transform. Fills lie within the bounds, so they can come first."""
        value = raw = self._raw(column)
        if self._dialect.mixes_types and not self._space.allows_blanks:  # it is checked apart
            value = f"CAST({self._columns[column]} AS REAL)"
        if self._layout.fills is not None:
            value = f"COALESCE({value}, {number(self._layout.fills[column])})"
        functions = self._dialect.greatest, self._dialect.least
        for function, side in zip(functions, self._space.box or (), strict=False):
            if np.isfinite(side[column]):
                value = f"{function}({value}, {number(side[column])})"
        if self._space.skips_blanks and value != raw:  # GREATEST and LEAST pass over a NULL
            return f"CASE WHEN {raw} IS NOT NULL THEN {value} END"
        return value

    def _transformed(self, column: int) -> str:
        value = self._clipped(column)
        kind, _, cofactor = self._transforms.get(column, "").partition(":")
        if cofactor:
            value = f"{self._without_tiny(value, _TINY_VALUE)} / {number(float(cofactor))}"
        return _FUNCTIONS[kind].format(value) if kind else value

    def _numeric(self, column: int, scale: float, stretch: float) -> str:
        if stretch == 0:
            return "CAST(0e0 AS DOUBLE PRECISION)"
        value = self._transformed(column)
        steps = f" / {number(scale)}" * (scale != 1) + f" * {number(stretch)}" * (stretch != 1)
        if steps or self._space.is_spherical or self._space.projection is not None:
            value = self._without_tiny(value, _TINY_VALUE)
        return value + steps

    def _largest_feature(self) -> float:
        """Up to this size, no score overflows."""
        width = self._model.points.shape[1]
        projection = self._space.projection
        gain = 1.0 if projection is None else float(np.abs(projection).sum(axis=1).max())
        room = _LARGEST / width if self._space.is_spherical else math.sqrt(_LARGEST / width)
        return room / max(gain, 1.0) / 2

    def _refused_number(self, column: int, output: int, room: float) -> Iterator[str]:
        raw = self._raw(column)
        value = self._transformed(column)
        stretch = float(self._stretches[output])
        largest = (
            min(room * float(self._scales[output]) / stretch, _LARGEST) if stretch else _LARGEST
        )
        is_plain = column not in self._transforms and self._space.box is None
        is_small = f"ABS({raw}) <= {number(largest if is_plain else _LARGEST)}"
        yield f"({is_small}) IS {'FALSE' if self._space.allows_blanks else 'NOT TRUE'}"
        if self._space.allows_blanks and self._dialect.mixes_types:  # other text is no blank
            name, codes = self._columns[column], self._blank_codes(column)
            text = self._dialect.as_text.format(name)
            is_coded = self._dialect.is_among(text, (x for x in codes if isinstance(x, str)))
            is_blank = self._dialect.is_among(f"LOWER({text})", MISSING)
            is_no_number = f"{self._dialect.as_number.format(name)} IS NULL"
            yield f"{is_no_number} AND NOT ({is_blank} OR {is_coded})"
        if outside := _DOMAINS.get(self._transforms.get(column, "")):
            yield f"{self._clipped(column)} {outside}"
        if not is_plain and self._transforms.get(column, "sqrt") == "sqrt":  # no logarithm is large
            yield f"ABS({value}) > {number(largest)}"

    def _refused(self) -> Iterator[str]:
        """The rows that `predict` would refuse. Each test may rest on those before it."""
        room = self._largest_feature()
        for output in np.flatnonzero(self._layout.is_numeric).tolist():
            yield from self._refused_number(int(self._layout.sources[output]), output, room)
        for matcher in self._matchers.values():
            if not self._space.allows_blanks:
                yield matcher.is_blank()
            if test := matcher.is_infinite():
                yield test

    def _require_room(self, n_bytes: int, n_terms: int = 0) -> None:
        if n_bytes > self._dialect.most_bytes or n_terms > _MOST_TERMS:
            raise InputError(
                f"This model is too large for one {self._dialect.name} expression: it needs at "
                f"least {n_bytes:,} bytes, and {len(self._layout.sources):,} terms a centre. The "
                f"limits are {self._dialect.most_bytes:,} and {_MOST_TERMS:,}. Use predict, or a "
                "vector index."
            )

    def _features(self) -> Sequence[_Feature]:
        model = self._model
        self._require_room(20 * model.points.size, len(self._layout.sources))
        outputs = self._layout.outputs.tolist()
        features = [
            self._numeric(int(column), scale, stretch)
            if math.isnan(code)
            else self._indicator(int(column), code, stretch)
            for (column, code), scale, stretch in zip(
                outputs, self._scales.tolist(), self._stretches.tolist(), strict=True
            )
        ]
        if model.projection is None:
            return features
        self._require_room(len(model.projection) * sum(len(str(each)) for each in features))
        return [
            _sum([f"{each} * {number(weight)}" for each, weight in zip(features, row, strict=True)])
            for row in model.projection
        ]

    def _term(self, feature: str, center: str, is_near_zero: bool = False) -> str:
        if self._space.is_spherical:  # a row's length does not change which cosine is greatest
            return f"({feature}) * -{center}"
        offset = f"({feature} - {center})"
        if is_near_zero:
            offset = self._without_tiny(offset, _TINY_OFFSET)
        square = f"{offset} * {offset}"
        return f"COALESCE({square}, 0e0)" if self._space.skips_blanks else square

    def _score(self, features: Sequence[_Feature], point: Sequence[float]) -> str:
        return _sum(
            [
                str(feature.squared_from(center))
                if isinstance(feature, _Choice) and not self._space.is_spherical
                else self._term(str(feature), number(center), abs(center) < _TINY_OFFSET * 2**53)
                for feature, center in zip(features, point, strict=True)
            ]
        )

    def _nearest_by_loops(self, features: Sequence[_Feature], points: Floats) -> str:
        """Each feature and each centre is written once, as a list."""
        centers = ",\n    ".join(_in_fours(list(map(number, point))) for point in points)
        four = _sum([self._term(f"_pair[1][{i}]", f"_pair[2][{i}]") for i in range(1, 5)])
        score = f"LIST_SUM([{four} FOR _pair IN LIST_ZIP(_row, _centre)])"
        row = _in_fours(list(map(str, features)))
        scores = f"[[{score} FOR _centre IN [\n    {centers}]]\n    FOR _row IN [{row}]]"
        return f"([LIST_POSITION(_scores, LIST_MIN(_scores)) - 1 FOR _scores IN {scores}][1])"

    def _first_least(self, scores: list[str]) -> str:
        if self._dialect.has_lists:  # DuckDB would plan the least score again for each WHEN
            listed = "[" + ",\n    ".join(scores) + "]"
            return f"(LIST_POSITION({listed}, LIST_MIN({listed})) - 1)"
        least = scores
        while len(least) > 1:
            groups = (least[i : i + _MOST_ARGUMENTS] for i in range(0, len(least), _MOST_ARGUMENTS))
            least = [f"{self._dialect.least}({', '.join(g)})" if g[1:] else g[0] for g in groups]
        choices = "".join(f"\n    WHEN {score} THEN {j}" for j, score in enumerate(scores))
        return f"CASE {least[0]}{choices}\n  END"

    def expression(self) -> str:
        features = self._features()
        ids = [j for j in range(len(self._model.centers)) if j not in self._model.closed]
        points = self._model.points[ids]
        n_terms = points.size * (1 if self._space.projection is None else len(self._scales))
        if self._dialect.has_lists and n_terms > _MOST_TERMS_WRITTEN_OUT:
            text = self._nearest_by_loops(features, points)
        else:
            self._require_room(2 * len(points) * sum(len(str(each)) for each in features))
            text = self._first_least([self._score(features, point) for point in points.tolist()])
        if self._model.closed:
            text = f"CASE {text}{''.join(f' WHEN {i} THEN {j}' for i, j in enumerate(ids))} END"
        if guards := "".join(f"\n  WHEN {test} THEN NULL" for test in self._refused()):
            text = f"CASE{guards}\n  ELSE {text}\nEND"
        self._require_room(len(text.encode()))
        return text
