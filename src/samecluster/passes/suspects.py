"""Passes that look into what decided a fit's clusters. They feed warnings, never a model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Ints, Labels, Matrix, is_sparse
from samecluster.exact.sparse import dense, with_values
from samecluster.sources.base import Chunk, Source

Labeller = Callable[[Matrix], Labels]


def _weights(chunk: Chunk) -> Floats:
    return np.ones(chunk.n_rows) if chunk.weights is None else chunk.weights


@dataclass
class Ranges:
    """Some values are suspects. This describes the others, and the rows that hold a suspect."""

    low: Floats  # by suspect: of the other values in its column
    high: Floats
    weights: Floats  # by cluster and suspect, of the rows that hold it
    any_weights: Floats  # by cluster, of the rows that hold any


@dataclass(frozen=True)
class _RangeKernel:
    label: Labeller
    n_clusters: int
    columns: Ints
    ends: Floats
    takes_sparse = True

    def start(self) -> Ranges:
        far = np.full(len(self.columns), np.inf)
        weights = np.zeros((self.n_clusters, len(self.columns)))
        return Ranges(far, -far, weights, np.zeros(self.n_clusters))

    def add(self, state: Ranges, chunk: Chunk) -> Ranges:
        chunk = chunk.present()
        values = dense(chunk.rows[:, self.columns])
        is_suspect = (self.ends[0] <= values) & (values <= self.ends[1])
        others = np.where(is_suspect, np.nan, values)
        held = np.flatnonzero(is_suspect.any(axis=1))
        found = self.start()
        found.low = np.fmin.reduce(others, axis=0, initial=np.inf)
        found.high = np.fmax.reduce(others, axis=0, initial=-np.inf)
        labels = self.label(chunk.rows[held])
        weights = _weights(chunk)[held]
        np.add.at(found.weights, labels, is_suspect[held] * weights[:, None])
        np.add.at(found.any_weights, labels, weights)
        return self.merge(state, found)

    def merge(self, left: Ranges, right: Ranges) -> Ranges:
        return Ranges(
            np.minimum(left.low, right.low),
            np.maximum(left.high, right.high),
            left.weights + right.weights,
            left.any_weights + right.any_weights,
        )


def ranges_beside(
    source: Source, label: Labeller, n_clusters: int, columns: Ints, ends: Floats
) -> Ranges:
    """Suspect i is any value of column `columns[i]` from `ends[0, i]` to `ends[1, i]`."""
    return source.reduce(_RangeKernel(label, n_clusters, columns, ends))


@dataclass
class Blanks:
    weights: Floats  # by cluster and column
    relabelled: float = 0.0  # the weight of the rows with blanks whose two labels differ


@dataclass(frozen=True)
class _BlankWeightKernel:
    label: Labeller
    other_label: Labeller | None
    shape: tuple[int, int]
    takes_sparse = True

    def start(self) -> Blanks:
        return Blanks(np.zeros(self.shape))

    def add(self, state: Blanks, chunk: Chunk) -> Blanks:
        rows = chunk.rows
        blanks = with_values(rows, np.isnan(rows.data)) if is_sparse(rows) else np.isnan(rows)
        places, columns = blanks.nonzero()
        held, own = np.unique(places, return_inverse=True)
        weights = _weights(chunk)[held]
        labels = self.label(rows[held])
        np.add.at(state.weights, (labels[own], columns), weights[own])
        others = labels if self.other_label is None else self.other_label(rows[held])
        state.relabelled += float(weights @ (labels != others))
        return state

    def merge(self, left: Blanks, right: Blanks) -> Blanks:
        return Blanks(left.weights + right.weights, left.relabelled + right.relabelled)


def weigh_blanks(
    source: Source, label: Labeller, other_label: Labeller | None, n_clusters: int
) -> Blanks:
    """Where the blanks lie under `label`, and how often `other_label` disagrees on their rows."""
    return source.reduce(_BlankWeightKernel(label, other_label, (n_clusters, source.n_columns)))
