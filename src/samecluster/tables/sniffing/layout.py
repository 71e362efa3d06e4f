"""Find the header among the top rows of a text file or sheet.

The header is the fullest row, above the first record, that has names where the rows below have
numbers. What lies above it is skipped. Any other row is data, and is refused if it holds text.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import compress, pairwise
from typing import NamedTuple

from samecluster.errors import InputError, option
from samecluster.numerals import counted, listing
from samecluster.tables.context import Context
from samecluster.tables.reader import EmptyFileError, check_width
from samecluster.tables.sniffing.dialect import usual_width
from samecluster.tables.spelling import is_number, is_text, without_flag

SAMPLE_ROWS = 150
_COLUMNS_JUDGED = 200
_YEARS = range(1800, 2200)

Row = Sequence[str]


class Layout(NamedTuple):
    header: list[str] | None
    width: int
    first_row: int  # the index of the first row below the header


def find_layout(name: str, rows: Sequence[Row], context: Context) -> Layout:
    options = context.options
    if not (filled := [i for i, row in enumerate(rows) if any(map(str.strip, row))]):
        if options.skip_rows:
            raise InputError(f"{name} has no rows left after {option('skip_rows')}.")
        raise EmptyFileError(name)
    check_width(name, max(map(len, rows)))
    comments = [i for i in filled[:-1] if re.match("#[ #]|#$", rows[i][0])]
    plain = [i for i in filled if i not in comments]
    width = usual_width(rows[i] for i in plain)
    # NumPy writes its header as a comment.
    rows = [row[1:] if row[:1] == ["#"] and len(row) == width + 1 else row for row in rows]
    values = _where_numbers_are({i: rows[i] for i in filled}, min(width, _COLUMNS_JUDGED))
    eligible = [i for i in filled if i in plain or len(rows[i]) == width]
    candidates = []
    for index in eligible if options.skip_rows is None else filled[:1]:
        if [cell.endswith(":") for cell in rows[index][:2]] == [True, False]:  # "Rows:,12"
            continue
        later = (values[i] for i in filled if i > index)
        if _are_names(values[index], later, not rows[index][0].strip()):
            candidates.append(index)
        if index in plain and all(map(is_number, values[index])):
            break
    # Of equally full rows, the first wins, unless a blank row sets it apart.
    ranks = {i: (i in plain, len({*rows[i][1:], ""}), i - filled.index(i)) for i in candidates}
    start = max(ranks, key=ranks.__getitem__, default=None)
    if start is None and (options.header or not values[filled[0]]):
        full = (i for i in plain if 2 * sum(map(bool, rows[i])) >= min(width + 1, 4))
        start = next(full, plain[0]) if options.skip_rows is None else filled[0]
    if start is None or options.header is False:
        if options.header is None:
            advice = f"If it holds names, add {option('header', True)}."
            context.notice(f"took the first row for data. {advice}", name)
        return Layout(None, width, plain[0])
    if n_above := filled.index(start):
        advice = f"If that is wrong, use {option('skip_rows')}."
        context.notice(f"skipped {counted(n_above, 'row')} above the table. {advice}", name)
    if options.header is None and values[start] and not any(map(is_text, values[start])):
        advice = f"for column names. If it is data, add {option('header', False)}."
        context.warn(f"took the first row ({listing(values[start], 4)}) {advice}", name)
    header = [re.sub("^# (?!of )", "", rows[start][0], flags=re.I), *rows[start][1:]]
    if _has_row_labels(header, [rows[i] for i in filled if i > start]):
        header.insert(0, "")
    elif start and not header[0].strip() and sum(map(bool, rows[start - 1])) > 1:
        header[0] = rows[start - 1][0]  # beside groups of columns, this name stands a row higher
    return Layout(header, len(header), start + 1)


def _where_numbers_are(rows: dict[int, Row], width: int) -> dict[int, list[str]]:
    """Each row's cells in the columns that hold numbers in the lower half of the rows."""
    cells = {
        i: [*map(without_flag, row[:width]), *[""] * (width - len(row))] for i, row in rows.items()
    }
    lower = zip(*list(cells.values())[len(cells) // 2 :], strict=True)
    are_numeric = [sum(map(is_number, x)) >= max(1, sum(map(is_text, x))) for x in lower]
    return {i: list(compress(row, are_numeric)) for i, row in cells.items()}


def _are_names(cells: Row, later: Iterable[Row], has_corner: bool) -> bool:
    """Whether most cells are text, or a series such as years that is unlike every row below."""
    names = [cell for cell in cells if cell]
    numbers, has_text = list(filter(is_number, names)), any(map(is_text, names))
    if 2 * len(names) + has_corner <= len(cells):
        return False
    if not numbers:
        return has_text
    if not (series := _whole(numbers)) or len(names) + has_corner < 2:
        return False
    below = [whole for row in later if (whole := _whole(row))]
    if all(each in _YEARS for each in series):
        is_ordered = sorted(set(series)) in (series, series[::-1])
        return is_ordered and not any(all(each in _YEARS for each in row) for row in below)
    if series == list(range(len(series))) and (has_corner or not below):  # as pandas numbers them
        return not has_text or len(series) > 2
    span = range(min(series), max(series) + 1)
    return _is_even(series) and not any(_is_even(x) or all(y in span for y in x) for x in below)


def _whole(cells: Row) -> list[int]:
    return list(map(int, cells)) if all(re.fullmatch("-?[0-9]{1,30}", x) for x in cells) else []


def _is_even(numbers: Sequence[int]) -> bool:
    """Whether there are too many at even steps for chance."""
    steps = {right - left for left, right in pairwise(numbers)}
    return len(numbers) >= 4 and len(steps) == 1 and 0 not in steps


def _has_row_labels(header: Row, body: Sequence[Row]) -> bool:
    """R writes one name fewer than there are columns."""
    is_longer = all(len(row) == len(header) + 1 for row in body)
    labels = [row[0] for row in body]
    are_labels = all(is_text(x) or x == str(i) for i, x in enumerate(labels, 1))
    return is_longer and are_labels and any(row[-1].strip() for row in body)
