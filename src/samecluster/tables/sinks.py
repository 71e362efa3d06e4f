"""Write batches as CSV or Parquet."""

import gzip
import re
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import chain
from pathlib import PurePath
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from samecluster.errors import InputError
from samecluster.tables.cells import as_strings, text_bytes
from samecluster.tables.formats.stored import cell_text
from samecluster.tables.inputs import SPECIALIST_SUFFIXES

_READ_ONLY_SUFFIXES = {".npy", ".npz", ".json", ".jsonl", ".ndjson", ".zip", ".bz2", ".xz", ".zst"}
_ROW_GROUP_BYTES = 32 << 20


class OutputFormat(NamedTuple):
    parquet: bool = False
    delimiter: str = ","
    gzipped: bool = False

    @classmethod
    def of(cls, name: str, given: str | None) -> "OutputFormat":
        """The input's delimiter is `given`. It stays, unless the suffix rules it out."""
        gzipped = name.lower().endswith(".gz")
        suffix = PurePath(name.lower().removesuffix(".gz")).suffix
        parquet = suffix in (".parquet", ".pq")
        if suffix in SPECIALIST_SUFFIXES | _READ_ONLY_SUFFIXES or (parquet and gzipped):
            raise InputError(f"Cannot write {name}. Use .csv, .tsv, .csv.gz, .tsv.gz or .parquet.")
        kept = given if given in (";", "|") or (given == "\t" and suffix != ".csv") else ","
        return cls(parquet, "\t" if suffix in (".tsv", ".tab") else kept, gzipped)

    def write(self, stream: IO[bytes], schema: pa.Schema, rows: Iterable[list[pa.Array]]) -> None:
        if self.parquet:
            _write_parquet(stream, schema, rows)
            return
        header = [pa.array([name]) for name in schema.names]
        packer = gzip.GzipFile("", "wb", 6, stream, mtime=0) if self.gzipped else None
        with packer or nullcontext(stream) as out:
            for columns in chain([header], rows):
                out.write(_csv_lines(columns, self.delimiter))


def without_formula(text: str) -> str:
    """A cell that a spreadsheet shows as text, even if it starts as a formula does."""
    return f"'{text}" if re.match(r"[\t\r]|\s*[-=+@＝＋－＠]", text) else text


def as_text(column: pa.Array) -> pa.Array:
    """Spell a column of any type, keeping its nulls."""
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structs and raw bytes
        values = column.to_pylist()
        texts = [value.hex() if isinstance(value, bytes) else value for value in values]
        return pa.array([None if v is None else cell_text(v, ".") for v in texts], pa.string())


def _csv_lines(columns: list[pa.Array], delimiter: str) -> bytes:
    """Join cells with as few quotes as possible. Arrow's own writer quotes every string."""
    special = f'[{delimiter}"\r\n]'
    cells = []
    for column in map(as_strings, map(as_text, columns)):
        if re.search(special.encode(), text_bytes(column)):
            escaped = pc.replace_substring(column, '"', '""')
            wrapped = pc.binary_join_element_wise('"', escaped, '"', "")
            column = pc.if_else(pc.match_substring_regex(column, special), wrapped, column)
        cells.append(column)
    lines = pc.binary_join_element_wise(*cells, delimiter)
    return text_bytes(pc.binary_join_element_wise(lines, "\n", ""))


def _write_parquet(stream: IO[bytes], schema: pa.Schema, rows: Iterable[list[pa.Array]]) -> None:
    with pq.ParquetWriter(stream, schema) as writer:
        pending: list[pa.RecordBatch] = []
        n_bytes = 0
        for columns in rows:
            pending.append(pa.record_batch(columns, schema=schema))
            n_bytes += pending[-1].nbytes
            if n_bytes >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(pending))
                pending, n_bytes = [], 0
        if pending:
            writer.write_table(pa.Table.from_batches(pending))
