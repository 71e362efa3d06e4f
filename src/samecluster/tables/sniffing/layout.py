"""Find the header and the first data row among the top rows of a text file or sheet."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from samecluster.errors import InputError
from samecluster.model.columns import ColumnNames
from samecluster.numerals import counted
from samecluster.tables.context import Context
from samecluster.tables.messages import listing
from samecluster.tables.reader import EmptyFileError, check_width, distinct
from samecluster.tables.sniffing.dialect import usual_width
from samecluster.tables.sniffing.top_rows import Row, TopRows
from samecluster.tables.spelling import (
    is_label_name,
    is_number,
    is_text,
)

SAMPLE_ROWS = 150


class Layout(NamedTuple):
    header: list[str] | None
    width: int
    first_row: int  # the index of the first row below the header
    numeric: Sequence[int]  # the columns that hold numbers, among those judged
    index_columns: frozenset[int] = frozenset()
    n_header_rows: int = 1


def find_layout(name: str, rows: Sequence[Row], context: Context) -> Layout:
    top = TopRows(name, rows, context)
    if not top.filled:
        if context.options.skip_rows:
            raise InputError(f"{name} has no rows left after --skip-rows.")
        raise EmptyFileError(name)
    check_width(name, max(map(len, rows)))
    start, has_header = top.find_start()
    naming, others = top.header_rows(start) if has_header else ([start], [])
    if n_above := top.filled.index(naming[0]):
        advice = "If that is wrong, use --skip-rows."
        context.notice(f"skipped {counted(n_above, 'row')} above the table. {advice}", name)
    if not has_header:
        if context.options.header is None:
            context.notice("took the first row for data. If it holds names, add --header.", name)
        return Layout(None, usual_width(rows[start:]), start, top.numeric)
    *_, last = every = naming + others
    own_names = ColumnNames(distinct([cell.strip() for cell in rows[start]]))
    if len(naming) > 1 and context.named and own_names.places(context.named):
        naming = [start]  # a model or the user knows the columns by that row alone
    elif others:
        shown = listing(filter(None, rows[others[0]]), 3)
        text = f"Names come from the first; the second holds {shown}."
        context.notice(f"the header has {len(every)} rows. {text}", name)
    elif len(naming) > 1:
        context.notice(f"the header has {len(every)} rows, and each name is made from all.", name)
    header = _joined([rows[index] for index in naming])
    header[0] = re.sub("^# (?!of )", "", header[0], flags=re.I)  # NumPy's mark, not "number of"
    if _has_row_labels(header, [rows[index] for index in top.filled if index > last]):
        header.insert(0, "")
    # A first column without a name holds the row labels that pandas and R save. So does an id
    # that stands outside the levels of the other names.
    upper = "" if naming[0] == start else rows[naming[0]][0].strip()
    is_unnamed = not header[0].strip() or not rows[start][0].strip()
    is_indexed = len(header) > 1 and is_unnamed and (not upper or is_label_name(upper))
    indices = frozenset({0} if is_indexed else ())
    return Layout(header, len(header), last + 1, top.numeric, indices, len(every))


def is_comment_among_numbers(row: Row, numeric: Sequence[int]) -> bool:
    """Whether a full row that starts with # is a comment: it has text where numbers belong."""
    texts = [column for column in numeric if column < len(row) and is_text(row[column])]
    return bool(texts) and (texts[0] == 0 or not any(map(is_number, row)))


def _joined(levels: Sequence[Row]) -> list[str]:
    """A name from each column's cells. An upper cell spans the empty ones to its right."""
    if len(levels) == 1:
        return list(levels[0])
    names = []
    left = [""] * len(levels)
    for column in zip_longest(*levels, fillvalue=""):
        cells = [" ".join(cell.split()) for cell in column]
        n_spanned = next((level for level, cell in enumerate(cells) if cell), 0)
        left = left[:n_spanned] + cells[n_spanned:]
        names.append(" ".join(dict.fromkeys(filter(None, left))))
    return names


def _has_row_labels(header: Row, body: Sequence[Row]) -> bool:
    """R writes one name fewer than there are columns."""
    if not body or any(len(row) != len(header) + 1 for row in body):
        return False
    labels = [row[0] for row in body]
    counts_rows = labels == [str(number + 1) for number in range(len(labels))]
    are_names = len(set(labels)) == len(labels) and all(map(is_text, labels))
    return (counts_rows or are_names) and any(row[-1].strip() for row in body)
