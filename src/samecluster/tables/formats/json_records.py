"""JSON records, each an object or an array: one a line, or all in one array."""

import io
import json
from collections.abc import Iterator
from typing import Any

from samecluster.errors import InputError, option
from samecluster.limits import MAX_JSON_BYTES
from samecluster.tables.context import Context
from samecluster.tables.formats.decoding import line_blocks, opened_as_text
from samecluster.tables.formats.stored import StoredReader, cell_text
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import EmptyFileError, check_width


class JsonReader(StoredReader):
    """Uses Python's parser: Arrow's refuses a key whose type varies, without naming the row."""

    def __init__(self, file: Input, context: Context, records: Iterator[tuple[int, Any]]) -> None:
        self._keys: dict[str | int, None] = {}
        self._kind: type | None = None
        self.store(context.new_path(), self._rows(file, records, context.options.decimal_mark))
        if not self._keys:
            raise EmptyFileError(file.name)
        keys = [str(key).encode("utf-8", "replace").decode() for key in self._keys]
        super().__init__(file.name, keys if self._kind is dict else None, len(keys))

    def _rows(
        self, file: Input, records: Iterator[tuple[int, Any]], decimal: str | None
    ) -> Iterator[tuple[int, list[str]]]:
        for number, record in records:
            self._kind = self._kind or (list if isinstance(record, list) else dict)
            fields: Any = dict(enumerate(record)) if isinstance(record, list) else record
            if not isinstance(record, self._kind) or isinstance(fields.get(0), dict | list):
                raise _not_a_record(file, number, "it is not one record, or is unlike the first")
            self._keys.update(dict.fromkeys(fields))
            check_width(file.name, len(self._keys))
            yield number, [cell_text(fields.get(key), decimal) for key in self._keys]


def _not_a_record(file: Input, number: int, cause: str) -> InputError:
    return InputError(
        f"{file.name}, row {number}: {cause}. JSON must have an object or an array for each row: "
        f"one a line, or all in one array. For another format, use {option('format')}."
    )


def read_lines(file: Input, context: Context) -> JsonReader:
    skip = context.options.skip_rows or 0
    blocks = line_blocks(file, context.options.encoding, skip)
    lines = enumerate((x for block in blocks for x in io.StringIO(block, newline="")), skip + 1)

    def parsed(number: int, line: str) -> Any:
        try:
            return json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too long or too deep")
            raise _not_a_record(file, number, f"it is not valid JSON ({cause})") from None

    return JsonReader(file, context, ((n, parsed(n, line)) for n, line in lines if line.strip()))


def read_array(file: Input, context: Context) -> JsonReader:
    with file.open() as stream:
        if len(stream.read(MAX_JSON_BYTES + 1)) > MAX_JSON_BYTES:
            raise InputError(
                f"{file.name} is a JSON array past the limit of {MAX_JSON_BYTES >> 20} MB. "
                "JSON Lines has no limit, and `jq -c '.[]'` gives that."
            )
    encoding = context.options.encoding
    with reading(file.name, ValueError, RecursionError), opened_as_text(file, encoding) as text:
        records = json.loads(text.read().lstrip("\ufeff"))
    if not isinstance(records, list):
        raise _not_a_record(file, 1, "it is not in an array")
    return JsonReader(file, context, enumerate(records, 1))
