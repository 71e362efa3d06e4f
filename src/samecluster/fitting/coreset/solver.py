"""The built-in oracle for powers: greedy Dᵖ seeding and descent, with the same bits everywhere."""

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.exact.distances import nearest, pairwise
from samecluster.exact.elementary import power
from samecluster.exact.linalg import total
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.constants.coreset import CORESET
from samecluster.fitting.coreset.pooling import group_sums
from samecluster.model.coreset import Coreset
from samecluster.model.settings import Settings
from samecluster.passes.tally import power_mean

_TINY = 1e-280
_SETTLED = 1e-5  # a step that gains less than this share of the cost is the last


def pick(odds: Floats, uniforms: Floats) -> Ints:
    """Indices drawn in proportion to `odds`."""
    running = np.add.accumulate(odds)
    return np.asarray(np.searchsorted(running[:-1], uniforms * running[-1]))


def _seeds(coreset: Coreset, exponent: float, uniforms: Floats) -> Floats:
    points, weights = coreset.points, coreset.weights
    chosen = [pick(weights, uniforms[0])[0]]
    squared = pairwise(points, points[chosen])[:, 0]
    for draws in uniforms[1:]:
        unit = max(float(squared.max()), _TINY)
        candidates = pick(weights * power(squared / unit, exponent / 2), draws)
        after = np.minimum(pairwise(points, points[candidates]), squared[:, None])
        best = int(total(weights[:, None] * power(after / unit, exponent / 2)).argmin())
        chosen.append(candidates[best])
        squared = after[:, best]
    return points[chosen]


def _descend(
    coreset: Coreset, centers: Floats, exponent: float, steps: int
) -> tuple[float, Floats]:
    """Lloyd's steps for p = 2, Weiszfeld's below, and damped ones above."""
    points, weights = coreset.points, coreset.weights
    best, last, smoothing = (np.inf, centers), np.inf, 1.0
    for _ in range(steps):
        labels, squared = nearest(points, centers)
        mean_square = power_mean(squared, weights, exponent)
        if mean_square < best[0]:
            best = mean_square, centers
        if abs(last - mean_square) <= _SETTLED * mean_square:
            break
        last, smoothing = mean_square, smoothing / 4
        # Seeds sit on points, where the pull is infinite below p = 2; smoothing lets them leave.
        softened = squared + max(smoothing * mean_square, _TINY)
        pulls = weights * power(softened / softened.max(), exponent / 2 - 1)
        terms = np.column_stack([(points - centers[labels]) * pulls[:, None], pulls])
        sums = group_sums(labels.astype(np.int64), terms, len(centers))
        centers = centers + sums[:, :-1] / np.maximum(sums[:, -1:], _TINY) / max(1, exponent - 1)
    return best


def solve_weighted(coreset: Coreset, settings: Settings) -> Floats:
    """The best centres of several starts. With at most k points, those points, repeated."""
    k = settings.n_clusters
    if len(coreset) <= k:
        return coreset.points[np.arange(k) % len(coreset)]
    random = SharedRandom(settings.seed, "solver")
    steps = round(CORESET.steps * min(max(1.0, settings.power - 1), CORESET.max_step_factor))
    found = [
        _descend(coreset, _seeds(coreset, settings.power, draws), settings.power, steps)
        for draws in random.uniform((CORESET.starts, k, CORESET.seed_trials))
    ]
    return min(found, key=lambda result: result[0])[1]
