"""What is asked of some data, and what opening it gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from samecluster import limits
from samecluster.arrays import Floats, Matrix
from samecluster.errors import InputError
from samecluster.exact.sparse import dense
from samecluster.model.blank_codes import BlankCodes, MissingValues, indexed_missing_values
from samecluster.model.categories import code_of, names_by_code
from samecluster.model.coding import Coding, Tally
from samecluster.model.columns import Column, ColumnNames, shared_labels
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.sources.base import Chunk, Source

RowFunction = Callable[[Matrix], NDArray[Any]]


@dataclass(frozen=True)
class ColumnRequest:
    """Which columns to take from some data, and how to read them. By default, all, as numbers."""

    columns: tuple[str, ...] | int | None = None  # their names, or their count if they have none
    weights: str | None = None  # a column to weight by, unless other weights are given
    categorical: Any = None  # "auto", or columns by name or by place among the clustered ones
    keeps_blanks: bool = False
    groups: str | None = None  # like `weights`, for the column that names each row's subject
    # Also take the other columns of numbers or of few values, after the model's, blanks and all.
    others: bool = False
    fitted: FittedModel | None = None  # the model whose categories the rows are to have
    missing_values: MissingValues | None = None
    keeps_order: bool = False  # the names only choose the columns, which stay in the data's order
    # The columns that settings refer to, as `plain_ids` takes them. By default none is left out.
    mentioned: tuple[Column, ...] = (0,)
    reads_like: FittedModel | None = None  # the model whose way of reading files applies
    takes_summaries: bool = False
    needs_every_row: bool = False  # the answer goes by position, so a dropped row would shift it

    @classmethod
    def of(
        cls,
        settings: Settings,
        columns: tuple[str, ...] | int | None = None,
        weights: str | None = None,
        groups: str | None = None,
    ) -> Self:
        """For a fit with these settings."""
        request = cls(columns, weights, settings.categorical, settings.allows_blanks, groups)
        pairs = settings.transforms, settings.column_weights, settings.missing_values
        mentioned = [column for each in pairs for column, _ in each or () if column is not None]
        lists = [settings.scale, *(settings.bounds or ())]
        goes_by_place = any(isinstance(each, tuple) and len(each) > 1 for each in lists)
        if goes_by_place or not settings.terms.leaves_out_ids:
            mentioned.append(0)
        return replace(request, missing_values=settings.missing_values, mentioned=tuple(mentioned))

    @classmethod
    def by(cls, fitted: FittedModel, *, weighted: bool = True) -> Self:
        """For new rows of this model."""
        extras = (fitted.weights_column, fitted.groups_column) if weighted else ()
        request = cls.of(fitted.model.settings, fitted.columns or fitted.n_columns, *extras)
        return replace(request, fitted=fitted, reads_like=fitted)

    @property
    def names(self) -> tuple[str, ...] | None:
        return self.columns if isinstance(self.columns, tuple) else None

    @property
    def count(self) -> int | None:
        return len(self.columns) if isinstance(self.columns, tuple) else self.columns

    def among(self, offered: Sequence[str]) -> Self:
        """This request, for data with these columns."""
        if self.fitted and not self.names and shared_labels(self.fitted.offered, offered):
            return replace(self, columns=self.fitted.offered)
        if not (self.keeps_order and self.names):
            return self
        return replace(self, columns=ColumnNames(offered).in_order(self.names))

    def blank_texts(self, width: int, names: Sequence[str] | None) -> dict[int, set[str]]:
        """By column, the codes for a blank that are text. The model's space sees to the rest."""
        if self.missing_values is None:
            return {}
        codes = BlankCodes(indexed_missing_values(self.missing_values, width, names))
        found = {c: {x for x in codes.of_column(c) if isinstance(x, str)} for c in range(width)}
        return {column: texts for column, texts in found.items() if texts}

    def codings(
        self, categorical: Iterable[int], width: int, names: Sequence[str] | None = None
    ) -> dict[int, Coding]:
        """The model's for its own columns. The rows are to settle any other."""
        blanks = self.blank_texts(width, names)
        found = {}
        for column in categorical:
            coding = Coding()
            if self.fitted is not None and column in self.fitted.model.layout.categorical:
                coding = Coding.of_model(self.fitted, column)
            found[column] = replace(coding, blanks=frozenset(map(code_of, blanks.get(column, ()))))
        return found


def first_rows_of(chunks: Callable[[], Iterable[Chunk]], most: int) -> Floats:
    return next((dense(chunk.rows[:most]) for chunk in chunks()), np.empty((0, 0)))


@dataclass(frozen=True)
class Rows:
    source: Source
    columns: tuple[str, ...] | None
    weights_column: str | None
    # Applies a picklable function to each chunk of rows, and joins the results in order.
    # For Dask input, the result is a Dask array that has not been computed.
    map: Callable[[RowFunction], Any]
    codings: Mapping[int, Coding] = field(default_factory=dict)  # by categorical column
    # What each categorical column holds. For Dask input this takes a pass.
    tallies: Callable[[], Mapping[int, Tally]] = dict
    is_sparse: bool = False
    is_table: bool = False  # whether `ReadOptions` apply
    reading: Mapping[str, Any] = field(default_factory=dict)  # as in `FittedModel`
    is_chosen: bool = False  # whether the user listed these columns
    is_grouped: bool = False
    groups_column: str | None = None
    # With `ColumnRequest.others`: whoever reads the source must drop the incomplete rows.
    drops_blanks: bool = False
    # If columns of a frame were left out: those and the clustered ones, in the frame's order.
    # If no label of a frame is text: those, written as text.
    offered: tuple[str, ...] | None = None
    chunks: Callable[[], Iterable[Chunk]] | None = None  # if this process can read the rows

    @property
    def categorical(self) -> tuple[int, ...]:
        return tuple(self.codings)

    @property
    def shown_names(self) -> tuple[str, ...] | None:
        """What the user knows the columns as, even if a model will not record it."""
        return self.columns

    def shown(self, column: int) -> str:
        """A column as a warning names it."""
        return repr(self.shown_names[column]) if self.shown_names else f"{column} (from 0)"

    def first_rows(self, most: int) -> Floats:
        """Some rows from the top, without a pass."""
        if self.chunks is None:
            return np.asarray(self.map(dense).to_delayed().ravel()[0][:most].compute())
        return first_rows_of(self.chunks, most)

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
        """The options for these rows, with any start laid out like them."""
        options = replace(options, grouped=self.is_grouped)
        if options.start is None or not (options.start_columns and self.columns):
            return options
        places = ColumnNames(options.start_columns).places(self.columns)
        start = options.start if places is None else options.start[:, places]
        return replace(options, start=start, start_columns=None)

    def _tally(self, column: int) -> Tally:
        return self.tallies().get(column, Tally())

    def texts(self) -> dict[int, set[str]]:
        """By categorical column, the names of its categories. Bare numbers need none."""
        return {c: coding.texts(self._tally(c)) for c, coding in self.codings.items()}

    def by_value(self) -> tuple[int, ...]:
        """The categorical columns whose text counts by its value."""
        return tuple(
            c for c, coding in self.codings.items() if coding.settled(self._tally(c)).by_value
        )

    def categories(self, model: Model) -> dict[int, dict[float, str]]:
        """The text of each code in the model's vocabulary."""
        found = {}
        for column, texts in self.texts().items():
            names = names_by_code(texts | set(self.codings[column].known.values()))
            found[column] = {
                c: names[c] for c in model.layout.levels(column).tolist() if c in names
            }
        return found
