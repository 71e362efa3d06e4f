"""From a pilot sample: the rows or the ε that replication needs, and how k changes them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from itertools import count
from typing import Any

from samecluster.diagnostics.arguments import Progress, data_and_settings
from samecluster.diagnostics.measures import forecasts
from samecluster.diagnostics.measures.costs import ordinary_fits
from samecluster.diagnostics.measures.gap import GapTest
from samecluster.diagnostics.replication.forecast import Forecast, Forecaster, with_structure
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.diagnostics.results import Result
from samecluster.errors import InputError
from samecluster.fitting.report.grouping import warn_of_few_groups
from samecluster.inputs.opening import open_rows
from samecluster.model.parameters import real_number, whole_number
from samecluster.model.placing import readable
from samecluster.model.settings import Settings

K_NOTE = (
    "Agreement is no way to find the true k: fewer clusters usually agree more often, and data "
    "with no clusters at all agrees too. Choose k by the evidence, and by purpose."
)


@dataclass(frozen=True, eq=False)
class Plan(Result):
    """What `plan` estimated, for the given k and ε unless said otherwise.

    Attributes
    ----------
    rows_needed : int or None
        At each site, for a mismatch rate of `rho`. For fits that are never rounded, it is
        `rows_for_same_id`. Any number of rows is None if no number would do.
    smallest_epsilon : float or None
        That which reaches `rho` with `n_rows`. None if none up to 1 does.
    match_rate, confirmation_rate : float
        With `n_rows`. They are 0 for fits that are never rounded.
    rows_to_confirm : int or None
        At each site, for `confirm` to succeed at a rate of 1 − `rho`.
    same_id : float or None
        The share of rows with the same id at two sites with `n_rows`, if the fits have `same_id_`.
    rows_for_same_id : int or None
        At each site, for no more than a share `rho` of the rows to get different ids.
    cost : float
        On the pilot, over that of an ordinary fit.
    gain_kept : float or None
        For k-means, the share of what that fit gains over one cluster.
    rho : float
        The rate that was planned for.
    n_rows, pilot_rows : float
        The rows at hand, and those that were fitted.
    n_seeds : int
        The fits behind each estimate.
    settings : Settings
        Of the first of them.
    forecast : Forecast
        For the given k and ε.
    alternative : Forecast or None
        For `smallest_epsilon`.
    sweep : tuple of Forecast
        For each k of the sweep.
    supported_k : int or None
        The k of the sweep that beats a one-peaked null by most, or 1 if none beats it. None without
        a sweep, or if the rows are too few to tell.
    note : str
        How not to read the sweep.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import plan
    >>> rows = np.random.default_rng(0).normal(size=(500, 4))
    >>> found = plan(rows, 3, method="steady", n_seeds=2)
    >>> found.forecast.same_id_at(50_000) > found.same_id
    True
    """

    rows_needed: int | None
    smallest_epsilon: float | None
    match_rate: float
    rows_to_confirm: int | None
    confirmation_rate: float
    same_id: float | None
    rows_for_same_id: int | None
    cost: float
    gain_kept: float | None
    rho: float
    n_rows: float
    pilot_rows: float
    n_seeds: int
    settings: Settings
    forecast: Forecast
    alternative: Forecast | None
    sweep: tuple[Forecast, ...]
    supported_k: int | None
    note: str


def _supported_k(sweep: list[Forecast]) -> int | None:
    if clear := [forecast for forecast in sweep if forecast.beats_null]:
        return max(clear, key=lambda forecast: forecast.gap or 0.0).n_clusters
    return 1 if any(each.gap is not None and each.n_clusters > 1 for each in sweep) else None


def plan(
    X: Any,
    estimator: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    n_rows: float | None = None,
    sweep: Iterable[int] = (),
    n_seeds: int = forecasts.N_SEEDS,
    progress: Progress | None = None,
    **parameters: Any,
) -> Plan:
    """Estimate from a pilot sample how many rows, or how large an ε, replication needs.

    Parameters
    ----------
    X : array, sparse matrix, data frame or path
        The pilot, as in `fit`.
    estimator : estimator, path of a model file or int, default=None
        Gives the settings, as in `audit`.
    sample_weight, groups : array or str, default=None
        As in `fit`.
    n_rows : float, default=None
        The rows that each site has at hand. By default, as many as the pilot.
    sweep : iterable of int, default=()
        Numbers of clusters to forecast as well, and to test against a null with one peak.
    n_seeds : int, default=20
        Seeds to average over, counting up from `random_state`.
    progress : callable, default=None
        Called with the number of fits done.
    **parameters
        As in `audit`. `rho` is the mismatch rate to plan for, and the share of rows that may
        get different ids.

    Returns
    -------
    Plan
        The rows and the ε needed, and what the rows at hand would give.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import plan
    >>> found = plan(np.random.default_rng(0).exponential(size=(500, 1)), 2, n_seeds=1)
    >>> found.rows_to_confirm < found.rows_needed
    True
    """
    X, settings, options, wanted = data_and_settings(X, estimator, parameters)
    n_seeds = whole_number("n_seeds", n_seeds, 1)
    if n_rows is not None:
        n_rows = real_number("n_rows", n_rows, "of at least 1", lambda rows: rows >= 1)
    if not isinstance(sweep, Iterable):
        raise InputError(f"sweep must be numbers of clusters, such as range(2, 9), got {sweep!r}.")
    if settings.init is not None:
        raise InputError("A plan is for fits that share only a seed, so leave init out.")
    with open_rows(X, sample_weight, options.n_jobs, wanted, groups=groups) as rows:
        settings, options = rows.settle(settings), rows.options(options)
        others = [replace(settings, n_clusters=k) for k in sweep]
        source = readable(rows.source, settings.raw_space(rows.source.n_columns))
        pool = gather_pool(source, options, settings.allows_blanks, forecasts.PILOT_ROWS)
    if (most := max(each.n_clusters for each in [settings, *others])) > pool.draws:
        raise InputError(f"n_clusters={most} is more than the pilot's {pool.draws} rows.")
    if pool.source_groups == 1:
        raise InputError("All rows are in one group, so they cannot show how groups differ.")
    if pool.source_groups is not None:
        warn_of_few_groups(pool.source_groups, "the plan")
    fits = count(1)
    forecaster = Forecaster(
        replace(options, estimate_rho=True),
        n_rows or pool.source_rows,
        n_seeds,
        lambda: None if progress is None else progress(next(fits)),
    )
    ordinary = ordinary_fits(pool, settings, options)
    given = forecaster.forecast(settings, ordinary)
    alternative = forecaster.cheapest(given, settings, ordinary) if given.risks else None
    test, swept = cache(partial(GapTest, pool, ordinary.candidates[0])), []
    for each in others:
        found = given
        if each != settings:
            found = forecaster.forecast(each, ordinary_fits(pool, each, options))
        swept.append(with_structure(found, pool, each, options, test().gap(each.n_clusters)))
    # A plan repeats the main figures of its forecast.
    headlines = {part.name for part in fields(Plan)} & vars(given).keys()
    return Plan(
        **{name: getattr(given, name) for name in headlines},
        smallest_epsilon=None if alternative is None else alternative.epsilon,
        rho=options.rho,
        pilot_rows=pool.source_rows if pool.is_complete else pool.draws,
        n_seeds=n_seeds,
        settings=settings,
        forecast=given,
        alternative=alternative,
        sweep=tuple(swept),
        supported_k=_supported_k(swept),
        note=K_NOTE,
    )
