"""Passes that look into what decided a fit's clusters. They feed warnings, never a model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Ints, Labels, Matrix
from samecluster.exact.sparse import blanks_in, dense
from samecluster.sources.base import Chunk, Source

Labeller = Callable[[Matrix], Labels]


@dataclass
class Ranges:
    """Some values are suspects. This describes the others, and the rows that hold a suspect."""

    low: Floats  # by suspect: of the other values in its column
    high: Floats
    weights: Floats  # by cluster and suspect, of the rows that hold it
    any_weights: Floats  # by cluster, of the rows that hold any


@dataclass(frozen=True)
class RangeKernel:
    """Suspect i is any value of column `columns[i]` from `ends[0, i]` to `ends[1, i]`."""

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
        labels, weights = self.label(chunk.rows[held]), chunk.weights_or_ones[held]
        state.low = np.minimum(state.low, np.fmin.reduce(others, axis=0, initial=np.inf))
        state.high = np.maximum(state.high, np.fmax.reduce(others, axis=0, initial=-np.inf))
        np.add.at(state.weights, labels, is_suspect[held] * weights[:, None])
        np.add.at(state.any_weights, labels, weights)
        return state

    def merge(self, left: Ranges, right: Ranges) -> Ranges:
        return Ranges(
            np.minimum(left.low, right.low),
            np.maximum(left.high, right.high),
            left.weights + right.weights,
            left.any_weights + right.any_weights,
        )


def _blank_weights(label: Labeller, other_label: Labeller | None, k: int, chunk: Chunk) -> Floats:
    places, columns = blanks_in(chunk.rows).nonzero()
    held, own = np.unique(places, return_inverse=True)
    rows, weights = chunk.rows[held], chunk.weights_or_ones[held]
    labels, found = label(rows), np.zeros((k, rows.shape[1] + 1))
    np.add.at(found, (labels[own], columns), weights[own])
    if other_label is not None:
        found[0, -1] = weights @ (labels != other_label(rows))
    return found


def weigh_blanks(
    source: Source, label: Labeller, other_label: Labeller | None, n_clusters: int
) -> tuple[Floats, float]:
    """The blanks' weight by cluster and column, and that of their rows that get another label."""
    found = source.total(partial(_blank_weights, label, other_label, n_clusters))
    return found[:, :-1], float(found[0, -1])
