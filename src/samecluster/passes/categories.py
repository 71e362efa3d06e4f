"""One pass that weighs each value of the categorical columns."""

from functools import partial

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats
from samecluster.errors import ColumnError
from samecluster.exact.sparse import dense
from samecluster.sources.base import Chunk, Source

Weighed = tuple[Floats, Floats]  # distinct codes in order, with any NaN last, and their weights


def too_many_values(column: int, count: int) -> ColumnError:
    return ColumnError(
        column,
        f"There are at least {count:,} different values in",
        ", so it is an id or a measurement, not a category. Leave it out of `categorical`.",
    )


def _weighed(column: int, codes: Floats, weights: Floats) -> Weighed:
    distinct, places = np.unique(codes + 0.0, return_inverse=True)
    if len(distinct) > limits.MAX_CATEGORIES:
        raise too_many_values(column, len(distinct))
    return distinct, np.asarray(np.bincount(places, weights), dtype=np.float64)  # whole: exact


def _values(columns: tuple[int, ...], chunk: Chunk) -> list[Weighed]:
    chunk = chunk.present()
    return [(dense(chunk.rows[:, [c]])[:, 0], chunk.weights_or_ones) for c in columns]


def _merged(columns: tuple[int, ...], left: list[Weighed], right: list[Weighed]) -> list[Weighed]:
    pairs = zip(columns, left, right, strict=True)
    return [_weighed(column, *map(np.append, ours, theirs)) for column, ours, theirs in pairs]


def weigh_categories(source: Source, columns: tuple[int, ...]) -> list[Weighed]:
    """The weights must be whole numbers."""
    empty = [(np.empty(0), np.empty(0))] * len(columns)
    return list(source.total(partial(_values, columns), partial(_merged, columns), empty))
