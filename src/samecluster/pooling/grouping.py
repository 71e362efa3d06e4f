"""Cut rows into small, tight groups, each of enough people.

The groups are chosen on a sample. A row's group then follows from its values alone, so a group
has at least the people that it has in the sample.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from samecluster.arrays import Floats, Ints, Labels, Mask, Matrix
from samecluster.disclosure import count_people
from samecluster.exact.screening import Screen
from samecluster.limits import MIN_COUNT
from samecluster.model.encoding import Encoding

_MOST_GROUPS = 1_000
_FREE_STEPS = 3  # Lloyd steps before any group is dissolved
_FAR = 3.0  # a row beyond this many times its group's radius is drawn in to that radius


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Distinct rows that show who is in a group, in an order that their values decide."""

    rows: Floats
    weights: Floats  # of one person's part in each
    people: Ints
    heads: Floats  # how many people each stands for: its copies, unless rows have subjects
    min_count: int

    @classmethod
    def of(cls, values: Floats, copies: Floats, is_grouped: bool, min_count: int) -> Self:
        """`values` end in the weight of one copy, and the subject."""
        heads = np.ones(len(copies)) if is_grouped else copies
        people = np.unique(values[:, -1] if is_grouped else heads.cumsum(), return_inverse=True)[1]
        return cls(values[:, :-2], values[:, -2] * (copies / heads), people, heads, min_count)

    def count(self, cells: Ints, n_cells: int, among: Mask | slice = slice(None)) -> Floats:
        """The people in each cell."""
        further = np.bincount(cells[among], self.heads[among] - 1, n_cells)
        return count_people(cells[among], n_cells, self.people[among].astype(float)) + further

    def lack(self, cells: Ints, n_cells: int) -> Floats:
        """Above 0 where people are too few, or one has most of the weight, and so of the mean."""
        pairs, pair_of_row = np.unique(cells * len(cells) + self.people, return_inverse=True)
        heaviest = np.zeros(n_cells)
        np.maximum.at(heaviest, pairs // len(cells), np.bincount(pair_of_row, self.weights))
        totals = np.bincount(cells, self.weights * self.heads, n_cells)
        is_led = min(2, self.min_count) * heaviest > totals * (1 + 1e-9)
        return np.maximum(self.min_count - self.count(cells, n_cells), is_led)

    def outermost(self, values: Floats, members: Ints) -> float:
        """The highest value that three of the members reach, so that fewer cannot stretch it."""
        order = np.argsort(-values)
        order = order[np.sort(np.unique(self.people[members[order]], return_index=True)[1])]
        is_reached = self.heads[members[order]].cumsum() >= min(MIN_COUNT, self.min_count // 2)
        return float(values[order[is_reached.argmax()]])


@dataclass(frozen=True, eq=False)
class Metric:
    """How a site measures its encoded rows, before it knows the pooled scales."""

    box: Floats  # without the outermost people
    means: Floats
    units: Floats  # the deviations within the box; 0 for a category
    is_numeric: Mask

    @classmethod
    def of(cls, sample: Witnesses, is_numeric: Mask) -> Self:
        every = np.arange(len(sample.rows))
        ends = [[s * sample.outermost(s * x, every) for x in sample.rows.T] for s in (-1, 1)]
        box = np.sort(np.nan_to_num(ends), axis=0)
        inside = np.ma.masked_invalid(np.clip(sample.rows, *box))
        means = np.clip(np.ma.filled(np.ma.average(inside, 0, sample.heads), 0), *box)
        variances = np.ma.filled(np.ma.average(np.square(inside - means), 0, sample.heads), 0)
        return cls(box, means, np.sqrt(variances) * is_numeric, is_numeric)

    def in_space(self, rows: Floats) -> Floats:
        """A fit may scale its columns or not, so a distance here is the mean of both kinds."""
        gains, squares = np.ones(len(self.units)), np.square(self.units[self.units > 0])
        gains[self.units > 0] = np.sqrt((1 / squares + len(squares) / (squares.sum() or 1)) / 2)
        offsets = (np.clip(rows, *self.box) - self.means) * gains
        return np.where(np.isnan(offsets), 0.0, offsets)

    def standard(self, offsets: Floats) -> tuple[Floats, Floats]:
        """Numbers in units, and each row's length and largest part. Either can show it far."""
        standard = offsets / np.where(self.units > 0, self.units, np.inf)
        sizes = np.fmax(np.abs(standard), 0.0)
        return standard, np.array([np.sqrt(np.square(sizes).sum(axis=1)), sizes.max(axis=1)])

    def distances(self, rows: Floats) -> Floats:
        return np.asarray(self.standard(rows - self.means)[1][0])


def _anchors(sample: Witnesses, points: Floats) -> tuple[Floats, Ints]:
    """Lloyd steps from many starts. At each, a third of the groups that lack people dissolve."""
    anchors = points[: min(_MOST_GROUPS, int(1.5 * sample.heads.sum() / sample.min_count))]
    step = 0
    while True:
        cells = Screen(anchors).nearest(points)[0].astype(np.int64)
        lack = sample.lack(cells, len(anchors))
        if step >= _FREE_STEPS and lack.max() <= 0:
            return anchors, cells
        sums = np.zeros_like(anchors)
        np.add.at(sums, cells, points * sample.heads[:, None])
        sizes = np.bincount(cells, sample.heads, len(anchors))
        n_dissolved = max((sizes == 0).sum(), ((lack > 0).sum() + 2) // 3 * (step >= _FREE_STEPS))
        kept = np.sort(np.argsort(-lack, kind="stable")[n_dissolved:])
        anchors, step = sums[kept] / sizes[kept, None], step + 1


@dataclass(frozen=True, eq=False)
class Grouping:
    """Splits rows for a pass that sums them. A far row is drawn in, since ten close rows and one
    far one would give it away, as their mean plus √10 deviations.
    """

    layout: Encoding
    metric: Metric
    screen: Screen
    medians: Floats  # by group and column, and NaN where too few people know it
    radii: Floats  # by kind of length and group

    @classmethod
    def of(cls, raw: Witnesses, layout: Encoding) -> Self:
        sample = replace(raw, rows=layout.with_indicators(raw.rows))
        metric = Metric.of(sample, layout.is_numeric)
        anchors, cells = _anchors(sample, metric.in_space(sample.rows))
        known, inside = ~np.isnan(sample.rows.T), np.clip(sample.rows, *metric.box)
        knowing = np.array([sample.count(cells, len(anchors), own) for own in known]).T
        is_shown = knowing >= min(MIN_COUNT, sample.min_count)
        is_shown &= [sample.count(0 * cells, 1, own)[0] >= sample.min_count for own in known]
        medians, radii = np.full(is_shown.shape, np.nan), np.zeros((2, len(anchors)))
        for group, shown in enumerate(is_shown):
            members = np.flatnonzero(cells == group)
            one_each = members[np.unique(sample.people[members], return_index=True)[1]]
            votes = one_each.repeat(np.minimum(sample.heads[one_each], MIN_COUNT).astype(int))
            own = np.where(np.isnan(inside[votes]).all(axis=0), metric.means, inside[votes])
            median = np.nanmedian if np.isnan(own).any() else np.median  # the latter is far quicker
            medians[group, shown] = median(own, axis=0)[shown]
            lengths = metric.standard(inside[members] - medians[group])[1]
            radii[:, group] = [sample.outermost(each, members) for each in lengths]
        return cls(layout, metric, Screen(anchors), medians, radii)

    def __call__(self, rows: Matrix) -> tuple[Labels, Floats]:
        """Each row's group, its numbers as shares of `reaches`, and last if it was drawn in."""
        rows, metric = self.layout.with_indicators(rows), self.metric
        cells = self.screen.nearest(metric.in_space(rows))[0]
        offsets, radii = rows - self.medians[cells], self.radii[:, cells]
        standard, lengths = metric.standard(offsets)
        is_far = lengths > _FAR * radii
        kept = np.divide(radii, lengths, out=np.ones_like(radii), where=is_far).min(axis=0)
        values = standard * (kept / (_FAR * np.where(radii[1] > 0, radii[1], 1.0)))[:, None]
        values[:, ~metric.is_numeric] = (rows + 0 * offsets)[:, ~metric.is_numeric]
        # Where all but the outermost people have one value, theirs become that value too.
        is_evened = (np.abs(offsets[:, metric.is_numeric & (metric.units == 0)]) > 0).any(axis=1)
        return cells, np.column_stack([values, is_far.any(axis=0) | is_evened])

    @property
    def reaches(self) -> Floats:
        """By group and column, how far from the median a number can lie once it is drawn in."""
        return np.where(
            self.metric.is_numeric, _FAR * self.radii[1][:, None] * self.metric.units, 1
        )
