"""Typed tables that arrive as Arrow's record batches, with their lists and pandas' index."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.errors import InputError
from samecluster.model.columns import name_key
from samecluster.sources.base import chunk_rows
from samecluster.tables.cells import is_numeric, to_floats
from samecluster.tables.context import Context
from samecluster.tables.reader import Batch, Reader, without_item


class RecordReader(Reader):
    typed = True

    def __init__(self, name: str, schema: pa.Schema, n_rows: int, context: Context) -> None:
        saved, self._counted = _pandas_index(schema, n_rows)
        self._widths = dict(self._list_widths(schema, context.named))
        if self._counted:
            self.range_index = len(schema)
            schema = schema.append(pa.field(saved[0], pa.int64()))
        items = [(f"{key}[{i}]", pa.float64()) for key, n in self._widths.items() for i in range(n)]
        self.derived = range(len(schema), len(schema) + len(items))
        self.schema = pa.schema([*schema, *items], schema.metadata)
        super().__init__(name, self.schema.names, len(self.schema))
        self.index_columns = frozenset(i for i, cell in enumerate(self.header) if cell in saved)

    @abstractmethod
    def records(self, size: int) -> Iterator[pa.RecordBatch]:
        """Yield the rows as they are stored. A reader that has the choice takes `size` at once."""

    def batches(self) -> Iterator[Batch]:
        first, size = 1, chunk_rows(len(self.names))
        for record in (x[i : i + size] for x in self.records(size) for i in range(0, len(x), size)):
            items = [x for name in self._widths for x in self._items(record[name], name, first)]
            index = self._counted[first - 1 : first - 1 + len(record)]
            yield Batch.at(first, record.columns + ([pa.array(index)] if index else []) + items)
            first += len(record)

    def _list_widths(self, schema: pa.Schema, named: Sequence[str]) -> Iterator[tuple[str, int]]:
        """The first list's length in each list column that is `named`, whole or by an item."""
        keys = {name_key(without_item(name)) for name in named}
        for name, kind in zip(schema.names, schema.types, strict=True):
            if name_key(name) in keys and "list<" in str(kind) and is_numeric(kind.value_type):
                filled = (record[name].drop_null() for record in self.records(64))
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
