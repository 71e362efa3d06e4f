"""Where a refit begins: at the clusters that are left, and at any rows that are really new."""

import numpy as np

from samecluster.arrays import Floats, Ints, Mask
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.recurrence import ABSENT
from samecluster.exact.sparse import unit_rows
from samecluster.fitting.fit import fit_quietly
from samecluster.fitting.report.recording.columns import rounded
from samecluster.model.distance import Distance
from samecluster.model.record import FAR_SHARE
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource

_MOST_SEEDS = 8  # a round
_STEPS = 4
_LEAST_ROWS = 10
_LEAST_UNITS = 5  # groups, or else rows
_LEAST_SHARE = 0.005  # of far rows in it, beyond those that any rows have
_UNSEEN_ROWS = 5  # the fit's record should have held this many, had they been there
_FAR_PART = 1 / 3  # of a new cluster's rows
_LEAST_GAIN = 0.1  # of their cost
_VALLEY = 0.5  # of the lower peak
_VALLEY_ERRORS = 2.5
_BINS = np.arange(-1.625, 2.75, 0.25)  # along the line from an old centre, at 0, to a new one, at 1
_OUTERMOST = 0.2  # the share of rows among which to seek a cluster that is not far
_BALANCED = 0.35  # of its rows' offsets, the most that the other rows may balance
_SLIGHT = 0.05  # of the other rows' cost
_SPLITS_TRIED = 3


