"""Rows held in bounded memory to resample from. With groups, the group is what gets drawn."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.stats import norm, t

from samecluster.arrays import Floats, Ints, Matrix
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import Source

PREVIEW_ROWS = 20_000
_PREVIEW_VALUES = 4_000_000
_MAX_EXACT_HALVING = 10**9  # NumPy's hypergeometric sampler stops here


@dataclass(frozen=True, eq=False)
class Pool:
    """Observations, each drawn `counts` times and weighing `importance` a draw."""

    rows: Matrix
    counts: Ints
    importance: Floats
    groups: Floats | None
    source_draws: int  # observations in the data that the pool stands for
    source_rows: float  # that data's effective size, were its rows independent
    source_groups: int | None
    is_complete: bool
    are_counts: bool

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def draws(self) -> int:
        return int(self.counts.sum())

    @property
    def weights(self) -> Floats:
        return self.counts * self.importance

    @cached_property
    def _members(self) -> Ints:
        """Each row's group, counted from 0."""
        assert self.groups is not None
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def n_units(self) -> int:
        """The independent draws here: groups, or else rows."""
        return self.draws if self.groups is None else int(self._members.max()) + 1

    def take(self, kept: Ints) -> "Pool":
        groups = None if self.groups is None else self.groups[kept]
        parts = self.rows[kept], self.counts[kept], self.importance[kept], groups
        return Pool(*parts, *(getattr(self, part.name) for part in fields(self)[4:]))

    def at_most(self, count: int) -> "Pool":
        if len(self) <= count:
            return self
        return self.take(np.random.default_rng(0).choice(len(self), count, replace=False))

    def with_counts(self, counts: Ints) -> "Pool":
        return replace(self, counts=counts).take(np.flatnonzero(counts))

    def resampled_counts(self, draws: int, rng: np.random.Generator) -> Ints:
        """A sample with replacement, of any size; with groups, of about that size."""
        if self.source_groups is None:
            return rng.multinomial(draws, self.counts / self.draws)
        # The difference from the pool then has the variance of an unbiased estimate.
        wanted = max(1, round((self.source_groups - 1) * draws / self.source_draws))
        times = rng.multinomial(wanted, np.full(self.n_units, 1 / self.n_units))
        return np.asarray(self.counts * times[self._members])

    def split(self, n_parts: int, rng: np.random.Generator) -> list[Ints]:
        """Counts of disjoint, equal parts. A group stays whole; the copies of a row need not."""
        if self.groups is not None:
            places = rng.permutation(self.n_units)[self._members] % n_parts
            return [self.counts * (places == part) for part in range(n_parts)]
        parts, left = [], self.counts
        for remaining in range(n_parts, 1, -1):
            if (size := int(left.sum())) < _MAX_EXACT_HALVING:
                parts.append(rng.multivariate_hypergeometric(left, size // remaining))
            else:
                parts.append(rng.binomial(left, 1 / remaining))
            left = left - parts[-1]
        return [*parts, left]

    def error_of_total(self, influence: Floats) -> float:
        """The standard error of Σ weight · `influence`, which should add up to about zero."""
        if self.groups is None:
            return float(np.sqrt(self.counts @ np.square(influence * self.importance)))
        totals, n = np.bincount(self._members, self.weights * influence), self.n_units
        squares = np.square(totals - totals.mean()).sum()
        return float(np.sqrt(squares * n / (n - 1))) if n > 1 else np.inf

    def reweighted(self, rng: np.random.Generator) -> Floats:
        """The weights of a bootstrap sample."""
        if self.groups is None:
            return np.asarray(rng.poisson(self.counts) * self.importance)
        return np.asarray(self.weights * rng.exponential(size=self.n_units)[self._members])

    def design_effect(self, values: Floats) -> float:
        """How many times noisier groups make the mean of `values`. It is at least 1."""
        if self.groups is None:
            return 1.0
        offsets = values - np.average(values, weights=self.weights)
        alone = replace(self, groups=None).error_of_total(offsets)
        return max(1.0, (self.error_of_total(offsets) / alone) ** 2) if alone else 1.0

    def critical(self, tail: float) -> float:
        """The standard errors that leave this chance in one tail. Few groups need more."""
        return float(
            norm.isf(tail) if self.groups is None else t.isf(tail, max(self.n_units - 1, 1))
        )

    def preview(self) -> "Pool":
        """Few enough of the rows to keep in a result, and to draw."""
        most = max(50, min(PREVIEW_ROWS, _PREVIEW_VALUES // self.rows.shape[1]))
        share = 1.0 if len(self) <= most else most / self.draws
        return self.with_counts(np.random.default_rng(0).binomial(self.counts, share))

    def source(self, n_jobs: int | None) -> Source:
        return ArraySource(self.rows, self.weights, n_jobs, self.groups)
