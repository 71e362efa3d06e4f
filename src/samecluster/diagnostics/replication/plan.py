"""From a pilot sample: the rows or the ε that replication needs, and how k changes them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from scipy.optimize import brentq
from sklearn.metrics import silhouette_score

from samecluster.arrays import is_sparse
from samecluster.diagnostics.arguments import Progress, data_and_settings
from samecluster.diagnostics.measures.costs import OrdinaryFits, ordinary_fits
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.results import Result
from samecluster.diagnostics.verification.recurrence import held_out_separation, means_by
from samecluster.errors import InputError
from samecluster.exact.screening import squared_lengths
from samecluster.inputs.opening import open_rows
from samecluster.model.parameters import real_number, whole_number
from samecluster.model.placing import readable
from samecluster.model.sample import Risk
from samecluster.model.settings import Options, Settings
from samecluster.protocols.advice import two_digits_up
from samecluster.protocols.fitting import fit_quietly
from samecluster.sources.base import Source

EPSILON_RANGE = (0.005, 1.0)  # below it fits are slow; above it the centres mean little
_PILOT_ROWS = 200_000
_MAX_ROWS = 1e30
_SILHOUETTE_ROWS = 2_000
K_NOTE = (
    "Match rate is no way to find the true k: fewer clusters usually match more often, and data "
    "with no clusters at all matches too. Choose k by the other columns, and by purpose."
)


@dataclass(frozen=True, eq=False)
class Forecast:
    """What to expect of one k and ε, on average over seeds."""

    n_clusters: int
    epsilon: float
    match_rate: float  # estimated, with the rows at hand
    rows_needed: int
    confirmation_rate: float  # estimated, with the rows at hand
    rows_to_confirm: int  # for a confirmation rate of 1 − ρ
    cost: float  # on the pilot, over that of an ordinary fit with this k
    mean_cost: float  # on the pilot, per row; for k-centers, the radius
    risks: tuple[Risk, ...] = field(repr=False)
    # In a sweep, for the first seed's fit:
    explained: float | None = None  # the share of the variance that lies between the clusters
    silhouette: float | None = None  # on a sample of the pilot
    n_separated: int | None = None  # on held-out rows

    def match_rate_at(self, rows: float, epsilon: float | None = None) -> float:
        """The estimate for another sample size, and more roughly for another ε."""
        return 1 - _mean_rho(self.risks, rows, (epsilon or self.epsilon) / self.epsilon)


@dataclass(frozen=True, eq=False)
class Plan(Result):
    """What `plan` estimated. `match_rate` and `cost` are for the given k and ε."""

    rows_needed: int  # at each site, for a mismatch rate of `rho`
    smallest_epsilon: float | None  # that reaches `rho` with `n_rows`; None if none up to 1 does
    match_rate: float  # with `n_rows`
    rows_to_confirm: int  # at each site, for `confirm` to succeed at a rate of 1 − `rho`
    confirmation_rate: float  # with `n_rows`
    cost: float
    rho: float
    n_rows: float  # the rows at hand
    pilot_rows: float
    n_seeds: int
    settings: Settings
    forecast: Forecast  # for the given k and ε
    alternative: Forecast | None  # for `smallest_epsilon`
    sweep: tuple[Forecast, ...]
    note: str


def _mean_rho(risks: tuple[Risk, ...], rows: float, epsilon_factor: float = 1.0) -> float:
    wider = (
        replace(risk, rounding=risk.rounding / epsilon_factor**risk.epsilon_exponent)
        for risk in risks
    )
    return float(np.mean([risk.rho(rows) for risk in wider]))


def _unconfirmed(risks: tuple[Risk, ...], rows: float) -> float:
    return 1 - float(np.mean([risk.confirmation_rate(rows) for risk in risks]))


def _least(rho_at: Callable[[float], float], rho: float, low: float, high: float) -> float | None:
    """The least value from `low` to `high` at which a falling chance of a miss reaches `rho`."""
    if rho_at(high) > rho:
        return None
    if rho_at(low) <= rho:
        return low
    return math.exp(brentq(lambda x: rho_at(math.exp(x)) - rho, math.log(low), math.log(high)))


@dataclass(frozen=True)
class _Forecaster:
    options: Options
    n_rows: float
    n_seeds: int
    on_fit: Callable[[], None]

    def forecast(self, settings: Settings, ordinary: OrdinaryFits) -> Forecast:
        """One seed's estimate is noisy, and the promise is over seeds, so several are averaged."""
        risks, costs, distances = [], [], []
        source = ordinary.pool.source(self.options.n_jobs)
        for seed in range(settings.seed, settings.seed + self.n_seeds):
            fit = fit_quietly(source, replace(settings, seed=seed), self.options)
            if fit.risk is None:
                raise InputError("These settings give no estimate of rho. Use audit instead.")
            risks.append(fit.risk)
            distances.append(ordinary.own_distance(fit))
            costs.append(settings.goal.cost_over(distances[-1], ordinary.distance(fit)))
            self.on_fit()
        found, k = tuple(risks), settings.n_clusters
        needed = _least(lambda rows: _mean_rho(found, rows), self.options.rho, k, _MAX_ROWS)
        to_confirm = _least(partial(_unconfirmed, found), self.options.rho, k, _MAX_ROWS)
        with np.errstate(over="ignore"):
            mean_cost = float(np.mean(np.array(distances) ** settings.goal.exponent))
        return Forecast(
            n_clusters=k,
            epsilon=settings.epsilon,
            match_rate=1 - _mean_rho(found, self.n_rows),
            rows_needed=int(two_digits_up(needed or _MAX_ROWS)),
            confirmation_rate=1 - _unconfirmed(found, self.n_rows),
            rows_to_confirm=int(two_digits_up(to_confirm or _MAX_ROWS)),
            cost=float(np.mean(costs)),
            mean_cost=mean_cost,
            risks=found,
        )

    def cheapest(
        self, given: Forecast, settings: Settings, ordinary: OrdinaryFits
    ) -> Forecast | None:
        """The forecast for the smallest ε that reaches ρ.

        ε shapes the search as well as the rounding, so the first guess is corrected by fits at it.
        """

        def solve(known: Forecast) -> float | None:
            def rho_at(epsilon: float) -> float:
                return 1 - known.match_rate_at(self.n_rows, epsilon)

            epsilon = _least(rho_at, self.options.rho, *EPSILON_RANGE)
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


