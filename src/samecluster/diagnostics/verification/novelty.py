"""Whether a group of rows is a cluster that a model lacks: set apart, and not there at its fit."""

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.diagnostics.verification.labelled_rows import NEW, LabelledRows, best_cut
from samecluster.diagnostics.verification.recurrence import ABSENT
from samecluster.fitting.report.recording import tempered
from samecluster.fitting.report.recording.widths import along_widest
from samecluster.model.sample import FAR_SHARE

_LEAST_ROWS = 10
_LEAST_UNITS = 5  # groups, or else rows
_LEAST_SHARE = 0.005  # of rows, beyond the far ones that any sample has
_UNSEEN_ROWS = 5  # the fit's record should have held this many, had they been there
_LEAST_GAIN = 0.025  # of a group's cost
_MOST_ROUNDING = 1.1  # in cost
_SLIGHT = 0.05  # of the other rows' cost
_BEYOND_A_CUT = 6.0  # times their variance on the line, which a row of the group must save
_VALLEY = 0.5  # of the lower peak
_VALLEY_ERRORS = 2.5
_BINS = np.arange(-0.125, 1.4, 0.25)  # on the line from an old cluster, at 0, to a new one, at 1
_FAR_PART = 1 / 3  # of a group's rows
_UNBALANCED = 0.6  # of a group's offsets
_UNBALANCED_ERRORS = 3.9
_DRIFT = 3.0  # times the squared error of the rows' mean
_LEANING = 0.2  # of a group's mean offset, for the rest of its donor in the other direction
_TWO_PEAKS = 0.72  # of the variance on a line, of which a cut of one bell explains 0.64
_TWO_NEW_PEAKS = 0.78  # a new cluster has no recorded width, and might be uniform, at 0.75
_WIDER = 1.5  # in variance
_WIDER_ERRORS = 2.5
_FOLDS = 5


def _are_many(rows: LabelledRows, group: Ints) -> bool:
    pool = rows.pool
    least = FAR_SHARE + max(_LEAST_SHARE, _UNSEEN_ROWS / rows.fitted.required_record().n_rows)
    is_large = pool.weights[group].sum() >= least * pool.weights.sum()
    is_large &= pool.counts[group].sum() >= _LEAST_ROWS
    return bool(is_large and pool.take(group).n_units >= _LEAST_UNITS)


