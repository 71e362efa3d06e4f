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
    """Their numbers are kept, so that `predict` can write them back."""
    skipped = context.blank_rows[name]
    for batch in batches:
        blank = np.ones(batch.n_rows, np.bool_)
        for column in batch.columns:
            blank &= ~matches(column, r"[^\s\p{Z}]")
            if not blank.any():
                break
        skipped.update(batch.row_numbers[blank].tolist())
        if not blank.all():
            yield batch.where(~blank)
    if skipped:
        context.notice(f"skipped {counted(len(skipped), 'blank row')}.", name)
