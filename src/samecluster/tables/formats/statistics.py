"""The files of SPSS, Stata and SAS. pyreadstat gives their declared missing values as null."""

import codecs
import math
import mmap
import pickle
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from samecluster.errors import InputError
from samecluster.model.blank_codes import Code
from samecluster.model.categories import FEW_VALUES, code_of
from samecluster.tables.context import Context
from samecluster.tables.formats.records import RecordReader
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import Batch, EmptyFileError, check_size, check_width

_CELLS_AT_ONCE = 1 << 23  # each is a Python object, but each call starts from the file's top
_TRANSPORT_RECORD_BYTES = 80
# The families of formats for dates and times. pyreadstat converts only the commonest of them.
_DATE_FORMAT = re.compile(
    r"%-?(t[cCdwmqhyb]|d)|([AEJS]?DATE|DT|[DM]?TIME|YMDHMS|MOYR|QYR|WKYR|YY|MMYY|DDMM|MMDD|MONYY"
    r"|WORDDAT|WEEKDAT|JULIAN|MDYAMPM|HHMM|TOD|(E|B|IS)8601|NLDAT|NLTIM|EURDF|MINGUO|NENGO)"
)


class StatisticsReader(RecordReader):
    """Decodes the file once, a stretch of rows at a time, into a temporary file."""

    def __init__(self, read: Any, file: Input, context: Context) -> None:
        path = file.plain_path(context)
        encoding = {}
        if given := context.options.encoding:  # iconv knows latin-1 only by its formal name
            encoding["encoding"] = codecs.lookup(given).name.replace("_", "-")
        read = partial(read, str(path), output_format="dict", **encoding)
        self._path = context.new_path()
        self._shown: dict[int, Mapping[Any, str]] = {}
        with reading(file.name, Exception):
            described = read(metadataonly=True)[1]
            if not described.number_columns:
                raise EmptyFileError(file.name)
            check_width(file.name, described.number_columns)
            check_size(file.name, (described.number_rows or 0) * described.number_columns)
            if read.func is pyreadstat.read_xport:
                _check_transport(file.name, path, sum(described.variable_storage_width.values()))
            self._labels = described.variable_value_labels
            self._stored_schema, n_rows = self._store(file.name, read, described)
        if n_rows < (described.number_rows or 0):
            raise EOFError(f"it has {n_rows:,} of its {described.number_rows:,} rows")
        super().__init__(file.name, self._stored_schema, n_rows, context)
        formats = map(described.original_variable_types.get, self.header)
        self.dates = frozenset(i for i, x in enumerate(formats) if _DATE_FORMAT.match(x or ""))

    def _store(self, name: str, read: Any, described: Any) -> tuple[pa.Schema, int]:
        step = _CELLS_AT_ONCE // described.number_columns
        kinds = described.readstat_variable_types
        schemas: list[pa.Schema] = []
        n_rows = 0
        unlabelled = set()
        with self._path.open("wb") as spool:
            while n_rows == step * len(schemas):
                columns = read(row_offset=n_rows, row_limit=step)[0]
                record = pa.record_batch({x: _column(columns[x], kinds[x]) for x in columns})
                pickle.dump(record, spool)
                schemas.append(record.schema)
                n_rows += len(record)
                check_size(name, n_rows * described.number_columns)
                for column, labels in self._labels.items():
                    if not labels.keys() >= set(record[column].unique().drop_null().to_pylist()):
                        unlabelled.add(column)
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        self.labelled = frozenset(
            column
            for column in self._labels.keys() - unlabelled
            if len(self._labels[column]) <= FEW_VALUES and schema.field(column).type != pa.null()
        )
        return schema, n_rows

    def records(self, size: int) -> Iterator[pa.RecordBatch]:
        with self._path.open("rb") as spool:
            while spool.peek(1):
                yield pickle.load(spool).cast(self._stored_schema)

    def read_as_categories(
        self, index: int, blanks: Collection[Code], known: Collection[str]
    ) -> list[str]:
        if not (labels := self._labels.get(self.header[index])):
            return []
        # A label that is shared, or that spells a blank, cannot stand for its value alone.
        uses = Counter(map(code_of, labels.values()))
        shown = self._shown[index] = {
            value: label
            if label in known or (uses[code := code_of(label)] == 1 and not math.isnan(code))
            else f"{label} ({str(value).removesuffix('.0')})".strip()
            for value, label in labels.items()
        }
        self.schema = self.schema.set(index, self.schema[index].with_type(pa.string()))
        return [x.strip() for value, x in shown.items() if value in blanks and x not in known]

    def batches(self) -> Iterator[Batch]:
        for batch in super().batches():
            for index, labels in self._shown.items():
                batch.columns[index] = _with_labels(batch.columns[index], labels)
            yield batch


def _check_transport(name: str, path: Path, row_bytes: int) -> None:
    """ReadStat takes all bytes to the end for rows. Only version 8 says how many there are."""
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = data.find(b"HEADER RECORD*******OBS") + _TRANSPORT_RECORD_BYTES
        if data.find(b"HEADER RECORD*******MEMB", start) >= 0:
            raise InputError(f"{name} holds several tables. Export the one to cluster by itself.")
        n_rows, n_left = divmod(len(data) - start, row_bytes)
        is_short = n_rows < int(data[start - 32 : start - 17].strip() or 0)
        has_part_of_a_row = data[len(data) - n_left :].strip(b" \0")
        if is_short or has_part_of_a_row or len(data) % _TRANSPORT_RECORD_BYTES:
            raise EOFError("it ends before its last row does")


def _column(values: Sequence[Any], stored_as: str) -> pa.Array:
    column = pa.array(values, from_pandas=True)
    is_single = stored_as == "float" and pa.types.is_floating(column.type)  # and not a date
    return column.cast(pa.float32()) if is_single else column


def _with_labels(column: pa.Array, labels: Mapping[Any, str]) -> pa.Array:
    """Each value's label, or the value itself if it has none."""
    if column.null_count == len(column):
        return pa.nulls(len(column), pa.string())
    encoded = column.dictionary_encode()
    spelled = encoded.dictionary.cast(pa.string()).to_pylist()
    taken = set(map(code_of, labels.values()))  # a label may be the number of another value
    bare = (f"({x})" if x and code_of(x) in taken else x for x in spelled)
    texts = map(labels.get, encoded.dictionary.to_pylist(), bare)
    return pa.array(texts, pa.string()).take(encoded.indices)


def read_spss(file: Input, context: Context) -> StatisticsReader:
    read = pyreadstat.read_por if file.suffix == ".por" else pyreadstat.read_sav
    return StatisticsReader(read, file, context)


def read_stata(file: Input, context: Context) -> StatisticsReader:
    return StatisticsReader(pyreadstat.read_dta, file, context)


def read_sas(file: Input, context: Context) -> StatisticsReader:
    is_transport = file.head().startswith(b"HEADER RECORD")
    read = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    return StatisticsReader(read, file, context)
