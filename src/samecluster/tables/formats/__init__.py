"""Recognise a file's format, and open it with that format's reader."""

import re
from collections.abc import Collection
from pkgutil import resolve_name
from typing import NamedTuple

from samecluster.errors import InputError, option
from samecluster.tables.context import Context
from samecluster.tables.formats.partitioned import PartitionReader
from samecluster.tables.inputs import ARROW_SUFFIXES, IMAGE_SUFFIXES, Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import EmptyFileError, Reader

_TEXT_START = rb"(\xef\xbb\xbf)?\s*"


class _Format(NamedTuple):
    reader: str  # imported on demand, since each format brings its own library
    signature: bytes
    suffixes: Collection[str] = ()


_FORMATS = {  # the first signature that matches wins
    "parquet": _Format("parquet:ParquetReader", rb"PAR1[\x00-\x1f]", [".parquet", ".pq"]),
    "arrow": _Format(
        "arrow:ArrowReader", rb"ARROW1\x00|FEA1\x00|\xff{4}..[^\xff]\x00", ARROW_SUFFIXES
    ),
    "npy": _Format("npy:read", rb"\x93NUMPY", [".npy"]),
    "xlsx": _Format("workbook:SheetReader", rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    "image": _Format(
        "image:read",
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\x00{4}",
        IMAGE_SUFFIXES,
    ),
    "spss": _Format("statistics:read_spss", rb"\$FL[23]@", [".sav", ".zsav", ".por"]),
    # Text files are called .dta too, so only the content tells.
    "stata": _Format("statistics:read_stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    "sas": _Format(
        "statistics:read_sas",
        rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
        [".sas7bdat", ".xpt"],
    ),
    "fcs": _Format("fcs:read", rb"FCS\d\.\d {4}", [".fcs"]),
    "h5ad": _Format("h5ad:read", rb"\x89HDF", [".h5ad"]),
    "mtx": _Format("matrix_market:read", _TEXT_START + rb"(?i:%%?MatrixMarket)", [".mtx"]),
    "json": _Format("json_records:read_array", _TEXT_START + rb"\[\s*[{\[]"),
    "jsonl": _Format(
        "json_records:read_lines",
        _TEXT_START + rb'(\{\s*"|\[\s*[-0-9])',
        [".jsonl", ".ndjson", ".json"],
    ),
    "arff": _Format(
        "learning:read_arff", _TEXT_START + rb"(\s|%[^\n]*\n)*(?i:@relation)\s", [".arff"]
    ),
    # A label and index:value pairs, unless the only pair could be a time of day.
    "libsvm": _Format(
        "learning:read_libsvm",
        rb"(#[^\n]*\n)*[-+.\d]+(?![ \t]\d\d?:\d\d\r?\n)"
        rb"([ \t]+(qid|\d+):[-+.\deE]+)+ *([#\r\n]|\S*\Z)",
        [".libsvm", ".svm"],
    ),
    "csv": _Format("delimited:DelimitedReader", rb"(?!)"),
}
# What a failed download or a clone leaves under a table's name. It is text, but no table.
_NOT_TABLES = {
    "an HTML or XML page": rb"(?i)\s*<(!doctype|html|\?xml)",
    "a Git LFS pointer": rb"version https://git-lfs",
}


def open_reader(file: Input, context: Context) -> Reader:
    with reading(file.name):
        head = file.head()
        if not head:
            raise EmptyFileError(file.name)
        kind = context.options.format or _recognise(file, head)
        if context.options.layer is not None and kind != "h5ad":
            raise InputError(f"{file.name} is no h5ad file, so it takes no {option('layer')}.")
        try:
            read = resolve_name(f"{__name__}.{_FORMATS[kind].reader}")
        except ModuleNotFoundError as error:
            advice = "In samecluster's clone, run: pip install '.[science]'"
            raise InputError(f"Reading {file.name} needs {error.name}. {advice}") from error
        reader: Reader = read(file, context)
        is_part = file.partitions and reader.named and kind in ("parquet", "arrow", "csv", "jsonl")
        return PartitionReader(reader, file.partitions) if is_part else reader


def _recognise(file: Input, head: bytes) -> str:
    for kind, known in _FORMATS.items():
        if re.match(known.signature, head, re.S):
            return kind
    for kind, signature in _NOT_TABLES.items():
        if re.match(signature, head, re.S):
            raise InputError(f"{file.name} is {kind}, not the table itself.")
    return next((kind for kind, known in _FORMATS.items() if file.suffix in known.suffixes), "csv")
