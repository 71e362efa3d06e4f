"""Data frames of any library that narwhals knows, and the partitions of a Dask one."""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import is_sparse
from samecluster.errors import DataWarning, InputError
from samecluster.inputs.rows import ColumnRequest, RowFunction, Rows
from samecluster.model.categories import (
    FEW_VALUES,
    LONG_NUMBER,
    codes_of,
    distinct_texts,
)
from samecluster.model.columns import ColumnNames, lacking, places_of
from samecluster.sources.base import Chunk, Source
from samecluster.tables.spelling import are_categories

Series = nw.Series[Any]

_STACK = "Pass them as one 2-D array, from np.stack, or pass the Parquet file's path."


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names, if all of them are text."""
    if isinstance(X, np.ndarray) or is_sparse(X):  # narwhals takes a millisecond to say no
        return None
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"X has columns of the same name. {error}") from None
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return None
    names = frame.columns if isinstance(frame, nw.DataFrame) else frame.collect_schema().names()
    is_named = names and all(isinstance(name, str) for name in names)
    return tuple(map(str, names)) if is_named else None


def _find(names: tuple[str, ...], wanted: tuple[str, ...], problem: str) -> tuple[str, ...]:
    known = ColumnNames(names)
    if (places := known.places(wanted)) is not None:
        return tuple(names[place] for place in places)
    absent = [name for name in wanted if not known.candidates(name)]
    if absent and absent[0].endswith("[0]") and known.candidates(absent[0][:-3]):
        raise InputError(f"Column {absent[0][:-3]!r} holds lists. {_STACK}")
    missing = absent or [name for name in wanted if name not in names]
    raise InputError(f"{problem} Missing columns: {', '.join(map(repr, missing))}.")


def _numbers(column: Series) -> NDArray[Any]:
    values: NDArray[Any] = column.to_numpy()
    if values.ndim > 1 or (len(values) and isinstance(values[0], list | np.ndarray)):
        raise InputError(f"Column {column.name!r} holds lists. {_STACK}")
    if values.dtype.kind in "biuf":
        return values
    if not column.dtype.is_temporal():  # NumPy would silently turn dates into numbers
        with suppress(TypeError, ValueError):
            return np.where(column.is_null().to_numpy(), np.nan, values.astype(object)).astype(
                float
            )
    raise InputError(
        f"Column {column.name!r} holds values that are not numbers. Name it in categorical, or "
        "select the numeric columns."
    )


def _texts(column: Series) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct values as text, with "" for a null, and each row's place among them."""
    return distinct_texts(
        np.where(column.is_null().to_numpy(), "", np.array(column.to_list(), object))
    )


def _is_own_code(column: Series) -> bool:
    """A float cannot tell long whole numbers apart, so those go by their text, as in a file."""
    is_long = column.dtype.is_integer() and (column.cast(nw.Float64).abs() >= LONG_NUMBER).any()
    return column.dtype.is_numeric() and not is_long


def codes(column: Series) -> NDArray[Any]:
    if _is_own_code(column):
        return _numbers(column)
    texts, places = _texts(column)
    return codes_of(texts)[places]


def _eager(X: Any, names: Sequence[str]) -> nw.DataFrame[Any]:
    frame = nw.from_native(X)
    return frame.select(nw.col(names)).collect() if isinstance(frame, nw.LazyFrame) else frame


def texts_in(names: Sequence[str], most: float, X: Any) -> dict[str, set[str]]:
    """Each of these columns' distinct texts. Past `most`, only enough to show that."""
    frame, found = _eager(X, names), {}
    for name in names:
        column = frame.get_column(name)
        texts = [] if _is_own_code(column) else _texts(column)[0]
        found[name] = set(texts[: int(min(2 * most, len(texts)))])
    return found


Texts = Callable[[Sequence[str], float], dict[str, set[str]]]


