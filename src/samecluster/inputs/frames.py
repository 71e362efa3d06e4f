"""Data frames of any library that narwhals knows, and the partitions of a Dask one."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from samecluster.arrays import Floats, is_sparse
from samecluster.errors import DataWarning, InputError
from samecluster.inputs.arrays import checked_weights
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.inputs.series import (
    STACK_ADVICE,
    categories_in,
    holds_lists,
    numbers_in,
    series_of,
)
from samecluster.model.categories import FEW_VALUES
from samecluster.model.coding import Coding, Tally, recoded
from samecluster.model.columns import ColumnNames, lacking, places_of
from samecluster.sources.base import Chunk
from samecluster.tables.contents import auto_takes
from samecluster.tables.spelling import is_number
from samecluster.tables.suspects import ROWS_JUDGED, left_out_as_ids, plain_ids

# Tallies the named columns, under the weights in a named column if there is one. Given a number,
# it looks for categories: it passes over lists, and keeps only so many of the commonest cells.
Tallier = Callable[[Sequence[str], str | None, int | None], dict[str, Tally]]


def wrapped(X: Any) -> Any:
    """A data frame as narwhals sees it, which is slow to make. Anything else stays as it is."""
    if isinstance(X, np.ndarray) or is_sparse(X):
        return X
    try:
        return nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"X has columns of the same name. {error}") from None


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names, if all of them are text."""
    frame = wrapped(X)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return None
    names = frame.columns if isinstance(frame, nw.DataFrame) else frame.collect_schema().names()
    is_named = names and all(isinstance(name, str) for name in names)
    return tuple(map(str, names)) if is_named else None


def _find(names: tuple[str, ...], sought: tuple[str, ...], problem: str) -> tuple[str, ...]:
    known = ColumnNames(names)
    if (places := known.places(sought)) is not None:
        return tuple(names[place] for place in places)
    absent = [name for name in sought if not known.candidates(name)]
    if absent and absent[0].endswith("[0]") and known.candidates(absent[0][:-3]):
        raise InputError(f"Column {absent[0][:-3]!r} holds lists. {STACK_ADVICE}")
    missing = absent or [name for name in sought if name not in names]
    raise InputError(f"{problem} Missing columns: {', '.join(map(repr, missing))}.")


def _eager(X: Any, names: Sequence[str | None]) -> nw.DataFrame[Any]:
    frame = nw.from_native(X)
    if isinstance(frame, nw.DataFrame):
        return frame
    own = frame.collect_schema().names()  # by place, since a name may look like a pattern
    places = [own.index(name) for name in names if name is not None]
    chosen: nw.DataFrame[Any] = frame.select(nw.nth(places)).collect()
    return chosen


def _first_cells(X: Any, name: str) -> list[object]:
    return series_of(_eager(nw.from_native(X).head(ROWS_JUDGED), [name]), name).to_list()


def _plain_numbers(frame: nw.DataFrame[Any]) -> Floats | None:
    """All columns at once, which is far quicker, if none needs a closer look."""
    is_plain = set(frame.schema.values()) <= {nw.Float64(), nw.Float32(), nw.Int64()}
    return rows if is_plain and (rows := frame.to_numpy()).dtype.kind in "if" else None


def _weights_in(frame: nw.DataFrame[Any], column: str | None, given: Any) -> Floats | None:
    weights = given if column is None else numbers_in(series_of(frame, column), column)
    return checked_weights(weights, len(frame))


def tallies_in(
    X: Any, sample_weight: Any, names: Sequence[str], weights_column: str | None, most: int | None
) -> dict[str, Tally]:
    """With its first two arguments given, a `Tallier`."""
    if not names:
        return {}
    frame = _eager(X, [*names, weights_column])
    weights = _weights_in(frame, weights_column, sample_weight)
    found = {}
    for name in names:
        column = series_of(frame, name)
        if most is not None and holds_lists(column):
            found[name] = Tally()
        else:
            found[name] = Tally(dict((+categories_in(column).tally(weights)).most_common(most)))
    return found


def _are_numbers_and_codes(tally: Tally, blank_codes: Collection[object]) -> bool:
    """Whether only a code for a blank, such as "refused", makes a column one of text."""
    texts = {cell.text.strip() for cell in tally}
    others = [text for text in texts if text not in blank_codes]
    return 0 < len(others) < len(texts) and all(map(is_number, others))


def _sorted_by_auto(
    X: Any, names: Sequence[str], weights: str | None, request: ColumnRequest, tallier: Tallier
) -> tuple[list[str], list[str]]:
    """The columns that categorical="auto" takes as categories, and those that it leaves out."""
    schema = nw.from_native(X).collect_schema()
    others = [name for name in names if not schema[name].is_numeric()]
    candidates = [name for name in others if not schema[name].is_temporal()]
    tallies = tallier(candidates, weights, 2 * FEW_VALUES)
    listed = {code for _, codes in request.missing_values or () for code in codes}
    numbers = [name for name in candidates if _are_numbers_and_codes(tallies[name], listed)]
    taken = [name for name in candidates if name not in numbers and auto_takes(tallies[name])]
    return taken, [name for name in others if name not in (*taken, *numbers)]


