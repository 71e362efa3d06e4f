"""A column of equal-length lists, as embeddings are stored, read as one column for each item."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.errors import InputError
from samecluster.model.columns import name_key
from samecluster.tables import arrow
from samecluster.tables.messages import quoted
from samecluster.tables.parsing import is_numeric, typed_floats


def list_widths(
    schema: pa.Schema, named: Sequence[str], read: Callable[[list[str]], Iterator[pa.RecordBatch]]
) -> dict[str, int]:
    """The length of the first list in each list column that is `named`, whole or by an item."""
    keys, widths = {name_key(re.sub(r"\[\d+\]$", "", name)) for name in named}, {}
    for field in schema:
        if (
            "list<" in str(field.type)
            and name_key(field.name) in keys
            and is_numeric(field.type.value_type)
        ):
            filled = (record.column(0).drop_null() for record in read([field.name]))
            widths[field.name] = next((len(lists[0]) for lists in filled if len(lists)), 0)
    return widths


def with_items(schema: pa.Schema, widths: dict[str, int]) -> pa.Schema:
    items = [(f"{name}[{i}]", pa.float64()) for name, width in widths.items() for i in range(width)]
    return pa.schema([*schema, *items], schema.metadata)


def item_columns(
    record: pa.RecordBatch, widths: dict[str, int], file: str, first_row: int
) -> list[pa.Array]:
    """A null list gives missing values."""
    columns: list[pa.Array] = []
    for name, width in widths.items():
        lists = record.column(name)
        lengths = arrow.to_floats(pc.list_value_length(lists))
        filled = ~np.isnan(lengths)
        for row in np.flatnonzero(filled & (lengths != width)):
            raise InputError(
                f"{file}, row {first_row + row}, column {quoted(name)}: this list has "
                f"{lengths[row]:.0f} items, but the first has {width}. All must be equally long."
            )
        items = np.full((width, len(lists)), np.nan)
        items[:, filled] = typed_floats(lists.flatten()).reshape(int(filled.sum()), width).T
        columns += map(pa.array, items)
    return columns
