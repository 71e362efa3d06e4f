"""Find a row that sums the others, whatever its place and label."""

from collections.abc import Iterator

import numpy as np

from samecluster.arrays import Floats, Ints

_SUMMARY_ROWS = 4  # a total may stand among others, such as an average and a maximum
_FEWEST_SUMMED = 3
_ROUNDING = 3e-3  # an export rounds each cell, but sums the unrounded ones


class Totals:
    """Keeps the sums, the rows at both ends and the largest row, each after its row number."""

    def __init__(self, width: int) -> None:
        self._n_rows, self._sums = 0, np.zeros(width)
        self._head = self._tail = self._peak = np.empty((0, 1 + width))

    @np.errstate(all="ignore")
    def add(self, values: Floats, numbers: Ints) -> None:
        self._n_rows, self._sums = self._n_rows + len(values), self._sums + np.nansum(values, 0)
        rows = np.vstack([self._peak, np.column_stack([numbers, values])])
        self._head = np.vstack([self._head, rows[-len(values) :][:_SUMMARY_ROWS]])[:_SUMMARY_ROWS]
        self._tail = np.vstack([self._tail, rows[-len(values) :][-_SUMMARY_ROWS:]])[-_SUMMARY_ROWS:]
        self._peak = rows[[np.nansum(np.abs(rows[:, 1:]), 1).argmax()]]

    @np.errstate(all="ignore")
    def find(self) -> tuple[int, int] | None:
        """The row's number, and how many of its cells are sums. Most of them must be."""
        for row, sums in self._candidates():
            telling = ~np.isnan(row[1:]) & ((row[1:] != 0) | (sums != 0))
            n_sums = int((np.isclose(row[1:], sums, _ROUNDING, 0) & telling).sum())
            if 2 * n_sums > telling.sum():
                return int(row[0]), n_sums
        return None

    def _candidates(self) -> Iterator[tuple[Floats, Floats]]:
        for end in (self._tail[::-1], self._head, self._peak):
            for count in range(1, min(len(end), self._n_rows - _FEWEST_SUMMED) + 1):
                yield from (
                    (row, self._sums - np.nansum(end[:count, 1:], 0)) for row in end[:count]
                )
        if self._n_rows > 2 * _FEWEST_SUMMED:  # with subtotals, the others hold everything twice
            yield self._peak[0], (self._sums - self._peak[0, 1:]) / 2
