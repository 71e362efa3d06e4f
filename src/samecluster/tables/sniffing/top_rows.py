"""Tell titles, the rows of a header and data apart, by where each has text and numbers."""

import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise, takewhile

from samecluster.errors import InputError
from samecluster.model.categories import BLANK_SPELLINGS
from samecluster.tables.context import Context
from samecluster.tables.messages import listing
from samecluster.tables.sniffing.dialect import usual_width
from samecluster.tables.spelling import (
    flag_of,
    is_missing,
    is_number,
    is_text,
    without_flag,
)

_COLUMNS_JUDGED = 200
_MOST_TITLE_ROWS = 30
_MOST_FURTHER_HEADER_ROWS = 5
_WHOLE = re.compile("-?[0-9]{1,30}")
_BOUND = re.compile(r"[<>≤≥~]=? ?-?[0-9.,]+")  # a laboratory's <0.1
_YEARS = 1800, 2199

Row = Sequence[str]


class TopRows:
    """The top rows, and which of their columns hold numbers."""

    def __init__(self, name: str, rows: Sequence[Row], context: Context) -> None:
        self._name = name
        self._options = context.options
        self._context = context
        self._lengths = [len(row) for row in rows]
        self._width = min(usual_width(rows), _COLUMNS_JUDGED)
        tidy = without_flag if self._options.strip_flags else str.strip
        self._rows = [
            [*map(tidy, row[: self._width])] + [""] * (self._width - len(row)) for row in rows
        ]
        self.filled = [i for i, row in enumerate(rows) if any(cell.strip() for cell in row)]
        lower = [self._rows[index] for index in self.filled[len(self.filled) // 2 :]]
        columns = list(zip(*lower, strict=True))
        self._used = [i for i, cells in enumerate(columns) if any(cells)]
        self.numeric = [i for i, cells in enumerate(columns) if self._holds_numbers(i, cells)]

    def find_start(self) -> tuple[int, bool]:
        """Return the index of the table's first row, and whether that row is a header."""
        forced = self._options.header
        is_free = self._options.skip_rows is None
        rows = self.filled
        if is_free:  # titles and comments go, but the last row always stays
            rows = [*dropwhile(self._is_title, rows[:-1]), rows[-1]]
        if forced is False:
            return rows[0], False
        details = self._details_above_header(rows)
        data = next((index for index in rows[details:] if self._is_data(index)), None)
        if data is None:
            return rows[0], bool(forced) or not all(map(is_number, self._rows[rows[0]]))
        above = [index for index in rows if index < data][: None if is_free else 1]
        best = max(filter(self._may_be_header, above), key=self._rank, default=None)
        is_beaten = best is None or not self._names_every_number(best)
        if is_beaten and (is_free or not above) and self._has_numbers_for_names(data):
            return data, True
        if best is not None or forced:
            return rows[0] if best is None else best, True
        if any(is_text(cell) for index in above[:1] for cell in self._numeric_cells(index)):
            raise InputError(
                f"{self._name}: cannot tell whether {listing(self._rows[above[0]], 6)} is a "
                "header or data. Say which with --header or --no-header, or use --skip-rows."
            )
        return rows[0], False

    def header_rows(self, main: int) -> tuple[list[int], list[int]]:
        """The rows of the header that give the names, and those below them that do not.

        A header is the rows above the data that have text where the data has numbers. Its main
        row gives the names if it tells those columns apart. Otherwise they are made of all rows.
        """
        later = [index for index in self.filled if index > main]
        below = list(takewhile(self._describes_columns, later))
        words = {cell for i in below for cell in self._numeric_cells(i) if is_text(cell)}
        data = later[len(below) :]
        are_records = any(words.intersection(self._numeric_cells(index)) for index in data)
        is_given = self._options.skip_after_header > 0
        if is_given or are_records or not data or len(below) > _MOST_FURTHER_HEADER_ROWS:
            below = []
        judged = self._used if below else self.numeric
        names = [self._rows[main][column] for column in judged if column > 0]
        if all(names) and len(set(names)) == len(names):
            return [main], below
        above = [*takewhile(self._groups_columns, range(main - 1, -1, -1))][::-1]
        return [*above, main, *below], []

    def _describes_columns(self, index: int) -> bool:
        """With one column of numbers, a row of units cannot be told from a mistyped record."""
        cells = self._numeric_cells(index)
        has_words = any(is_text(x) and not flag_of(x) and not _BOUND.fullmatch(x) for x in cells)
        has_values = any(is_number(x) or x in BLANK_SPELLINGS for x in cells if x)
        return len(cells) > 1 and has_words and not has_values

    def _groups_columns(self, index: int) -> bool:
        row = self._rows[index]
        is_remark = row[0].startswith("#") or row[0].endswith(":")
        return self._lengths[index] >= self._width and any(row[1:]) and not is_remark

    def _holds_numbers(self, column: int, cells: Row) -> bool:
        """Flagged numbers count only beside a plain one, since the flag may be a unit."""
        if any(is_number(row[column]) for row in self._rows):
            cells = [without_flag(cell) for cell in cells]
        return sum(map(is_number, cells)) >= max(1, sum(map(is_text, cells)))

    def _numeric_cells(self, index: int) -> list[str]:
        return [self._rows[index][column] for column in self.numeric]

    def _is_title(self, index: int) -> bool:
        row = self._rows[index]
        below = [self._lengths[later] for later in self.filled if later > index]
        lacks_numbers = self._lengths[index] <= min([*below, max(self.numeric, default=0) + 1]) - 1
        if len(below) > 1 and lacks_numbers and all(cell.isdigit() for cell in row if cell):
            return not self._options.header and index == self.filled[0]  # the table's sizes
        if len(self._used) < 2 or sum(map(bool, row)) > 1:
            return False
        column = next((column for column, cell in enumerate(row) if cell), 0)
        if column > self._used[0] or not is_text(row[column]):
            return False
        # A lone text in a text column of a full row may be a record that lacks its numbers.
        headers = (self._may_be_header(i) for i in self.filled[:_MOST_TITLE_ROWS] if i > index)
        return column in self.numeric or self._lengths[index] < self._width or any(headers)

    def _details_above_header(self, rows: list[int]) -> int:
        """How many rows like "Sales,2024" come before a header that is fuller than each."""
        fullest = 0
        for place, index in enumerate(rows[:_MOST_TITLE_ROWS]):
            n_cells = sum(map(bool, self._rows[index]))
            if n_cells > fullest and all(map(is_text, self._numeric_cells(index))):
                return place
            fullest = max(fullest, n_cells)
        return 0

    def _is_data(self, index: int) -> bool:
        cells = self._numeric_cells(index)
        if any(is_text(without_flag(cell)) for cell in cells) or not any(map(is_number, cells)):
            return False
        row = self._rows[index]
        is_wide = 2 * sum(map(bool, row)) > len(self._used) or self._lengths[index] >= self._width
        return is_wide and not row[0].endswith(":")  # "Rows exported:,12"

    def _may_be_header(self, index: int) -> bool:
        cells = [cell for cell in self._numeric_cells(index) if cell]
        numbers = [cell for cell in cells if is_number(cell)]
        if 2 * len(cells) < len(self.numeric) or not any(map(self._is_name, cells)):
            return False
        return not numbers or _are_years(numbers) or (len(numbers) > 2 and _ascend(numbers))

    def _is_name(self, cell: str) -> bool:
        """A word such as Na means "missing" only if programs write it so, or if it recurs."""
        is_word = cell.isalpha() and cell not in (*BLANK_SPELLINGS, "None")
        return is_text(cell) or (is_word and sum(row.count(cell) for row in self._rows) == 1)

    def _names_every_number(self, index: int) -> bool:
        return all(self._rows[index][column] for column in self.numeric if column > 0)

    def _rank(self, index: int) -> tuple[bool, bool, int, int, int]:
        """How well a row names the columns. Of equal rows that touch, the first wins."""
        row = self._rows[index]
        gaps_above = index - self.filled.index(index)
        plain = not row[0].endswith(":") and not any(map(is_number, self._numeric_cells(index)))
        return self._names_every_number(index), plain, len({*row[1:], ""}), gaps_above, -index

    def _has_numbers_for_names(self, index: int) -> bool:
        """Whether a row of numbers is a header: a series, such as years, unlike any row below."""
        cells = [cell for cell in self._numeric_cells(index) if cell]
        later = [i for i in self.filled if i > index]
        counts = cells == [str(number) for number in range(len(cells))]
        years = len(cells) > 1 and _are_years(cells)
        if not later or self._options.header:
            return bool(later) and (counts or years or (len(cells) > 2 and _ascend(cells)))
        below = [[cell for cell in self._numeric_cells(i) if not is_missing(cell)] for i in later]
        whole = [row for row in below if row and all(map(_WHOLE.fullmatch, row))]
        if counts and not self._rows[index][0]:  # pandas' corner, above its index
            is_header = len({self._rows[i][0] for i in later} - {""}) == len(later)
        elif years:
            is_header = not any(_lie_in(self._numeric_cells(i), _YEARS) for i in later)
        elif _is_series(cells):
            span = sorted([int(cells[0]), int(cells[-1])])
            is_header = not any(_is_series(row) or _lie_in(row, span) for row in whole)
        else:
            is_header = counts and len(cells) > 1 and not whole
        if is_header:
            advice = "for column names. If it is data, add --no-header."
            self._context.warn(f"took the first row ({listing(cells, 4)}) {advice}", self._name)
        return is_header


def _is_series(cells: Sequence[str]) -> bool:
    """Whether there are too many whole numbers at even steps for chance."""
    if len(cells) < 4 or not all(map(_WHOLE.fullmatch, cells)):
        return False
    return len({int(b) - int(a) for a, b in pairwise(cells)}) == 1 and cells[0] != cells[1]


def _lie_in(cells: Sequence[str], span: Sequence[int]) -> bool:
    return all(_WHOLE.fullmatch(cell) and span[0] <= int(cell) <= span[1] for cell in cells)


def _are_years(cells: Sequence[str]) -> bool:
    return _lie_in(cells, _YEARS) and (_ascend(cells) or _ascend(cells[::-1]))


def _ascend(cells: Sequence[str]) -> bool:
    try:
        return all(float(left) < float(right) for left, right in pairwise(cells))
    except ValueError:
        return False
