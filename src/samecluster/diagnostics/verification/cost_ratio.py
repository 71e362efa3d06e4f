"""A published model's cost over a refit's, with an interval that allows for the refit's overfit.

A refit flatters itself on its own rows, and is worse than the best centres on unseen ones, by
about as much. The true ratio lies between the two, give or take their sampling errors.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.exact.sparse import unit_rows
from samecluster.fitting.fit import fit_quietly
from samecluster.fitting.inspection import RowsInSpace
from samecluster.model.distance import Distance
from samecluster.model.replicable import Model
from samecluster.model.settings import Options, Settings
from samecluster.sources.base import Source

_FOLDS = 5
_DESCENT_STEPS = 3  # enough to follow a shift, and too few to outdo the fit that set the ratio
_SMOOTHING = 0.01  # of the mean squared distance; below p = 2 a row at a centre pulls infinitely


@dataclass(frozen=True)
class CostRatio:
    """A model against rivals fitted to new rows. Rivals are centres in the model's space."""

    model: Model
    settings: Settings  # of a refit
    source: Source
    pool: Pool
    options: Options

    def _nearest(self, pool: Pool, points: Floats) -> tuple[Labels, Floats]:
        return Distance(self.model.space, points).nearest(self.model.space.apply(pool.rows))

    def _squared(self, pool: Pool, points: Floats) -> Floats:
        return self._nearest(pool, points)[1]

    def on_all_rows(self, points: Floats) -> tuple[float, Floats]:
        """The typical distance to these centres, and the sizes of their clusters.

        A sample could miss the few far rows that dominate a mean. A covering radius ignores them.
        """
        pool, goal = self.pool, self.settings.goal
        if pool.is_complete or not goal.is_mean:
            labels, squared = self._nearest(pool, points)
            sizes = np.bincount(labels, pool.weights, len(points)).astype(np.float64)
            return goal.typical_distance(squared, pool.weights), sizes
        found = self._everything.tally(points)
        return float(np.sqrt(found.mean_square)), found.weights

    @cached_property
    def _everything(self) -> RowsInSpace:
        return RowsInSpace.of(self.model, self.source)

    def _rivals(self, pool: Pool, refit: Model | None = None) -> list[Floats]:
        """An ordinary refit, and the model after a few Lloyd steps.

        The refit alone could land in a poor optimum or spend a centre on one outlier, and so
        excuse a model that no longer fits.
        """
        model = self.model
        settings = self.settings
        source = pool.source(self.options.n_jobs)
        refit = refit or fit_quietly(source, settings, self.options, model.space).unrounded
        if not settings.goal.is_mean:
            return [refit.points]
        rows = RowsInSpace.of(model, source)
        points = model.points
        smoothing = _SMOOTHING * rows.tally(points).mean_square
        for _ in range(_DESCENT_STEPS):
            points = points + rows.tally(points, smoothing).pulls / max(1.0, settings.power - 1)
            points = unit_rows(points) if model.space.is_spherical else points
        return [refit.points, points]

    def _against(self, pool: Pool, rivals: list[Floats]) -> list[tuple[float, float]]:
        """The ratio to each rival, given by its rows' squared distances, and its log's error."""
        own, goal = self._squared(pool, self.model.points), self.settings.goal
        distance = partial(goal.typical_distance, weights=pool.weights)
        return [
            (goal.cost_over(distance(own), distance(rival)), goal.log_cost_error(pool, own, rival))
            for rival in rivals
        ]

    def _cross_fitted(self) -> list[tuple[float, float]]:
        """The ratios with each row scored by rivals that have not seen it."""
        pool = self.pool
        folds = pool.split(min(_FOLDS, pool.n_units), np.random.default_rng(0))
        squared = []
        for fold in folds:
            rivals = self._rivals(pool.with_counts(pool.counts - fold))
            squared.append([self._squared(pool.with_counts(fold), rival) for rival in rivals])
        joined = pool.take(np.concatenate([np.flatnonzero(fold) for fold in folds]))
        joined = replace(joined, counts=np.concatenate([fold[fold > 0] for fold in folds]))
        return self._against(joined, list(np.concatenate(squared, axis=1)))

    def ratio(self, distance: float, refit: Model) -> tuple[float, tuple[float, float]]:
        """The estimate and its 95% interval, given the model's typical distance on all rows."""
        rivals = self._rivals(self.pool, refit)
        pooled = self._against(self.pool, [self._squared(self.pool, rival) for rival in rivals])
        estimates, lows, highs = [], [], []
        for rival, (seen, seen_error), (unseen, unseen_error) in zip(
            rivals, pooled, self._cross_fitted(), strict=True
        ):
            overall = self.settings.goal.cost_over(distance, self.on_all_rows(rival)[0])
            if not self.pool.is_complete and 0 < seen < np.inf:
                unseen *= overall / seen
            ends = np.array([overall, unseen])
            margins = np.exp(self.pool.critical(0.025) * np.array([seen_error, unseen_error]))
            estimates.append(float(np.sqrt(overall * unseen)))
            lows.append(float((ends / margins).min()))
            highs.append(float((ends * margins).max()))
        return max(estimates), (max(lows), max(highs))  # the better rival sets the ratio
