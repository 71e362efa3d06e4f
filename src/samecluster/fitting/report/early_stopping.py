"""What a steady search gave up by stopping early, measured on the rows that are held."""

import warnings

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import DataWarning
from samecluster.exact.sparse import unit_rows
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.report.holding import few_rows
from samecluster.fitting.search.breathing import ordinary_centers
from samecluster.model.distance import Distance
from samecluster.passes.subsample import Subsample

_STEPPED_ROWS, _STEPPED_PER_CLUSTER, _FURTHER_STEPS = 3_000, 10, 3
_DOUBTFUL_EXCESS = 1.03
_LEAST_GAIN_KEPT = 0.9
_FAR_ROWS, _RIVAL_ROWS, _RIVAL_STEPS = 20, 1_000, 5


def excess_cost(prepared: Prepared, kept: Subsample, points: Floats) -> float:
    """The cost of these centres, over what a few more Lloyd steps would reach.

    Stopping early is this method's price, as rounding is the direct one's. `verify` allows for it.
    """
    most = max(_STEPPED_ROWS, _STEPPED_PER_CLUSTER * len(points))
    rows, weights = few_rows(kept.rows, kept.weights, most)
    distance = Distance(prepared.space, points)
    labels, first = distance.roughly_nearest(rows)
    for _ in range(_FURTHER_STEPS):
        distance = distance.to_means(rows, weights, labels)
        labels, last = distance.roughly_nearest(rows)
    if not weights @ last > 0:
        return 1.0
    flattery = 2 * len(points) / len(weights)  # centres fit a few rows better than they would all
    ratio = float(weights @ first / (weights @ last)) * (1 - flattery)
    if ratio > _DOUBTFUL_EXCESS:  # a few far rows of a skewed sample may have made all of it
        both = Distance(prepared.space, points), distance
        before, after = (kept.weights @ each.roughly_nearest(kept.rows)[1] for each in both)
        ratio = min(ratio, float(before / after))
    return round(max(ratio, 1.0), 3)


def warn_of_lost_gain(prepared: Prepared, kept: Subsample, points: Floats) -> None:
    """Compare with a plain fit to a few rows, judged on others, so that it errs towards silence.

    A few far rows can hold most of the gain, so the furthest are among both.
    """
    own, k = Distance(prepared.space, points), len(points)
    rows, weights = kept.rows, kept.weights
    if k == 1 or len(weights) < 4 * k:
        return
    labels, squared = own.roughly_nearest(rows)
    far = np.argsort(-squared * weights)[:_FAR_ROWS]
    halves = []
    for half in range(2):
        near = np.setdiff1d(np.arange(half, len(weights), 2), far)[: max(_RIVAL_ROWS, 4 * k)]
        growth = (weights.sum() - weights[far].sum()) / max(weights[near].sum(), 1e-300)
        halves.append((np.append(far, near), np.append(weights[far], growth * weights[near])))
    (fitted, fitted_weights), (judged, judged_weights) = halves
    whole = own.completed(rows[fitted], labels[fitted])
    rival = ordinary_centers(whole, fitted_weights, prepared.settings, _RIVAL_STEPS)
    mean = Distance(prepared.space, points[:1]).means(whole, fitted_weights, 0 * labels[fitted])
    if prepared.space.is_spherical:
        rival, mean = unit_rows(rival), unit_rows(mean)
    variance, best = (
        float(judged_weights @ Distance(prepared.space, each).roughly_nearest(rows[judged])[1])
        for each in (mean, rival)
    )
    gain, possible = max(variance - float(judged_weights @ squared[judged]), 0.0), variance - best
    if gain < _LEAST_GAIN_KEPT * possible:
        warnings.warn(
            f"The steady method keeps only about {gain / possible:.0%} of what an ordinary fit "
            "gains over one cluster, as when it misses a small far group. The default method puts "
            "the clustering first.",
            DataWarning,
            stacklevel=2,
        )
