"""Arrow's cells as NumPy values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.arrays import Floats, Mask


def to_floats(array: pa.Array) -> Floats:
    """Cast to float64, with NaN for null. The result may be read-only."""
    return np.asarray(array.cast(pa.float64(), safe=False))  # past 2**53, round as text does


def matches(cells: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def text_bytes(cells: pa.Array) -> bytes:
    """Every cell of a string array, run together: much faster to search than each in turn."""
    _, offsets, data = cells.buffers()
    if data is None or not len(cells):
        return b""
    ends = np.frombuffer(offsets, np.int32)
    return bytes(memoryview(data)[ends[cells.offset] : ends[cells.offset + len(cells)]])
