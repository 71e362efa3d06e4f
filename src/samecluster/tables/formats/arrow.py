"""Arrow's own files and streams, and Feather, which is the same but for its first version."""

import warnings
from collections.abc import Iterator

import pyarrow as pa
from pyarrow import feather

from samecluster.tables.cells import value_type
from samecluster.tables.context import Context
from samecluster.tables.formats.records import RecordReader
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.parts import PinnedFile
from samecluster.tables.reader import EmptyFileError


class ArrowReader(RecordReader):
    def __init__(self, given: Input, context: Context) -> None:
        self._file = PinnedFile.pin(given.name, given.plain_path(context))
        schema = None
        n_rows = 0
        for record in _checked_records(self._file):
            schema = record.schema
            n_rows += len(record)
        if not schema:
            raise EmptyFileError(given.name)
        super().__init__(given.name, schema, n_rows, context)

    def records(self, size: int) -> Iterator[pa.RecordBatch]:
        return _checked_records(self._file)


def _checked_records(file: PinnedFile) -> Iterator[pa.RecordBatch]:
    with reading(file.name):
        for record in _stored_records(file):
            record.validate(full=True)  # Arrow trusts the offsets in a file, and could crash
            schema = pa.schema(map(_without_views, record.schema), record.schema.metadata)
            yield record if schema == record.schema else record.cast(schema)


def _without_views(column: pa.Field) -> pa.Field:
    """Polars writes text as views, for which Arrow lacks many functions."""
    if value_type(column.type) != pa.string_view():
        return column
    if pa.types.is_dictionary(column.type):
        return column.with_type(pa.dictionary(column.type.index_type, pa.large_string()))
    return column.with_type(pa.large_string())


def _stored_records(file: PinnedFile) -> Iterator[pa.RecordBatch]:
    file.check()
    with pa.OSFile(str(file.path)) as stream:
        mark = stream.read_at(4, 0)
        stream.seek(0)
        if mark == b"ARRO":
            stored = pa.ipc.open_file(stream)
            yield from map(stored.get_batch, range(stored.num_record_batches))
        elif mark == b"FEA1":
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                table = feather.read_table(stream)
            yield from table.to_batches()
        else:
            yield from pa.ipc.open_stream(stream)
