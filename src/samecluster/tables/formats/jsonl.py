"""JSON Lines: one object, or one array, a line."""

import io
import json
from collections.abc import Iterator

from samecluster.errors import InputError
from samecluster.tables.context import Context
from samecluster.tables.formats.decoding import find_encoding, line_blocks
from samecluster.tables.formats.stored import StoredReader, cell_text
from samecluster.tables.inputs import Input
from samecluster.tables.reader import EmptyFileError, check_width

_WHOLE = "it is part of one JSON array or document, which `jq -c '.[]'` splits into lines"


class JsonLinesReader(StoredReader):
    """Uses Python's parser: Arrow's refuses a key whose type varies, without naming the row."""

    def __init__(self, file: Input, context: Context) -> None:
        self._keys: dict[str | int, None] = {}
        self._kind: type | None = None
        self.store(context.new_path(), self._rows(file, context))
        if not self._keys:
            raise EmptyFileError(file.name)
        keys = [str(key).encode("utf-8", "replace").decode() for key in self._keys]
        super().__init__(file.name, keys if self._kind is dict else None, len(keys))

    def _rows(self, file: Input, context: Context) -> Iterator[tuple[int, list[str]]]:
        skip, decimal = context.options.skip_rows or 0, context.options.decimal_mark
        blocks = line_blocks(file, find_encoding(file, context), skip)
        lines = (line for block in blocks for line in io.StringIO(block, newline=""))
        for number, line in enumerate(lines, skip + 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = f"it is not valid JSON ({getattr(error, 'msg', 'too long or too deep')})"
                goes_on = self._kind is None and line.rstrip().endswith(("[", "{", ","))
                raise _not_a_record(file, number, _WHOLE if goes_on else cause) from None
            self._kind = self._kind or (list if isinstance(record, list) else dict)
            if not isinstance(record, self._kind):
                kind = "an object" if self._kind is dict else "an array like the first"
                raise _not_a_record(file, number, f"it is not {kind}")
            fields = record if isinstance(record, dict) else dict(enumerate(record))  # type: ignore[arg-type]
            if isinstance(fields.get(0), dict | list):
                raise _not_a_record(file, number, _WHOLE)
            self._keys.update(dict.fromkeys(fields))
            check_width(file.name, len(self._keys))
            yield number, [cell_text(fields.get(key), decimal) for key in self._keys]


def _not_a_record(file: Input, number: int, cause: str) -> InputError:
    return InputError(
        f"{file.name}, row {number}: {cause}. JSON Lines has one whole record on each line. "
        "If the file is in another format, use --format."
    )
