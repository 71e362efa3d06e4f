"""Find a row that sums the others, whatever its place and label."""

import numpy as np

from samecluster.arrays import Floats, Ints

_SUMMARY_ROWS = 4  # a total may stand among others, such as an average and a maximum
_FEWEST_TERMS = 3
_ROUNDING = 3e-3  # an export rounds each cell, but sums the unrounded ones


class Totals:
    """Keeps the sums, the rows at both ends and the largest row, each after its row number."""

    def __init__(self, width: int) -> None:
        self._sums, self._n_terms = np.zeros((2, width))
        self._head = self._tail = self._peak = np.empty((0, 1 + width))

    @np.errstate(all="ignore")
    def add(self, values: Floats, numbers: Ints) -> None:
        sizes, rows = np.fmax(np.abs(values), 0), np.column_stack([numbers, values])
        self._sums += np.nansum(values, 0)
        self._n_terms += np.count_nonzero(sizes, 0)
        self._head = np.vstack([self._head, rows[:_SUMMARY_ROWS]])[:_SUMMARY_ROWS]
        self._tail = np.vstack([self._tail, rows[-_SUMMARY_ROWS:]])[-_SUMMARY_ROWS:]
        peaks = np.vstack([self._peak, rows[sizes.sum(1).argmax()]])
        self._peak = peaks[[np.nansum(np.abs(peaks[:, 1:]), 1).argmax()]]

    @np.errstate(all="ignore")
    def find(self) -> tuple[int, int] | None:
        """The row's number, and how many of its cells are sums. Most of them must be."""
        # With subtotals, the other rows hold everything twice.
        for end, times in (self._tail[::-1], 1), (self._head, 1), (self._peak, 1), (self._peak, 2):
            for count in range(1, len(end) + 1):
                sums = (self._sums - np.nansum(end[:count, 1:], 0)) / times
                n_terms = self._n_terms - np.count_nonzero(end[:count, 1:], 0)
                sums[(n_terms < _FEWEST_TERMS * times) | (sums == 0)] = np.nan
                for row in end[:count]:
                    telling = ~np.isnan(row[1:]) & (self._n_terms > 0)
                    n_sums = int(np.isclose(row[1:], sums, _ROUNDING, 0).sum())
                    if 2 * n_sums > telling.sum():
                        return int(row[0]), n_sums
        return None