def _few_valued(X: Any, names: Sequence[str], texts: Texts) -> tuple[list[str], list[str]]:
    """The columns that categorical="auto" takes as categories, and those that it leaves out."""
    frame = nw.from_native(X)
    schema = frame.schema if isinstance(frame, nw.DataFrame) else frame.collect_schema()
    others = [name for name in names if not schema[name].is_numeric()]
    found = texts([name for name in others if not schema[name].is_temporal()], FEW_VALUES)
    taken = [name for name, values in found.items() if are_categories(values)]
    return taken, [name for name in others if name not in taken]


def _column_for(role: str, names: tuple[str, ...], given: Any, usual: str | None) -> str | None:
    """The column that is named for this role, or else the one that had it in the model."""
    if isinstance(given, str):
        return _find(names, (given,), f"The {role} must be a column of X.")[0]
    if given is None and usual is not None:
        if places := ColumnNames(names).places([usual]):
            return names[places[0]]
        warnings.warn(lacking(role, usual), DataWarning, stacklevel=2)
    return None


@dataclass(frozen=True)
class FrameColumns:
    """Which of a frame's columns to take, as the frame spells them."""

    clustered: tuple[str, ...]
    weights: str | None
    groups: str | None
    categorical: tuple[int, ...]

    @classmethod
    def choose(
        cls, X: Any, sample_weight: Any, groups: Any, wanted: ColumnRequest, texts: Texts
    ) -> Self:
        """`X` need only have the frame's names and types, since `texts` looks at its values."""
        names = column_names(X) or ()
        weights = _column_for("weights", names, sample_weight, wanted.weights)
        subjects = _column_for("groups", names, groups, wanted.groups)
        clustered = tuple(name for name in names if name not in (weights, subjects))
        if wanted.names is not None:
            problem = "The feature names should match those that were passed during fit."
            clustered = _find(names, wanted.names, problem)
        for role, name in (("weights", weights), ("groups", subjects)):
            if name in clustered:
                raise InputError(f"Column {name!r} cannot be both clustered and the {role}.")
        listed = wanted.categorical or ()
        if listed == "auto":
            listed, left_out = _few_valued(X, clustered, texts)
            clustered = tuple(name for name in clustered if name not in left_out)
            if left_out:
                warnings.warn(
                    f"Left out {', '.join(map(repr, left_out))}: categorical='auto' takes no "
                    f"dates, and no column with more than {FEW_VALUES} values.",
                    DataWarning,
                    stacklevel=2,
                )
        if wanted.others and wanted.names:
            rest = [name for name in names if name not in (*clustered, weights, subjects)]
            taken, left_out = _few_valued(X, rest, texts)
            clustered += tuple(name for name in rest if name not in left_out)
            listed = [*listed, *taken]
        if not clustered:
            raise InputError("X has no columns to cluster.")
        return cls(
            clustered,
            weights,
            subjects,
            places_of(listed, len(clustered), clustered, "categorical"),
        )

    @property
    def used(self) -> list[str]:
        return [name for name in (*self.clustered, self.weights, self.groups) if name is not None]

    def _category_texts(self, texts: Texts) -> dict[int, set[str]]:
        found = texts([self.clustered[place] for place in self.categorical], math.inf)
        return {place: found[self.clustered[place]] for place in self.categorical}

    def rows(self, source: Source, mapper: Callable[[RowFunction], Any], texts: Texts) -> Rows:
        names = cache(partial(self._category_texts, texts))
        found = Rows(source, self.clustered, self.weights, mapper, self.categorical, names)
        return replace(found, groups_column=self.groups)

    def read(self, X: Any) -> Chunk:
        """The rows, with any weights and groups that columns hold."""
        frame = _eager(X, self.used)
        columns = [
            (codes if place in self.categorical else _numbers)(frame.get_column(name))
            for place, name in enumerate(self.clustered)
        ]
        weights = None if self.weights is None else _numbers(frame.get_column(self.weights))
        groups = None if self.groups is None else codes(frame.get_column(self.groups))
        return Chunk(np.array(columns).T, weights, groups)