def column_for(role: str, names: tuple[str, ...], given: Any, usual: str | None) -> str | None:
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
    codings: Mapping[int, Coding]  # of the categorical columns, by place among the clustered
    blank_texts: Mapping[int, set[str]]  # likewise, the texts that `missing_values` lists
    offered: tuple[str, ...] | None  # as in `Rows`

    @classmethod
    def choose(
        cls, X: Any, sample_weight: Any, groups: Any, request: ColumnRequest, tallier: Tallier
    ) -> Self:
        """`X` need only be the frame's first rows, since `tallier` looks at all its values."""
        names = column_names(X) or ()
        request = request.among(names)
        weights = column_for("weights", names, sample_weight, request.weights)
        subjects = column_for("groups", names, groups, request.groups)
        clustered = tuple(name for name in names if name not in (weights, subjects))
        if request.names is not None:
            problem = "The feature names should match those that were passed during fit."
            clustered = _find(names, request.names, problem)
        for role, name in (("weights", weights), ("groups", subjects)):
            if name in clustered:
                raise InputError(f"Column {name!r} cannot be both clustered and the {role}.")
        listed = request.categorical or ()
        offered = clustered
        if listed == "auto":
            listed, left_out = _sorted_by_auto(X, clustered, weights, request, tallier)
            if left_out:
                clustered = tuple(name for name in clustered if name not in left_out)
                warnings.warn(
                    f"Left out {', '.join(map(repr, left_out))}: categorical='auto' takes no "
                    f"dates or lists, no column with more than {FEW_VALUES} values, and none in "
                    "which no value repeats.",
                    DataWarning,
                    stacklevel=2,
                )
        if request.columns is None:
            mentioned = [*request.mentioned, *listed]
            if ids := plain_ids(clustered, partial(_first_cells, X), mentioned):
                clustered = tuple(name for name in clustered if name not in ids)
                warnings.warn(left_out_as_ids(ids), DataWarning, stacklevel=2)
        left = offered if offered != clustered else None
        if request.others and request.names:
            rest = [name for name in names if name not in (*clustered, weights, subjects)]
            taken, left_out = _sorted_by_auto(X, rest, weights, request, tallier)
            clustered += tuple(name for name in rest if name not in left_out)
            listed = [*listed, *taken]
        if not clustered:
            raise InputError("X has no columns to cluster.")
        categorical = places_of(listed, len(clustered), clustered, "categorical")
        codings = request.codings(categorical, len(clustered), clustered)
        blank_texts = request.blank_texts(len(clustered), clustered)
        return cls(clustered, weights, subjects, codings, blank_texts, left)

    @property
    def width(self) -> int:
        return len(self.clustered)

    @property
    def used(self) -> list[str]:
        return [name for name in (*self.clustered, self.weights, self.groups) if name is not None]

    def describe(self, rows: Rows, tallies: Callable[[], Mapping[int, Tally]]) -> Rows:
        rows = replace(rows, columns=self.clustered, codings=self.codings, tallies=tallies)
        return replace(
            rows, weights_column=self.weights, groups_column=self.groups, offered=self.offered
        )

    def text_taken_as_numbers(self, X: Any) -> list[str]:
        schema = nw.from_native(X).collect_schema()
        excused = {*self.codings, *self.blank_texts}
        numeric = (name for place, name in enumerate(self.clustered) if place not in excused)
        doubtful = [name for name in numeric if not schema[name].is_numeric()]
        return [x for x in doubtful if any(isinstance(cell, str) for cell in _first_cells(X, x))]

    def read(self, X: Any, sample_weight: Any) -> tuple[Chunk, dict[int, Tally]]:
        """The rows, with their weights and any groups that a column holds, and their categories."""
        frame = _eager(X, self.used)
        weights = _weights_in(frame, self.weights, sample_weight)
        is_whole = not self.codings and tuple(frame.columns) == self.clustered
        if is_whole and (rows := _plain_numbers(frame)) is not None:
            return Chunk(rows, weights), {}
        columns = []
        tallies = {}
        for place, name in enumerate(self.clustered):
            column = series_of(frame, name)
            if (coding := self.codings.get(place)) is None:
                columns.append(numbers_in(column, name, self.blank_texts.get(place, ())))
            else:
                stored = categories_in(column, coding)
                tallies[place] = stored.tally(weights)
                columns.append(recoded(stored.codes, coding.changes(tallies[place])))
        groups = None if self.groups is None else categories_in(series_of(frame, self.groups)).codes
        return Chunk(np.array(columns).T, weights, groups), tallies
