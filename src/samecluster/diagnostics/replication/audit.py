"""Measure by resampling how often a fit replicates, at what cost, and why it fails to."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.stats import t

from samecluster.arrays import Floats
from samecluster.diagnostics.arguments import Progress, claim_of, data_and_settings
from samecluster.diagnostics.confirmation.search import confirm_source
from samecluster.diagnostics.measures import forecasts
from samecluster.diagnostics.measures.costs import mean_if_known, ordinary_fits
from samecluster.diagnostics.measures.intervals import wilson
from samecluster.diagnostics.replication.trials import Trial, draw_samples, judge_pair
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.results import Reportable
from samecluster.diagnostics.verification.recurrence import held_out_separation
from samecluster.errors import InputError
from samecluster.fitting.fit import fit_quietly, fit_source
from samecluster.fitting.from_rows import with_names
from samecluster.fitting.report.grouping import FEW_GROUPS
from samecluster.inputs.opening import open_rows
from samecluster.model.parameters import one_of, real_number, whole_number
from samecluster.model.placing import readable
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings


@dataclass(frozen=True, eq=False)
class Audit(Reportable):
    """What `audit` measured. Costs and agreements are means over the trials.

    Attributes
    ----------
    is_rounded, is_claimable : bool
        Whether the trials' fits are rounded, so that they can match, and whether they have claims.
    match_rate, confirmation_rate : float
        The shares of pairs that were identical, and that `confirm` joined at `effort`.
    interval, confirmation_interval : (float, float)
        Wilson's 95% intervals for those.
    n_matches, n_confirmed, n_trials : int
        The counts behind them.
    effort : float
        That of `confirm`. More confirms more.
    rows_to_confirm : int or None
        An estimate of the rows at each site that confirm 90% of the time, at an effort of 1.
        None if no number would.
    cost : float
        On the data, over that of a well-restarted ordinary fit to all of it.
    gain_kept : float or None
        For k-means, the share of what that fit gains over one cluster.
    same_id : float
        The share of rows with one id from both fits. For unrounded fits to bootstrap samples, it is
        of the rows that neither holds.
    same_id_interval : (float, float)
        Student's 95% interval for that mean.
    estimated_same_id, rho : float or None
        The `same_id_` and `rho_` of the fit to all rows.
    ari : float
        The adjusted Rand index, which ignores ids.
    jaccard : ndarray of shape (n_clusters,)
        For each cluster, how well the clusters that hold its rows recur.
    separated : tuple of bool or None
        For each cluster, whether a gap parts it from the others, on held-out rows.
    n_groups : int or None
        The subjects, if rows are grouped.
    stages : dict
        The mismatches, by the stage at which they arose.
    scheme : str
        How samples were drawn.
    n_rows : float
        The sample size that all this describes: half of the data for halves.
    note : str
        That, in words.
    fingerprint : str
        Of the fit to all rows, with the given seed.
    settings : Settings
        Of that fit.
    trials : tuple of Trial
        Every pair.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import audit
    >>> rows = np.random.default_rng(0).normal(size=(300, 2)) + [[0], [9], [18]] * 100
    >>> audit(rows, 3, method="steady", n_trials=2).to_dict()["same_id"]
    1.0
    """

    _page = "audit_page"

    is_rounded: bool
    is_claimable: bool
    match_rate: float
    interval: tuple[float, float]
    n_matches: int
    n_trials: int
    confirmation_rate: float
    confirmation_interval: tuple[float, float]
    n_confirmed: int
    effort: float
    rows_to_confirm: int | None
    cost: float
    gain_kept: float | None
    same_id: float
    same_id_interval: tuple[float, float]
    estimated_same_id: float | None
    ari: float
    jaccard: Floats
    separated: tuple[bool | None, ...]
    n_groups: int | None
    stages: dict[str, int]
    scheme: str
    n_rows: float
    note: str
    fingerprint: str
    rho: float | None
    settings: Settings
    trials: tuple[Trial, ...]
    fitted: FittedModel = field(repr=False)
    example: tuple[FittedModel, FittedModel] = field(repr=False)  # the first trial's models
    preview: Pool = field(repr=False)  # a few rows to draw


def _note(pool: Pool, scheme: str) -> str:
    if (n_groups := pool.source_groups) is not None:
        how = "split the" if scheme == "halves" else "drew two samples, with replacement, of the"
        few = " That is too few to say much about other groups." if n_groups < FEW_GROUPS else ""
        return f"Each trial {how} {n_groups:,} groups{' into halves' * (scheme == 'halves')}.{few}"
    if scheme == "halves":
        return (
            f"Each trial split the data into disjoint halves, so the figures describe n/2 = "
            f"{pool.source_rows / 2:,.0f} rows. All of the rows would agree better."
        )
    origin = "the data" if pool.is_complete else f"{pool.draws:,} random rows of the data"
    return (
        f"Each trial drew two samples of {pool.source_draws:,} rows from {origin}, "
        "with replacement."
    )


def _interval_of_mean(shares: list[float]) -> tuple[float, float]:
    if (count := len(shares)) == 1:
        return 0.0, 1.0
    margin = t.isf(0.025, count - 1) * np.std(shares, ddof=1) / np.sqrt(count)
    low, high = np.clip(np.mean(shares) + margin * np.array([-1, 1]), 0, 1)
    return float(low), float(high)


def audit(
    X: Any,
    estimator: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    n_trials: int = 50,
    scheme: str = "bootstrap",
    effort: float = 0.1,
    progress: Progress | None = None,
    **parameters: Any,
) -> Audit:
    """Fit pairs of resamples, each pair with a seed of its own, and measure how they agree.

    Parameters
    ----------
    X : array, sparse matrix, data frame or path
        The rows, as in `fit`.
    estimator : estimator, path of a model file or int, default=None
        Gives the settings, or the number of clusters. It need not be fitted, is left unchanged,
        and may come before `X`.
    sample_weight, groups : array or str, default=None
        As in `fit`. Groups are drawn whole.
    n_trials : int, default=50
        Pairs to fit. Their seeds count up from `random_state`.
    scheme : {"bootstrap", "halves"}, default="bootstrap"
        Two samples of the data's size with replacement, or two disjoint halves, which describe n/2.
    effort : float, default=0.1
        That of `confirm`, for the pairs that differ. It is a tenth of the usual, to save time.
    progress : callable, default=None
        Called with the number of trials done.
    **parameters
        Estimator parameters, such as `n_clusters=8`. Without an estimator, also `objective`:
        "kmeans", "kmedians" or "kcenters".

    Returns
    -------
    Audit
        The rates of matches, confirmations and same ids, with their cost.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import audit
    >>> rows = np.random.default_rng(0).normal(size=(2000, 8))
    >>> found = audit(rows, 4, method="steady", n_trials=3)
    >>> found.same_id > 0.5 and found.gain_kept > 0.8 and not any(found.separated)
    True
    """
    X, settings, options, wanted = data_and_settings(X, estimator, parameters)
    n_trials = whole_number("n_trials", n_trials, 1)
    effort = real_number("effort", effort, "of at least 0", lambda value: value >= 0)
    scheme = one_of("scheme", scheme, "bootstrap", "halves")
    with open_rows(X, sample_weight, options.n_jobs, wanted, groups=groups) as rows:
        options = rows.options(options)
        overall = fit_source(rows.source, rows.settle(settings), options)
        settings, options = overall.model.settings, replace(options, estimate_rho=False)
        source = readable(rows.source, settings.raw_space(rows.source.n_columns))
        pool = gather_pool(source, options, settings.allows_blanks)
        parts = 2 if scheme == "halves" else 1
        if pool.source_draws < parts * settings.n_clusters:
            raise InputError(
                f"n_clusters={settings.n_clusters} is more than the "
                f"{pool.source_draws // parts} rows that each sample would have."
            )
        if pool.n_units < 2:
            raise InputError("There is only one group, which is too few to resample.")
        ordinary, audited = ordinary_fits(pool, settings, options), overall.model.label(pool.rows)
        trials: list[Trial] = []
        # One seed may sit near a rounding boundary or far from any, so every trial has its own.
        for seed in range(settings.seed, settings.seed + n_trials):
            pair, unseen = draw_samples(source, pool, scheme, options, seed)
            a, b = (fit_quietly(one, replace(settings, seed=seed), options) for one in pair)
            confirmed = a.model.fingerprint == b.model.fingerprint
            if not confirmed and (claim := claim_of(with_names(a, rows, warn=False))):
                confirmed = confirm_source(claim, pair[1], options, effort).confirmed
            if not trials:
                example = with_names(a, rows, warn=False), with_names(b, rows, warn=False)
            trials.append(judge_pair(a, b, confirmed, ordinary, audited, unseen))
            if progress is not None:
                progress(len(trials))
        fitted = with_names(overall, rows)
    n_matches = sum(trial.match for trial in trials)
    n_confirmed = sum(trial.confirmed for trial in trials)
    risks = [overall.risk] if overall.risk else []
    return Audit(
        is_rounded=all(each.model.is_rounded for each in example),
        is_claimable=claim_of(example[0]) is not None,
        match_rate=n_matches / n_trials,
        interval=wilson(n_matches / n_trials, n_trials),
        confirmation_rate=n_confirmed / n_trials,
        confirmation_interval=wilson(n_confirmed / n_trials, n_trials),
        n_confirmed=n_confirmed,
        effort=effort,
        rows_to_confirm=forecasts.rows_to_confirm(risks, Options.rho, settings.n_clusters),
        n_matches=n_matches,
        n_trials=n_trials,
        cost=float(np.mean([trial.cost for trial in trials])),
        same_id=float(np.mean([trial.same_id for trial in trials])),
        gain_kept=mean_if_known(trial.gain_kept for trial in trials),
        same_id_interval=_interval_of_mean([trial.same_id for trial in trials]),
        estimated_same_id=overall.sample.same_id,
        ari=float(np.mean([trial.ari for trial in trials])),
        jaccard=np.mean([trial.jaccard for trial in trials], axis=0),
        separated=held_out_separation(pool, audited, settings, options),
        n_groups=pool.source_groups,
        stages=dict(Counter(trial.stage for trial in trials if trial.stage).most_common()),
        scheme=scheme,
        n_rows=pool.source_rows / parts,
        note=_note(pool, scheme),
        fingerprint=overall.model.fingerprint,
        rho=overall.sample.rho,
        settings=settings,
        trials=tuple(trials),
        fitted=fitted,
        example=example,
        preview=pool.preview(),
    )
