"""Passes over grouped rows. They feed estimates, never a model, so their last bits may vary."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.sparse import dense, membership
from samecluster.passes.clusters import Split
from samecluster.sources.base import Chunk, Source

MOST_COUNTED = 100_000
_MOST_BUCKETS, _MOST_VALUES = 2048, 1 << 22


def group_noise(groups: Floats, purpose: str) -> Floats:
    """A value in (0, 1) for each row, equal within a group."""
    return SharedRandom(0, purpose).uniform_for((groups + 0.0).view(np.int64)[:, None])


def _group_hashes(chunk: Chunk) -> Floats:
    assert chunk.groups is not None
    return group_noise(np.unique(chunk.groups[chunk.weights_or_ones > 0]), "count")


def _least(left: Floats, right: Floats) -> Floats:
    """The least hashes also tell how many there are past the limit."""
    return np.union1d(left, right)[:MOST_COUNTED]


def count_groups(source: Source) -> int:
    """Exact up to `MOST_COUNTED`, and within about 1% above."""
    least = source.total(_group_hashes, _least, np.empty(0))
    return len(least) if len(least) < MOST_COUNTED else round(len(least) / least[-1])


@dataclass(frozen=True)
class _PullKernel:
    """Sums each group's pull on each centre. Groups share buckets, under random signs."""

    split: Split
    means: Floats
    n_buckets: int
    takes_sparse = True

    def start(self) -> Floats:
        return np.zeros((self.n_buckets * len(self.means), self.means.shape[1]))

    def add(self, state: Floats, chunk: Chunk) -> Floats:
        assert chunk.groups is not None
        weights, k = chunk.weights_or_ones, len(self.means)
        kept = weights > 0
        labels, in_space = self.split(chunk.rows[kept])
        noise = group_noise(chunk.groups[kept], "bucket") * self.n_buckets
        signed = np.where(noise % 1 < 0.5, 1.0, -1.0) * weights[kept]
        slots, places = np.unique(noise.astype(np.int64) * k + labels, return_inverse=True)
        members = membership(places, signed, len(slots))
        at_means = members.sum(axis=1)[:, None] * self.means[slots % k]
        state[slots] += dense(members @ in_space) - at_means
        return state

    def merge(self, left: Floats, right: Floats) -> Floats:
        return left + right


def squared_pulls(source: Source, split: Split, centers: Floats) -> Floats:
    """By cluster, the sum over groups of the squared total offset of their rows from its centre."""
    n_buckets = int(np.clip(_MOST_VALUES // centers.size, 1, _MOST_BUCKETS))
    sums = source.reduce(_PullKernel(split, centers, n_buckets))
    return np.asarray(np.square(sums).sum(axis=1).reshape(n_buckets, -1).sum(axis=0))
