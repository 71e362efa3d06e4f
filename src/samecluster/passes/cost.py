"""One pass that adds up a cost over the rows, for scores. Its last bits may vary."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.sources.base import Chunk, Source
from samecluster.sources.checks import require_usable_weights


@dataclass(frozen=True)
class _CostKernel:
    nearest: Callable[[Floats], tuple[Labels, Floats]]
    exponent: float
    takes_sparse = True

    def start(self) -> float:
        return 0.0

    def add(self, state: float, chunk: Chunk) -> float:
        chunk = chunk.present()
        costs = self.nearest(chunk.rows)[1] ** (self.exponent / 2)
        if chunk.weights is None:
            return state + float(costs.sum())
        require_usable_weights(chunk.weights)
        return state + float(np.sum(costs * chunk.weights))

    def merge(self, left: float, right: float) -> float:
        return left + right


def total_cost(
    source: Source, nearest: Callable[[Floats], tuple[Labels, Floats]], exponent: float
) -> float:
    """Σ weight · distance^`exponent`, where `nearest` gives labels and squared distances."""
    return source.reduce(_CostKernel(nearest, exponent))
