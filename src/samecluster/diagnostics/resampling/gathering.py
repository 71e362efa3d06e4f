"""Gather a source into a pool: all of its rows if they fit, or a random sample.

`subsample` holds the rows and merges their copies. It keeps or drops a row with all of its copies,
so a fair sample of a large source is drawn first, copy by copy, as the rows stream past.
"""

import hashlib
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from samecluster.arrays import Floats, Ints, is_sparse
from samecluster.diagnostics.resampling.pool import PREVIEW_ROWS, Pool
from samecluster.errors import InputError
from samecluster.exact.sparse import dense, flat
from samecluster.model.settings import Options
from samecluster.passes.extents import survey_any
from samecluster.passes.groups import count_groups, group_noise
from samecluster.passes.subsample import Subsample, subsample
from samecluster.sources.base import Chunk, Source
from samecluster.sources.views import MappedSource

MAX_ROWS = 400_000
_MAX_VALUES = 4_000_000  # stored ones, which for sparse rows are the non-zeros
_MIN_ROWS = 2_000
_MAX_DRAWS = 2**53  # beyond it, counts are not exact
_GROUPS_KEPT = 200  # a sample keeps at least this many, thinning their rows instead


def _draws(are_counts: bool, key: int, chunk: Chunk) -> tuple[Ints, Floats, np.random.Generator]:
    """Each row's draws and the weight of one, with randomness that the chunk gets on every pass.

    Hashing each row would instead treat all the copies of a row alike.
    """
    content = hashlib.blake2b(flat(chunk.rows)[0].data, digest_size=8).digest()
    rng = np.random.default_rng([key, int.from_bytes(content, "little")])
    weights, ones = chunk.weights_or_ones, np.ones(chunk.n_rows)
    if not are_counts:
        return (weights > 0).astype(np.int64), weights, rng
    whole = np.floor(weights)
    return (whole + (rng.random(len(ones)) < weights - whole)).astype(np.int64), ones, rng


def _sizes(are_counts: bool, chunk: Chunk) -> Floats:
    """The draws, the stored values, and whether they are sparse."""
    draws = _draws(are_counts, 0, chunk)[0].sum()
    return np.array([draws, chunk.rows.size, is_sparse(chunk.rows)], np.float64)


def _observations(are_counts: bool, group_share: float, share: float, chunk: Chunk) -> Chunk:
    """A share of the groups and of their draws. Two more columns tell equal rows apart."""
    counts, importance, rng = _draws(are_counts, 0, chunk)
    if chunk.groups is not None:
        counts = counts * (group_noise(chunk.groups, "pool") < group_share)
    counts = rng.binomial(counts, share) if share < 1 else counts
    groups = np.zeros(chunk.n_rows) if chunk.groups is None else chunk.groups
    kept = np.flatnonzero(counts)
    parts = [chunk.rows[kept], np.column_stack([importance, groups])[kept]]
    rows = sparse.hstack(parts, "csr") if is_sparse(chunk.rows) else np.hstack(parts)
    return Chunk(rows, counts[kept].astype(np.float64))


def _view(source: Source, change: Callable[[Chunk], Chunk], more_columns: int = 0) -> Source:
    return MappedSource(source, change, source.n_columns + more_columns, takes_sparse=True)


def gather_pool(
    source: Source, options: Options, allow_blanks: bool = False, max_rows: int | None = None
) -> Pool:
    """Every distinct observation with its count, or a uniform sample if there are too many."""
    facts = survey_any(source, allow_blanks=allow_blanks)
    are_counts = facts.are_counts(options.weight_kind)
    if are_counts and facts.weight > _MAX_DRAWS:
        raise InputError(
            f"The weights add up to {float(facts.weight):.3g}, too many to resample as counts. "
            "If they are not counts, use weight_kind='importance'."
        )
    draws, n_values, n_sparse = map(int, source.total(partial(_sizes, are_counts)))
    if draws == 0:
        raise InputError("As counts, the weights add up to less than one row.")
    n_groups = count_groups(source) if options.grouped else None
    limit = min(max_rows or MAX_ROWS, max(_MIN_ROWS, _MAX_VALUES * facts.n_rows // (n_values or 1)))

    def held(group_share: float, share: float, most_rows: int) -> Subsample:
        drawn = _view(source, partial(_observations, are_counts, group_share, share), 2)
        return subsample(drawn, most_rows, _MAX_DRAWS, 0)

    kept = held(1.0, 1.0, limit + 1)
    if not (is_complete := len(kept.weights) <= limit):
        share = limit / draws
        group_share = 1.0 if n_groups is None else min(1.0, max(share, _GROUPS_KEPT / n_groups))
        kept = held(group_share, share / group_share, draws)
    importance, groups = dense(kept.rows[:, -2:]).T
    return Pool(
        sparse.csr_array(kept.rows[:, :-2]) if n_sparse else dense(kept.rows[:, :-2]),
        kept.weights.astype(np.int64),
        importance / np.average(importance, weights=kept.weights),
        groups.copy() if options.grouped else None,
        draws,
        facts.effective_rows(options.weight_kind),
        n_groups,
        is_complete,
        are_counts,
    )


def preview_rows(source: Source, is_grouped: bool) -> Pool:
    """Rows to draw. Each counts once, whatever its weight."""
    options = Options(weight_kind="importance", grouped=is_grouped)
    return gather_pool(source, options, True, PREVIEW_ROWS).preview()


def _half(are_counts: bool, key: int, side: int, chunk: Chunk) -> Chunk:
    counts, importance, rng = _draws(are_counts, key, chunk)
    first = rng.binomial(counts, 0.5)
    return chunk._replace(weights=(counts - first if side else first) * importance)


def streamed_halves(source: Source, are_counts: bool, key: int) -> list[Source]:
    """Two disjoint halves of data that is too large to hold."""
    return [_view(source, partial(_half, are_counts, key, side)) for side in (0, 1)]


def _resampled(are_counts: bool, share: float, key: int, chunk: Chunk) -> Chunk:
    counts, importance, rng = _draws(are_counts, key, chunk)
    return chunk._replace(weights=rng.poisson(counts * share) * importance)


def streamed_resample(source: Source, are_counts: bool, share: float, key: int) -> Source:
    """A sample with replacement, of about this `share` of data that is too large to hold."""
    return _view(source, partial(_resampled, are_counts, share, key))
