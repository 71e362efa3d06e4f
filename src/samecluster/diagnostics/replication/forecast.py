"""What fits to a pilot sample forecast for one k and ε."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import silhouette_score

from samecluster.arrays import is_sparse
from samecluster.diagnostics.measures import forecasts
from samecluster.diagnostics.measures.costs import OrdinaryFits, mean_if_known, squared_to_the_mean
from samecluster.diagnostics.measures.gap import Gap
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.recurrence import held_out_separation
from samecluster.errors import InputError
from samecluster.fitting.fit import fit_quietly
from samecluster.fitting.report.advice import two_digits_up
from samecluster.model.sample import Risk
from samecluster.model.settings import Options, Settings
from samecluster.model.steadiness import same_id_with
from samecluster.model.sufficing import rows_for_twin, rows_to_round

EPSILON_RANGE = (0.005, 1.0)  # below it fits are slow; above it the centres mean little
_SILHOUETTE_ROWS = 2_000
_ROUNDED_PILOTS = 3  # seeds that are fitted again, where the pilot is too small for a twin
_LEAST_PILOT_SHARE = 0.1  # with fewer rows, clusters that the pilot sees apart may blur


def _match_rate(risks: Iterable[Risk], rounded_from: float, rows: float) -> float:
    return 1 - float(np.mean([risk.rho(rows) for risk in risks if rows >= rounded_from] or 1))


@dataclass(frozen=True, eq=False)
class Forecast:
    """What to expect of one k and ε, on average over seeds.

    Attributes
    ----------
    n_clusters, epsilon : int, float
        The settings that it is for.
    match_rate, confirmation_rate : float
        Estimates, with the rows at hand. They are 0 for fits that are never rounded.
    rows_needed : int or None
        At each site, for a match rate of 1 − ρ. For fits that are never rounded, it is
        `rows_for_same_id`. Any number of rows is None if no number would do.
    rows_to_confirm : int or None
        Likewise for confirmations.
    cost : float
        On the pilot, over that of an ordinary fit with this k.
    mean_cost : float
        On the pilot, per row. For k-centers, the radius.
    explained, silhouette : float or None
        In a sweep, for the first seed's unrounded centres: the share of the variance that they
        explain, and the silhouette of a sample.
    n_separated : int or None
        In a sweep, the clusters that a gap parts from the others, on held-out rows.
    gain_kept : float or None
        For k-means, the share of what the ordinary fit gains over one cluster.
    same_id : float or None
        The share of rows with the same id at two sites of this size, if the fits have `same_id_`.
    rows_for_same_id : int or None
        At each site, for a `same_id` of 1 − ρ.
    rows_to_round : int
        With fewer rows a default fit is not rounded, and cannot match. It is 0 for other fits.
    gap, null_band : float or None
        In a sweep, the logarithm of the k-means cost of a one-peaked null over that of the rows,
        and how large it may be without clusters. None if the rows are too few for this k.
    beats_null : bool or None
        Whether the gap lies above the band.
    """

    n_clusters: int
    epsilon: float
    match_rate: float
    rows_needed: int | None
    confirmation_rate: float
    rows_to_confirm: int | None
    cost: float
    mean_cost: float
    risks: tuple[Risk, ...] = field(repr=False)
    explained: float | None = None
    silhouette: float | None = None
    n_separated: int | None = None
    gain_kept: float | None = None
    same_id: float | None = None
    rows_for_same_id: int | None = None
    rows_to_round: int = 0
    gap: float | None = None
    null_band: float | None = None
    beats_null: bool | None = None
    n_rows: float = field(default=1.0, repr=False)

    def match_rate_at(self, rows: float, epsilon: float | None = None) -> float:
        """The estimated match rate for another sample size, and more roughly for another ε.

        Parameters
        ----------
        rows : float
            At each site.
        epsilon : float, default=None
            By default, that of the forecast.

        Returns
        -------
        float
            It is 0 for fits that are never rounded.
        """
        factor = epsilon / self.epsilon if epsilon and self.epsilon else 1.0
        wider = (
            replace(risk, rounding=risk.rounding / factor**risk.epsilon_exponent)
            for risk in self.risks
        )
        return _match_rate(wider, self.rows_to_round / factor, rows)

    def same_id_at(self, rows: float) -> float:
        """The estimated `same_id` for another sample size.

        Parameters
        ----------
        rows : float
            At each site. Far from the pilot's size, the estimate is rough.

        Returns
        -------
        float
            The share of rows to which two sites give the same id.
        """
        if self.same_id is None:
            raise InputError("These fits have no same_id_ to forecast from. Use audit() instead.")
        return same_id_with(self.same_id, rows / self.n_rows)


@dataclass(frozen=True)
class Forecaster:
    options: Options
    n_rows: float
    n_seeds: int
    on_fit: Callable[[], None]

    def forecast(self, settings: Settings, ordinary: OrdinaryFits) -> Forecast:
        """One seed's estimate is noisy, and the promise is over seeds, so several are averaged."""
        source, k = ordinary.pool.source(self.options.n_jobs), settings.n_clusters
        found: list[tuple[Any, ...]] = []
        width = ordinary.candidates[0].points.shape[1]
        width = settings.components(width) or width
        is_by_size = settings.steps.rounds_by_size and settings.epsilon > 0
        rounded_from = math.ceil(rows_to_round(settings, width)) if is_by_size else 0
        # The pilot stands for the rows at hand, so their number decides whether it is rounded.
        options = replace(self.options, always_round=self.n_rows >= rounded_from)
        for seed in range(settings.seed, settings.seed + self.n_seeds):
            fit = fit_quietly(source, seeded := replace(settings, seed=seed), options)
            risk = fit.risk
            if risk is None and is_by_size and len(found) < _ROUNDED_PILOTS:
                risk = fit_quietly(source, seeded, replace(options, always_round=True)).risk
            if risk is None and fit.sample.same_id is None:
                raise InputError("These settings and rows give no estimate. Use audit() instead.")
            if risk is not None and fit.sample.inertia == 0:
                rounded_from = 0  # the centres are the few distinct rows, which match unrounded
            elif risk is not None and is_by_size:
                risk = replace(risk, least_rows=max(risk.least_rows, rows_for_twin(seeded, width)))
            scored = fit if options.always_round else replace(fit, model=fit.unrounded)
            found.append((risk, fit.sample.same_id, *ordinary.score(scored)))
            self.on_fit()
        estimates, shares, distances, costs, gains_kept = zip(*found, strict=True)
        risks, rho = tuple(filter(None, estimates)), self.options.rho
        with np.errstate(over="ignore"):
            mean_cost = float(np.mean(np.array(distances) ** settings.goal.exponent))
        same_id, rows_for_ids = self._ids(mean_if_known(shares), fit.sample.effective_rows, k)
        rows_to_match = forecasts.rows_for(
            partial(_match_rate, risks, 0), rho, max(k, rounded_from)
        )
        return Forecast(
            n_clusters=k,
            epsilon=settings.epsilon,
            match_rate=_match_rate(risks, rounded_from, self.n_rows),
            rows_needed=rows_to_match if risks else rows_for_ids,
            confirmation_rate=forecasts.confirmation_rate(risks, self.n_rows),
            rows_to_confirm=forecasts.rows_to_confirm(risks, rho, k),
            cost=float(np.mean(costs)),
            mean_cost=mean_cost,
            risks=risks,
            gain_kept=mean_if_known(gains_kept),
            same_id=same_id,
            rows_for_same_id=rows_for_ids,
            rows_to_round=rounded_from,
            n_rows=self.n_rows,
        )

    def _ids(self, share: float | None, n_pilot: float, k: int) -> tuple[float | None, int | None]:
        """The same-id share with the rows at hand, and the rows that bring it to 1 − ρ."""
        if share is None or k == 1:
            return share, None if share is None else 1
        # No pilot shows that every row would keep its id, or that none would.
        known = float(np.clip(share, 1 / (2 + n_pilot), 1 - 1 / (2 + n_pilot)))

        def share_at(rows: float) -> float:
            return same_id_with(known, rows / n_pilot)

        fewest = max(k, _LEAST_PILOT_SHARE * n_pilot)
        return share_at(self.n_rows), forecasts.rows_for(share_at, self.options.rho, fewest)

    def cheapest(
        self, given: Forecast, settings: Settings, ordinary: OrdinaryFits
    ) -> Forecast | None:
        """The forecast for the smallest ε that reaches ρ.

        ε shapes the search as well as the rounding, so the first guess is corrected by fits at it.
        """

        def solve(known: Forecast) -> float | None:
            def rho_at(epsilon: float) -> float:
                return 1 - known.match_rate_at(self.n_rows, epsilon)

            epsilon = forecasts.least(rho_at, self.options.rho, *EPSILON_RANGE)
            return None if epsilon is None else two_digits_up(epsilon)

        def at(epsilon: float, known: Forecast) -> Forecast:
            if epsilon == known.epsilon:
                return known
            return self.forecast(replace(settings, epsilon=epsilon), ordinary)

        guess = at(solve(given) or EPSILON_RANGE[1], given)
        epsilon = solve(guess)
        if given.match_rate >= 1 - self.options.rho:
            return at(min(epsilon or given.epsilon, given.epsilon), given)
        return None if epsilon is None else at(epsilon, guess)


