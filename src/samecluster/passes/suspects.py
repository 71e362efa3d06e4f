"""Passes that look into what decided a fit's clusters. They feed warnings, never a model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from samecluster.arrays import Floats, Ints, Labels, Matrix
from samecluster.exact.sparse import blanks_in, dense, membership
from samecluster.sources.base import Chunk, Source

Labeller = Callable[[Matrix], Labels]


@dataclass
class Ranges:
    """Some values are suspects. This describes the others, and the rows that hold a suspect."""

    low: Floats  # by suspect: of the other values in its column
    high: Floats
    weights: Floats  # by cluster and suspect, of the rows that hold it
    any_weights: Floats  # by cluster, of the rows that hold any


def _ranges(label: Labeller, k: int, columns: Ints, ends: Floats, chunk: Chunk) -> Ranges:
    chunk = chunk.present()
    values = dense(chunk.rows[:, columns])
    is_suspect = (ends[0] <= values) & (values <= ends[1])
    others = np.where(is_suspect, np.nan, values)
    held = np.flatnonzero(is_suspect.any(axis=1))
    members = membership(label(chunk.rows[held]), chunk.weights_or_ones[held], k)
    low, high = np.fmin.reduce(others, initial=np.inf), np.fmax.reduce(others, initial=-np.inf)
    return Ranges(low, high, members @ is_suspect[held], members.sum(axis=1))


def _merged(left: Ranges, right: Ranges) -> Ranges:
    low, high = np.minimum(left.low, right.low), np.maximum(left.high, right.high)
    return Ranges(low, high, left.weights + right.weights, left.any_weights + right.any_weights)


def find_ranges(source: Source, label: Labeller, k: int, columns: Ints, ends: Floats) -> Ranges:
    """Suspect i is any value of column `columns[i]` from `ends[0, i]` to `ends[1, i]`."""
    empty = Ranges(*np.array([[np.inf], [-np.inf], [0], [0]]))
    return cast(Ranges, source.total(partial(_ranges, label, k, columns, ends), _merged, empty))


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
