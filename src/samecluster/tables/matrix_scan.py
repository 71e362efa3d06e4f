"""The first pass over a matrix, which keeps sparse rows sparse."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from typing import IO

import numpy as np
from scipy import sparse

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.errors import InputError, option
from samecluster.exact.sparse import canonical
from samecluster.tables.formats.matrix import MatrixReader
from samecluster.tables.messages import reading
from samecluster.tables.parts import PinnedFile, RowQueue, incomplete, side_by_side
from samecluster.tables.reader import Blocks
from samecluster.tables.scan import ScannedFile

_BLOCKS_PER_PART = 64


class ScannedMatrix(ScannedFile):
    """Takes the matrix's plain numbers a slice at a time. The few other columns, which are
    categories, groups, weights or lie beside the matrix, are scanned as in any file.
    """

    reader: MatrixReader

    def _spool(self) -> list[Blocks]:
        path = self._context.new_path()
        offsets = []
        with reading(self.reader.name), path.open("wb") as spool:
            for values in self._parse():
                offsets.append(spool.tell())
                _save(values, spool)
        file = PinnedFile.pin(self.reader.name, path)
        return [
            partial(_load, file, offsets[start : start + _BLOCKS_PER_PART])
            for start in range(0, len(offsets), _BLOCKS_PER_PART)
        ]

    def _parse(self) -> Iterator[Matrix]:
        plain = [
            place
            for place, index in self.numbers.items()
            if place < self._n_clustered and index in self.reader.derived
        ]
        others = sorted(set(range(len(self.columns))).difference(plain))
        other_values = RowQueue(self._scan_apart(others) if others else ())
        taken = [self.columns[place] for place in plain]
        order = np.argsort(plain + others)[: self._n_clustered]
        codes = self._context.blank_codes
        for stored in self.reader.slices():
            n_rows = stored.shape[0]
            apart = other_values.take(n_rows) if others else np.empty((n_rows, 0))
            clustered = _columns(side_by_side(_columns(stored, taken), apart), order)
            clustered = clustered if codes is None else codes.apply(clustered)
            extras = apart[:, self._n_clustered - len(plain) :]
            self._check(clustered, extras)
            values = side_by_side(clustered, extras)
            drops = self._context.options.missing == "drop"
            self._count(n_rows, int(incomplete(values).sum()) if drops else 0)
            yield values

    def _scan_apart(self, places: list[int]) -> Iterator[Floats]:
        context = copy(self._context)
        context.progress = context.blank_codes = None
        context.n_checked = 0  # `_check` sees to the clustered ones
        columns = [self.columns[place] for place in places]
        coded = tuple(own for own, place in enumerate(places) if place in self.tallies)
        self.reader.put_in_batches(columns)
        scanned = ScannedFile(self.reader, columns, coded, context)
        self.reader.put_in_batches(())
        self.tallies = {places[own]: tally for own, tally in scanned.tallies.items()}
        return (block for read in scanned.blocks for block in read())

    def _check(self, clustered: Matrix, extras: Floats) -> None:
        if np.isfinite(clustered.data if is_sparse(clustered) else clustered).all():
            return
        options = self._context.options
        cells = sparse.coo_array(clustered[:, : self._context.n_checked])
        refused = ~np.isfinite(cells.data) if options.missing == "error" else np.isinf(cells.data)
        if options.weights is not None:
            refused &= extras[cells.row, -1] != 0
        for first in np.flatnonzero(refused)[:1]:
            problem = "the value is not a finite number. Correct it"
            if np.isnan(cells.data[first]):
                problem = f"the value is missing. Drop such rows with {option('missing', 'drop')}"
            row_number = self.n_rows + int(cells.row[first]) + 1
            where = self.reader.locate(row_number, self.columns[cells.col[first]])
            raise InputError(
                f"{where}: {problem}, or choose other columns with {option('columns')}."
            )


def _columns(rows: Matrix, columns: Sequence[int] | np.ndarray) -> Matrix:
    is_whole = np.array_equal(columns, np.arange(rows.shape[1]))
    return canonical(rows if is_whole else rows[:, columns])


def _save(values: Matrix, spool: IO[bytes]) -> None:
    parts = [values.shape, values.data, values.indices, values.indptr] if is_sparse(values) else []
    for array in parts or [values]:
        np.save(spool, array)


def _load(file: PinnedFile, offsets: Sequence[int]) -> Iterator[Matrix]:
    file.check()
    with reading(file.name, ValueError), file.path.open("rb") as spool:
        spool.seek(offsets[0])
        for _ in offsets:
            if (first := np.load(spool)).ndim == 2:
                yield first
            else:
                yield sparse.csr_array(tuple(np.load(spool) for _ in range(3)), shape=tuple(first))
