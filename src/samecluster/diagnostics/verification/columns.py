"""Which columns differ from those of the fit, and how, in plain words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.stats import t

from samecluster.arrays import Floats, Mask
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.drift import SIGNIFICANCE, independent_then, share_gap
from samecluster.fitting.report.recording.columns import listed_categories, summarise_columns
from samecluster.limits import MIN_COUNT
from samecluster.model.categories import name_of
from samecluster.model.sample import ColumnSummary, FittedModel
from samecluster.model.space import Space
from samecluster.numerals import readable

Kind = Literal["unit", "shift", "spread", "blanks", "new categories", "categories"]

# A change must be both beyond doubt and large enough to matter.
_NOTABLE_SHIFT = 0.2  # deviations
_NOTABLE_FACTOR = 1.25
_NOTABLE_SHARE = 0.05  # of blanks, of new categories, or of one category
_LIGHT_TAILS = 10.0  # up to this kurtosis, no few rows decide a deviation
_TAIL_FACTOR = 2.0  # a heavy tail that grows by less moves mean and deviation as a unit would
_UNEXPLAINED = 0.1  # of a new unit's logarithm
_FROM_FAR_ROWS = 0.2  # what is left of a change, once its cause is taken away
_LARGEST_SIZE = 1000.0  # stands for the infinite change of a constant column


@dataclass(frozen=True, eq=False)
class ColumnChange:
    """One column of the new rows, against the fit's.

    Attributes
    ----------
    name : str
        The column's name.
    changed : bool or None
        Whether it differs, both clearly and by enough to matter. None if the model has no record
        of its rows, or these are too few.
    kind : str or None
        "unit", "shift", "spread", "blanks", "new categories" or "categories", if it changed.
    description : str
        The change in words.
    size : float
        Its size: in deviations, as the log of a ratio of them, or as Cohen's h for shares.
    before, after : tuple of float
        Of a changed number, the mean less a deviation, the mean, and the mean plus one, each
        taken under any transform. Of blanks or a category, the share alone.
    """

    name: str
    changed: bool | None
    kind: Kind | None = None
    description: str = "no evident change"
    size: float = float("nan")
    before: tuple[float, ...] = ()
    after: tuple[float, ...] = ()


def typical_ranges(fitted: FittedModel, summary: ColumnSummary) -> Floats:
    """Each column's mean less a deviation, mean, and mean plus one, in the user's units."""
    ends = summary.means + np.array([[-1.0], [0.0], [1.0]]) * summary.deviations
    with np.errstate(all="ignore"):
        return fitted.model.layout.restored(ends, np.arange(fitted.n_columns))


def usual_rows(fitted: FittedModel, pool: Pool) -> Pool | None:
    """Those that are not far, if they are most."""
    is_usual = ~fitted.is_far(pool.rows)
    are_most = np.average(is_usual, weights=pool.weights) > 0.5
    return pool.take(np.flatnonzero(is_usual)) if are_most else None


def unit_factor(
    before: Floats, after: Floats, noise: float = np.inf, least: float = _NOTABLE_FACTOR
) -> float | None:
    """The one factor that explains both the new centre and the new spread, if any does.

    What it leaves unexplained must be slight beside it, or within `noise` deviations.
    """
    spreads = np.array([before[2] - before[0], after[2] - after[0]]) / 2
    if not spreads.min() > 0:
        return None
    growth = spreads[1] / spreads[0]
    factor = after[1] / before[1] if abs(before[1]) > spreads[0] / 2 else growth
    if not factor > 0 or abs(np.log(factor)) < np.log(least):
        return None
    left = max(abs(np.log(growth / factor)), abs(after[1] - factor * before[1]) / spreads[1])
    allowed = min(_NOTABLE_SHIFT, _UNEXPLAINED * abs(np.log(factor)) + noise)
    return float(factor) if left < allowed else None


def _error(variances: Floats, counts: Floats) -> Floats:
    """Of a difference of two means. Either usual estimate alone is fooled by one far row."""
    apart = (variances / counts).sum(axis=0)
    pooled = (variances * counts).sum(axis=0) / counts.prod(axis=0)
    return np.asarray(np.sqrt(np.maximum(apart, pooled)))


@dataclass(frozen=True, eq=False)
class _Tests:
    """Each gives every column's size of change, and whether that is clear and notable."""

    fitted: FittedModel
    summaries: tuple[ColumnSummary, ColumnSummary]  # then, and now
    n_rows: Floats  # independent ones, likewise
    pool: Pool  # of the new rows

    def _both(self, name: str) -> Floats:
        return np.array([getattr(summary, name) for summary in self.summaries])

    @cached_property
    def _critical(self) -> float:
        n_tests = 3 * self.fitted.n_columns + self.fitted.model.centers.shape[1]
        return float(t.isf(SIGNIFICANCE / 2 / n_tests, max(self.n_rows.min() - 1, 1)))

    @cached_property
    def _known(self) -> Floats:
        return np.asarray(self.n_rows[:, None] * (1 - self._both("blank_shares")))

    @cached_property
    def _ranges(self) -> list[Floats]:
        return [typical_ranges(self.fitted, summary) for summary in self.summaries]

    @cached_property
    def _deviations(self) -> Floats:
        """In units of the larger of the two, so that no power overflows."""
        deviations = self._both("deviations")
        return np.asarray(np.nan_to_num(deviations / deviations.max(axis=0)))

    def _shift(self) -> tuple[Floats, Mask]:
        gap = np.abs(np.subtract(*self._both("means"))) / self._both("deviations").max(axis=0)
        size = gap / np.sqrt(np.square(self._deviations).mean(axis=0))
        is_clear = gap > self._critical * _error(self._deviations**2, self._known)
        return size, is_clear & (size > _NOTABLE_SHIFT)

    def _spread(self) -> tuple[Floats, Mask]:
        variances = self._deviations**2
        excess = np.maximum(self._both("kurtoses") - 1, 0.5)
        size = np.abs(np.log(variances[1] / variances[0])) / 2
        error = _error(excess * variances**2, self._known)
        is_clear = np.abs(variances[1] - variances[0]) > self._critical * error
        # A ratio tells more from few rows, but only tails that are light let it.
        is_light = (excess.max(axis=0) < _LIGHT_TAILS) & (variances.min(axis=0) > 0)
        log_error = np.sqrt(_LIGHT_TAILS * (1 / self._known).sum(axis=0)) / 2
        is_clear |= is_light & (size > self._critical * log_error)
        return size, is_clear & (size > np.log(_NOTABLE_FACTOR))

    def _shares(self, then: Floats, now: Floats, n_rows: Floats) -> tuple[Floats, Mask]:
        is_clear = np.abs(share_gap(then, now, n_rows[0], n_rows[1])) > self._critical
        size = 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(then)))
        return size, is_clear & (np.abs(now - then) > _NOTABLE_SHARE)

    def _category(self, column: int) -> tuple[int, float, bool]:
        """The place of the category that changed most, new ones first, and its result."""
        then, now = (summary.category_shares[column] for summary in self.summaries)
        sizes, changed = self._shares(then, now, self._known[:, column])
        are_new = changed[-1] and now[-1] > then[-1]
        place = len(now) - 1 if are_new else int(np.lexsort((sizes, changed))[-1])
        return place, float(sizes[place]), bool(changed[place])

    def _of_category(self, column: int) -> tuple[Kind, str, Floats]:
        place = self._category(column)[0]
        shares = np.array([[each.category_shares[column][place]] for each in self.summaries])
        listed = listed_categories(self.fitted.model, column)
        amounts = f"{shares[1, 0]:.0%} of its values, against {shares[0, 0]:.0%} at the fit"
        if place == len(listed):
            kind: Kind = "new categories" if shares[1] > shares[0] else "categories"
            return kind, f"categories that the model does not know make up {amounts}", shares
        name = name_of(listed[place], self.fitted.categories.get(column, {}))
        return "categories", f"{name!r} makes up {amounts}", shares

    def _of_blanks(self, column: int) -> tuple[Kind, str, Floats]:
        shares = self._both("blank_shares")[:, [column]]
        return "blanks", f"{shares[1, 0]:.0%} blank, against {shares[0, 0]:.0%} at the fit", shares

    @cached_property
    def _without_far(self) -> ColumnSummary | None:
        usual = usual_rows(self.fitted, self.pool)
        if usual is None:
            return None
        return summarise_columns(usual.source(1), self.fitted.model, self.fitted.sample)

    def _far_share(self, column: int, factor: float) -> float:
        """With one column divided by `factor`."""
        scales = np.where(np.arange(self.fitted.n_columns) == column, factor, 1.0)
        is_far = self.fitted.is_far(Space(scales=scales).apply(self.pool.rows))
        return float(np.average(is_far, weights=self.pool.weights))

    def _is_from_far_rows(self, column: int, factor: float | None) -> bool:
        """A new cluster leaves the other rows as they were, and no factor brings its own near."""
        if self._without_far is None:
            return False
        then, now, rest = (
            np.array([each.means[column], each.deviations[column]])
            for each in (*self.summaries, self._without_far)
        )
        if np.abs(rest - then).sum() >= _FROM_FAR_ROWS * np.abs(now - then).sum():
            return False
        if factor is None:
            return True
        return self._far_share(column, factor) > _FROM_FAR_ROWS * self._far_share(column, 1.0)

    def _of_number(self, column: int, is_shift: bool) -> tuple[Kind, str, Floats]:
        ranges = np.array([each[:, column] for each in self._ranges])
        before, after = ranges
        noise = self._critical * np.sqrt((1 / self._known[:, column]).sum())
        is_light = self._both("kurtoses")[:, column].max() < _LIGHT_TAILS
        factor = unit_factor(before, after, noise, _NOTABLE_FACTOR if is_light else _TAIL_FACTOR)
        is_from_far_rows = self._is_from_far_rows(column, factor)
        if factor is not None and not is_from_far_rows:
            times = f"{factor:.3g} times" if factor > 1 else f"1/{1 / factor:.3g} of"
            words = f"its mean and spread are about {times} what they were, as with a new unit"
            return "unit", words, ranges
        shown = readable([*before, *after])
        way = "rose" if after[1] > before[1] else "fell"
        words = f"its typical value {way} from {shown[1]} to {shown[4]}"
        if not is_shift:
            way = "grew" if np.ptp(after) > np.ptp(before) else "shrank"
            spreads = readable([np.ptp(before) / 2, np.ptp(after) / 2])
            words = f"its deviation {way} from {spreads[0]} to {spreads[1]}"
        cause = ", mostly through the far rows" if is_from_far_rows else ""
        return "shift" if is_shift else "spread", words + cause, ranges

    def changes(self) -> list[ColumnChange]:
        names = self.fitted.column_names
        categories = np.zeros((2, len(names)))
        for column in self.fitted.model.layout.categorical:
            categories[:, column] = self._category(column)[1:]
        then, now = self._both("blank_shares")
        blanks = self._shares(then, now, self.n_rows)
        results = np.array([blanks, categories, self._shift(), self._spread()])
        results[1:, :, self._known.min(axis=0).round() < MIN_COUNT] = 0
        sizes = np.minimum(np.nan_to_num(results[:, 0]), _LARGEST_SIZE)
        notable = sizes * results[:, 1]
        found = []
        for column, name in enumerate(names):
            if not notable[:, column].any():
                found.append(ColumnChange(name, False, size=float(sizes[:, column].max())))
                continue
            test = int(notable[:, column].argmax())
            if test < 2:
                kind, words, values = (self._of_blanks, self._of_category)[test](column)
            else:
                kind, words, values = self._of_number(column, is_shift=test == 2)
            size = float(notable[test, column])
            found.append(ColumnChange(name, True, kind, words, size, *map(tuple, values.tolist())))
        return found


def column_changes(
    fitted: FittedModel, now: ColumnSummary | None, pool: Pool
) -> tuple[ColumnChange, ...]:
    """Most changed first. `now` is of the rows that `pool` stands for, or None if they are few."""
    if fitted.record is None or now is None:
        return tuple(ColumnChange(name, None, None, "cannot tell") for name in fitted.column_names)
    n_rows = min(pool.source_rows, pool.source_groups or np.inf)
    counts = np.array([independent_then(fitted, pool), n_rows])
    with np.errstate(all="ignore"):  # a constant or blank column gives NaN, which passes no test
        found = _Tests(fitted, (fitted.record.columns, now), counts, pool).changes()
    return tuple(sorted(found, key=lambda each: (not each.changed, -each.size)))
