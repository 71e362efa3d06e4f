"""Read a text file as blocks of whole lines."""

import io
import math
import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from samecluster.errors import InputError
from samecluster.limits import MAX_LINE_BYTES
from samecluster.tables.context import Context
from samecluster.tables.inputs import Input

BLOCK_BYTES = 1 << 20
# Left to rank encodings, the library misreads short tables: it takes UTF-8's − for Windows-1252.
_IN_ORDER = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1"]
_WITHOUT_MARK = ["utf_32_le", "utf_32_be", "utf_16_le", "utf_16_be"]


def find_encoding(file: Input, context: Context) -> str:
    if context.options.encoding:
        return context.options.encoding
    with file.open() as stream:  # plain ASCII says nothing, so the sample is the first other block
        while (sample := stream.read(BLOCK_BYTES)) and sample.isascii() and b"\0" not in sample:
            pass
        while not sample[-2:].isascii() and (rest_of_letter := stream.read(4)):
            sample += rest_of_letter
    known = _WITHOUT_MARK if 4 * sample.count(0) > len(sample) else _IN_ORDER
    found = from_bytes(sample, cp_isolation=known, threshold=math.inf, preemptive_behaviour=False)
    fitting = [name for match in found for name in match.could_be_from_charset]
    encoding = min(fitting, key=known.index if known is _IN_ORDER else fitting.index, default="")
    if not encoding or len(re.findall("[\0-\x08]", sample[:4096].decode(encoding, "ignore"))) > 8:
        raise InputError(
            f"{file.name} is not text, nor Parquet, NPY, xlsx or an image. "
            "If it is text, name its encoding with --encoding."
        )
    if not encoding.startswith("utf"):
        advice = "not UTF-8, so read as Windows-1252. If it is neither, use --encoding."
        context.notice(advice, file.name)
    return encoding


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
