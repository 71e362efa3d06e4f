"""Parquet, read in place a few pages at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.model.columns import name_key
from samecluster.sources.base import chunk_rows
from samecluster.tables.cells import is_numeric, is_string, to_floats
from samecluster.tables.context import Context
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.parts import PinnedFile, part_rows
from samecluster.tables.reader import Batch, Blocks, Reader

# Reading through a buffer keeps a huge row group out of memory.
_BUFFER_BYTES = 1 << 16


class ParquetReader(Reader):
    typed = True

    def __init__(self, given: Input, context: Context) -> None:
        self._file = file = PinnedFile.pin(given.name, given.plain_path(context))
        with _open(file) as parquet:
            self.schema = parquet.schema_arrow
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            self._group_rows = [group.num_rows for group in groups]
        saved, self._counted = _pandas_index(self.schema, sum(self._group_rows))
        if self._counted:
            self.implied = len(self.schema)
            self.schema = self.schema.append(pa.field(saved[0], pa.int64()))
        self._widths = dict(self._list_widths(context.named))
        items = [
            (f"{name}[{i}]", pa.float64()) for name, n in self._widths.items() for i in range(n)
        ]
        self.derived = range(len(self.schema), len(self.schema) + len(items))
        self.schema = pa.schema([*self.schema, *items], self.schema.metadata)
        super().__init__(file.name, self.schema.names, len(self.schema))
        self.index_columns = frozenset(i for i, name in enumerate(self.header) if name in saved)

    def _list_widths(self, named: Sequence[str]) -> Iterator[tuple[str, int]]:
        """The first list's length in each list column that is `named`, whole or by an item."""
        keys = {name_key(re.sub(r"\[\d+\]$", "", name)) for name in named}
        for name, kind in zip(self.schema.names, self.schema.types, strict=True):
            if name_key(name) in keys and "list<" in str(kind) and is_numeric(kind.value_type):
                filled = (
                    record[0].drop_null() for record in _records(self._file, None, [name], 64)
                )
                yield name, next((len(lists[0]) for lists in filled if len(lists)), 0)

    def _items(self, lists: pa.Array, name: str, first_row: int) -> Iterator[pa.Array]:
        """Embeddings are stored as lists. A null one gives missing values."""
        lengths, width = to_floats(pc.list_value_length(lists)), self._widths[name]
        filled = ~np.isnan(lengths)
        for row in np.flatnonzero(filled & (lengths != width)).tolist():
            raise InputError(
                f"{self.locate(first_row + row, self.header.index(name))}: this list has "
                f"{lengths[row]:.0f} items, but the first has {width}. All must be equally long."
            )
        items = np.full((width, len(lists)), np.nan)
        items[:, filled] = to_floats(lists.flatten()).reshape(int(filled.sum()), width).T
        return map(pa.array, items)

    def batches(self) -> Iterator[Batch]:
        first = 1
        for record in _records(self._file, None, None, chunk_rows(len(self.names))):
            items = [x for name in self._widths for x in self._items(record[name], name, first)]
            index = self._counted[first - 1 : first - 1 + len(record)]
            yield Batch.at(first, record.columns + ([pa.array(index)] if index else []) + items)
            first += len(record)

    def blocks(self, columns: Sequence[int]) -> list[Blocks] | None:
        if set(columns) & {*self.derived, self.implied}:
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


def _pandas_index(schema: pa.Schema, n_rows: int) -> tuple[list[str], range]:
    """The index's columns, and its values if it is a named range, which has no column."""
    with suppress(KeyError, TypeError, ValueError, IndexError):
        saved = schema.pandas_metadata["index_columns"]
        if not isinstance(index := saved[0], dict):
            return saved, range(0)
        values = range(index["start"], index["stop"], index["step"])
        if index["name"] not in (None, *schema.names) and len(values) == n_rows:
            return [str(index["name"])], values
    return [], range(0)


def _open(file: PinnedFile) -> pq.ParquetFile:
    file.check()
    return pq.ParquetFile(
        file.path, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
    )


def _records(
    file: PinnedFile, groups: Sequence[int] | None, names: Sequence[str] | None, size: int
) -> Iterator[pa.RecordBatch]:
    with reading(file.name), _open(file) as parquet:
        for record in parquet.iter_batches(size, groups, names, use_threads=False):
            if len(record):
                yield record
