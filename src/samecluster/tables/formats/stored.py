"""Rows that arrive as Python values, parsed once and kept on disk as text cells."""

import datetime
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from samecluster.tables import arrow
from samecluster.tables.reader import Batch

BATCH_CELLS = 1 << 17


def cell_text(value: object, decimal: str | None) -> str:
    """Spell a value so that a number reads back with the same bits."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return repr(value).replace(".", decimal or ".")
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def batch_of(rows: Sequence[Sequence[str]], row_numbers: Iterable[int], width: int) -> Batch:
    columns = [
        arrow.from_strings([row[index] if index < len(row) else "" for row in rows])
        for index in range(width)
    ]
    return Batch(columns, np.fromiter(row_numbers, np.int64))


class BatchStore:
    """Batches in a temporary file. Later ones may have more columns than earlier ones."""

    def __init__(self, path: Path, batches: Iterable[Batch]) -> None:
        self._path = path
        self._sizes: list[int] = []
        with path.open("wb") as file:
            for batch in batches:
                arrays = [arrow.from_numpy(batch.row_numbers), *batch.columns]
                record = pa.record_batch(arrays, names=[""] * len(arrays))
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, record.schema) as writer:
                    writer.write_batch(record)
                self._sizes.append(file.write(sink.getvalue()))

    def batches(self, width: int) -> Iterator[Batch]:
        with self._path.open("rb") as file:
            for size in self._sizes:
                numbers, *columns = pa.ipc.open_stream(file.read(size)).read_next_batch().columns
                if len(columns) < width:
                    columns += [arrow.from_strings([""] * len(numbers))] * (width - len(columns))
                yield Batch(columns, arrow.to_floats(numbers).astype(np.int64))
