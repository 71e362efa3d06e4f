"""Find the delimiter of a text table from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import dropwhile, islice

from samecluster.errors import InputError
from samecluster.limits import MAX_LINE_BYTES
from samecluster.tables.messages import quoted
from samecluster.tables.options import ReadOptions
from samecluster.tables.spelling import is_missing, is_number

SINGLE_COLUMN = "\x1f"  # a delimiter that does not occur
_CANDIDATES = "\t;|,"  # a tie goes to the mark that is rarer inside cells
_CELLS_JUDGED = 40
# A cell in quotes, whichever of the candidates is the delimiter.
_QUOTED = rf'(?<![^{_CANDIDATES}\r\n])"(?:[^"]++|"")*+"(?=[{_CANDIDATES}\r\n])'


def first_rows(text: str, count: int, quotes: bool | None) -> list[str]:
    """The text of each row, which is a line unless quotes enclose a line break."""
    piece = r"[^\r\n]++" if quotes is False else rf'[^"\r\n]++|{_QUOTED}|"'
    return [row[0] for row in islice(re.finditer(rf"(?:{piece})*+(?:\r\n?|\n)", text), count)]


def split_rows(text: str, delimiter: str, padded: bool = True) -> list[tuple[list[str], int]]:
    """Return each row's cells, and how many lines have been read by its end."""
    before = csv.field_size_limit(4 * MAX_LINE_BYTES)
    try:
        reader = csv.reader(io.StringIO(text, ""), delimiter=delimiter, skipinitialspace=padded)
        return [(row, reader.line_num) for row in reader]
    finally:
        csv.field_size_limit(before)


def uncommented(lines: list[str]) -> list[str]:
    """Blank the comments among spaced rows, unless one names each column as NumPy's header does."""
    width = usual_width(row for row, _ in split_rows("".join(lines), " ") if row[:1] != ["#"])
    return [
        (line[2:] if len(line.split()) == width + 1 else "\n") if line.startswith("# ") else line
        for line in lines
    ]


def without_alignment(rows: list[list[str]]) -> list[list[str]]:
    """Where rows differ in length but not in filled cells, the extra tabs only align them."""
    filled = [[cell for cell in row if cell] for row in rows]
    is_uneven = len({len(row) for row in rows if any(row)}) > 1
    return filled if is_uneven and len({len(row) for row in filled if row}) == 1 else rows


def single_spaced(text: str) -> str:
    """Reduce the gaps between aligned columns to one space, outside quotes."""
    text = re.sub(r'("[^"\r\n]*")|[ \t]+', lambda gap: gap[1] or " ", text)
    return re.sub(r"(?<![^\r\n]) | (?![^\r\n])", "", text)


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The row length that accounts for most cells."""
    counts = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    return max(counts, key=lambda width: (counts[width] * width, width), default=1)


def find_delimiter(name: str, lines: list[str], options: ReadOptions) -> str:
    bare = (line.replace('"', "") for line in lines) if options.quotes is False else lines
    lines = [re.sub(_QUOTED, _unless_number, line) for line in bare if line.strip()]
    body = [line for line in lines if not line.startswith("#")] or lines
    if _is_one_column_of_numbers(name, body, options):
        return SINGLE_COLUMN
    scores = {mark: _score(body, mark) for mark in _CANDIDATES if any(mark in x for x in body)}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is not None and scores[best][1]:
        return best
    spaced = [row for row, _ in split_rows(single_spaced("".join(body)), " ")]
    width = usual_width(spaced)
    # Titles, a line of sizes and R's header, which leaves out a name, have other lengths.
    table = list(dropwhile(lambda row: len(row) != width, spaced))
    regular = all(len(row) == width for row in table) and 2 * len(table) >= len(spaced)
    return " " if regular and width > 1 and any(map(is_number, spaced[-1])) else SINGLE_COLUMN


def _unless_number(cell: re.Match[str]) -> str:
    """Quoted text does not vote on the delimiter."""
    return cell[0] if is_number(cell[0]) or is_missing(cell[0][1:-1]) else '"text"'


def _score(lines: list[str], mark: str) -> tuple[bool, int, float]:
    """Whether `mark` gives numbers, how many rows of one length, and its share of numbers."""
    rows = [row for row, _ in split_rows("".join(lines), mark)]
    width = usual_width(rows)
    regular = [row for row in rows if len(row) == width] if width > 1 else []
    cells = [cell for row in regular for cell in row[:_CELLS_JUDGED] if cell.strip()]
    share = sum(map(is_number, cells)) / max(1, len(cells))
    return share > 0, len(regular), share


def _is_one_column_of_numbers(name: str, lines: list[str], options: ReadOptions) -> bool:
    """Tell one column of numbers like 1,5 from two columns of integers."""
    with_comma = [line for line in lines[1:] if "," in line]
    are_cells = any(x.lstrip().startswith('"') or x.rstrip().endswith(",") for x in with_comma)
    if are_cells or not with_comma or any("," in x and not is_number(x) for x in lines):
        return False
    if "," in (options.decimal, options.thousands):
        return True
    if "," in lines[0]:
        return False
    if any(is_number(line) and "," not in line for line in lines):
        return True
    raise InputError(
        f"{name}: {quoted(with_comma[0].strip())} may be one number or two, since the first line "
        "has no comma. Say which with --decimal ',', --thousands ',' or --delimiter ','."
    )
