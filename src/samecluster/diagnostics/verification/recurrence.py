"""A verdict on each cluster of a model: does it recur in new rows, has it moved, or is it gone?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.diagnostics.measures.agreement import cross_table, jaccard_table
from samecluster.diagnostics.measures.intervals import wilson
from samecluster.diagnostics.measures.separation import separation
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.exact.screening import squared_lengths
from samecluster.exact.sparse import dense, membership
from samecluster.fitting.fit import fit_quietly
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings

Status = Literal["recurs", "moved", "shrank", "absent", "retired", "too few rows to tell"]

ABSENT = 0.2  # of its recorded share, with both intervals against it
_STRAYS = 0.4  # of the way to the next cluster: about where the mean of its strays lies
_SHRUNK = 0.5  # of its recorded share
_ABSENT_UNRECORDED = 0.02  # of an equal share, for centres that came without their sizes
_MOVED = 0.25  # of the cluster's RMS radius, beyond the interval
_LEAST_ROWS = 3
RETURNED = 0.1  # of an equal share, beyond twice the strays that a retired centre drew


@dataclass(frozen=True, eq=False)
class ClusterVerdict:
    """One cluster on the new rows. Intervals are at 95%, and conditional on the rows seen.

    Attributes
    ----------
    cluster : int
        Its id.
    name : str or None
        Its name.
    status : {"recurs", "moved", "shrank", "absent", "retired", "too few rows to tell"}
        What became of it. Any cut of featureless rows recurs too.
    separated : bool or None
        Whether the density falls towards each neighbour. None if the rows cannot tell, or are
        those of the fit.
    recorded_share, share : float
        Its share of the rows at the fit, and here.
    share_interval : (float, float)
        The interval of that share.
    shift : float
        How far its mean moved, in its own RMS radius.
    shift_interval : (float, float)
        The interval of that shift.
    """

    cluster: int
    name: str | None
    status: Status
    separated: bool | None
    recorded_share: float
    share: float
    share_interval: tuple[float, float]
    shift: float
    shift_interval: tuple[float, float]

    def cells(self) -> tuple[str, ...]:
        """Its label, status, share then and now, and shift, as a table shows them."""
        low, high = self.share_interval
        least, most = self.shift_interval
        return (
            f"{self.cluster} {self.name or ''}".strip(),
            self.status,
            "unknown" if np.isnan(self.recorded_share) else f"{self.recorded_share:.1%}",
            f"{self.share:.1%} ({low:.1%} to {high:.1%})",
            "" if np.isnan(self.shift) else f"{self.shift:.2f} ({least:.2f} to {most:.2f})",
        )


def means_by(rows: Matrix, labels: Labels, weights: Floats, k: int) -> Floats:
    members = membership(labels, weights, k)
    return np.asarray(dense(members @ rows) / np.maximum(members.sum(axis=1), 1e-300)[:, None])


def _mean_points_now(model: Model, pool: Pool, labels: Labels, placed_means: Floats) -> Floats:
    """Measured as the recorded ones were: plain means of the known values, then placed."""
    if not (model.layout.transforms or model.space.allows_blanks):
        return placed_means
    rows = model.layout.with_indicators(dense(model.space.clip(pool.rows)))
    k = len(placed_means)
    known = means_by(1.0 * ~np.isnan(rows), labels, pool.weights, k)
    means = means_by(np.nan_to_num(rows), labels, pool.weights, k) / np.maximum(known, 1e-300)
    return model.space.place(np.where(known > 0, means, model.centers))


def _mean_noise(
    pool: Pool, in_space: Matrix, member: Floats, mean: Floats, squared: Floats
) -> float:
    """The squared error of one cluster's mean, summed over the columns."""
    shares = pool.weights * member / (pool.weights @ member)
    alone = float((shares * shares / pool.counts) @ squared)
    if pool.groups is None:
        return alone
    groups = np.unique(pool.groups, return_inverse=True)[1].astype(np.int32)
    n = pool.n_units
    pulls = (means_by(in_space, groups, shares, n) - mean) * np.bincount(groups, shares, n)[:, None]
    return max(alone, float(np.square(pulls).sum()) * n / max(n - 1, 1))


def still_retired(fitted: FittedModel, labels: Labels, weights: Floats) -> list[int]:
    """The retired clusters whose rows have not come back."""
    sizes = fitted.sample.cluster_sizes
    shares = np.bincount(labels, weights, len(sizes)) / weights.sum()
    limits = 2 * sizes / sizes.sum() + RETURNED / len(sizes)
    return [j for j in fitted.retired if shares[j] < limits[j]]


