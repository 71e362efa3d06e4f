"""What is asked of some data, and what opening it gives."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from numpy.typing import NDArray

from samecluster import limits
from samecluster.arrays import Matrix
from samecluster.errors import InputError
from samecluster.model.categories import BLANK, name_of, names_by_code
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.sources.base import Source

RowFunction = Callable[[Matrix], NDArray[Any]]


@dataclass(frozen=True)
class ColumnRequest:
    """What a model needs of new data. By default, nothing."""

    columns: tuple[str, ...] | int | None = None  # their names, or their count if they have none
    weights: str | None = None  # a column to weight by, unless other weights are given
    categorical: Any = None  # "auto", or columns by name or by place among the clustered ones
    keeps_blanks: bool = False
    groups: str | None = None  # like `weights`, for the column that names each row's subject
    # Also take the other columns of numbers or of few values, after the model's, blanks and all.
    others: bool = False
    known: Mapping[int, Collection[str]] = field(default_factory=dict)  # the model's categories

    @classmethod
    def of(
        cls,
        settings: Settings,
        columns: tuple[str, ...] | int | None = None,
        weights: str | None = None,
        groups: str | None = None,
    ) -> Self:
        return cls(columns, weights, settings.categorical, settings.missing is not None, groups)

    @classmethod
    def by(cls, fitted: FittedModel, *, weighted: bool = True) -> Self:
        extras = (fitted.weights_column, fitted.groups_column) if weighted else ()
        wanted = cls.of(fitted.model.settings, fitted.columns or fitted.n_columns, *extras)
        known = {
            column: {
                name_of(code, fitted.categories.get(column, {}))
                for code in fitted.model.layout.levels(column).tolist()
                if code < BLANK
            }
            for column in fitted.model.layout.categorical
        }
        return replace(wanted, known=known)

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
    categorical: tuple[int, ...] = ()
    # By categorical column, the texts that it holds. For Dask input this takes a pass.
    texts: Callable[[], Mapping[int, Iterable[str]]] = dict
    is_sparse: bool = False
    is_grouped: bool = False
    groups_column: str | None = None
    drops_blanks: bool = (
        False  # with `ColumnRequest.others`: the reader must drop incomplete rows itself
    )

    @property
    def shown_names(self) -> tuple[str, ...] | None:
        """What the user knows the columns as, even if a model will not record it."""
        return self.columns

    def shown(self, column: int) -> str:
        """A column as a warning names it."""
        return repr(self.shown_names[column]) if self.shown_names else f"{column} (from 0)"

    def settle(self, settings: Settings) -> Settings:
        """The settings for these columns, which they then give by index."""
        n_columns = self.source.n_columns
        if n_columns > limits.MAX_COLUMNS and not self.is_sparse:
            raise InputError(
                f"The data has {n_columns:,} columns; it needs from 1 to {limits.MAX_COLUMNS:,}, "
                "unless it is sparse."
            )
        return replace(settings, categorical=self.categorical).for_columns(
            n_columns, self.shown_names
        )

    def options(self, options: Options) -> Options:
        return replace(options, grouped=self.is_grouped)

    def categories(self, model: Model) -> dict[int, dict[float, str]]:
        """The text of each code in the model's vocabulary."""
        found = {}
        for column, texts in self.texts().items() if self.categorical else ():
            names = names_by_code(texts)
            found[column] = {
                c: names[c] for c in model.layout.levels(column).tolist() if c in names
            }
        return found
