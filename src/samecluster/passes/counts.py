"""Count rows exactly: a whole weight stands for its copies, and any other row counts once."""

from collections.abc import Callable
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.passes.survey import Survey
from samecluster.sources.base import Chunk, Source
from samecluster.sources.views import MappedSource


def are_counted_by_weight(facts: Survey, weight_kind: str) -> bool:
    return not facts.fractional and (
        weight_kind != "importance" or facts.squared_weight == facts.weight
    )


def _with_counts(is_importance: bool, chunk: Chunk) -> Chunk:
    if (weights := chunk.weights) is None:
        return chunk
    is_whole = (weights == np.rint(weights)) & (not is_importance)
    return chunk._replace(weights=np.where(is_whole, weights, weights > 0))


def counted(source: Source, weight_kind: str) -> Source:
    """The rows, each weighted by how many it counts as."""
    change = partial(_with_counts, weight_kind == "importance")
    return MappedSource(source, change, source.n_columns, takes_sparse=True)


def _count(label: Callable[[Matrix], Labels] | None, n_clusters: int, chunk: Chunk) -> Floats:
    labels = np.zeros(chunk.n_rows, np.int32) if label is None else label(chunk.rows)
    return np.bincount(labels, chunk.weights, n_clusters).astype(np.float64)


def count_rows(
    source: Source,
    weight_kind: str,
    label: Callable[[Matrix], Labels] | None = None,
    n_clusters: int = 1,
) -> Floats:
    """By cluster, or with no `label` in all."""
    return np.asarray(counted(source, weight_kind).total(partial(_count, label, n_clusters)))
