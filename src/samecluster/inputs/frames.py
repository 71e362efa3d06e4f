"""Data frames of any library that narwhals knows, and the partitions of a Dask one."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from samecluster.errors import DataWarning, InputError
from samecluster.inputs.rows import Wanted
from samecluster.model.columns import ColumnNames, lacking_weights


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names, if all of them are text."""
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
    missing = absent or [name for name in wanted if name not in names]
    raise InputError(f"{problem} Missing columns: {', '.join(map(repr, missing))}.")


def _numbers(column: nw.Series[Any]) -> NDArray[Any]:
    values: NDArray[Any] = column.to_numpy()
    if values.dtype.kind in "biuf":
        return values
    if not column.dtype.is_temporal():  # NumPy would silently turn dates into numbers
        try:
            return np.where(column.is_null().to_numpy(), np.nan, values.astype(object)).astype(
                float
            )
        except (TypeError, ValueError):
            pass
    raise InputError(
        f"Column {column.name!r} holds values that are not numbers. Select the numeric columns."
    )


@dataclass(frozen=True)
class FrameColumns:
    """Which of a frame's columns to take, as the frame spells them."""

    clustered: tuple[str, ...]
    weights: str | None

    @classmethod
    def choose(cls, names: tuple[str, ...], sample_weight: Any, wanted: Wanted) -> Self:
        weights = None
        if isinstance(sample_weight, str):
            (weights,) = _find(names, (sample_weight,), "sample_weight must name a column of X.")
        elif sample_weight is None and wanted.weights is not None:
            if places := ColumnNames(names).places([wanted.weights]):
                weights = names[places[0]]
            else:
                warnings.warn(lacking_weights(wanted.weights), DataWarning, stacklevel=2)
        if wanted.names is None:
            return cls(tuple(name for name in names if name != weights), weights)
        problem = "The feature names should match those that were passed during fit."
        clustered = _find(names, wanted.names, problem)
        if weights in clustered:
            raise InputError(f"Column {weights!r} cannot be both clustered and the weights.")
        return cls(clustered, weights)

    @property
    def used(self) -> list[str]:
        return [name for name in (*self.clustered, self.weights) if name is not None]

    def read(self, X: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """The rows, and the weights if a column holds them."""
        frame = nw.from_native(X)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.select(nw.col(self.used)).collect()
        if not self.clustered:
            raise InputError("X has no columns to cluster.")
        rows = np.array([_numbers(frame.get_column(name)) for name in self.clustered]).T
        return rows, None if self.weights is None else _numbers(frame.get_column(self.weights))
