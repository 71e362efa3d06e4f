"""What may be shown to others: nothing that rests on fewer than `min_count` people.

A person is a row, or a group of rows if there are groups.
"""

import numpy as np
from scipy import sparse

from samecluster.arrays import Floats, Ints, Mask, Matrix
from samecluster.exact.sparse import dense

WITHHELD = "withheld"


def is_small(people: Floats, min_count: int) -> Mask:
    """An estimate may be under one person, and `min_count=1` shows even that."""
    return np.asarray((people > 0) & (people < min_count) & (min_count > 1))


def with_total(values: Floats, axis: int = 0) -> Floats:
    return np.concatenate([values, values.sum(axis, keepdims=True)], axis)


def _partners(line: Floats, own: int, min_count: int) -> Ints:
    """The cells of a line that can hide `own`: the large ones, any others, or else its total."""
    others = np.delete(np.arange(len(line) - 1), own)
    for least in (min_count, 1):
        if line[-1] >= min_count and (found := others[line[others] >= least]).size:
            return found
    return np.array([len(line) - 1])


def withheld_cells(people: Floats, min_count: int) -> Mask:
    """Which cells to withhold of a table whose last row and last column are its totals.

    Each small cell becomes a corner of a withheld rectangle. People could move around its corners
    and leave every shown cell and total as it is, so those do not tell its count.
    """
    hidden = is_small(people, min_count)
    costs = 1 + people / (people.max() + 1)  # few cells, and of those the least
    for row, column in np.argwhere(hidden[:-1, :-1]):
        rows = _partners(people[:, column], row, min_count)
        columns = _partners(people[row], column, min_count)
        corners = np.ix_([row, *rows], [column, *columns])
        cost = costs[corners] * ~hidden[corners]
        i, j = divmod(int((cost[1:, 1:] + cost[:1, 1:] + cost[1:, :1]).argmin()), len(columns))
        hidden[np.ix_([row, rows[i]], [column, columns[j]])] = True
    return hidden


def withheld_counts(counts: Floats, min_count: int) -> Mask:
    """Likewise for a plain table or list of counts, whose totals others may know."""
    table = with_total(with_total(np.atleast_2d(counts)), axis=1)
    return withheld_cells(table, min_count)[:-1, :-1].reshape(counts.shape)


def count_people(cells: Ints, n_cells: int, groups: Floats, flags: Matrix | None = None) -> Floats:
    """The distinct groups among each cell's rows. With `flags`, by column, of the flagged rows."""
    n = len(cells)
    keys = cells.astype(np.int64) * n + np.unique(groups, return_inverse=True)[1]
    pairs, pair_of_row = np.unique(keys, return_inverse=True)
    if flags is None:
        return np.bincount(pairs // n, minlength=n_cells).astype(np.float64)

    def summing(parts: Ints, n_parts: int) -> Matrix:
        places = np.arange(len(parts))
        return sparse.csr_array((np.ones(len(parts)), (parts, places)), (n_parts, len(parts)))

    return dense(
        summing(pairs // n, n_cells) @ (1.0 * (summing(pair_of_row, len(pairs)) @ flags > 0))
    )
