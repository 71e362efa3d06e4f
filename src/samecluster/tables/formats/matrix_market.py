"""Matrix Market files, read by SciPy."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import io, sparse

from samecluster.arrays import Matrix
from samecluster.errors import InputError
from samecluster.tables.cells import matches
from samecluster.tables.context import Context
from samecluster.tables.formats.decoding import line_blocks
from samecluster.tables.formats.matrix import MatrixReader
from samecluster.tables.formats.npy import read_array
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import EmptyFileError, Reader, check_size, check_width, made_up_names

_NUMBER = r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf(inity)?)"
_LINES = rf"(?i)^(%[^\n\x00]*\n|[ \t]*({_NUMBER}([ \t]+{_NUMBER})*[ \t]*)?\n)*$"


def read(file: Input, context: Context) -> Reader:
    blocks = line_blocks(file, context.options.encoding)
    path = context.new_path()
    with reading(file.name, ValueError, OverflowError, RuntimeError):
        _append(path, islice(blocks, 1))
        n_rows, n_columns, n_entries, layout, field, _ = io.mminfo(str(path))
        if field == "complex":
            raise InputError(f"{file.name} holds complex numbers, not real ones.")
        if not (n_rows and n_columns):
            raise EmptyFileError(file.name)
        check_width(file.name, n_columns, is_matrix=layout != "array")
        check_size(file.name, max(n_rows, n_entries))
        _append(path, blocks)
        matrix = io.mmread(str(path))
        path.unlink()
    if layout == "array":
        return read_array(file.name, matrix, context)
    matrix = sparse.csr_array(matrix)

    def slicer(step: int) -> Iterator[Matrix]:
        return (matrix[start : start + step] for start in range(0, n_rows, step))

    numbers = pa.table({"row": np.arange(1, n_rows + 1)})
    reader = MatrixReader(file.name, made_up_names(n_columns), slicer, matrix.nnz, numbers)
    reader.named = False
    return reader


def _append(path: Path, blocks: Iterable[str]) -> None:
    """SciPy crashes on a NUL or a last line without its end, and reads 1,5 or 1x as 1."""
    with path.open("a", encoding="utf-8") as copy:
        for block in blocks:
            lines = block.replace("\r\n", "\n").replace("\r", "\n")
            if not matches(pa.array([lines]), _LINES)[0]:
                raise ValueError("a line holds something other than numbers")
            copy.write(lines)
