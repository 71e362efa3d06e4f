"""Read a text file in any common encoding as blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import islice

from samecluster.errors import InputError
from samecluster.limits import MAX_LINE_BYTES
from samecluster.tables.inputs import Input
from samecluster.tables.reader import Context

BLOCK_BYTES = 1 << 20

_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_AS_WINDOWS_1252 = "samecluster-windows-1252"


def _decode_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(_AS_WINDOWS_1252, _decode_as_windows_1252)


def line_blocks(
    file: Input, context: Context, skip: int = 0, size: int = BLOCK_BYTES
) -> Iterator[str]:
    """Yield the text after the first `skip` lines. Every block ends with a line end."""
    for block in _whole_lines(file.name, _decoded(file, context, size)):
        if skip:
            lines = io.StringIO(block, newline="")
            skip -= sum(1 for _ in islice(lines, skip))
            block = lines.read()
        if block:
            yield block


def _whole_lines(name: str, pieces: Iterator[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        text = rest + piece
        if len(text) > MAX_LINE_BYTES and not re.search("[\r\n]", text[: MAX_LINE_BYTES + 1]):
            raise InputError(
                f"{name} has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB."
            )
        # A final \r may be half of \r\n.
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        yield text[:end]
        rest = text[end:]
    if rest := rest.rstrip("\x1a"):  # the end-of-file mark of DOS
        yield rest + "\n"


def _decoded(file: Input, context: Context, size: int) -> Iterator[str]:
    given = context.options.encoding
    encoding = given or _guess_encoding(file)
    decoder = codecs.getincrementaldecoder(encoding)()
    with file.open() as stream:
        at_start = True
        while True:
            data = stream.read(size)
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeError as error:
                if given or encoding != "utf-8":
                    raise InputError(
                        f"{file.name} is not valid {encoding}. Name its encoding with --encoding."
                    ) from error
                context.notes.notice(
                    "not UTF-8, so read as Windows-1252. If it is neither, use --encoding.",
                    file.name,
                )
                decoder.errors = _AS_WINDOWS_1252
                text = decoder.decode(data, final=not data)
            yield text.lstrip("\ufeff") if at_start else text
            at_start = False
            if not data:
                return


def _guess_encoding(file: Input) -> str:
    head = file.head()
    for marks, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(marks):
            return encoding
    # Digits and delimiters in UTF-16 have a zero in every other byte.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < max(even, odd) / 10:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(re.findall(rb"[\x00-\x08\x0e-\x19]", head)) > max(2, len(head) / 20):
        raise InputError(
            f"{file.name} is not text, nor Parquet, NPY, xlsx or an image. "
            "If it is text, name its encoding with --encoding."
        )
    return "utf-8"
