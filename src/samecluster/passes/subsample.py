"""One pass that keeps the distinct rows whose hashes are least, each with all of its weight."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from samecluster.arrays import Floats, Ints, Labels, Matrix, Words, is_sparse
from samecluster.exact.compiled import compiled
from samecluster.exact.randomness import GOLDEN_GAMMA, MIX_FIRST, MIX_SECOND
from samecluster.exact.sparse import canonical, dense, flat
from samecluster.sources.base import Chunk, Source

_SPARSE_BELOW = 0.15  # the share of non-zeros; it changes the form of the rows, and no value
_NO_LIMIT = np.uint64(2**64 - 1)
_BLANK_BITS = np.float64(np.nan).view(np.uint64)  # NaN has many patterns, and equal rows one hash


@compiled
def _hash_rows(
    values: Floats, columns: Labels, starts: Ints, key: np.uint64, hashes: Words, sizes: Ints
) -> None:
    """A sum over the non-zeros, so that a sparse row and its dense twin agree."""
    for i in range(len(hashes)):
        row, combined, size = values[starts[i] : starts[i + 1]], key, 0
        for place in range(len(row)):
            column = columns[starts[i] + place] if len(columns) else place
            bits = _BLANK_BITS if np.isnan(row[place]) else np.float64(row[place]).view(np.uint64)
            word = bits + key + np.uint64(column) * GOLDEN_GAMMA
            word = (word ^ (word >> np.uint64(30))) * MIX_FIRST
            word = (word ^ (word >> np.uint64(27))) * MIX_SECOND
            is_stored = (bits << np.uint64(1)) != 0
            combined += (word ^ (word >> np.uint64(31))) * np.uint64(is_stored)
            size += is_stored
        hashes[i], sizes[i] = combined, size


def row_hashes(rows: Matrix, key: int) -> tuple[Words, Ints]:
    """A hash of each row's values, and its number of non-zeros."""
    values, columns, starts = flat(rows)
    hashes, sizes = np.empty(rows.shape[0], np.uint64), np.empty(rows.shape[0], np.int64)
    _hash_rows(values, columns, starts, np.uint64(key), hashes, sizes)
    return hashes, sizes


@dataclass(frozen=True)
class Subsample:
    """Distinct rows in the order of their hashes."""

    rows: Matrix
    weights: Floats
    hashes: Words
    sizes: Ints  # each row's non-zeros


@dataclass
class _Kept:
    pieces: list[Subsample]
    limit: np.uint64 = _NO_LIMIT  # rows with a hash from here up are known not to be kept

    def is_within(self, other: "_Kept") -> bool:
        return bool(self.limit < other.limit or other.limit == _NO_LIMIT)


# A fit's search, estimates and record all ask for key 0, and one often holds the next one's rows.
_latest = WeakKeyDictionary[Source, _Kept]()


def _is_mostly_zero(sizes: Ints, width: int) -> bool:
    return bool(sizes.sum() < _SPARSE_BELOW * len(sizes) * width)


@dataclass(frozen=True)
class SubsampleKernel:
    most_rows: int
    most_values: int
    key: int
    takes_sparse = takes_single = True

    def start(self) -> _Kept:
        return _Kept([])

    def add(self, state: _Kept, chunk: Chunk) -> _Kept:
        rows = chunk.rows
        hashes, sizes = row_hashes(canonical(rows) if is_sparse(rows) else rows, self.key)
        weights = chunk.weights_or_ones
        kept = np.flatnonzero((hashes < state.limit) & (weights > 0))
        rows = rows[kept]
        if _is_mostly_zero(sizes[kept], rows.shape[1]):
            rows = sparse.csr_array(rows, dtype=np.float64)
        return self.merge(state, _Kept([Subsample(rows, weights[kept], hashes[kept], sizes[kept])]))

    def merge(self, left: _Kept, right: _Kept) -> _Kept:
        state = _Kept(left.pieces + right.pieces, min(left.limit, right.limit))
        n_rows = sum(len(piece.sizes) for piece in state.pieces)
        n_values = sum(int(piece.sizes.sum()) for piece in state.pieces)
        is_full = n_rows > 1.5 * self.most_rows or n_values > 1.5 * self.most_values
        return self._thinned(state) if is_full else state

    def _chosen(self, state: _Kept) -> tuple[Subsample, np.uint64]:
        """What to keep, with each row given by its place among the pieces', and the new limit."""
        pieces, limit = state.pieces, state.limit
        hashes, copies = np.unique(np.concatenate([p.hashes for p in pieces]), return_inverse=True)
        first = np.empty(len(hashes), np.int64)
        first[copies] = np.arange(len(copies))  # any copy will do, and spares a stable sort
        every = np.concatenate([p.weights for p in pieces])
        weights = np.bincount(copies, every).astype(np.float64)  # whole numbers, so exact
        sizes = np.concatenate([p.sizes for p in pieces])[first]
        fits = (hashes < limit) & (np.cumsum(sizes) <= self.most_values)
        count = min(int(fits.sum()), self.most_rows)
        if count < len(hashes):
            limit = min(limit, hashes[count])
        return Subsample(first[:count], weights[:count], hashes[:count], sizes[:count]), limit

    def _thinned(self, state: _Kept) -> _Kept:
        """Each piece is cut down alone: joining them every time would take most of the pass."""
        chosen, limit = self._chosen(state)
        order = np.argsort(chosen.rows)
        starts = np.cumsum([0] + [len(piece.sizes) for piece in state.pieces])
        owned = np.split(order, np.searchsorted(chosen.rows[order], starts[1:-1]))
        pieces = [
            Subsample(
                piece.rows[chosen.rows[own] - start],
                chosen.weights[own],
                chosen.hashes[own],
                chosen.sizes[own],
            )
            for piece, start, own in zip(state.pieces, starts, owned, strict=False)
            if len(own) or piece is state.pieces[0]
        ]
        return _Kept(pieces, limit)

    def trimmed(self, state: _Kept) -> _Kept:
        """The result of a pass, in one piece."""
        pieces, (chosen, limit) = state.pieces, self._chosen(state)
        if _is_mostly_zero(chosen.sizes, pieces[0].rows.shape[1]):
            rows = sparse.csr_array(
                sparse.vstack([sparse.csr_array(p.rows, dtype=np.float64) for p in pieces])
            )
        else:
            rows = np.concatenate([dense(p.rows) if is_sparse(p.rows) else p.rows for p in pieces])
        return _Kept([replace(chosen, rows=rows[chosen.rows])], limit)


def subsample(
    source: Source, most_rows: int, most_values: int, key: int, *, as_stored: bool = False
) -> Subsample:
    """As many rows as fit both limits, of which the second counts non-zeros.

    `as_stored` lets float32 rows stay so, in half the memory.
    """
    kernel, known = SubsampleKernel(most_rows, most_values, key), not key and _latest.get(source)
    if not (known and (kept := kernel.trimmed(known)).is_within(known)):
        kept = kernel.trimmed(source.reduce(kernel))
        _latest.update({} if key else {source: kept})
    found = kept.pieces[0]
    return found if as_stored else replace(found, rows=canonical(found.rows))
