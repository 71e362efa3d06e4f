"""Turn a profile's sums into each cluster's description, withholding what rests on few people."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Ints, Mask, Matrix, is_sparse
from samecluster.diagnostics.profiling.clusters import ClusterProfile, Trait
from samecluster.diagnostics.profiling.sums import ClusterSums, SumsKernel, codes_in
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.disclosure import count_people, is_small, with_total, withheld_cells
from samecluster.exact.sparse import blanks_in, membership
from samecluster.model.categories import BLANK, OTHER, name_of, names_by_code

FEWEST_FOR_QUARTILES = 11
_MOST_TRAITS = 3
_LEAST_SCORE = 0.2  # in deviations; a smaller difference sets nothing apart
# Free text has at least this many rare values, and this many for each common one.
_FREE_TEXT_VALUES, _FREE_TEXT_RATIO = 10, 3

Scales = dict[str, list[float]]  # by column, the mean and deviation that clusters are set against


@dataclass(frozen=True, eq=False)
class Headcount:
    """The people behind counts of rows, which are by cluster and last of all rows.

    Groups are counted in the pool. If that is a sample they are too few, which is the safe side.
    """

    pool: Pool
    labels: Ints

    def behind(self, counts: Floats, flags: Matrix) -> Floats:
        """`flags` marks the pool's rows that each column of `counts` is of."""
        if (groups := self.pool.groups) is None:
            return counts
        parts = (self.labels, len(counts) - 1), (0 * self.labels, 1)
        seen = np.vstack([count_people(*each, groups, flags) for each in parts])
        return np.asarray(np.minimum(counts, np.maximum(seen, 1)))

    def in_clusters(self, sizes: Floats) -> Floats:
        return self.behind(sizes[:, None], np.ones((len(self.pool), 1)))[:, 0]


def _moments(sums: ClusterSums, origins: Floats, is_used: Mask) -> tuple[Floats, Floats]:
    """Means and variances, of each cluster and last of all rows."""
    weights = np.where(is_used, sums.known[0], 0.0)
    shifts = np.where(is_used, sums.sums / weights, math.nan)
    means = origins + shifts
    variances = np.maximum(sums.squares / weights - shifts * shifts, 0.0)
    shares = weights / weights.sum(axis=0)
    lowest = np.fmin.reduce(means)  # so that a constant column keeps its very value
    whole_mean = lowest + np.nansum(shares * (means - lowest), axis=0)
    whole_variance = np.nansum(shares * (variances + np.square(means - whole_mean)), axis=0)
    whole_variance[np.isnan(lowest)] = math.nan
    return np.vstack([means, whole_mean]), np.vstack([variances, whole_variance])


def _with_overall(hidden: Mask) -> Mask:
    """The value of all rows, less those of the other clusters, would give a hidden one away."""
    return np.vstack([hidden[:-1], hidden.any(axis=0)])


