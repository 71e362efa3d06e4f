"""Rows held in bounded memory to resample from: all of them if they fit, or a random sample."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.errors import InputError
from samecluster.exact.randomness import SharedRandom
from samecluster.model.objectives import Objective
from samecluster.passes.survey import survey
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import Chunk, Source
from samecluster.sources.views import MappedSource

MAX_ROWS = 400_000
_MAX_VALUES = 4_000_000
_MIN_ROWS = 2_000
_PREVIEW_ROWS = 4_000
_MAX_DRAWS = 2**53  # beyond it, counts are not exact
_MAX_EXACT_HALVING = 10**9  # NumPy's hypergeometric sampler stops here


@dataclass(frozen=True, eq=False)
class Pool:
    """Distinct observations, each drawn `counts` times and weighing `importance` a draw."""

    rows: Floats
    counts: Ints
    importance: Floats
    source_draws: int  # observations in the data that the pool stands for
    source_rows: float  # that data's effective size
    is_complete: bool
    are_counts: bool

    @property
    def draws(self) -> int:
        return int(self.counts.sum())

    @property
    def weights(self) -> Floats:
        return self.counts * self.importance

    def with_counts(self, counts: Ints) -> "Pool":
        kept = np.flatnonzero(counts)
        rows = self.rows.take(kept, axis=0)
        return replace(self, rows=rows, counts=counts[kept], importance=self.importance[kept])

    def resample(self, draws: int, rng: np.random.Generator) -> "Pool":
        """A sample with replacement, of any size."""
        return self.with_counts(rng.multinomial(draws, self.counts / self.draws))

    def split(self, n_parts: int, rng: np.random.Generator) -> list[Ints]:
        """Counts of disjoint, equal parts. The copies of one row may go to different parts."""
        parts, left = [], self.counts
        for remaining in range(n_parts, 1, -1):
            if (size := int(left.sum())) < _MAX_EXACT_HALVING:
                parts.append(rng.multivariate_hypergeometric(left, size // remaining))
            else:
                parts.append(rng.binomial(left, 1 / remaining))
            left = left - parts[-1]
        return [*parts, left]

    def log_cost_error(self, goal: Objective, squared: Floats, over: Floats | None = None) -> float:
        """The standard error of the log of a cost here, or of its ratio to the cost `over`."""
        return goal.log_cost_error(self.counts, self.importance, squared, over)

    def preview(self) -> Floats:
        """A few rows to draw, picked by weight."""
        if self.draws <= _PREVIEW_ROWS:
            return self.rows
        picked = np.random.default_rng(0).multinomial(
            _PREVIEW_ROWS, self.weights / self.weights.sum()
        )
        return self.rows[picked > 0]

    def source(self, n_jobs: int | None) -> Source:
        return ArraySource(self.rows, self.weights, n_jobs)


def _chunk_generator(chunk: Chunk, key: int) -> np.random.Generator:
    """Randomness that a chunk gets on every pass, whichever thread or worker reads it.

    Hashing each row would instead treat all the copies of a row alike.
    """
    content = hashlib.blake2b(chunk.rows.data, digest_size=8).digest()
    return np.random.default_rng([key, int.from_bytes(content, "little")])


def _counts_and_importance(
    chunk: Chunk, weights_are_counts: bool, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    ones = np.ones(len(chunk.rows))
    weights = ones if chunk.weights is None else chunk.weights
    if not weights_are_counts:
        return (weights > 0).astype(np.int64), weights
    whole = np.floor(weights)
    return (whole + (rng.random(len(ones)) < weights - whole)).astype(np.int64), ones


def _merge_copies(clumps: list[Floats]) -> Floats:
    """Join records of (row, importance, count), adding up the counts, in an order of their own."""
    records = np.concatenate(clumps)
    if not len(records):
        return records
    hashes = SharedRandom(0).uniform_for(records.view(np.int64)[:, :-1])
    records = records.take(np.argsort(hashes), axis=0)
    starts = np.flatnonzero(np.r_[True, (records[1:, :-1] != records[:-1, :-1]).any(axis=1)])
    merged = records.take(starts, axis=0)
    merged[:, -1] = np.add.reduceat(records[:, -1], starts)
    return merged


@dataclass
class _Gathered:
    clumps: list[Floats] | None  # None once there are too many distinct records
    draws: int = 0


@dataclass(frozen=True)
class _GatherKernel:
    """Keeps each observation with chance `share`, and gives up above `limit` distinct ones."""

    weights_are_counts: bool
    share: float
    limit: int
    key: int

    def start(self) -> _Gathered:
        return _Gathered([])

    def add(self, state: _Gathered, chunk: Chunk) -> _Gathered:
        rng = _chunk_generator(chunk, self.key)
        counts, importance = _counts_and_importance(chunk, self.weights_are_counts, rng)
        draws = int(counts.sum())
        if state.clumps is None:
            return _Gathered(None, state.draws + draws)
        if self.share < 1:
            counts = rng.binomial(counts, self.share)
        kept = np.flatnonzero(counts)
        records = np.column_stack([chunk.rows[kept] + 0.0, importance[kept], counts[kept]])
        return self.merge(state, _Gathered([records], draws))

    def merge(self, left: _Gathered, right: _Gathered) -> _Gathered:
        draws = left.draws + right.draws
        if left.clumps is None or right.clumps is None:
            return _Gathered(None, draws)
        clumps = left.clumps + right.clumps
        if sum(map(len, clumps)) > 1.5 * self.limit:
            clumps = [_merge_copies(clumps)]
            if len(clumps[0]) > self.limit:
                return _Gathered(None, draws)
        return _Gathered(clumps, draws)


def weights_are_counts(source: Source, weight_kind: str) -> tuple[bool, float]:
    """Check the rows. Say whether weights are counts, and what the effective size is."""
    facts = survey(source)
    are_counts = facts.are_counts(weight_kind)
    if are_counts and facts.weight > _MAX_DRAWS:
        raise InputError(
            f"The weights add up to {float(facts.weight):.3g}, too many to resample as counts. "
            "If they are not counts, use weight_kind='importance'."
        )
    return are_counts, facts.effective_rows(weight_kind)


def gather_pool(source: Source, weight_kind: str, max_rows: int | None = None) -> Pool:
    """Every distinct observation with its count, or a uniform sample if there are too many."""
    are_counts, size = weights_are_counts(source, weight_kind)
    limit = min(max_rows or MAX_ROWS, max(_MIN_ROWS, _MAX_VALUES // source.n_columns))
    everything = source.reduce(_GatherKernel(are_counts, 1.0, limit, key=0))
    if everything.draws == 0:
        raise InputError("As counts, the weights add up to less than one row.")
    records = None if everything.clumps is None else _merge_copies(everything.clumps)
    is_complete = records is not None and len(records) <= limit
    if records is None or not is_complete:
        sample = source.reduce(_GatherKernel(are_counts, limit / everything.draws, _MAX_DRAWS, 0))
        records = _merge_copies(sample.clumps or [])
    rows, counts = np.ascontiguousarray(records[:, :-2]), records[:, -1].astype(np.int64)
    importance = records[:, -2] / np.average(records[:, -2], weights=counts)
    return Pool(rows, counts, importance, everything.draws, size, is_complete, are_counts)


def preview_rows(source: Source) -> Floats:
    return gather_pool(source, "auto", 5 * _PREVIEW_ROWS).preview()


def _half(are_counts: bool, key: int, side: int, chunk: Chunk) -> Chunk:
    rng = _chunk_generator(chunk, key)
    counts, importance = _counts_and_importance(chunk, are_counts, rng)
    first = rng.binomial(counts, 0.5)
    return Chunk(chunk.rows, (counts - first if side else first) * importance)


def streamed_halves(source: Source, are_counts: bool, key: int) -> list[Source]:
    """Two disjoint halves of data that is too large to hold."""
    return [
        MappedSource(source, partial(_half, are_counts, key, side), source.n_columns)
        for side in (0, 1)
    ]


def _resampled(are_counts: bool, share: float, key: int, chunk: Chunk) -> Chunk:
    rng = _chunk_generator(chunk, key)
    counts, importance = _counts_and_importance(chunk, are_counts, rng)
    return chunk._replace(weights=rng.poisson(counts * share) * importance)


def streamed_resample(source: Source, are_counts: bool, share: float, key: int) -> Source:
    """A sample with replacement, of about this `share` of data that is too large to hold."""
    return MappedSource(source, partial(_resampled, are_counts, share, key), source.n_columns)
