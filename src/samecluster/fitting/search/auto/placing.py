"""Ids that follow from where the centres lie, whatever path led to them."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from samecluster.arrays import Floats, Ints
from samecluster.exact.linalg import matmul, mean
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.whole import row_dots
from samecluster.fitting.search.auto import constants
from samecluster.fitting.search.auto.points import Points


def matched(centers: Floats, others: Points, directions: Floats) -> Ints:
    """For each centre, a direction of its own that it lies along. An outlier counts as nearer."""
    offsets, reach = centers - others.mean, constants.FARTHEST * math.sqrt(others.variance)
    offsets *= reach / np.maximum(np.sqrt(row_dots(offsets, offsets)), reach)[:, None]
    return np.asarray(linear_sum_assignment(-matmul(offsets, directions.T))[1], dtype=np.int64)


def without_noise(centers: Floats, points: Points) -> Floats:
    """The centres, drawn to the mean in the columns that hardly part them. Many would add up."""
    offsets = centers - points.mean
    parting = mean(offsets * offsets) / (np.diag(points.covariance) + 1e-280)
    kept = np.minimum(parting / (constants.PARTING * parting.max() + 1e-280), 1.0)
    return np.asarray(centers - (1 - kept) * offsets)


def dominant_first(masses: Floats, seed: int) -> Ints:
    """An order in which a cluster with most of the rows has id 0.

    It lies at the mean, in no direction, so it would else take whichever id the others left.
    """
    order, heaviest = np.arange(len(masses)), int(masses.argmax())
    if masses[heaviest] > SharedRandom(seed).at("auto", "dominant").between(*constants.DOMINANT):
        order[[0, heaviest]] = heaviest, 0
    return order