def squared_gap(points: Floats, own: int) -> float:
    """From one of them to the next."""
    return float(np.delete(squared_lengths(points - points[own]), own).min(initial=np.inf))


def _share_kept(fitted: FittedModel, cluster: int, most: float, effect: float, z: float) -> float:
    """The most of its recorded share that a cluster may still have.

    `most` is the upper end of its share now, and `effect` that share's design effect.
    """
    sample = fitted.sample
    points = fitted.model.points
    recorded = float(sample.shares[cluster])
    if np.isnan(recorded):
        is_copy = (points[:cluster] == points[cluster]).all(axis=1).any()
        return float(is_copy or most >= _ABSENT_UNRECORDED / len(points))
    least = wilson(recorded, max(sample.effective_rows / effect, 1.0), z)[0]
    return most / least if least > 0 else np.inf


def cluster_verdicts(
    fitted: FittedModel, pool: Pool, sizes: Floats, is_new: bool
) -> tuple[ClusterVerdict, ...]:
    """`sizes` are the clusters' on all of the rows that the pool stands for."""
    model = fitted.model
    sample = fitted.sample
    z = pool.critical(0.025)
    labels, squared = model.nearest(pool.rows)
    in_space = model.space.apply(pool.rows)
    then = model.space.place(sample.cluster_means)
    means = model.distance.means(in_space, pool.weights, labels)
    in_space = model.distance.completed(in_space, labels)
    moves = np.sqrt(squared_lengths(_mean_points_now(model, pool, labels, means) - then))
    if sample.explained is not None:  # a twin's own means are off by up to its rounding
        moves = np.maximum(moves - np.sqrt(squared_lengths(model.points - then)), 0.0)
    # From the mean, not the rounded centre; exact on average, which is all that is used.
    squared = np.maximum(squared - squared_lengths(means - model.points)[labels], 0.0)
    separated = separation(model, then, pool) if is_new else [None] * len(sizes)
    shares, recorded = (own / own.sum() for own in (sizes, sample.cluster_sizes))
    retired = still_retired(fitted, labels, pool.weights)
    found = []
    for j in range(len(sizes)):
        member = 1.0 * (labels == j)
        effect = pool.design_effect(member)
        rows = pool.source_rows / effect if member.any() else pool.source_groups or pool.source_rows
        interval = wilson(float(shares[j]), max(rows, 1.0), z)
        shift = margin = noise = np.nan
        status: Status = "too few rows to tell"
        if pool.counts @ member >= _LEAST_ROWS and pool.n_units > 1:
            radius = np.sqrt(np.average(squared, weights=pool.weights * member))
            noise = _mean_noise(pool, in_space, member, means[j], squared)
            noise *= 1 + np.nan_to_num(min(pool.source_rows, pool.draws) / sample.effective_rows)
            unit = max(radius, 1e-6 * np.sqrt(squared_lengths(then - then[j]).max()), 1e-150)
            shift = moves[j] / unit
            margin = z * np.sqrt(noise) / unit
            status = "moved" if shift - margin > _MOVED else "recurs"
        if j in retired:
            status = "retired"
        elif (kept := _share_kept(fitted, j, interval[1], effect, z)) < ABSENT:
            status = "absent"
        elif kept < 1 and shares[j] < _SHRUNK * recorded[j]:
            # Where clusters touch, a centre whose rows are gone still draws its neighbours' strays.
            way = np.sqrt(np.fmax(moves[j] ** 2 - noise, 0) / (squared_gap(then, j) or np.inf))
            status = "absent" if kept * (1 - way / _STRAYS) < ABSENT else "shrank"
        found.append(
            ClusterVerdict(
                j, fitted.names[j] if fitted.names else None, status, separated[j],
                float(recorded[j]), float(shares[j]), interval, float(shift),
                (float(np.maximum(shift - margin, 0.0)), float(shift + margin)),
            )
        )  # fmt: skip
    return tuple(found)


def held_out_separation(
    pool: Pool, audited: Labels, settings: Settings, options: Options
) -> tuple[bool | None, ...]:
    """Fit one half and test on the other. Each audited cluster takes its closest one's answer."""
    seen, unseen = (pool.with_counts(half) for half in pool.split(2, np.random.default_rng(0)))
    k = settings.n_clusters
    if min(seen.draws, unseen.draws) < k:
        return (None,) * k
    fit = fit_quietly(seen.source(options.n_jobs), settings, options)
    found = separation(fit.model, fit.model.space.place(fit.sample.cluster_means), unseen)
    overlap = jaccard_table(cross_table(audited, fit.model.label(pool.rows), pool.weights, (k, k)))
    return tuple(
        found[row.argmax()] if row.max() > 0.5 else found[row.argmax()] and None for row in overlap
    )
