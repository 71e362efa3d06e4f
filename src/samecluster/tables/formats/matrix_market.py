"""Matrix Market files, read by SciPy, and the folders of 10x Genomics that hold them."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import io, sparse

from samecluster.arrays import Matrix
from samecluster.errors import InputError
from samecluster.numerals import counted, listing
from samecluster.tables.cells import matches
from samecluster.tables.context import Context
from samecluster.tables.formats.decoding import line_blocks
from samecluster.tables.formats.matrix import MatrixReader
from samecluster.tables.formats.npy import read_array
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import (
    EmptyFileError,
    Reader,
    check_size,
    check_width,
    distinct,
    made_up_names,
)

_NUMBER = r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf(inity)?)"
_HEADER = r"(?:[ \t]*(?:%[^\n\0]*)?\n)*+[ \t0-9]+\n"


def read(file: Input, context: Context) -> Reader:
    if file.annotations:
        return _read_10x(file, context)
    matrix = _matrix(file, context)
    if not sparse.issparse(matrix):
        return read_array(file.name, matrix, context)
    numbers = pa.table({"row": np.arange(1, matrix.shape[0] + 1)})
    reader = _reader(file.name, matrix, made_up_names(matrix.shape[1]), numbers)
    reader.named = False
    return reader


def _read_10x(file: Input, context: Context) -> Reader:
    """Cell Ranger saves genes × cells, with a line for each in two lists."""
    texts = ("".join(line_blocks(each, context.options.encoding)) for each in file.annotations)
    barcodes, features = ([line.split("\t") for line in text.splitlines()] for text in texts)
    matrix = _matrix(file, context).T
    if matrix.shape != (len(barcodes), len(features)):
        raise InputError(
            f"{file.name} has {matrix.shape[1]:,} rows and {matrix.shape[0]:,} columns, but its "
            f"lists have {len(features):,} features and {len(barcodes):,} barcodes."
        )
    kinds = listing(dict.fromkeys((row[2:] or ["Gene Expression"])[0] for row in features))
    context.notice(f"read as 10x data: a row for each cell, with {kinds} as stored.", file.name)
    symbols = distinct([row[:2][-1] for row in features])
    return _reader(file.name, matrix, symbols, pa.table({"barcode": [x[0] for x in barcodes]}))


def _reader(name: str, matrix: Matrix, names: list[str], beside: pa.Table) -> Reader:
    rows = sparse.csr_array(matrix)

    def slicer(step: int) -> Iterator[Matrix]:
        return (rows[start : start + step] for start in range(0, len(beside), step))

    return MatrixReader(name, names, slicer, rows.nnz, beside)


def _matrix(file: Input, context: Context) -> Any:
    """SciPy reads a checked copy. By itself it would cut 2.7 to 2 under an integer header, read
    1,5 as 1, refuse +1, pass over surplus numbers, and fill up a short symmetric array.
    """
    texts = line_blocks(file, context.options.encoding)
    blocks = (text.replace("\r\n", "\n").replace("\r", "\n") for text in texts)
    path, first, n_numbers = context.new_path(), next(blocks, ""), 0
    with reading(file.name, ValueError, OverflowError, RuntimeError):
        if not (header := re.match(_HEADER, first)):
            raise ValueError("it lacks its line of sizes")
        path.write_text(re.sub(r"(?i)\S*integer", "real", header[0], count=1), "utf-8")
        n_rows, n_columns, n_entries, layout, field, symmetry = io.mminfo(str(path))
        if field == "complex":
            raise InputError(f"{file.name} holds complex numbers, not real ones.")
        if not (n_rows and n_columns):
            raise EmptyFileError(file.name)
        check_width(file.name, n_rows if file.annotations else n_columns, layout != "array")
        check_size(file.name, max(n_rows, n_columns, n_entries))
        entry = ["[0-9]+"] * 2 * (layout != "array") + [_NUMBER] * (field != "pattern")
        lines = r"(?i)^([ \t]*(" + r"[ \t]+".join(entry) + r"[ \t]*)?\n)*$"
        with path.open("a", encoding="utf-8") as copy:
            for block in chain([first[header.end() :]], blocks):
                if not matches(pa.array([block]), lines)[0]:
                    raise ValueError(
                        f"a line holds something other than {counted(len(entry), 'number')}"
                    )
                n_numbers += 0 if symmetry == "general" else len(block.split())
                copy.write(block.replace("+", ""))
        n_in_triangle = n_rows * (n_rows + (-1 if "skew" in symmetry else 1)) // 2
        is_short = layout == "array" and n_numbers != n_in_triangle
        if symmetry != "general" and (n_rows != n_columns or is_short):
            raise ValueError(f"it is {symmetry}, but does not hold one triangle of a square")
        matrix = io.mmread(str(path))
        if symmetry != "general" and layout != "array" and matrix.tocsr().nnz < matrix.nnz:
            raise ValueError(f"it is {symmetry}, but lists an entry twice")
    path.unlink()
    return matrix
