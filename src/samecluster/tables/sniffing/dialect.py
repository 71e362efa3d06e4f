"""Find the delimiter of a text table from its first lines, and split text into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from samecluster.errors import InputError, option
from samecluster.limits import MAX_LINE_BYTES
from samecluster.numerals import quoted
from samecluster.tables.options import ReadOptions
from samecluster.tables.spelling import is_number

SINGLE_COLUMN = "\x1f"  # a delimiter that does not occur
_CANDIDATES = "\t;|,"  # a tie goes to the mark that is rarer inside cells
_LINES_JUDGED = 150
_CELLS_JUDGED = 40
# A cell in quotes, whichever of the candidates is the delimiter.
_QUOTED = rf'(?<![^{_CANDIDATES}\r\n ])"(?:[^"]++|"")*+"(?=[{_CANDIDATES}\r\n ])'

csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE_BYTES))


def split_rows(text: str, delimiter: str, quotes: bool | None = None, strict: bool = False) -> Any:
    """A `csv.reader`, which passes over the spaces before a cell."""
    lines = io.StringIO(text, "")
    quoting: Any = csv.QUOTE_NONE if quotes is False else csv.QUOTE_MINIMAL
    return csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict
    )


def single_spaced(text: str) -> str:
    """Reduce the gaps between aligned columns to one space, outside quotes."""
    text = re.sub(r'("[^"\r\n]*")|[ \t]+', lambda gap: gap[1] or " ", text)
    return re.sub(r"(?<![^\r\n]) | (?![^\r\n])", "", text)


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The row length that accounts for most cells."""
    counts = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    return max(counts, key=lambda width: (counts[width] * width, width), default=1)


def find_delimiter(name: str, text: str, options: ReadOptions) -> str:
    if options.quotes is not False:  # quoted text does not vote
        text = re.sub(_QUOTED, lambda cell: '"0"' if is_number(cell[0]) else '"text"', text)
    filled = (line for line in io.StringIO(text, "") if line.strip())
    lines = list(islice(filled, _LINES_JUDGED))
    lines = [line for line in lines if not line.startswith("#")] or lines
    with_comma = [line for line in lines[1:] if "," in line]
    if with_comma and all(is_number(line) and '"' not in line for line in with_comma):
        has_one_name = lines[0].count(",") <= is_number(lines[0])
        if has_one_name and "," in (options.decimal, options.thousands):
            return SINGLE_COLUMN
        if "," not in lines[0]:
            raise InputError(
                f"{name}: {quoted(with_comma[0].strip())} may be one number or two, since the "
                f"first line has no comma. Say which with {option('decimal', ',')}, "
                f"{option('thousands', ',')} or {option('delimiter', ',')}."
            )
    text = "".join(lines)
    scores = {mark: _score(text, mark) for mark in _CANDIDATES if mark in text}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is not None and scores[best][1]:
        return best
    has_numbers, n_regular, _ = _score(single_spaced(text), " ")
    return " " if has_numbers and 2 * n_regular >= len(lines) else SINGLE_COLUMN


def _score(text: str, mark: str) -> tuple[bool, int, float]:
    """Whether `mark` gives numbers, how many rows of one length, and its share of numbers."""
    rows = list(split_rows(text, mark, quotes=False))
    width = usual_width(rows)
    regular = [row for row in rows if len(row) == width] if width > 1 else []
    cells = [cell for row in regular for cell in row[:_CELLS_JUDGED] if cell.strip()]
    share = sum(map(is_number, cells)) / max(1, len(cells))
    return share > 0, len(regular), share
