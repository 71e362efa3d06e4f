"""Read a text file as blocks of whole lines."""

import io
from collections.abc import Iterator

from samecluster.errors import InputError
from samecluster.limits import MAX_LINE_BYTES
from samecluster.tables.inputs import Input

BLOCK_BYTES = 1 << 20


def line_blocks(
    file: Input, encoding: str, skip: int = 0, size: int = BLOCK_BYTES
) -> Iterator[str]:
    """Yield the text after the first `skip` lines. Every block ends with a line end."""
    with file.open() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
        try:
            while skip and text.readline():
                skip -= 1
            while block := text.read(size):
                line = text.readline(MAX_LINE_BYTES)
                if len(line) + len(block) - max(map(block.rfind, "\r\n")) > MAX_LINE_BYTES:
                    raise InputError(f"{file.name} has a line longer than the limit of 16 MB.")
                if block := (block + line).lstrip("\ufeff").rstrip("\x1a"):  # DOS's end mark
                    yield block if block.endswith(("\n", "\r")) else block + "\n"
        except UnicodeError as error:
            advice = "Name its encoding with --encoding."
            raise InputError(f"{file.name} is not valid {encoding}. {advice}") from error
