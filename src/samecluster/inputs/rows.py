"""What is asked of some data, and what opening it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from samecluster.arrays import Floats
from samecluster.model.sample import FittedModel
from samecluster.sources.base import Source

RowFunction = Callable[[Floats], NDArray[Any]]


@dataclass(frozen=True)
class Wanted:
    """What a model needs of new data. By default, nothing."""

    columns: tuple[str, ...] | int | None = None  # their names, or their count if they have none
    weights: str | None = None  # a column to weight by, unless other weights are given

    @classmethod
    def by(cls, fitted: FittedModel, *, weighted: bool = True) -> Self:
        return cls(fitted.columns or fitted.n_columns, fitted.weights_column if weighted else None)

    @property
    def names(self) -> tuple[str, ...] | None:
        return self.columns if isinstance(self.columns, tuple) else None

    @property
    def count(self) -> int | None:
        return len(self.columns) if isinstance(self.columns, tuple) else self.columns


@dataclass(frozen=True)
class Rows:
    source: Source
    columns: tuple[str, ...] | None
    weights_column: str | None
    # Applies a picklable function to each chunk of rows, and joins the results in order.
    # For Dask input, the result is a Dask array that has not been computed.
    map: Callable[[RowFunction], Any]