def _with_structure(
    forecast: Forecast, pool: Pool, settings: Settings, options: Options
) -> Forecast:
    """Add the usual aids to choosing k."""
    options = replace(options, estimate_rho=False, grouped=False)
    model = fit_quietly(pool.source(options.n_jobs), settings, options).model
    placed, labels = model.space.unprojected.apply(pool.rows), model.label(pool.rows)
    placed = model.distance.completed(placed, labels)  # skipped blanks lie on their own centre
    if not is_sparse(placed):
        placed = placed - placed[0]  # large offsets would cancel below
    shares, k = pool.weights / pool.weights.sum(), settings.n_clusters
    middle = squared_lengths((shares @ placed)[None])[0]
    whole = float(shares @ squared_lengths(placed) - middle)
    between = np.bincount(labels, shares, k) @ squared_lengths(means_by(placed, labels, shares, k))
    size = min(len(pool), _SILHOUETTE_ROWS)
    is_even = np.ptp(shares) == 0  # then no row need be drawn twice
    picked = np.random.default_rng(0).choice(len(pool), size, replace=not is_even, p=shares)
    has_silhouette = 1 < len(np.unique(labels[picked])) < size
    return replace(
        forecast,
        explained=float(np.clip((between - middle) / whole, 0, 1)) if whole > 0 else 0.0,
        silhouette=float(silhouette_score(placed[picked], labels[picked]))
        if has_silhouette
        else None,
        n_separated=held_out_separation(pool, labels, settings, options).count(True),
    )


def _plan_source(
    source: Source,
    settings: Settings,
    options: Options,
    n_rows: float | None,
    sweep: Iterable[int],
    n_seeds: int,
    progress: Progress | None = None,
) -> Plan:
    n_seeds = whole_number("n_seeds", n_seeds, 1)
    if n_rows is not None:
        n_rows = real_number("n_rows", n_rows, "of at least 1", lambda rows: rows >= 1)
    if not isinstance(sweep, Iterable):
        raise InputError(f"sweep must be numbers of clusters, such as range(2, 9), got {sweep!r}.")
    others = [replace(settings, n_clusters=k) for k in sweep]
    source = readable(source, settings.raw_space(source.n_columns))
    pool = gather_pool(source, options, settings.allows_blanks, _PILOT_ROWS)
    if (most := max(each.n_clusters for each in [settings, *others])) > pool.draws:
        raise InputError(f"n_clusters={most} is more than the pilot's {pool.draws} rows.")
    fits = count(1)
    forecaster = _Forecaster(
        replace(options, estimate_rho=True),
        n_rows or pool.source_rows,
        n_seeds,
        lambda: None if progress is None else progress(next(fits)),
    )
    ordinary = ordinary_fits(pool, settings, options)
    given = forecaster.forecast(settings, ordinary)
    alternative = forecaster.cheapest(given, settings, ordinary)
    swept = tuple(
        _with_structure(
            given
            if each == settings
            else forecaster.forecast(each, ordinary_fits(pool, each, options)),
            pool,
            each,
            options,
        )
        for each in others
    )
    return Plan(
        rows_needed=given.rows_needed,
        smallest_epsilon=None if alternative is None else alternative.epsilon,
        match_rate=given.match_rate,
        rows_to_confirm=given.rows_to_confirm,
        confirmation_rate=given.confirmation_rate,
        cost=given.cost,
        rho=options.rho,
        n_rows=forecaster.n_rows,
        pilot_rows=pool.source_rows if pool.is_complete else pool.draws,
        n_seeds=n_seeds,
        settings=settings,
        forecast=given,
        alternative=alternative,
        sweep=swept,
        note=K_NOTE,
    )


def plan(
    X: Any,
    estimator: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    n_rows: float | None = None,
    sweep: Iterable[int] = (),
    n_seeds: int = 20,
    progress: Progress | None = None,
    **parameters: Any,
) -> Plan:
    """Estimate from a pilot sample how many rows, or how large an ε, replication needs.

    Parameters
    ----------
    X, sample_weight, groups : the pilot, as in `fit`
    estimator, **parameters : as in `audit`. `rho` is the mismatch rate to plan for.
    n_rows : number, default=None
        The rows that each site has at hand. By default, as many as the pilot.
    sweep : iterable of int, default=()
        Numbers of clusters to forecast as well.
    n_seeds : int, default=20
        Seeds to average over, counting up from `random_state`.
    progress : callable, default=None
        Called with the number of fits done.
    """
    X, settings, options, wanted = data_and_settings(X, estimator, parameters)
    with open_rows(X, sample_weight, options.n_jobs, wanted, groups=groups) as rows:
        return _plan_source(
            rows.source,
            rows.settle(settings),
            rows.options(options),
            n_rows,
            sweep,
            n_seeds,
            progress,
        )
