"""Picklable readers of a table's numbers. They hold paths, never data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samecluster.arrays import Floats, Mask, Matrix, is_sparse
from samecluster.errors import InputError, option
from samecluster.exact.sparse import canonical, dense
from samecluster.sources.base import Chunk, chunk_rows
from samecluster.tables.messages import reading
from samecluster.tables.reader import Blocks

PART_ROWS = 1 << 21
PART_VALUES = 1 << 24


def part_rows(n_columns: int) -> int:
    """How many rows a part of this width should hold: a whole number of chunks."""
    step = chunk_rows(n_columns)
    return max(1, min(PART_ROWS, PART_VALUES // n_columns) // step) * step


@dataclass(frozen=True)
class PinnedFile:
    """A file that has to stay as it was, since every pass must see the same rows."""

    name: str
    path: Path
    stamp: tuple[int, int]

    @classmethod
    def pin(cls, name: str, path: Path) -> "PinnedFile":
        status = path.stat()
        return cls(name, path, (status.st_size, status.st_mtime_ns))

    def check(self) -> None:
        try:
            unchanged = self == self.pin(self.name, self.path)
        except FileNotFoundError:
            spool = option("spool_dir")
            raise InputError(
                f"The data of {self.name} is not at {self.path}. With a scheduler, every worker "
                f"must see the files at the same paths, and text needs a shared {spool}."
            ) from None
        if not unchanged:
            raise InputError(f"{self.name} changed while it was being read.")


@dataclass(frozen=True)
class DiskArray:
    """An array in a file, read with plain reads: a memory map would count as resident memory."""

    file: PinnedFile
    dtype: np.dtype[Any]
    n_rows: int
    width: int  # 1 for an array of records
    offset: int = 0
    column_major: bool = False

    def slices(self, start: int, stop: int, step: int) -> Iterator[NDArray[Any]]:
        self.file.check()
        with reading(self.file.name, ValueError), self.file.path.open("rb") as stream:

            def read(first: int, count: int) -> NDArray[Any]:
                stream.seek(self.offset + first * self.dtype.itemsize)
                return np.fromfile(stream, self.dtype, count).reshape(count)

            for first in range(start, stop, step):
                count = min(step, stop - first)
                if self.column_major:
                    starts = range(first, self.width * self.n_rows, self.n_rows)
                    yield np.stack([read(each, count) for each in starts], axis=1)
                else:
                    yield read(first * self.width, count * self.width).reshape(count, -1)

    def blocks(self, columns: Sequence[int]) -> list[Blocks]:
        step = part_rows(len(columns))
        return [
            partial(self._floats, tuple(columns), start, min(start + step, self.n_rows))
            for start in range(0, self.n_rows, step)
        ]

    def _floats(self, columns: tuple[int, ...], start: int, stop: int) -> Iterator[Floats]:
        fields, whole = self.dtype.names, columns == tuple(range(self.width))
        for rows in self.slices(start, stop, chunk_rows(len(fields) if fields else self.width)):
            if fields:
                yield np.hstack([rows[fields[index]] for index in columns], dtype=np.float64)
            else:
                yield np.ascontiguousarray(rows if whole else rows[:, columns], np.float64)


def as_chunks(blocks: Blocks, weighted: bool, grouped: bool, drops: bool) -> Iterator[Chunk]:
    """Any groups and weights are split off. With `drops`, incomplete rows go."""
    for block in blocks():
        rows = block[~incomplete(block)] if drops else block
        width = rows.shape[1] - weighted - grouped
        weights = dense(rows[:, [-1]])[:, 0] if weighted else None
        groups = dense(rows[:, [width]])[:, 0] if grouped else None
        if rows.shape[0]:
            clustered = rows if width == rows.shape[1] else rows[:, :width]
            yield Chunk(canonical(clustered), weights, groups)


def incomplete(rows: Matrix) -> Mask:
    """Which rows have a missing value."""
    if is_sparse(rows):
        n_before = np.searchsorted(np.flatnonzero(np.isnan(rows.data)), rows.indptr)
        return np.asarray(np.diff(n_before) > 0)
    return np.asarray(np.isnan(rows).any(axis=1))


def side_by_side(left: Matrix, right: Floats) -> Matrix:
    if not right.shape[1]:
        return left
    if is_sparse(left):
        return canonical(sparse.hstack([left, sparse.csr_array(right)], format="csr"))
    return np.hstack([left, right])


class RowQueue:
    """Hands out the rows of consecutive arrays in stretches of other lengths.

    Sparse blocks are never joined: a matrix's batches are as long as its blocks.
    """

    def __init__(self, arrays: Iterable[Matrix]) -> None:
        self._arrays = iter(arrays)
        self._held: list[Matrix] = []

    def take(self, n_rows: int) -> Matrix:
        while sum(each.shape[0] for each in self._held) < n_rows:
            if (array := next(self._arrays, None)) is None:
                raise InputError("There are more rows than labels, or a file changed meanwhile.")
            self._held.append(array)
        joined = np.concatenate(self._held) if len(self._held) > 1 else self._held[0]
        self._held = [joined[n_rows:]] if joined.shape[0] > n_rows else []
        return joined[:n_rows]