@dataclass(frozen=True, eq=False)
class Describer:
    """Arrays have a line for each cluster, and a last one for all rows."""

    names: tuple[str, ...]
    texts: dict[int, set[str]]  # by categorical column
    kernel: SumsKernel
    sums: ClusterSums  # without the rows of the clusters that are left out
    people: Headcount
    counted: int  # which of the sums' two kinds n is of: 0 for weights, 1 for rows
    min_count: int

    @cached_property
    def _n(self) -> Floats:
        return with_total(self.sums.sizes[self.counted])

    @cached_property
    def _known(self) -> Floats:
        return with_total(self.sums.known[self.counted])

    @cached_property
    def _known_people(self) -> Floats:
        rows = self.people.pool.rows
        flags = np.ones((rows.shape[0], 1)) if is_sparse(rows) else ~np.isnan(rows)
        return self.people.behind(self._known, flags)

    @cached_property
    def _has_few_odd(self) -> Mask:
        """Where all but a few values are equal, the mean would tell the rest."""
        odd = with_total(self.sums.odd[self.counted])
        flags = self.kernel.offsets(self.people.pool.rows, self.people.labels) != 0
        is_few = is_small(self.people.behind(odd, flags), self.min_count)
        return np.asarray(is_few & (self._known - odd >= self.min_count))

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """Means and deviations that owe nothing to a withheld value. A few odd ones are evened."""
        is_even = self._has_few_odd[:-1]
        first, second = (np.where(is_even, 0, x) for x in (self.sums.sums, self.sums.squares))
        is_used = (self._known_people >= self.min_count)[:-1]
        evened = replace(self.sums, sums=first, squares=second)
        means, variances = _moments(evened, self.kernel.origins, is_used)
        return means, np.sqrt(variances)

    @cached_property
    def hides_moments(self) -> Mask:
        ones = with_total(self.sums.ones[self.counted])
        sides = np.array([self.people.behind(ones, self.people.pool.rows == 1), self._known - ones])
        is_few = is_small(sides, self.min_count).any(axis=0) & (self.sums.n_not_binary == 0)
        is_few |= self._has_few_odd | is_small(self._known_people, self.min_count)
        return _with_overall(is_few)

    def _blanks(self) -> Floats:
        blanks = np.round(self._n[:, None] - self._known, 6)
        people = self.people.behind(blanks, blanks_in(self.people.pool.rows))
        is_few = is_small(people, self.min_count) | is_small(self._known_people, self.min_count)
        return np.where(_with_overall(is_few), math.nan, blanks)

    def _pooled(self, column: int, codes: Floats, is_rare: Mask) -> tuple[Floats, Floats, Floats]:
        """The codes with the rare ones as one, their weights and rows, and their people."""
        shown, places = np.unique(np.where(is_rare, OTHER, codes), return_inverse=True)
        amounts = np.zeros((len(shown), *self.sums.sizes.shape))
        for code, place in zip(codes, places, strict=True):
            amounts[place] += self.sums.categories[column, code]
        amounts = with_total(amounts, axis=2)
        seen = places[codes.searchsorted(codes_in(self.people.pool.rows, column))]
        flags = membership(seen, np.ones(len(seen)), len(shown)).T.tocsr()
        return shown, amounts, self.people.behind(amounts[:, self.counted].T, flags)

    def _categories(self, column: int) -> dict[str, Floats] | None:
        """By value, its weights and rows, which are NaN where withheld. None for free text."""
        found = self.sums.categories.items()
        codes = np.sort([code for (own, code), cells in found if own == column and cells.any()])
        people = self._pooled(column, codes, np.zeros(len(codes), bool))[2]
        is_rare = is_small(people[-1], self.min_count) & (codes != BLANK)
        if is_rare.sum() >= max(_FREE_TEXT_VALUES, _FREE_TEXT_RATIO * (~is_rare).sum()):
            return None
        codes, amounts, people = self._pooled(column, codes, is_rare)
        table = np.column_stack([people, self.people.in_clusters(self._n)])
        hidden = withheld_cells(table, self.min_count)[:, :-1].T
        names = names_by_code(self.texts[column])
        shown = np.where(hidden[:, None], math.nan, amounts)
        return {name_of(code, names): each for code, each in zip(codes, shown, strict=True)}

    def by_name(self, values: Floats) -> dict[str, Any]:
        """The values of the columns of numbers."""
        named = enumerate(zip(self.names, values.tolist(), strict=True))
        return {name: value for column, (name, value) in named if column not in self.texts}

    def parts(self, quartiles: Floats) -> list[ClusterProfile]:
        """Still without names or traits."""
        known, sizes = self._known, with_total(self.sums.sizes[0])
        means, deviations = np.where(self.hides_moments, math.nan, self.moments)
        deviations = np.where(known > 1, deviations * np.sqrt(known / (known - 1)), math.nan)
        fewest = 1 if self.min_count == 1 else max(self.min_count, FEWEST_FOR_QUARTILES)
        quartiles = np.where((self._known_people >= fewest)[..., None], quartiles, math.nan)
        tables = {self.names[column]: self._categories(column) for column in self.texts}
        ones = np.where(self.hides_moments, math.nan, with_total(self.sums.ones, axis=1))
        is_binary = self.by_name((self.sums.n_not_binary == 0) & (known[-1] > 0))
        blanks = self._blanks()
        for column in self.texts:
            cells = (tables[self.names[column]] or {}).get(name_of(BLANK, {}))
            blanks[:, column] = 0 if cells is None else cells[self.counted]
        columns = [c for c, name in enumerate(self.names) if tables.get(name, {}) is not None]

        def by_value(j: int, kind: int, unit: float) -> dict[str, dict[str, float]]:
            return {
                name: _commonest_first({value: x[kind, j] / unit for value, x in table.items()})
                for name, table in tables.items()
                if table is not None
            }

        return [
            ClusterProfile(
                cluster=j if j < len(sizes) - 1 else None,
                name=None,
                size=float(size),
                share=float(size / sizes[-1]),
                means=self.by_name(means[j]),
                medians=self.by_name(quartiles[j, :, 1]),
                categories=by_value(j, 0, size or 1),
                distinctive=(),
                n=float(self._n[j]),
                standard_deviations=self.by_name(deviations[j]),
                quartiles={name: (q[0], q[2]) for name, q in self.by_name(quartiles[j]).items()},
                blanks={self.names[column]: float(blanks[j, column]) for column in columns},
                category_counts=by_value(j, self.counted, 1),
                ones={
                    name: (own[self.counted], float(own[0] / size))
                    for name, own in self.by_name(ones[:, j].T).items()
                    if is_binary[name]
                },
            )
            for j, size in enumerate(sizes)
        ]


def _commonest_first(amounts: dict[str, float]) -> dict[str, float]:
    """Without the absent values. The withheld ones come last, in an order that tells nothing."""
    order = sorted(amounts, key=lambda value: -np.nan_to_num(amounts[value]))
    return {value: float(amounts[value]) for value in order if amounts[value] != 0}


def distinctive(
    part: ClusterProfile, whole: ClusterProfile, scales: Scales, clustered: tuple[str, ...]
) -> tuple[Trait, ...]:
    """The strongest traits, one from a column."""
    found: list[tuple[str, str | None, float, float, float]] = []
    for name, mean in part.means.items():
        usual, deviation = scales[name]
        if deviation > 0 and abs(score := (mean - usual) / deviation) >= _LEAST_SCORE:
            found.append((name, None, mean, usual, score))
    for name, shares in part.categories.items():
        for value, share in shares.items():
            usual = whole.categories[name][value]
            score = (share - usual) / math.sqrt(max(usual * (1 - usual), 1e-12))
            if score >= _LEAST_SCORE:
                found.append((name, value, share, usual, score))
    chosen: dict[str, tuple[str, str | None, float, float, float]] = {}
    for each in sorted(found, key=lambda each: -abs(each[-1])):
        chosen.setdefault(each[0], each)
    strongest = list(chosen.values())[:_MOST_TRAITS]
    return tuple(Trait(*each, each[0] in clustered) for each in strongest)