def with_structure(
    forecast: Forecast, pool: Pool, settings: Settings, options: Options, gap: Gap | None
) -> Forecast:
    """Add the usual aids to choosing k."""
    options = replace(options, estimate_rho=False, grouped=False)
    model = fit_quietly(pool.source(options.n_jobs), settings, options).unrounded
    labels, squared = model.nearest(pool.rows)
    within, whole = pool.weights @ squared, pool.weights @ squared_to_the_mean(model, pool)
    size, shares = min(len(pool), _SILHOUETTE_ROWS), pool.weights / pool.weights.sum()
    is_even = np.ptp(shares) == 0  # then no row need be drawn twice
    picked = np.random.default_rng(0).choice(len(pool), size, replace=not is_even, p=shares)
    own = labels[picked]
    points = model.distance.completed(model.space.unprojected.apply(pool.rows[picked]), own)
    points = points if is_sparse(points) else points - points[0]  # large offsets would cancel
    has_silhouette = 1 < len(np.unique(own)) < size
    return replace(
        forecast,
        explained=max(float(1 - within / whole), 0.0) if whole > 0 else 0.0,
        silhouette=float(silhouette_score(points, own)) if has_silhouette else None,
        n_separated=held_out_separation(pool, labels, settings, options).count(True),
        gap=gap.size if gap else None,
        null_band=gap.band if gap else None,
        beats_null=gap.is_clear if gap else None,
    )
