"""JSON Lines: one object, or one array, a line."""

import io
import json
from collections.abc import Iterator
from typing import Any

from samecluster.errors import InputError
from samecluster.tables.formats.decoding import line_blocks
from samecluster.tables.formats.stored import BATCH_CELLS, BatchStore, batch_of, cell_text
from samecluster.tables.inputs import Input
from samecluster.tables.reader import Batch, Context, EmptyFileError, Reader, check_width


def read(file: Input, context: Context) -> Reader:
    return JsonLinesReader(file, context)


class JsonLinesReader(Reader):
    """Uses Python's parser: Arrow's refuses a key whose type varies, without naming the row."""

    def __init__(self, file: Input, context: Context) -> None:
        self._places: dict[str | int, int] = {}
        self._named: bool | None = None
        self._store = BatchStore(context.workspace.new_path(), self._parse(file, context))
        if not self._places:
            raise EmptyFileError(file.name)
        keys = [str(key).encode("utf-8", "replace").decode() for key in self._places]
        super().__init__(file.name, keys if self._named else None, len(keys))

    def batches(self) -> Iterator[Batch]:
        return self._store.batches(len(self.names))

    def _parse(self, file: Input, context: Context) -> Iterator[Batch]:
        places, decimal = self._places, context.options.decimal_mark
        rows: dict[int, list[str]] = {}
        for number, record in self._records(file, context):
            fields = record if self._named else dict(enumerate(record))
            if not fields.keys() <= places.keys():
                for key in fields:
                    places.setdefault(key, len(places))
                check_width(file.name, len(places))
            rows[number] = [cell_text(fields.get(key), decimal) for key in places]
            if len(rows) * len(places) >= BATCH_CELLS:
                yield batch_of(list(rows.values()), rows, len(places))
                rows = {}
        if rows:
            yield batch_of(list(rows.values()), rows, len(places))

    def _records(self, file: Input, context: Context) -> Iterator[tuple[int, Any]]:
        skip = context.options.skip_rows or 0
        blocks = line_blocks(file, context, skip)
        lines = (line for block in blocks for line in io.StringIO(block, newline=""))
        for number, line in enumerate(lines, skip + 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "too long or too deeply nested")
                raise _not_a_record(file, number, f"it is not valid JSON ({cause})") from None
            if self._named is None:
                self._named = not isinstance(record, list)
            if not isinstance(record, dict if self._named else list):
                kind = "an object" if self._named else "an array like the first"
                raise _not_a_record(file, number, f"it is not {kind}")
            if not self._named and record and isinstance(record[0], dict | list):
                raise _not_a_record(file, number, "it is a whole array of records")
            yield number, record


def _not_a_record(file: Input, number: int, cause: str) -> InputError:
    return InputError(
        f"{file.name}, row {number}: {cause}. JSON Lines has one whole record on each line. "
        "If the file is in another format, use --format."
    )
