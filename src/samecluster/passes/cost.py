"""One pass that adds up a cost over the rows, for scores. Its last bits may vary."""

from collections.abc import Callable
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.sources.base import Chunk, Source
from samecluster.sources.checks import require_usable_weights


def _chunk_cost(
    nearest: Callable[[Floats], tuple[Labels, Floats]], exponent: float, chunk: Chunk
) -> float:
    chunk = chunk.present()
    costs = nearest(chunk.rows)[1] ** (exponent / 2)
    if chunk.weights is None:
        return float(costs.sum())
    require_usable_weights(chunk.weights)
    return float(np.sum(costs * chunk.weights))


def total_cost(
    source: Source, nearest: Callable[[Floats], tuple[Labels, Floats]], exponent: float
) -> float:
    """Σ weight · distance^`exponent`, where `nearest` gives labels and squared distances."""
    return float(source.total(partial(_chunk_cost, nearest, exponent)))
