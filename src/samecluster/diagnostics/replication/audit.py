"""Measure by resampling how often a fit replicates, at what cost, and why it fails to."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.diagnostics.arguments import Progress, data_and_settings
from samecluster.diagnostics.confirmation.confirm import confirm_source
from samecluster.diagnostics.measures.agreement import (
    adjusted_rand,
    cross_table,
    jaccard_table,
    same_id_share,
)
from samecluster.diagnostics.measures.costs import OrdinaryFits, ordinary_fits
from samecluster.diagnostics.measures.intervals import wilson
from samecluster.diagnostics.replication.stages import parting_stage
from samecluster.diagnostics.resampling.gathering import gather_pool, streamed_halves
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.results import Reportable
from samecluster.diagnostics.verification.recurrence import held_out_separation
from samecluster.errors import InputError
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import Rows
from samecluster.model.claim import Claim
from samecluster.model.parameters import one_of, real_number, whole_number
from samecluster.model.placing import readable
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.protocols.advice import two_digits_up
from samecluster.protocols.engine import Fit
from samecluster.protocols.fitting import fit_quietly, fit_source, with_names
from samecluster.protocols.grouping import FEW_GROUPS
from samecluster.sources.base import Source


@dataclass(frozen=True, eq=False)
class Trial:
    """Two fits that share a seed."""

    seed: int
    match: bool
    confirmed: bool  # the second sample confirms the first one's claim
    stage: str | None  # where they parted
    cost: float  # their mean cost on the data, over that of an ordinary fit
    same_id: float
    ari: float
    jaccard: Floats  # by cluster of the audited model


@dataclass(frozen=True, eq=False)
class Audit(Reportable):
    """What `audit` measured. Cost, same id, ARI and Jaccard are means over the trials."""

    _page = "audit_page"

    match_rate: float
    interval: tuple[float, float]  # 95%, Wilson
    n_matches: int
    n_trials: int
    confirmation_rate: float  # at `effort`; more effort confirms more
    confirmation_interval: tuple[float, float]
    n_confirmed: int
    effort: float
    rows_to_confirm: int | None  # at each site, for 90% at an effort of 1; an estimate
    cost: float
    same_id: float
    ari: float
    jaccard: Floats  # for each cluster: how well the clusters that hold its rows recur
    separated: tuple[bool | None, ...]  # for each cluster, on held-out rows; None if too few
    n_groups: int | None
    stages: dict[str, int]  # the mismatches, by the stage at which they arose
    scheme: str
    n_rows: float  # the sample size that all this describes: half of the data for halves
    note: str
    fingerprint: str  # of the fit to all rows, with the given seed
    rho: float | None  # that fit's own estimate
    settings: Settings
    trials: tuple[Trial, ...]
    fitted: FittedModel = field(repr=False)
    example: tuple[FittedModel, FittedModel] = field(repr=False)  # the first trial's models
    preview: Floats = field(repr=False)  # a few rows to draw


def _trial(a: Fit, b: Fit, confirmed: bool, ordinary: OrdinaryFits, audited: Labels) -> Trial:
    pool, settings = ordinary.pool, a.model.settings
    shape, match = (settings.n_clusters,) * 2, a.model.fingerprint == b.model.fingerprint
    labels = a.model.label(pool.rows)
    table = cross_table(labels, labels if match else b.model.label(pool.rows), pool.weights, shape)
    # Ids mean nothing across seeds, so each row carries its cluster's score to the audited model.
    members = cross_table(audited, labels, pool.weights, shape)
    with np.errstate(invalid="ignore"):  # an empty cluster has no score
        jaccard = members @ jaccard_table(table).max(axis=1) / members.sum(axis=1)
    cost = ordinary.cost(a) if match else (ordinary.cost(a) + ordinary.cost(b)) / 2
    agreement = same_id_share(table), adjusted_rand(table), jaccard
    return Trial(settings.seed, match, confirmed, parting_stage(a, b), cost, *agreement)


def _sampler(
    source: Source, pool: Pool, scheme: str, options: Options
) -> Callable[[int], list[Source]]:
    """A function from a trial's seed to its two samples."""
    if scheme == "halves" and not pool.is_complete and pool.groups is None:
        return lambda seed: streamed_halves(source, pool.are_counts, seed + 1)

    def samples(seed: int) -> list[Source]:
        rng = np.random.default_rng(seed)
        if scheme == "halves":
            pools = [pool.with_counts(half) for half in pool.split(2, rng)]
        else:
            pools = [pool.resample(pool.source_draws, rng) for _ in range(2)]
        return [sample.source(options.n_jobs) for sample in pools]

    return samples


