"""Rows that arrive as Python values, parsed once and kept on disk as text cells."""

import datetime
import json
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa

from samecluster.tables.reader import Batch, Reader

_BATCH_CELLS = 1 << 17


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


def text_column(cells: Iterable[str]) -> pa.Array:
    return pa.array([cell.encode("utf-8", "replace") for cell in cells], pa.string())


class StoredReader(Reader):
    """Keeps its rows in a temporary file. Later ones may have more cells than earlier ones."""

    def store(self, path: Path, numbered_rows: Iterator[tuple[int, list[str]]]) -> None:
        self._path = path
        with path.open("wb") as file:
            for first in numbered_rows:
                more = islice(numbered_rows, max(64, _BATCH_CELLS // (1 + len(first[1]))))
                numbers, rows = zip(first, *more, strict=True)
                columns = list(map(text_column, zip_longest(*rows, fillvalue="")))
                pickle.dump(Batch(columns, np.array(numbers, np.int64)), file)

    def batches(self) -> Iterator[Batch]:
        with self._path.open("rb") as file:
            while file.peek(1):
                columns, numbers = pickle.load(file)
                columns += [pa.repeat("", len(numbers))] * (len(self.names) - len(columns))
                yield Batch(columns[: len(self.names)], numbers)