class Arrival:
    """One more centre among `rows`, and the group that it would take."""

    def __init__(self, rows: LabelledRows, point: Floats) -> None:
        self._rows, self.point, weights = rows, point, rows.pool.weights
        self._squared = rows.squared_to(point)
        self._taken = weights * (self._squared < rows.squared)
        self._others = weights - self._taken
        self._donor = donor = int(rows.totals(self._taken).argmax())  # the cluster that gives most
        self._left = self._others * (rows.labels == donor)
        share = rows.recorded_shares[donor]
        self._empties_donor = self._left.sum() <= ABSENT * share * weights.sum()

        # Places on the line from the donor's mean: each row's, and its offset from its own mean.
        line = point - rows.means[donor]
        length = np.linalg.norm(line) or 1
        self._along, starts = rows.whole @ line / length, rows.means @ line / length
        if share:  # the error of that mean is in the line too, and would push its rows along it
            starts[donor] += rows.squared.mean() / (share * rows.n_recorded * length)
        self._offsets = self._along - starts[rows.labels]

    def is_large(self) -> bool:
        return _are_many(self._rows, np.flatnonzero(self._taken))

    def _has_valley(self) -> bool:
        """Whether the rows thin out on the way from the donor's, as those of a tail do not."""
        pool = self._rows.pool
        start, end = (np.average(self._along, weights=own) for own in (self._left, self._taken))
        places = (self._along - start) / (end - start)
        counts = np.histogram(places, _BINS, weights=self._taken + self._left)[0]
        counts *= min(pool.source_rows, pool.draws) / pool.weights.sum()
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        is_clear = peaks - counts > _VALLEY_ERRORS * np.sqrt(peaks + counts)
        return bool((is_clear & (counts < _VALLEY * peaks)).any())

    def _is_unbalanced(self) -> bool:
        """At the fit, the offsets in each cluster added up to zero, in every direction.

        So had the group been there, the other rows of the clusters that it comes from would still
        balance it. If they have all drifted, only the differences between clusters can tell.
        """
        rows, pool, others = self._rows, self._rows.pool, self._others
        sizes = rows.totals(others)
        noise = 1 + pool.n_units / rows.n_recorded
        drift = (others @ rows.whole - sizes @ rows.means) / sizes.sum()
        has_drifted = drift @ drift > _DRIFT * noise * rows.squared.mean() / pool.n_units
        due = rows.totals(self._taken * self._offsets) / np.maximum(sizes, sizes.mean() / 10)
        terms = (due - has_drifted * (sizes @ due) / sizes.sum())[rows.labels] * self._offsets
        least = max(
            _UNBALANCED * abs(self._taken @ terms),
            _UNBALANCED_ERRORS * np.sqrt(noise) * pool.error_of_total(terms),
        )
        return bool(pool.weights @ terms > least)

    def _comes_on_top(self) -> bool:
        """What remains of a cluster that has lost rows is unbalanced too, but is nothing new."""
        rows = self._rows
        gained = rows.totals(rows.pool.weights) - rows.recorded_shares * rows.pool.weights.sum()
        return bool(rows.totals(self._taken) @ gained > 0)

    def is_new_cluster(self, is_held_out: bool) -> bool:
        """A centre flatters the rows that it was fitted to, so those can show only a far group."""
        rows, fitted = self._rows, self._rows.fitted
        if not self.is_large():
            return False
        cost = np.average(rows.squared, weights=self._taken)
        if fitted.model.is_rounded:  # any centre would save that part
            cost /= min(fitted.sample.rounding_cost, _MOST_ROUNDING)
        saving = cost - np.average(self._squared, weights=self._taken)
        if saving < _LEAST_GAIN * cost:
            return False
        is_apart = self._empties_donor or self._has_valley()
        if is_apart and np.average(rows.remoteness > 1, weights=self._taken) >= _FAR_PART:
            return True
        if not (is_held_out and self._others.any() and self._comes_on_top()):
            return False
        # Topics touch, but each has a direction of its own, in which other rows hardly vary.
        variance, whole = np.average([self._offsets**2, rows.squared], 1, self._others)
        has_direction = variance < min(_SLIGHT * whole, saving / _BEYOND_A_CUT)
        return (is_apart or has_direction) and self._is_unbalanced()

    def joined(self) -> LabelledRows:
        """With this centre. The donor's goes if few rows are left, and follows any that moved."""
        rows = self._rows
        if self._empties_donor:
            return rows.changed([self._donor], [self.point])
        leaning = _LEANING * np.average(self._offsets, weights=self._taken)
        if self._left @ (self._offsets + leaning) > 0:
            return rows.changed([], [self.point])
        return rows.changed([self._donor], [rows.center_of(np.flatnonzero(self._left)), self.point])


def has_parted(rows: LabelledRows, cluster: int) -> bool:
    """Whether a cluster has two peaks along its widest direction, and is wider than at the fit.

    Each row is placed by a direction that was found without it.
    """
    record, own = rows.fitted.required_record(), rows.members[cluster]
    if record.widths is None or not _are_many(rows, own):
        return False
    pool, in_space = rows.pool.take(own), rows.whole[own]
    as_recorded = tempered(rows.pool.weights)[own]
    whole = along_widest(in_space, as_recorded)
    before = rows.recorded(record.widths)[cluster] ** 2
    if np.average(np.square(whole), weights=as_recorded) <= _WIDER * before:
        return False
    along = np.zeros(len(own))
    for fold in pool.split(_FOLDS, np.random.default_rng(0)):
        found = along_widest(in_space, (pool.counts - fold) * pool.importance)
        along += found * np.sign(found @ whole) * fold / pool.counts
    saving, is_above = best_cut(along, pool.weights)
    if not (_are_many(rows, own[is_above]) and _are_many(rows, own[~is_above])):
        return False
    squares = np.square(along - np.average(along, weights=pool.weights))
    variance, total = np.average(squares, weights=pool.weights), pool.weights @ squares
    noise = 1 + rows.pool.n_units / record.n_rows
    error = np.sqrt(noise) * pool.error_of_total(squares - variance) / total
    is_wider = variance > before * max(_WIDER, np.exp(_WIDER_ERRORS * error))
    least = _TWO_NEW_PEAKS if rows.ids[cluster] == NEW else _TWO_PEAKS
    return bool(is_wider and saving > least * total)