class Growth:
    """Centres in the space of a model, which begin as its `live` ones."""

    def __init__(self, fitted: FittedModel, pool: Pool, live: Ints, n_jobs: int | None) -> None:
        self._fitted = fitted
        self._pool = pool
        self._live = live
        self._n_jobs = n_jobs
        self._space = fitted.model.space
        self._placed = self._space.apply(pool.rows)
        sizes = fitted.sample.cluster_sizes
        self._recorded_shares = (sizes / sizes.sum())[live]
        self._move_to(fitted.model.points[live])

    def _move_to(self, points: Floats) -> None:
        self.points = points
        distance = Distance(self._space, points)
        self._labels, self._squared = distance.nearest(self._placed)
        self._whole = distance.completed(self._placed, self._labels)

    def _tidy(self, points: Floats) -> Floats:
        """Rounded, so that the last bits of a sum here never reach a fingerprint."""
        points = unit_rows(points) if self._space.is_spherical else points
        return rounded(points, float(np.sqrt(self._squared.mean())))

    def _squared_to(self, point: Floats) -> Floats:
        return Distance(self._space, point[None]).nearest(self._placed)[1]

    def _centers_among(self, chosen: Mask, most: int) -> Floats:
        """An ordinary k-means of some rows, with the largest cluster first."""
        rows = np.flatnonzero(chosen)
        source = ArraySource(self._whole[rows], self._pool.weights[rows], self._n_jobs)
        settings = Settings(min(most, len(rows)), epsilon=0).for_columns(source.n_columns)
        fit = fit_quietly(source, settings, Options(estimate_rho=False))
        return self._tidy(fit.model.centers[np.argsort(-fit.sample.cluster_sizes, kind="stable")])

    def _settled(self, point: Floats) -> Floats:
        """Lloyd steps for one more centre, while the others stay."""
        first = np.zeros(len(self._pool), np.int32)
        for _ in range(_STEPS):
            weights = self._pool.weights * (self._squared_to(point) < self._squared)
            means = Distance(self._space, point[None]).means(self._placed, weights, first)
            point = self._tidy(means)[0]
        return point

    def _has_valley(self, point: Floats, squared: Floats, taken: Mask, donor: int) -> bool:
        """Whether the rows thin out on the way from the donor's centre, as a tail's do not."""
        start = self.points[donor]
        among = taken | (self._labels == donor)
        length = np.square(point - start).sum()
        along = 0.5 + (self._squared_to(start) - squared)[among] / (2 * length)
        weights = self._pool.weights[among]
        counts = np.histogram(along, _BINS, weights=weights)[0]
        counts *= min(self._pool.source_rows, self._pool.draws) / self._pool.weights.sum()
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        is_clear = peaks - counts > _VALLEY_ERRORS * np.sqrt(peaks + counts)
        is_between = (_BINS[1:] > 0) & (_BINS[:-1] < 1)
        return bool((is_between & is_clear & (counts < _VALLEY * peaks)).any())

    def _are_many(self, rows: Mask) -> bool:
        pool = self._pool
        least = FAR_SHARE + max(_LEAST_SHARE, _UNSEEN_ROWS / self._fitted.required_record().n_rows)
        if pool.counts @ rows < _LEAST_ROWS or np.average(rows, weights=pool.weights) < least:
            return False
        return pool.take(np.flatnonzero(rows)).n_units >= _LEAST_UNITS

    def _donor(self, taken: Mask) -> int:
        return int(np.bincount(self._labels, self._pool.weights * taken).argmax())

    def _with_cluster_at(self, point: Floats, squared: Floats, is_apart: bool) -> Floats | None:
        """The centres with `point` among them, if its rows are compact and set apart.

        Unless it is known that it `is_apart`, that takes a valley.
        """
        weights = self._pool.weights
        taken = squared < self._squared
        if (weights * taken) @ squared > (1 - _LEAST_GAIN) * ((weights * taken) @ self._squared):
            return None
        donor = self._donor(taken)
        left = np.average(~taken & (self._labels == donor), weights=weights)
        if donor < len(self._live) and left < ABSENT * self._recorded_shares[donor]:
            points = self.points.copy()
            points[donor] = point  # its own rows have moved, or have gone
            return points
        is_apart = is_apart or self._has_valley(point, squared, taken, donor)
        return np.vstack([self.points, point]) if is_apart else None

    def _take_up_far_rows(self, most: int) -> None:
        is_far = self._fitted.is_far(self._pool.rows)
        reach = np.median(self._fitted.required_record().far_distances)
        while self._are_many(is_far) and len(self.points) < most:
            n_far = is_far.sum()
            for seed in self._centers_among(is_far, _MOST_SEEDS):
                point = self._settled(seed)
                squared = self._squared_to(point)
                taken = squared < self._squared
                if not self._are_many(taken & is_far) or len(self.points) == most:
                    continue
                if np.average(is_far, weights=self._pool.weights * taken) < _FAR_PART:
                    continue
                if (points := self._with_cluster_at(point, squared, is_apart=False)) is not None:
                    self._move_to(points)
                    is_far &= squared > reach * reach
            if is_far.sum() == n_far:
                break

    def _offsets_towards(self, point: Floats, taken: Mask) -> Floats:
        """Each row's offset from its cluster's mean, along the way from the donor's to `point`."""
        means = self.points.copy()
        is_old = (means[: len(self._live)] == self._fitted.model.points[self._live]).all(axis=1)
        means[np.flatnonzero(is_old)] = self._fitted.mean_points[self._live[is_old]]
        direction = unit_rows(point[None] - means[self._donor(taken)])[0]
        return np.asarray(self._whole @ direction - (means @ direction)[self._labels])

    def _with_unseen_cluster_at(self, point: Floats) -> Floats | None:
        """At the fit, the rows' offsets from their means added up to zero in every direction.

        So had the rows nearest to `point` been there, the others would still balance them.
        """
        weights = self._pool.weights
        squared = self._squared_to(point)
        taken = squared < self._squared
        if not self._are_many(taken):
            return None
        offsets = self._offsets_towards(point, taken)
        others = offsets * ~taken
        balanced = abs(weights @ others) + 2 * self._pool.error_of_total(others)
        if balanced >= _BALANCED * ((weights * taken) @ offsets):
            return None
        # Where rows hardly vary in this direction, no mere cut along it gains enough.
        is_apart = weights @ np.square(others) < _SLIGHT * ((weights * ~taken) @ self._squared)
        return self._with_cluster_at(point, squared, bool(is_apart))

    def _outermost(self) -> Mask:
        limits = self._fitted.required_record().far_distances[self._live]
        limits = np.append(limits, np.full(len(self.points) - len(limits), np.median(limits)))
        multiples = np.sqrt(self._squared) / np.maximum(limits, 1e-150)[self._labels]
        return np.asarray(multiples >= np.quantile(multiples, 1 - _OUTERMOST))

    def _take_up_unseen_rows(self, most: int) -> None:
        """In many columns, as with text, a new cluster's rows are hardly farther than any others.

        Such centres flatter their own rows, so one half finds them, and the other tests them.
        """
        finder, judge = (
            Growth(self._fitted, self._pool.with_counts(half), self._live, self._n_jobs)
            for half in self._pool.split(2, np.random.default_rng(0))
        )
        for half in (finder, judge):
            half._move_to(self.points)
        for seed in finder._centers_among(finder._outermost(), _MOST_SEEDS):
            point = finder._settled(seed)
            points = judge._with_unseen_cluster_at(point)
            if points is not None and len(self.points) < len(points) <= most:
                points[-1] = self._settled(point)
                for each in (self, finder, judge):
                    each._move_to(points)

    def take_up_new_rows(self, most: int) -> bool:
        """Grow to at most this many centres, and say whether any was added or moved."""
        before = self.points
        self._take_up_far_rows(most)
        if len(self.points) < most:
            self._take_up_unseen_rows(most)
        return self.points is not before

    def _split(self, cluster: int) -> tuple[float, Floats]:
        """What halving a cluster would save, and the halves."""
        own = self._labels == cluster
        halves = self._centers_among(own, 2)
        rows = np.flatnonzero(own)
        squared = Distance(self._space, halves).nearest(self._placed[rows])[1]
        return float(self._pool.weights[rows] @ (self._squared[rows] - squared)), halves

    def split_to(self, count: int) -> None:
        """Halve the clusters that gain most, until there are `count` centres or no more rows."""
        while len(self.points) < count:
            costs = np.bincount(self._labels, self._pool.weights * self._squared)
            costs[np.bincount(self._labels) < 2] = 0
            costly = [j for j in np.argsort(-costs, kind="stable")[:_SPLITS_TRIED] if costs[j] > 0]
            if not costly:
                return
            splits = {int(cluster): self._split(cluster) for cluster in costly}
            best = max(splits, key=lambda cluster: splits[cluster][0])
            points = np.vstack([self.points, splits[best][1][1]])
            points[best] = splits[best][1][0]
            self._move_to(points)
