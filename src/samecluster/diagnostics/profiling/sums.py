"""The pass behind a profile: each cluster's counts and moments, in every column."""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats, Ints, Labels, Mask, Matrix, is_sparse
from samecluster.exact.sparse import blanks_in, dense, membership, with_values
from samecluster.model.categories import BLANK
from samecluster.model.placing import is_empty
from samecluster.model.replicable import Model
from samecluster.passes.survey import MAX_MAGNITUDE
from samecluster.sources.base import Chunk


def codes_in(rows: Matrix, column: int) -> Floats:
    return np.nan_to_num(dense(rows[:, [column]])[:, 0], nan=BLANK)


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
            is_left_out = blanks_in(rows[:, :width]).sum(axis=1) > 0
        else:
            is_left_out = is_empty(rows[:, :width], space)
        chunk = chunk._replace(rows=rows)
        return chunk.take(np.flatnonzero(~is_left_out)) if is_left_out.any() else chunk


@dataclass
class ClusterSums:
    """Where there is a first axis of two, it holds the total weight and the number of rows."""

    sizes: Floats  # 2 × clusters
    known: Floats  # 2 × clusters × columns
    odd: Floats  # likewise, of the known values that differ from the kernel's origins
    ones: Floats  # likewise, of the values that are 1
    sums: Floats  # clusters × columns, weighted, of the offsets from those origins
    squares: Floats
    n_unusable: Floats  # by column
    n_not_binary: Floats  # by column, the known values that are neither 0 nor 1
    categories: dict[tuple[int, float], Floats]  # by column and code: 2 × clusters
    n_left_out: int = 0
    n_fractional: int = 0  # weights that are no whole number

    def of_clusters(self, is_kept: Mask) -> "ClusterSums":
        by_column = ("known", "odd", "ones", "sums", "squares")
        return replace(
            self,
            sizes=self.sizes * is_kept,
            categories={key: cells * is_kept for key, cells in self.categories.items()},
            **{name: getattr(self, name) * is_kept[:, None] for name in by_column},
        )


@dataclass(frozen=True)
class SumsKernel:
    reading: Reading
    origins: Floats  # near each cluster's mean, so that its squares lose no digits
    takes_sparse = True

    def start(self) -> ClusterSums:
        k, width = self.origins.shape
        known, odd, ones, (sums, squares) = np.zeros((4, 2, k, width))
        return ClusterSums(
            np.zeros((2, k)), known, odd, ones, sums, squares, np.zeros(width), np.zeros(width), {}
        )

    def offsets(self, rows: Matrix, labels: Labels | Ints) -> Matrix:
        """From the origins, and zero for a blank."""
        if is_sparse(rows) and not self.origins.any():
            return with_values(rows, np.nan_to_num(rows.data))
        return np.nan_to_num(dense(rows) - self.origins[labels])

    def add(self, state: ClusterSums, chunk: Chunk) -> ClusterSums:
        given = chunk.present()
        chunk = self.reading(given)
        unusable = self.reading.unusable(given.rows)
        columns = given.rows.indices[unusable] if is_sparse(given.rows) else unusable.nonzero()[1]
        np.add.at(state.n_unusable, columns, 1)
        state.n_left_out += given.n_rows - chunk.n_rows
        weights, ones = chunk.weights_or_ones, np.ones(chunk.n_rows)
        state.n_fractional += int(np.count_nonzero(weights % 1))
        rows = chunk.rows
        k = len(self.origins)
        labels = self.reading.labels(rows)
        members = [membership(labels, each, k) for each in (weights, ones)]
        blanks, offsets = blanks_in(rows), self.offsets(rows, labels)
        is_odd, is_one = offsets != 0, rows == 1
        state.n_not_binary += ones @ (rows != 0) - ones @ blanks - ones @ is_one
        for kind, member in enumerate(members):
            sizes = member.sum(axis=1)
            state.sizes[kind] += sizes
            state.known[kind] += sizes[:, None] - dense(member @ blanks)
            state.odd[kind] += dense(member @ is_odd)
            state.ones[kind] += dense(member @ is_one)
        state.sums += dense(members[0] @ offsets)
        state.squares += dense(members[0] @ (offsets * offsets))
        for column in self.reading.categorical:
            codes, levels = np.unique(codes_in(rows, column), return_inverse=True)
            cells = [np.bincount(levels * k + labels, x, len(codes) * k) for x in (weights, ones)]
            by_code = np.array(cells, float).reshape(2, -1, k).swapaxes(0, 1)
            for code, own in zip(codes, by_code, strict=True):
                state.categories[column, code] = state.categories.get((column, code), 0.0) + own
        return state

    def merge(self, left: ClusterSums, right: ClusterSums) -> ClusterSums:
        for key, cells in right.categories.items():
            left.categories[key] = left.categories.get(key, 0) + cells
        added = (name for name in vars(left) if name != "categories")
        return replace(left, **{name: getattr(left, name) + getattr(right, name) for name in added})
