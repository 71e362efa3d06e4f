"""One trial of an audit: two samples, one seed, and how their fits agree."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.diagnostics.measures import agreement
from samecluster.diagnostics.measures.costs import OrdinaryFits, mean_if_known
from samecluster.diagnostics.replication.stages import parting_stage
from samecluster.diagnostics.resampling.gathering import streamed_halves
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.fitting.results import Fit
from samecluster.model.settings import Options
from samecluster.sources.base import Source

_LEAST_UNSEEN = 100  # rows
_MOST_COPIES = 1.05  # of an average row


@dataclass(frozen=True, eq=False)
class Trial:
    """Two fits that share a seed.

    Attributes
    ----------
    seed : int
        The seed of both.
    match : bool
        Whether they are identical.
    confirmed : bool
        Whether the second sample confirms the first one's claim. Without a claim, it is `match`.
    stage : str or None
        Where they parted. None if they match, or are not rounded.
    cost : float
        Their mean cost on the data, over that of an ordinary fit.
    same_id, ari : float
        The share of rows with one id from both, and the adjusted Rand index.
    jaccard : ndarray of shape (n_clusters,)
        By cluster of the audited model, how well the clusters that hold its rows recur.
    gain_kept : float or None
        For k-means, their mean share of what an ordinary fit gains over one cluster.
    """

    seed: int
    match: bool
    confirmed: bool
    stage: str | None
    cost: float
    same_id: float
    ari: float
    jaccard: Floats
    gain_kept: float | None = None


def draw_samples(
    source: Source, pool: Pool, scheme: str, options: Options, seed: int
) -> tuple[list[Source], Pool | None]:
    """Two samples, and the rows that neither holds, if there are enough."""
    if scheme == "halves" and not pool.is_complete and pool.groups is None:
        return streamed_halves(source, pool.are_counts, seed + 1), None
    rng = np.random.default_rng(seed)
    if scheme == "halves":
        counts = pool.split(2, rng)
    else:
        counts = [pool.resampled_counts(pool.source_draws, rng) for _ in range(2)]
    pair = [pool.with_counts(each).source(options.n_jobs) for each in counts]
    is_unseen = counts[0] + counts[1] == 0
    # Where rows have copies, the common ones are never left out, so the rest would mislead.
    if is_unseen.sum() < _LEAST_UNSEEN or pool.draws > _MOST_COPIES * len(pool):
        return pair, None
    return pair, pool.with_counts(pool.counts * is_unseen)


def judge_pair(
    a: Fit, b: Fit, confirmed: bool, ordinary: OrdinaryFits, audited: Labels, unseen: Pool | None
) -> Trial:
    pool, settings = ordinary.pool, a.model.settings
    shape = (settings.n_clusters,) * 2
    match = a.model.fingerprint == b.model.fingerprint
    labels = a.model.label(pool.rows)
    table = agreement.cross_table(
        labels, labels if match else b.model.label(pool.rows), pool.weights, shape
    )
    # Ids mean nothing across seeds, so each row carries its cluster's score to the audited model.
    members = agreement.cross_table(audited, labels, pool.weights, shape)
    with np.errstate(invalid="ignore"):  # an empty cluster has no score
        jaccard = members @ agreement.jaccard_table(table).max(axis=1) / members.sum(axis=1)
    if unseen is not None and not a.model.is_rounded:
        # In many columns, a row that both samples hold pulls both centres towards itself.
        both = (fit.model.label(unseen.rows) for fit in (a, b))
        table = agreement.cross_table(next(both), next(both), unseen.weights, shape)
    _, costs, gains_kept = zip(*map(ordinary.score, (a, b)[match:]), strict=True)
    return Trial(
        seed=settings.seed,
        match=match,
        confirmed=confirmed,
        stage=parting_stage(a, b),
        cost=float(np.mean(costs)),
        same_id=agreement.same_id_share(table),
        ari=agreement.adjusted_rand(table),
        jaccard=jaccard,
        gain_kept=mean_if_known(gains_kept),
    )
