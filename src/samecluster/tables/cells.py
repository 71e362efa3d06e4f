"""Arrow's columns as NumPy values, and as text."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.arrays import Floats, Mask
from samecluster.model.categories import text_of
from samecluster.model.coding import StoredColumn


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_string(kind: pa.DataType) -> bool:
    return str(value_type(kind)) in ("string", "large_string", "string_view")


def is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(test(value_type(kind)) for test in tests)


def to_floats(column: pa.Array) -> Floats:
    """Cast to float64, with NaN for null. The result may be read-only."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string())  # Arrow's direct cast can be off by one bit
    return np.asarray(column.cast(pa.float64(), safe=False))  # past 2**53, round as text does


def as_strings(column: pa.Array) -> pa.Array:
    return column.cast(pa.string()).fill_null("")


def stored_column(column: pa.Array) -> StoredColumn:
    """A column of categories."""
    kind = value_type(column.type)
    if pa.types.is_dictionary(column.type) and not is_string(kind):
        column = column.dictionary_decode()
    if pa.types.is_integer(kind):
        return StoredColumn.of_integers(to_floats(column), column.to_pylist)
    if pa.types.is_floating(kind):
        return StoredColumn.of_floats(column.to_numpy(zero_copy_only=False))
    encoded = as_strings(column).dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    if pa.types.is_decimal(kind):
        texts = [text and text_of(Decimal(text)) for text in texts]
    return StoredColumn.of_texts(texts, np.asarray(encoded.indices), not is_string(kind))


def matches(cells: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def text_bytes(cells: pa.Array) -> bytes:
    """Every cell of a string array, run together: much faster to search than each in turn."""
    _, offsets, data = cells.buffers()
    if data is None or not len(cells):
        return b""
    ends = np.frombuffer(offsets, np.int32)
    return bytes(memoryview(data)[ends[cells.offset] : ends[cells.offset + len(cells)]])
