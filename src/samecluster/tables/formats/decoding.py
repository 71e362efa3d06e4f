"""Read a text file as blocks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from samecluster.errors import InputError, option
from samecluster.limits import MAX_LINE_BYTES
from samecluster.tables.inputs import Input

BLOCK_BYTES = 1 << 20
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


@contextmanager
def opened_as_text(file: Input, encoding: str | None) -> Iterator[IO[str]]:
    head = file.head()
    encoding = encoding or next((x for x in _MARKS if head.startswith(_MARKS[x])), "utf-8")
    with file.open() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
        try:
            if "\0" in head[:8].decode(encoding, "ignore"):  # such as UTF-16 without its mark
                raise UnicodeError
            yield text
        except UnicodeError as error:
            raise InputError(
                f"{file.name} is not {encoding} text, nor in a binary format that can be read. "
                "Text without a byte-order mark must be UTF-8, unless you name its encoding. For "
                f"Excel's CSV in Western Europe or America, add {option('encoding', 'cp1252')}."
            ) from error


def line_blocks(
    file: Input, encoding: str | None, skip: int = 0, size: int = BLOCK_BYTES
) -> Iterator[str]:
    """Yield the text after the first `skip` lines. Every block ends with a line end."""
    with opened_as_text(file, encoding) as text:
        while skip and text.readline():
            skip -= 1
        while block := text.read(size):
            line = text.readline(MAX_LINE_BYTES)
            if len(line) + len(block) - max(map(block.rfind, "\r\n")) > MAX_LINE_BYTES:
                raise InputError(f"{file.name} has a line longer than the limit of 16 MB.")
            if block := (block + line).lstrip("\ufeff"):
                yield block if block.endswith(("\n", "\r")) else block + "\n"
