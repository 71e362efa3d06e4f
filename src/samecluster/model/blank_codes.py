"""Values that stand for a blank, such as −99: the setting `missing_values`, and its first step."""

import math
import numbers
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.errors import ColumnError, InputError
from samecluster.exact.sparse import dense, with_values
from samecluster.model.categories import code_of
from samecluster.model.column_settings import column_or_all, is_pairs
from samecluster.model.columns import place_of

Code = float | str  # text can only be a category's
MissingValues = tuple[tuple[Any, tuple[Code, ...]], ...]  # a column, or None for all, and codes


def _checked_code(code: Any) -> Code | None:
    """None for what is a blank already."""
    if isinstance(code, str):
        is_padded = re.match(r"\s*0\d", code)  # "03" is a category of its own
        with suppress(ValueError):
            code = code if is_padded else float(code)
    if isinstance(code, str):
        return None if math.isnan(code_of(code)) else code.strip()
    if code is None or (isinstance(code, numbers.Real) and code != code):
        return None
    if not (isinstance(code, numbers.Real) and -1e308 < code < 1e308):  # type: ignore[operator]
        raise InputError(f"missing_values takes finite numbers or text as codes, got {code!r}.")
    return float(code) + 0.0


def _in_order(codes: set[Code]) -> tuple[Code, ...]:
    return tuple(sorted(codes, key=lambda code: (isinstance(code, str), code)))


def _checked_codes(given: Any) -> tuple[Code, ...]:
    listed = given if np.iterable(given) and not isinstance(given, str) else [given]
    return _in_order({code for code in map(_checked_code, listed) if code is not None})


def checked_missing_values(given: Any) -> MissingValues | None:
    if hasattr(given, "keys"):
        given = list(given.items())
    elif not is_pairs(given):
        given = [(None, given)]
    pairs = ((column_or_all("missing_values", key), _checked_codes(codes)) for key, codes in given)
    return tuple(pair for pair in pairs if pair[1]) or None


def indexed_missing_values(
    given: MissingValues, n_columns: int, names: Sequence[str] | None
) -> MissingValues:
    """By index. The codes of every column come first, under None, and then each one's others."""
    shared = {code for key, codes in given if key is None for code in codes}
    own: dict[int, set[Code]] = {}
    for key, codes in given:
        if key is not None:
            own.setdefault(place_of(key, n_columns, names, "missing_values"), set()).update(codes)
    if len(own) == n_columns:
        shared |= set.intersection(*own.values())
    pairs = [(None, shared), *((column, own[column] - shared) for column in sorted(own))]
    return tuple((column, _in_order(codes)) for column, codes in pairs if codes)


def as_stored(code: Code) -> list[float]:
    """The numbers that a code is in a raw row. A float32 column holds −9.9 as another one."""
    if isinstance(code, str):
        return [code_of(code)]
    with np.errstate(over="ignore"):
        narrow = np.float32(code)
    return sorted({code, float(narrow) if float(str(narrow)) == code else code})


@dataclass(frozen=True)
class BlankCodes:
    """Turns coded blanks into NaN, or refuses them as it would refuse a NaN."""

    codes: MissingValues  # by index
    are_refused: bool = False

    def of_column(self, column: int) -> tuple[Code, ...]:
        return tuple(code for key, codes in self.codes if key in (None, column) for code in codes)

    @cached_property
    def _stored(self) -> list[tuple[int | None, Floats]]:
        return [
            (column, np.array([value for code in codes for value in as_stored(code)]))
            for column, codes in self.codes
        ]

    @property
    def keeps_zeros(self) -> bool:
        return not any(0 in codes for _, codes in self.codes)

    def apply(self, rows: Matrix) -> Matrix:
        keep_sparse = is_sparse(rows) and self.keeps_zeros
        values = rows.data if keep_sparse else dense(rows)
        is_coded = np.zeros(values.shape, bool)
        for column, stored in self._stored:
            part: Any = ...
            if column is not None:
                part = rows.indices == column if keep_sparse else (slice(None), column)
            is_coded[part] |= np.isin(values[part], stored)
        if not is_coded.any():
            return rows
        if self.are_refused:
            place = tuple(np.argwhere(is_coded)[0])
            raise self._refusal(
                int(rows.indices[place] if keep_sparse else place[1]), values[place]
            )
        values = np.where(is_coded, np.nan, values)
        return with_values(rows, values) if keep_sparse else values

    def _refusal(self, column: int, value: float) -> ColumnError:
        code = next(code for code in self.of_column(column) if value in as_stored(code))
        return ColumnError(
            column,
            f"There is {repr(code).removesuffix('.0')}, which missing_values calls a blank, in",
            ". Drop those rows, or fit with missing='skip' or missing='impute'.",
        )
