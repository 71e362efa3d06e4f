"""Gather a source into a pool: all of its rows if they fit, or a random sample."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Ints, is_sparse
from samecluster.diagnostics.resampling.pool import PREVIEW_ROWS, Pool, stacked
from samecluster.errors import InputError
from samecluster.exact.sparse import flat
from samecluster.model.settings import Options
from samecluster.passes.extents import survey_any
from samecluster.passes.groups import count_groups, group_noise
from samecluster.passes.subsample import row_hashes
from samecluster.sources.base import Chunk, Source
from samecluster.sources.views import MappedSource

MAX_ROWS = 400_000
_MAX_VALUES = 4_000_000  # stored ones, which for sparse rows are the non-zeros
_MIN_ROWS = 2_000
_MAX_DRAWS = 2**53  # beyond it, counts are not exact
_GROUPS_KEPT = 200  # a sample keeps at least this many, thinning their rows instead


def _chunk_generator(chunk: Chunk, key: int) -> np.random.Generator:
    """Randomness that a chunk gets on every pass, whichever thread or worker reads it.

    Hashing each row would instead treat all the copies of a row alike.
    """
    content = hashlib.blake2b(flat(chunk.rows)[0].data, digest_size=8).digest()
    return np.random.default_rng([key, int.from_bytes(content, "little")])


def _counts_and_importance(
    chunk: Chunk, weights_are_counts: bool, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    ones = np.ones(chunk.n_rows)
    weights = ones if chunk.weights is None else chunk.weights
    if not weights_are_counts:
        return (weights > 0).astype(np.int64), weights
    whole = np.floor(weights)
    return (whole + (rng.random(len(ones)) < weights - whole)).astype(np.int64), ones


def _records(chunk: Chunk, counts: Ints, importance: Floats) -> Pool:
    return Pool(
        chunk.rows, counts, importance, chunk.groups, 0, 0.0, None, False, False
    ).with_counts(counts)


def _merge_copies(blocks: list[Pool]) -> Pool:
    """Join the records, adding up the counts of equal ones, in an order of their own."""
    first = blocks[0]
    joined = replace(
        first,
        rows=stacked([block.rows for block in blocks]),
        counts=np.concatenate([block.counts for block in blocks]),
        importance=np.concatenate([block.importance for block in blocks]),
        groups=first.groups
        if first.groups is None
        else np.concatenate([b.groups for b in blocks if b.groups is not None]),
    )
    parts = [
        row_hashes(joined.rows, 0)[0],
        joined.importance,
        *([] if joined.groups is None else [joined.groups + 0.0]),
    ]
    words = np.column_stack([part.view(np.int64) for part in parts])
    order = np.lexsort(words.T[::-1])
    starts = np.flatnonzero(np.diff(words[order], axis=0, prepend=~words[order[:1]]).any(axis=1))
    counts = np.add.reduceat(joined.counts[order], starts) if len(starts) else joined.counts
    return replace(joined.take(order[starts]), counts=counts)


@dataclass
class _Gathered:
    blocks: list[Pool] | None  # None once there are too many distinct records
    draws: int = 0
    n_rows: int = 0
    n_values: int = 0

    def limit(self, most_rows: int) -> int:
        return min(most_rows, max(_MIN_ROWS, _MAX_VALUES * self.n_rows // max(self.n_values, 1)))


@dataclass(frozen=True)
class _GatherKernel:
    """Keeps groups and observations with these chances, and gives up above `most_rows` records."""

    weights_are_counts: bool
    most_rows: int | None
    group_share: float = 1.0
    share: float = 1.0
    takes_sparse = True

    def start(self) -> _Gathered:
        return _Gathered([])

    def add(self, state: _Gathered, chunk: Chunk) -> _Gathered:
        rng = _chunk_generator(chunk, 0)
        counts, importance = _counts_and_importance(chunk, self.weights_are_counts, rng)
        stored = chunk.rows.nnz if is_sparse(chunk.rows) else chunk.rows.size
        found = _Gathered(None, int(counts.sum()), chunk.n_rows, stored)
        if state.blocks is not None:
            if chunk.groups is not None:
                counts = counts * (group_noise(chunk.groups, "pool") < self.group_share)
            counts = rng.binomial(counts, self.share) if self.share < 1 else counts
            found.blocks = [_records(chunk, counts, importance)]
        return self.merge(state, found)

    def merge(self, left: _Gathered, right: _Gathered) -> _Gathered:
        sizes = left.draws + right.draws, left.n_rows + right.n_rows, left.n_values + right.n_values
        if left.blocks is None or right.blocks is None:
            return _Gathered(None, *sizes)
        found = _Gathered(blocks := left.blocks + right.blocks, *sizes)
        if self.most_rows and sum(map(len, blocks)) > 1.5 * found.limit(self.most_rows):
            merged = _merge_copies(blocks)
            found.blocks = [merged] if len(merged) <= found.limit(self.most_rows) else None
        return found


def gather_pool(
    source: Source, options: Options, allow_blanks: bool = False, max_rows: int | None = None
) -> Pool:
    """Every distinct observation with its count, or a uniform sample if there are too many."""
    facts = survey_any(source, allow_blanks=allow_blanks)
    are_counts, most = facts.are_counts(options.weight_kind), max_rows or MAX_ROWS
    if are_counts and facts.weight > _MAX_DRAWS:
        raise InputError(
            f"The weights add up to {float(facts.weight):.3g}, too many to resample as counts. "
            "If they are not counts, use weight_kind='importance'."
        )
    everything = source.reduce(_GatherKernel(are_counts, most))
    if everything.draws == 0:
        raise InputError("As counts, the weights add up to less than one row.")
    n_groups, limit = count_groups(source) if options.grouped else None, everything.limit(most)
    pool = None if everything.blocks is None else _merge_copies(everything.blocks)
    is_complete = pool is not None and len(pool) <= limit
    if pool is None or not is_complete:
        share = limit / everything.draws
        group_share = 1.0 if n_groups is None else min(1.0, max(share, _GROUPS_KEPT / n_groups))
        kernel = _GatherKernel(are_counts, None, group_share, share / group_share)
        pool = _merge_copies(source.reduce(kernel).blocks or [])
    return replace(
        pool,
        importance=pool.importance / np.average(pool.importance, weights=pool.counts),
        source_draws=everything.draws,
        source_rows=facts.effective_rows(options.weight_kind),
        source_groups=n_groups,
        is_complete=is_complete,
        are_counts=are_counts,
    )


def preview_rows(source: Source) -> Pool:
    """Rows to draw. Each counts once, whatever its weight."""
    return gather_pool(source, Options(weight_kind="importance"), True, PREVIEW_ROWS).preview()


def _half(are_counts: bool, key: int, side: int, chunk: Chunk) -> Chunk:
    rng = _chunk_generator(chunk, key)
    counts, importance = _counts_and_importance(chunk, are_counts, rng)
    first = rng.binomial(counts, 0.5)
    return chunk._replace(weights=(counts - first if side else first) * importance)


def streamed_halves(source: Source, are_counts: bool, key: int) -> list[Source]:
    """Two disjoint halves of data that is too large to hold."""
    return [
        MappedSource(
            source, partial(_half, are_counts, key, side), source.n_columns, takes_sparse=True
        )
        for side in (0, 1)
    ]


def _resampled(are_counts: bool, share: float, key: int, chunk: Chunk) -> Chunk:
    rng = _chunk_generator(chunk, key)
    counts, importance = _counts_and_importance(chunk, are_counts, rng)
    return chunk._replace(weights=rng.poisson(counts * share) * importance)


def streamed_resample(source: Source, are_counts: bool, share: float, key: int) -> Source:
    """A sample with replacement, of about this `share` of data that is too large to hold."""
    return MappedSource(
        source, partial(_resampled, are_counts, share, key), source.n_columns, takes_sparse=True
    )
