"""NumPy's .npy files, read in place a slice at a time."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from samecluster.errors import InputError
from samecluster.sources.base import chunk_rows
from samecluster.tables.context import Context
from samecluster.tables.formats.stored import cell_text, text_column
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.parts import DiskArray, PinnedFile
from samecluster.tables.reader import Batch, Blocks, Reader

_NUMERIC_KINDS = "biuf"
_MOST_HEADER_BYTES = 1 << 20  # NumPy's own limit stops at a few hundred named fields


def read(file: Input, context: Context) -> Reader:
    return ArrayReader(_describe(file.name, file.plain_path(context)))


def read_array(
    name: str, array: NDArray[Any], context: Context, names: Sequence[str] = ()
) -> Reader:
    """A reader of values that a library has decoded, which then leave memory."""
    path = context.new_path()
    array.tofile(path)
    file, width = PinnedFile.pin(name, path), math.prod(array.shape[1:])
    return ArrayReader(DiskArray(file, array.dtype, len(array), width), names)


class ArrayReader(Reader):
    typed = True

    def __init__(self, array: DiskArray, names: Sequence[str] = ()) -> None:
        self._array = array
        fields = array.dtype.names
        super().__init__(array.file.name, names or fields, len(fields) if fields else array.width)
        kinds = [column.type for column in self._columns(np.empty((0, array.width), array.dtype))]
        self.schema = pa.schema(zip(self.names, kinds, strict=True))

    def batches(self) -> Iterator[Batch]:
        first = 1
        for rows in self._array.slices(0, self._array.n_rows, chunk_rows(len(self.names))):
            yield Batch.at(first, self._columns(rows))
            first += len(rows)

    def blocks(self, columns: Sequence[int]) -> list[Blocks] | None:
        dtype = self._array.dtype
        if dtype.names and any(dtype[index].kind not in _NUMERIC_KINDS for index in columns):
            return None
        return self._array.blocks(columns)

    def _columns(self, rows: NDArray[Any]) -> list[pa.Array]:
        if fields := rows.dtype.names:
            return [_to_arrow(rows[field][:, 0]) for field in fields]
        # A mask of zeros and ones has no other columns to prefer.
        return [_to_arrow(column) for column in (rows * 1 if rows.dtype == bool else rows).T]


def _to_arrow(values: NDArray[Any]) -> pa.Array:
    if values.ndim == 1 and values.dtype.kind in _NUMERIC_KINDS:
        native = float if values.itemsize > 8 else values.dtype.newbyteorder("=")
        return pa.array(values.astype(native))
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    elif values.dtype.kind in "Mm":
        values = values.astype(str)
    return text_column(cell_text(value, ".") for value in values.tolist())


def _describe(name: str, path: Path) -> DiskArray:
    with reading(name, ValueError, TypeError, SyntaxError, TokenError, OverflowError):
        try:
            mapped = np.lib.format.open_memmap(path, mode="r", max_header_size=_MOST_HEADER_BYTES)
        except ValueError as error:
            if "Python objects" not in str(error):
                raise
            raise InputError(
                f"{name} holds Python objects, which are never loaded. Save an array of numbers."
            ) from None
    shape, dtype = mapped.shape, mapped.dtype
    if not 1 <= len(shape) <= (1 if dtype.names else 2) or 0 in shape[1:]:
        raise InputError(f"{name} has shape {shape}. Save it with the shape (rows, columns).")
    if not dtype.names and dtype.kind not in _NUMERIC_KINDS:
        raise InputError(f"{name} holds {dtype} values, not real numbers.")
    file, is_transposed = PinnedFile.pin(name, path), not mapped.flags.c_contiguous
    return DiskArray(file, dtype, shape[0], math.prod(shape[1:]), mapped.offset, is_transposed)
