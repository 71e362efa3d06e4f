"""The steps that turn a raw row into numbers to measure: impute, transform, then encode."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats, Ints, Mask, Matrix, is_sparse
from samecluster.errors import ColumnError
from samecluster.exact.sparse import dense, with_values
from samecluster.exact.transforms import transform_named
from samecluster.model.categories import BLANK, OTHER


@dataclass(frozen=True, eq=False)
class Encoding:
    """A categorical column becomes an indicator for each value in the vocabulary, then "other".

    Values too rare to matter must not make a column vary, since another sample may lack them. So
    "other" is zero throughout unless it is in the vocabulary, and a lone value is one throughout.
    """

    n_columns: int
    transforms: tuple[tuple[int, str], ...] = ()
    categorical: tuple[int, ...] = ()
    vocabulary: Floats | None = None  # rows of (column, code), in order
    fills: Floats | None = None  # in the user's units; `BLANK` for a categorical column
    skips_blanks: bool = False  # a blank then stays NaN, in all the indicators of a category

    @cached_property
    def outputs(self) -> Floats:
        """For each output, its column and its category's code, or NaN for a number."""
        known = np.empty((0, 2)) if self.vocabulary is None else self.vocabulary
        last = np.column_stack([np.arange(self.n_columns), np.full(self.n_columns, np.nan)])
        last[list(self.categorical), 1] = OTHER
        found = np.vstack([known[known[:, 1] != OTHER], last])
        return np.asarray(found[np.argsort(found[:, 0], kind="stable")])

    @cached_property
    def sources(self) -> Ints:
        """The column that each output comes from."""
        return self.outputs[:, 0].astype(np.int64)

    @cached_property
    def is_numeric(self) -> Mask:
        return np.asarray(np.isnan(self.outputs[:, 1]))

    def is_logged(self, output: int) -> bool:
        """Whether an output's transform is, for large values, a logarithm."""
        return dict(self.transforms).get(int(self.sources[output]), "sqrt") != "sqrt"

    def levels(self, column: int) -> Floats:
        """The codes that a categorical column tells apart."""
        assert self.vocabulary is not None
        return np.asarray(self.vocabulary[self.vocabulary[:, 0] == column, 1])

    @cached_property
    def _columns_by_transform(self) -> dict[str, Mask]:
        found: dict[str, Mask] = {}
        for column, name in self.transforms:
            found.setdefault(name, np.zeros(self.n_columns, bool))[column] = True
        return found

    @property
    def keeps_zeros(self) -> bool:
        return not self.categorical and "log" not in self._columns_by_transform

    def transformed(self, values: Floats, columns: Ints, checked: bool = True) -> Floats:
        """Each of `values` under the transform of its column. `columns` go along the last axis."""
        out = values.copy() if self.transforms else values
        for name, mask in self._columns_by_transform.items():
            chosen, transform = np.flatnonzero(mask[columns]), transform_named(name)
            own = values.take(chosen, axis=-1)
            if checked and (outside := transform.outside(own)).any():
                place = tuple(np.argwhere(outside)[0])
                raise ColumnError(
                    int(columns[chosen[place[-1]]]),
                    f"The transform {name} needs values {transform.domain}, but there is "
                    f"{own[place]:g} in",
                    ". Correct it, or fit with another transform, such as asinh, or with bounds.",
                )
            with np.errstate(all="ignore"):
                out[..., chosen] = transform.forward(own)
        return out

    def restored(self, values: Floats, columns: Ints) -> Floats:
        """The inverse of `transformed`."""
        out = values.copy()
        for name, mask in self._columns_by_transform.items():
            out[..., mask[columns]] = transform_named(name).inverse(values[..., mask[columns]])
        return out

    def with_indicators(self, rows: Floats) -> Floats:
        """The rows with their categories spread out, and their numbers as they are."""
        if not self.categorical:
            return rows
        out = rows.take(self.sources, axis=1)
        for column in self.categorical:
            levels, codes = self.levels(column), rows[:, column, None]
            matches = np.where(np.isnan(codes), BLANK, codes) == levels[levels != OTHER]
            other = ~matches.any(axis=1, keepdims=True) & (OTHER in levels)
            if len(levels) == 1:
                matches[:] = True
            out[:, self.sources == column] = np.hstack([matches, other])
        if self.skips_blanks:
            out[np.isnan(rows)[:, self.sources]] = np.nan
        return out

    def apply(self, rows: Matrix, checked: bool = True) -> Matrix:
        keep_sparse = is_sparse(rows) and self.keeps_zeros
        values = rows.data if keep_sparse else dense(rows)
        columns = rows.indices if keep_sparse else np.arange(self.n_columns)
        if self.fills is not None:
            values = np.where(np.isnan(values), self.fills[columns], values)
        values = self.transformed(values, columns, checked)
        return with_values(rows, values) if keep_sparse else self.with_indicators(values)
