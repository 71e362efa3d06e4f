"""One pass that weighs each value of the categorical columns."""

from dataclasses import dataclass

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats
from samecluster.errors import ColumnError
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


@dataclass(frozen=True)
class _CategoryKernel:
    columns: tuple[int, ...]

    def start(self) -> list[Weighed]:
        return [(np.empty(0), np.empty(0)) for _ in self.columns]

    def add(self, state: list[Weighed], chunk: Chunk) -> list[Weighed]:
        weights = chunk.weights_or_ones
        kept = weights > 0
        return self.merge(state, [(chunk.rows[kept, c], weights[kept]) for c in self.columns])

    def merge(self, left: list[Weighed], right: list[Weighed]) -> list[Weighed]:
        return [
            _weighed(column, np.append(ours[0], theirs[0]), np.append(ours[1], theirs[1]))
            for column, ours, theirs in zip(self.columns, left, right, strict=True)
        ]


def weigh_categories(source: Source, columns: tuple[int, ...]) -> list[Weighed]:
    """The weights must be whole numbers."""
    return source.reduce(_CategoryKernel(columns))
