"""Move values in and out of Arrow through buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas wherever it is installed, which takes
longer than reading a small table. So does a Python value given as a compute argument.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from samecluster.arrays import Floats, Mask


def from_strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode("utf-8", "replace") for text in texts]
    offsets = np.zeros(len(encoded) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers).cast(pa.string())


def text_scalar(text: str) -> pa.Scalar:
    return from_strings([text])[0]


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    """Wrap a vector of numbers or booleans, with nulls where it is not `valid`."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    data = _bits(values) if values.dtype == np.bool_ else pa.py_buffer(values)
    buffers = [None if valid is None else _bits(valid), data]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_floats(array: pa.Array) -> Floats:
    """Cast to float64, with NaN for null. The result may be read-only."""
    if array.type != pa.float64():
        array = array.cast(pa.float64(), safe=False)  # integers past 2**53 round as text does
    values = _values(array, np.float64)
    return np.where(to_mask(array.is_null()), np.nan, values) if array.null_count else values


def to_mask(flags: pa.Array) -> Mask:
    """Convert booleans without nulls."""
    return _values(flags.cast(pa.uint8()), np.bool_)


def matches(cells: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(cells, pattern))


def text_bytes(cells: pa.Array) -> bytes:
    """Every cell of a string array, run together: much faster to search than each in turn."""
    _, offsets, data = cells.buffers()
    if data is None or not len(cells):
        return b""
    ends = np.frombuffer(offsets, np.int32)
    return bytes(memoryview(data)[ends[cells.offset] : ends[cells.offset + len(cells)]])


def _values(array: pa.Array, dtype: type[np.generic]) -> NDArray[Any]:
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array) + array.offset)[array.offset :]


def _bits(flags: NDArray[Any]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
