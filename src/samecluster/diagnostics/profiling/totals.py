"""The pass behind a profile: each cluster's counts and moments, in every column."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from samecluster.arrays import Floats, Labels, Mask, Matrix, is_sparse
from samecluster.exact.sparse import dense, with_values
from samecluster.model.categories import BLANK
from samecluster.model.placing import is_empty
from samecluster.model.replicable import Model
from samecluster.passes.survey import MAX_MAGNITUDE
from samecluster.sources.base import Chunk


def _blanks_in(rows: Matrix) -> Matrix:
    return with_values(rows, 1.0 * np.isnan(rows.data)) if is_sparse(rows) else np.isnan(rows)


@dataclass(frozen=True)
class Reading:
    """How a profile takes rows, whose first columns are the model's."""

    model: Model
    categorical: tuple[int, ...]
    drops_blanks: bool

    def labels(self, rows: Matrix) -> Labels:
        return self.model.label(rows[:, : self.model.n_columns])

    def unusable(self, rows: Matrix) -> Mask:
        """Which stored values of the columns that are not clustered are too large to add up."""
        values = rows.data if is_sparse(rows) else rows
        columns = rows.indices if is_sparse(rows) else np.arange(rows.shape[1])
        return np.asarray((np.abs(values) > MAX_MAGNITUDE) & (columns >= self.model.n_columns))

    def __call__(self, chunk: Chunk) -> Chunk:
        """The rows that have a cluster, with NaN for each coded blank or unusable value."""
        chunk = chunk.present()
        rows = chunk.rows
        space = self.model.space
        width = self.model.n_columns
        if space.codes is not None:
            if not self.drops_blanks:
                space.blanked(rows[:, :width])  # refuses codes if the model refuses blanks
            rows = replace(space.codes, are_refused=False).apply(rows)
        if rows.shape[1] > width and (unusable := self.unusable(rows)).any():
            values = np.where(unusable, np.nan, rows.data if is_sparse(rows) else rows)
            rows = with_values(rows, values) if is_sparse(rows) else values
        if self.drops_blanks:
            is_left_out = _blanks_in(rows[:, :width]).sum(axis=1) > 0
        else:
            is_left_out = is_empty(rows[:, :width], space)
        chunk = chunk._replace(rows=rows)
        return chunk.take(np.flatnonzero(~is_left_out)) if is_left_out.any() else chunk


@dataclass
class Totals:
    """Where there is a first axis of two, it holds the total weight and the number of rows."""

    sizes: Floats  # 2 × clusters
    known: Floats  # 2 × clusters × columns
    sums: Floats  # clusters × columns, weighted, of the offsets from the kernel's origins
    squares: Floats
    category_weights: Counter[tuple[int, int, float]]  # by column, cluster and code
    category_rows: Counter[tuple[int, int, float]]
    n_unusable: Floats  # by column
    n_left_out: int = 0
    n_fractional: int = 0  # weights that are no whole number

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in vars(self)))


@dataclass(frozen=True)
class TotalsKernel:
    reading: Reading
    origins: Floats  # near each cluster's mean, so that its squares lose no digits
    takes_sparse = True

    def start(self) -> Totals:
        k, width = self.origins.shape
        moments = np.zeros((2, k, width)), np.zeros((k, width)), np.zeros((k, width))
        return Totals(np.zeros((2, k)), *moments, Counter(), Counter(), np.zeros(width))

    def add(self, state: Totals, chunk: Chunk) -> Totals:
        given = chunk.present()
        chunk = self.reading(given)
        unusable = self.reading.unusable(given.rows)
        columns = given.rows.indices[unusable] if is_sparse(given.rows) else unusable.nonzero()[1]
        np.add.at(state.n_unusable, columns, 1)
        state.n_left_out += given.n_rows - chunk.n_rows
        ones = np.ones(chunk.n_rows)
        weights = ones if chunk.weights is None else chunk.weights
        state.n_fractional += int(np.count_nonzero(weights % 1))
        rows = chunk.rows
        k = len(self.origins)
        labels = self.reading.labels(rows)
        places = labels, np.arange(len(labels))
        members = [sparse.csr_array((each, places), (k, len(labels))) for each in (weights, ones)]
        blanks = _blanks_in(rows)
        for kind, member in enumerate(members):
            sizes = member.sum(axis=1)
            state.sizes[kind] += sizes
            state.known[kind] += sizes[:, None] - dense(member @ blanks)
        if is_sparse(rows) and not self.origins.any():
            offsets = with_values(rows, np.nan_to_num(rows.data))
        else:
            offsets = np.nan_to_num(dense(rows) - self.origins[labels])
        state.sums += dense(members[0] @ offsets)
        state.squares += dense(members[0] @ (offsets * offsets))
        for column in self.reading.categorical:
            codes = np.nan_to_num(dense(rows[:, [column]])[:, 0], nan=BLANK)
            values, levels = np.unique(codes, return_inverse=True)
            keys, cells = np.unique(levels * k + labels, return_inverse=True)
            for key, weight, count in zip(
                keys.tolist(), np.bincount(cells, weights), np.bincount(cells), strict=True
            ):
                cell = column, key % k, float(values[key // k])
                state.category_weights[cell] += float(weight)  # type: ignore[assignment]
                state.category_rows[cell] += int(count)
        return state

    def merge(self, left: Totals, right: Totals) -> Totals:
        return left + right
