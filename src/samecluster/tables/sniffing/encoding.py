"""Find the encoding of a text file, and refuse one that is not text."""

import math
import re

from charset_normalizer import from_bytes

from samecluster.errors import InputError
from samecluster.tables.context import Context
from samecluster.tables.inputs import Input

SAMPLE_BYTES = 1 << 20
# Left to rank encodings, the library misreads short tables: it takes UTF-8's − for Windows-1252.
_IN_ORDER = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1"]
_WITHOUT_MARK = ["utf_32_le", "utf_32_be", "utf_16_le", "utf_16_be"]
# Text may use a few of these as padding or as separators. Packed numbers hold nearly all.
_CONTROLS = [chr(code) for code in (*range(9), *range(14, 26))]
_MOST_KINDS_OF_CONTROL = 6


def find_encoding(file: Input, context: Context) -> str:
    with file.open() as stream:  # plain ASCII says nothing, so the sample is the first other block
        while (sample := stream.read(SAMPLE_BYTES)) and sample.isascii() and b"\0" not in sample:
            pass
        while not sample[-2:].isascii() and (rest_of_letter := stream.read(4)):
            sample += rest_of_letter
    encoding = context.options.encoding or _best_fit(sample)
    text = sample.decode(encoding or "latin_1", "ignore")
    if sum(control in text for control in _CONTROLS) > _MOST_KINDS_OF_CONTROL:
        raise InputError(f"{file.name} is not text, nor in a binary format that can be read.")
    if context.options.encoding:
        return encoding
    if not encoding or len(re.findall("[\0-\x08]", text[:4096])) > 8:
        raise InputError(
            f"{file.name} is not text, nor in a binary format that can be read. "
            "If it is text, name its encoding with --encoding."
        )
    if not encoding.startswith("utf"):
        advice = "not UTF-8, so read as Windows-1252. If it is neither, use --encoding."
        context.notice(advice, file.name)
    return encoding


def _best_fit(sample: bytes) -> str:
    known = _WITHOUT_MARK if 4 * sample.count(0) > len(sample) else _IN_ORDER
    found = from_bytes(sample, cp_isolation=known, threshold=math.inf, preemptive_behaviour=False)
    fitting = [name for match in found for name in match.could_be_from_charset]
    return min(fitting, key=known.index if known is _IN_ORDER else fitting.index, default="")
