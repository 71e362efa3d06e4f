"""Recognise a file's format, and open it with that format's reader."""

import re
from collections.abc import Callable
from pkgutil import resolve_name

from samecluster.errors import InputError
from samecluster.tables.context import Context
from samecluster.tables.inputs import IMAGE_SUFFIXES, Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import EmptyFileError, Reader

_READERS = {  # imported on demand, since each format brings its own library
    "csv": "delimited:DelimitedReader",
    "jsonl": "jsonl:JsonLinesReader",
    "parquet": "parquet:ParquetReader",
    "npy": "npy:read",
    "xlsx": "workbook:SheetReader",
    "image": "image:read",
    "arff": "learning:read_arff",
    "libsvm": "learning:read_libsvm",
}
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "npy": rb"\x93NUMPY",
    "xlsx": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\x00{4}",
    "jsonl": rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[-0-9{\[])',
    "arff": rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation\s",
    # A label and index:value pairs, unless the only pair could be a time of day.
    "libsvm": rb"(#[^\n]*\n)*[-+.\d]+(?![ \t]\d\d?:\d\d\r?\n)"
    rb"([ \t]+(qid|\d+):[-+.\deE]+)+ *([#\r\n]|\S*\Z)",
}
_SUFFIXES = {".pq": "parquet", ".ndjson": "jsonl", ".json": "jsonl", ".svm": "libsvm"}
_SUFFIXES |= {f".{kind}": kind for kind in ("parquet", "npy", "jsonl", "arff", "libsvm")}
_SUFFIXES |= dict.fromkeys(IMAGE_SUFFIXES, "image")
_FOREIGN = {
    "a tar archive": rb".{257}ustar",
    "a PDF document": rb"%PDF-",
    "an SQLite database": rb"SQLite format 3",
    "an Arrow or Feather file": rb"ARROW1\x00",
    "an HDF5 file": rb"\x89HDF",
    "compressed with Zstandard": rb"\x28\xb5\x2f\xfd",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an HTML or XML page": rb"(?i)\s*<(!doctype|html|\?xml)",
    "a Git LFS pointer": rb"version https://git-lfs",
}


def open_reader(file: Input, context: Context) -> Reader:
    with reading(file.name):
        head = file.head()
        if not head:
            raise EmptyFileError(file.name)
        kind = context.options.format or _recognise(file, head)
        read: Callable[[Input, Context], Reader] = resolve_name(f"{__name__}.{_READERS[kind]}")
        return read(file, context)


def _recognise(file: Input, head: bytes) -> str:
    found = (kind for kind, mark in (_SIGNATURES | _FOREIGN).items() if re.match(mark, head, re.S))
    if (kind := next(found, _SUFFIXES.get(file.suffix, "csv"))) in _FOREIGN:
        raise InputError(
            f"{file.name} is {kind}. Give the table as CSV, Parquet, NPY, xlsx "
            "or JSON Lines, plain or in a gzip or zip file."
        )
    return kind
