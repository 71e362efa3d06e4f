"""How alike two clusterings are, from the table of who went where."""

from functools import partial

import numpy as np

from samecluster.arrays import Floats, Ints, Labels
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.passes.extents import survey_any
from samecluster.sources.base import Chunk, Source


def cross_table(
    first: Labels, second: Labels, weights: Floats | None, shape: tuple[int, int]
) -> Floats:
    cells = first.astype(np.int64) * shape[1] + second
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)


def _migrations(first: Model, second: Model, second_columns: Ints | None, chunk: Chunk) -> Floats:
    theirs = chunk.rows if second_columns is None else chunk.rows[:, second_columns]
    shape = len(first.centers), len(second.centers)
    return cross_table(first.label(chunk.rows), second.label(theirs), chunk.weights, shape)


def migration_table(
    source: Source, first: Model, second: Model, second_columns: Ints | None = None
) -> Floats:
    """The weight of the rows that `first` labels i and `second` labels j, at [i, j]."""
    survey_any(source, allow_blanks=first.space.allows_blanks)  # names any bad row or weight
    return np.asarray(source.total(partial(_migrations, first, second, second_columns)))


def have_same_sample(first: FittedModel, second: FittedModel) -> bool:
    """Whether two reports on one model can only have come from the same rows."""
    ours = first.sample
    theirs = second.sample
    # Two samples of a few distinct values can have equal counts by chance, at no cost.
    is_same_cost = ours.inertia == theirs.inertia > 0
    return is_same_cost and np.array_equal(ours.cluster_sizes, theirs.cluster_sizes)


def same_id_share(table: Floats) -> float:
    return float(np.trace(table) / table.sum())


def adjusted_rand(table: Floats) -> float:
    """The adjusted Rand index of the population, so that the unit of the weights is irrelevant."""
    shares = table / table.sum()
    both = np.square(shares).sum()
    first, second = np.square(shares.sum(axis=1)).sum(), np.square(shares.sum(axis=0)).sum()
    room = (first + second) / 2 - first * second
    return float((both - first * second) / room) if room > 1e-15 else 1.0


def jaccard_table(table: Floats) -> Floats:
    """Intersection over union, for each pair of clusters. Two empty clusters count as equal."""
    union = table.sum(axis=1)[:, None] + table.sum(axis=0) - table
    return np.asarray(np.divide(table, union, out=np.ones_like(table), where=union > 0))
