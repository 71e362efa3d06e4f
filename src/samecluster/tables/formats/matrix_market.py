"""Matrix Market files, read by SciPy."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy import io, sparse

from samecluster.arrays import Matrix
from samecluster.errors import InputError
from samecluster.tables.context import Context
from samecluster.tables.formats.matrix import MatrixReader
from samecluster.tables.formats.npy import read_array
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import EmptyFileError, Reader, check_size, check_width, made_up_names


def read(file: Input, context: Context) -> Reader:
    path = file.plain_path(context)
    with reading(file.name, ValueError, OverflowError, RuntimeError):
        n_rows, n_columns, n_entries, layout, field, _ = io.mminfo(str(path))
        if field == "complex":
            raise InputError(f"{file.name} holds complex numbers, not real ones.")
        if not (n_rows and n_columns):
            raise EmptyFileError(file.name)
        check_width(file.name, n_columns, is_matrix=layout != "array")
        check_size(file.name, max(n_rows, n_entries))
        matrix = io.mmread(str(path))
    if layout == "array":
        return read_array(file.name, matrix, context)
    matrix = sparse.csr_array(matrix)

    def slicer(step: int) -> Iterator[Matrix]:
        return (matrix[start : start + step] for start in range(0, n_rows, step))

    numbers = pa.table({"row": np.arange(1, n_rows + 1)})
    reader = MatrixReader(file.name, made_up_names(n_columns), slicer, matrix.nnz, numbers)
    reader.named = False
    return reader
