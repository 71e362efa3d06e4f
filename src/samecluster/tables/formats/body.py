"""Keep the data rows of a text file or sheet: no blank rows, units or footer."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from samecluster.numerals import counted
from samecluster.tables.cells import matches
from samecluster.tables.context import Context
from samecluster.tables.reader import Batch


def data_rows(name: str, batches: Iterable[Batch], context: Context) -> Iterator[Batch]:
    options = context.options
    above, below = options.skip_after_header, options.skip_footer or 0
    held: deque[Batch] = deque()  # until it is certain that they are not the footer
    for batch in _without_blanks(name, batches, context):
        if above < batch.n_rows:
            held.append(batch.where(np.arange(batch.n_rows) >= above))
        above = max(0, above - batch.n_rows)
        while held and sum(each.n_rows for each in held) - held[0].n_rows >= below:
            yield held.popleft()
    if (n_left := sum(each.n_rows for each in held) - below) > 0:
        yield held[0].where(np.arange(held[0].n_rows) < n_left)


def _without_blanks(name: str, batches: Iterable[Batch], context: Context) -> Iterator[Batch]:
    n_seen, n_kept, first_row, last_row = 0, 0, 0, -1
    for batch in batches:
        n_seen += batch.n_rows
        blank = np.ones(batch.n_rows, np.bool_)
        for column in batch.columns:
            blank &= ~matches(column, r"[^\s\p{Z}]")
            if not blank.any():
                break
        if not blank.all():
            filled = batch.where(~blank)
            first_row = first_row or int(filled.row_numbers[0])
            last_row = int(filled.row_numbers[-1])
            n_kept += filled.n_rows
            yield filled
    if n_blank := last_row - first_row + 1 - n_kept:
        context.notice(f"skipped {counted(n_blank, 'blank row')} inside the table.", name)
    # Such a row may be a record with every value missing, which `predict` then leaves out.
    if n_kept and (n_outer := n_seen - n_kept - n_blank) > 0:
        context.notice(f"skipped {counted(n_outer, 'blank row')} at the table's ends.", name)
