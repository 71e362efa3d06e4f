"""JSON records, each an object or an array: one a line, or all in one array."""

import io
import json
from abc import abstractmethod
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


class _JsonReader(StoredReader):
    """Uses Python's parser: Arrow's refuses a key whose type varies, without naming the row."""

    advice: str

    def __init__(self, file: Input, context: Context) -> None:
        self.name = file.name
        self._keys: dict[str | int, None] = {}
        self._kind: type | None = None
        self.store(context.new_path(), self._rows(file, context))
        if not self._keys:
            raise EmptyFileError(file.name)
        keys = [str(key).encode("utf-8", "replace").decode() for key in self._keys]
        super().__init__(file.name, keys if self._kind is dict else None, len(keys))

    @abstractmethod
    def _records(self, file: Input, context: Context) -> Iterator[tuple[int, Any]]:
        """Yield each record after its row number."""

    def _rows(self, file: Input, context: Context) -> Iterator[tuple[int, list[str]]]:
        decimal = context.options.decimal_mark
        for number, record in self._records(file, context):
            self._kind = self._kind or (list if isinstance(record, list) else dict)
            if not isinstance(record, self._kind):
                kind = "an object" if self._kind is dict else "an array like the first"
                raise self._not_a_record(number, f"it is not {kind}")
            fields = record if isinstance(record, dict) else dict(enumerate(record))  # type: ignore[arg-type]
            if isinstance(fields.get(0), dict | list):
                raise self._not_a_record(number, "it is an array of records, not one record")
            self._keys.update(dict.fromkeys(fields))
            check_width(file.name, len(self._keys))
            yield number, [cell_text(fields.get(key), decimal) for key in self._keys]

    def _not_a_record(self, number: int, cause: str) -> InputError:
        return InputError(
            f"{self.name}, row {number}: {cause}. {self.advice} "
            f"If the file is in another format, use {option('format')}."
        )


class JsonLinesReader(_JsonReader):
    advice = "JSON Lines has one whole record on each line."

    def _records(self, file: Input, context: Context) -> Iterator[tuple[int, Any]]:
        skip = context.options.skip_rows or 0
        blocks = line_blocks(file, context.options.encoding, skip)
        lines = (line for block in blocks for line in io.StringIO(block, newline=""))
        for number, line in enumerate(lines, skip + 1):
            if not line.strip():
                continue
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = f"it is not valid JSON ({getattr(error, 'msg', 'too long or too deep')})"
                if self._kind is None and line.rstrip().endswith(("[", "{", ",")):
                    cause = "it is part of a JSON document that is not an array of records"
                raise self._not_a_record(number, cause) from None


class JsonArrayReader(_JsonReader):
    advice = "A JSON array holds an object, or an array, for each row."

    def _records(self, file: Input, context: Context) -> Iterator[tuple[int, Any]]:
        with file.open() as stream:
            size = len(stream.read(MAX_JSON_BYTES + 1))
        if size > MAX_JSON_BYTES:
            raise InputError(
                f"{file.name} is a JSON array past the limit of {MAX_JSON_BYTES >> 20} MB. "
                "JSON Lines has no limit, and `jq -c '.[]'` gives that."
            )
        with (
            reading(file.name, ValueError, RecursionError),
            opened_as_text(file, context.options.encoding) as text,
        ):
            records = json.loads(text.read().lstrip("\ufeff"))
        if not isinstance(records, list):
            raise self._not_a_record(1, "it is not in an array")
        return enumerate(records, 1)