def _note(pool: Pool, scheme: str) -> str:
    if (n_groups := pool.source_groups) is not None:
        how = "split the" if scheme == "halves" else "drew two samples, with replacement, of the"
        few = " That is too few to say much about other groups." if n_groups < FEW_GROUPS else ""
        return f"Each trial {how} {n_groups:,} groups{' into halves' * (scheme == 'halves')}.{few}"
    if scheme == "halves":
        return (
            f"Each trial split the data into disjoint halves, so the figures describe n/2 = "
            f"{pool.source_rows / 2:,.0f} rows. All of the rows would match more often."
        )
    origin = "the data" if pool.is_complete else f"{pool.draws:,} random rows of the data"
    return (
        f"Each trial drew two samples of {pool.source_draws:,} rows from {origin}, "
        "with replacement."
    )


def _interval(successes: int, trials: int) -> tuple[float, float]:
    return wilson(successes / trials, trials)


def _audit_rows(
    rows: Rows,
    settings: Settings,
    options: Options,
    n_trials: int,
    scheme: str,
    effort: float,
    progress: Progress | None = None,
) -> Audit:
    n_trials = whole_number("n_trials", n_trials, 1)
    effort = real_number("effort", effort, "of at least 0", lambda value: value >= 0)
    scheme = one_of("scheme", scheme, "bootstrap", "halves")
    source = rows.source
    whole = fit_source(source, settings, options)
    settings, options = whole.model.settings, replace(options, estimate_rho=False)
    source = readable(source, settings.raw_space(source.n_columns))
    pool = gather_pool(source, options, settings.allows_blanks)
    parts = 2 if scheme == "halves" else 1
    if pool.source_draws < parts * settings.n_clusters:
        raise InputError(
            f"n_clusters={settings.n_clusters} is more than the "
            f"{pool.source_draws // parts} rows that each sample would have."
        )
    if pool.n_units < 2:
        raise InputError("There is only one group, which is too few to resample.")
    ordinary, audited = ordinary_fits(pool, settings, options), whole.model.label(pool.rows)
    samples = _sampler(source, pool, scheme, options)
    trials: list[Trial] = []
    # One seed may sit near a rounding boundary or far from any, so every trial has its own.
    for seed in range(settings.seed, settings.seed + n_trials):
        pair = samples(seed)
        a, b = (fit_quietly(one, replace(settings, seed=seed), options) for one in pair)
        confirmed = a.model.fingerprint == b.model.fingerprint or (
            confirm_source(Claim.of(with_names(a, rows)), pair[1], options, effort).confirmed
        )
        if not trials:
            example = with_names(a, rows), with_names(b, rows)
        trials.append(_trial(a, b, confirmed, ordinary, audited))
        if progress is not None:
            progress(len(trials))
    n_matches = sum(trial.match for trial in trials)
    n_confirmed = sum(trial.confirmed for trial in trials)
    return Audit(
        match_rate=n_matches / n_trials,
        interval=_interval(n_matches, n_trials),
        confirmation_rate=n_confirmed / n_trials,
        confirmation_interval=_interval(n_confirmed, n_trials),
        n_confirmed=n_confirmed,
        effort=effort,
        rows_to_confirm=int(two_digits_up(whole.risk.rows_to_confirm())) if whole.risk else None,
        n_matches=n_matches,
        n_trials=n_trials,
        cost=float(np.mean([trial.cost for trial in trials])),
        same_id=float(np.mean([trial.same_id for trial in trials])),
        ari=float(np.mean([trial.ari for trial in trials])),
        jaccard=np.mean([trial.jaccard for trial in trials], axis=0),
        separated=held_out_separation(pool, audited, settings, options),
        n_groups=pool.source_groups,
        stages=dict(Counter(trial.stage for trial in trials if trial.stage).most_common()),
        scheme=scheme,
        n_rows=pool.source_rows / parts,
        note=_note(pool, scheme),
        fingerprint=whole.model.fingerprint,
        rho=whole.sample.rho,
        settings=settings,
        trials=tuple(trials),
        fitted=with_names(whole, rows),
        example=example,
        preview=pool.preview(),
    )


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
    X, sample_weight, groups : as in `fit`
    estimator : estimator, path of a model file, or a number of clusters; default=None
        Gives the settings. It need not be fitted, is left unchanged, and may come before `X`.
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
    """
    X, settings, options, wanted = data_and_settings(X, estimator, parameters)
    with open_rows(X, sample_weight, options.n_jobs, wanted, groups=groups) as rows:
        return _audit_rows(
            rows, rows.settle(settings), rows.options(options), n_trials, scheme, effort, progress
        )
