"""Each column's moments, blanks and categories, from all of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats, Ints, Labels, Matrix, is_sparse
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.sparse import dense, flat, with_values
from samecluster.model.categories import BLANK
from samecluster.model.replicable import Model
from samecluster.model.sample import ColumnSummary, SampleReport
from samecluster.sources.base import Chunk, Source

_KEPT_BITS = 14
_FLAT = 1e-12  # a variance below this share of the mean square is the noise of adding


def rounded(values: Floats, size: Floats | float | None = None) -> Floats:
    """To four digits of `size`, by default their own. Decimal data has no ties in binary."""
    step = np.ldexp(1.0, np.frexp(values if size is None else size)[1] - _KEPT_BITS)
    return np.asarray(np.rint(values / step) * step + 0.0)


@compiled
def _add_dense(rows: Floats, weights: Floats, about: Floats, factors: Floats, sums: Floats) -> None:
    known, first, second, third, fourth = sums[0], sums[1], sums[2], sums[3], sums[4]
    for i in range(len(rows)):
        row, weight = rows[i], weights[i]
        for c in range(len(row)):
            offset = (row[c] - about[c]) * factors[c]
            is_known = offset == offset
            offset = offset if is_known else 0.0
            square = weight * offset * offset
            known[c] += weight if is_known else 0.0
            first[c] += weight * offset
            second[c] += square
            third[c] += square * offset
            fourth[c] += square * offset * offset


@compiled
def _add_stored(
    values: Floats, columns: Labels, starts: Ints, weights: Floats, factors: Floats, sums: Floats
) -> None:
    """Powers about zero, of shape (columns, 5). The first is the weight of blanks, negated."""
    for i in range(len(weights)):
        for place in range(starts[i], starts[i + 1]):
            c = columns[place]
            value = values[place] * factors[c]
            term = weights[i]
            if value != value:
                sums[c, 0] -= term
                continue
            for power in range(1, 5):
                term *= value
                sums[c, power] += term


def _moved(sums: Floats, by: Floats) -> Floats:
    """Sums of the powers 0 to 4 of some values, as those of the values less `by`."""
    out = sums.copy()
    for lowest in range(1, 5):
        for power in range(4, lowest - 1, -1):
            out[power] -= by * out[power - 1]
    return out


def as_modelled(model: Model, rows: Matrix) -> Matrix:
    """Rows from `readable`, clipped and transformed."""
    layout = model.layout
    rows = model.space.clip(rows)
    if not layout.transforms:
        return rows
    if is_sparse(rows) and layout.keeps_zeros:
        return with_values(rows, layout.transformed(rows.data, rows.indices))
    return layout.transformed(dense(rows), np.arange(model.n_columns))


def listed_categories(model: Model, column: int) -> Floats:
    levels = model.layout.levels(column)
    return np.asarray(levels[levels < BLANK])


@dataclass
class ColumnSums:
    weight: float
    dense: Floats  # (5, columns): weighted powers of the offsets from `about`
    stored: Floats  # (columns, 5): the same about zero, from sparse rows
    stored_weight: float
    categories: dict[int, Floats]


@dataclass(frozen=True, eq=False)
class ColumnKernel:
    model: Model
    about: Floats  # near each column's mean, which keeps the digits of one with a large offset
    factors: Floats  # bring each column near 1, so that no fourth power overflows
    takes_sparse = takes_single = True

    @classmethod
    def near(cls, model: Model, sample: SampleReport) -> "ColumnKernel":
        layout = model.layout
        firsts = np.searchsorted(layout.sources, np.arange(model.n_columns))
        means = layout.transformed(sample.cluster_means, layout.sources)[:, firsts]
        means = np.nan_to_num(means, posinf=0, neginf=0)
        about = means[np.argmax(sample.cluster_sizes)]
        exponents = np.frexp(np.abs(means).max(axis=0))[1]
        # A mean of almost zero says nothing of the size of the values.
        return cls(model, about, np.ldexp(1.0, -(np.abs(exponents) > 128).astype(int) * exponents))

    @cached_property
    def _listed(self) -> dict[int, Floats]:
        return {c: listed_categories(self.model, c) for c in self.model.layout.categorical}

    def start(self) -> ColumnSums:
        counts = {column: np.zeros(len(codes) + 1) for column, codes in self._listed.items()}
        width = len(self.about)
        return ColumnSums(0.0, np.zeros((5, width)), np.zeros((width, 5)), 0.0, counts)

    def add(self, state: ColumnSums, chunk: Chunk) -> ColumnSums:
        weights = chunk.weights_or_ones
        rows = as_modelled(self.model, chunk.rows if weights.all() else chunk.rows[weights > 0])
        weights = frozen(weights[weights > 0])
        state.weight += weights.sum()
        if is_sparse(rows):
            state.stored_weight += weights.sum()
            _add_stored(*flat(rows), weights, frozen(self.factors), state.stored)
        else:
            _add_dense(frozen(rows), weights, frozen(self.about), frozen(self.factors), state.dense)
        for column, listed in self._listed.items():
            codes = dense(rows[:, [column]])[:, 0]
            places = np.searchsorted(listed, codes)
            places[np.append(listed, np.nan)[places] != codes] = len(listed)
            known = ~np.isnan(codes)
            state.categories[column] += np.bincount(places, weights * known, len(listed) + 1)
        return state

    def merge(self, left: ColumnSums, right: ColumnSums) -> ColumnSums:
        return ColumnSums(
            left.weight + right.weight,
            left.dense + right.dense,
            left.stored + right.stored,
            left.stored_weight + right.stored_weight,
            {c: counts + right.categories[c] for c, counts in left.categories.items()},
        )

    def summary(self, state: ColumnSums) -> ColumnSummary:
        with np.errstate(all="ignore"):
            sums = state.dense
            if state.stored_weight:
                stored = state.stored.T.copy()
                stored[0] += state.stored_weight
                sums = sums + _moved(stored, self.about * self.factors)
            is_known = sums[0] > _FLAT * state.weight
            is_number = is_known & ~np.isin(np.arange(len(is_known)), list(state.categories))
            moments = np.where(is_number, sums / sums[0], 0.0)
            central = _moved(moments, moments[1])
            varies = central[2] > _FLAT * moments[2]
            deviations = rounded(np.where(varies, np.sqrt(central[2]), 0.0) / self.factors)
            means = np.where(is_number, self.about + moments[1] / self.factors, 0.0)
            kurtoses = np.where(varies, central[4] / central[2] ** 2, 1.0)
        return ColumnSummary(
            rounded(means, np.maximum(deviations, 1e-9 * np.abs(means))),
            deviations,
            rounded(np.fmin(np.fmax(kurtoses, 1.0), 1e15)),
            rounded(1 - sums[0] / state.weight, 1.0),
            {c: rounded(each / (each.sum() or 1), 1.0) for c, each in state.categories.items()},
        )


def summarise_columns(source: Source, model: Model, sample: SampleReport) -> ColumnSummary:
    """Of other rows than the fit's. They may lie anywhere, so a first pass finds their means."""
    kernel = ColumnKernel.near(model, sample)
    kernel = replace(kernel, about=kernel.summary(source.reduce(kernel)).means)
    return kernel.summary(source.reduce(kernel))
