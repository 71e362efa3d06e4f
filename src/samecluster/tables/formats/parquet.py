"""Parquet, read in place a few pages at a time."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from samecluster.arrays import Floats
from samecluster.sources.base import chunk_rows
from samecluster.tables.cells import is_string, to_floats
from samecluster.tables.context import Context
from samecluster.tables.formats.records import RecordReader
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.parts import PinnedFile, part_rows
from samecluster.tables.reader import Blocks

# Reading through a buffer keeps a huge row group out of memory.
_BUFFER_BYTES = 1 << 16


class ParquetReader(RecordReader):
    def __init__(self, given: Input, context: Context) -> None:
        self._file = PinnedFile.pin(given.name, given.plain_path(context))
        with _open(self._file) as parquet:
            schema = parquet.schema_arrow
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            self._group_rows = [group.num_rows for group in groups]
        super().__init__(given.name, schema, sum(self._group_rows), context)

    def records(self, size: int) -> Iterator[pa.RecordBatch]:
        return _records(self._file, None, None, size)

    def blocks(self, columns: Sequence[int]) -> list[Blocks] | None:
        if set(columns) & {*self.derived, self.range_index}:
            return None
        fields = [self.schema.field(index) for index in columns]
        if len(set(self.header)) < len(self.header) or any(is_string(f.type) for f in fields):
            return None
        names = tuple(field.name for field in fields)
        # Arrow cannot start inside a row group, so a huge one stays a single part.
        runs: list[list[int]] = []
        room = 0
        for group, n_rows in enumerate(self._group_rows):
            if not runs or n_rows > room:
                runs.append([])
                room = part_rows(len(names))
            runs[-1].append(group)
            room -= n_rows
        return [partial(_floats, self._file, run, names) for run in runs]


def _floats(file: PinnedFile, groups: Sequence[int], names: Sequence[str]) -> Iterator[Floats]:
    with reading(file.name):
        for record in _records(file, groups, names, chunk_rows(len(names))):
            yield np.stack([to_floats(record.column(name)) for name in names], axis=1)


def _open(file: PinnedFile) -> pq.ParquetFile:
    file.check()
    return pq.ParquetFile(
        file.path, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
    )


def _records(
    file: PinnedFile, groups: Sequence[int] | None, names: Sequence[str] | None, size: int
) -> Iterator[pa.RecordBatch]:
    with reading(file.name), _open(file) as parquet:
        yield from filter(len, parquet.iter_batches(size, groups, names, use_threads=False))
