"""A published model's cost over a refit's, with an interval that allows for the refit's overfit.

A refit flatters itself on its own rows, and is worse than the best centres on unseen ones, by
about as much. The true ratio lies between the two, give or take their sampling errors.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.stats import norm

from samecluster.arrays import Floats
from samecluster.diagnostics.pool import Pool
from samecluster.exact.distances import nearest
from samecluster.model.replicable import Model
from samecluster.model.settings import Options
from samecluster.passes.tally import Data, tally
from samecluster.protocols.fitting import fit_quietly
from samecluster.protocols.v1.preparation import prepare
from samecluster.sources.base import Source

_FOLDS = 5
_Z = float(norm.isf(0.025))
_DESCENT_STEPS = 3  # enough to follow a shift, and too few to outdo the fit that set the ratio
_SMOOTHING = 0.01  # of the typical squared distance; below p = 2 a row at a centre pulls infinitely


@dataclass(frozen=True)
class Contest:
    """A model against rivals fitted to new rows. Rivals are centres in the model's space."""

    model: Model
    source: Source
    pool: Pool
    options: Options

    def _placed(self, source: Source) -> Data:
        # One cluster, since a survey for k of them would refuse fewer rows than that.
        settings = replace(self.model.settings, n_clusters=1)
        return prepare(source, settings, self.options, self.model.space).data

    def _squared(self, pool: Pool, points: Floats) -> Floats:
        return nearest(self.model.space.apply(pool.rows), points)[1]

    def on_all_rows(self, points: Floats) -> tuple[float, Floats]:
        """The typical distance to these centres, and the sizes of their clusters.

        A sample could miss the few far rows that dominate a mean. A covering radius ignores them.
        """
        pool, settings = self.pool, self.model.settings
        if pool.is_complete or not settings.goal.is_mean:
            labels, squared = nearest(self.model.space.apply(pool.rows), points)
            sizes = np.bincount(labels, pool.weights, len(points)).astype(np.float64)
            return settings.goal.typical_distance(squared, pool.weights), sizes
        found = tally(self._placed(self.source), points, settings.power)
        return float(np.sqrt(found.typical_square)), found.weights

    def _rivals(self, pool: Pool, refit: Model | None = None) -> list[Floats]:
        """An ordinary refit, and the model after a few Lloyd steps.

        The refit alone could land in a poor optimum or spend a centre on one outlier, and so
        excuse a model that no longer fits.
        """
        model, settings, source = self.model, self.model.settings, pool.source(self.options.n_jobs)
        refit = refit or fit_quietly(source, settings, self.options, model.space).unrounded
        if not settings.goal.is_mean:
            return [refit.points]
        data, points = self._placed(source), model.points
        smoothing = _SMOOTHING * tally(data, points, settings.power).typical_square
        for _ in range(_DESCENT_STEPS):
            pulls = tally(data, points, settings.power, smoothing).pulls
            points = points + pulls / max(1.0, settings.power - 1)
        return [refit.points, points]

    def _against(self, pool: Pool, rivals: list[Floats]) -> list[tuple[float, float]]:
        """The ratio to each rival, given by its rows' squared distances, and its log's error."""
        settings, own = self.model.settings, self._squared(pool, self.model.points)
        distance = partial(settings.goal.typical_distance, weights=pool.weights)
        return [
            (
                settings.goal.cost_over(distance(own), distance(rival)),
                pool.log_cost_error(settings.goal, own, rival),
            )
            for rival in rivals
        ]

    def _cross_fitted(self) -> list[tuple[float, float]]:
        """The ratios with each row scored by rivals that have not seen it."""
        pool = self.pool
        folds = pool.split(_FOLDS, np.random.default_rng(0))
        held_out, squared = [pool.with_counts(fold) for fold in folds], []
        for fold, unseen in zip(folds, held_out, strict=True):
            rivals = self._rivals(pool.with_counts(pool.counts - fold))
            squared.append([self._squared(unseen, rival) for rival in rivals])
        joined = replace(
            pool,
            rows=np.concatenate([part.rows for part in held_out]),
            counts=np.concatenate([part.counts for part in held_out]),
            importance=np.concatenate([part.importance for part in held_out]),
        )
        return self._against(joined, list(np.concatenate(squared, axis=1)))

    def ratio(self, distance: float, refit: Model) -> tuple[float, tuple[float, float]]:
        """The estimate and its 95% interval, given the model's typical distance on all rows."""
        rivals = self._rivals(self.pool, refit)
        pooled = self._against(self.pool, [self._squared(self.pool, rival) for rival in rivals])
        estimates, lows, highs = [], [], []
        for rival, (seen, seen_error), (unseen, unseen_error) in zip(
            rivals, pooled, self._cross_fitted(), strict=True
        ):
            overall = self.model.settings.goal.cost_over(distance, self.on_all_rows(rival)[0])
            if not self.pool.is_complete and 0 < seen < np.inf:
                unseen *= overall / seen
            ends = np.array([overall, unseen])
            margins = np.exp(_Z * np.array([seen_error, unseen_error]))
            estimates.append(float(np.sqrt(overall * unseen)))
            lows.append(float((ends / margins).min()))
            highs.append(float((ends * margins).max()))
        return max(estimates), (max(lows), max(highs))  # the better rival sets the ratio
