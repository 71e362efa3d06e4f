"""NumPy's .npy files, read in place a slice at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from samecluster.errors import InputError
from samecluster.sources.base import chunk_rows
from samecluster.tables import arrow
from samecluster.tables.formats.stored import cell_text
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.parts import DiskArray, PinnedFile
from samecluster.tables.reader import Batch, Blocks, Context, Reader

_NUMERIC_KINDS = "biuf"


def read(file: Input, context: Context) -> Reader:
    return ArrayReader(_describe(file.name, file.plain_path(context.workspace)))


class ArrayReader(Reader):
    typed = True

    def __init__(self, array: DiskArray, names: Sequence[str] | None = None) -> None:
        self._array = array
        fields = array.dtype.names
        super().__init__(array.file.name, names or fields, len(fields) if fields else array.width)
        kinds = [column.type for column in self._columns(np.empty((0, array.width), array.dtype))]
        self.schema = pa.schema(zip(self.names, kinds, strict=True))

    def batches(self) -> Iterator[Batch]:
        first = 1
        for rows in self._array.slices(0, self._array.n_rows, chunk_rows(len(self.names))):
            yield Batch(self._columns(rows), np.arange(first, first + len(rows), dtype=np.int64))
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
        return arrow.from_numpy(values.astype(np.float64) if values.itemsize > 8 else values)
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    elif values.dtype.kind in "Mm":
        values = values.astype(str)
    return arrow.from_strings([cell_text(value, ".") for value in values.tolist()])


def _describe(name: str, path: Path) -> DiskArray:
    with reading(name, ValueError, TypeError, SyntaxError, TokenError, OverflowError):
        try:
            mapped = np.lib.format.open_memmap(path, mode="r")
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
    width = shape[1] if len(shape) == 2 else 1
    file = PinnedFile.pin(name, path)
    return DiskArray(file, mapped.offset, dtype, shape[0], width, not mapped.flags.c_contiguous)
