"""Cluster ids that depend on where the centres lie, not on how they were found."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from samecluster.arrays import Floats, Ints
from samecluster.exact.linalg import matmul
from samecluster.exact.randomness import SharedRandom

_MAX_MATCHED = 512  # matching takes cubic time, and no sample replicates this many clusters


def canonical_order(centers: Floats, random: SharedRandom) -> Ints:
    """Match the centres to shared random directions, maximising the total inner product.

    Sorting along one direction swaps two ids whenever their projections cross. A matching
    changes only when a whole other assignment becomes better, which small moves rarely cause.
    """
    relative = centers - centers.min(axis=0)
    scores = matmul(random.normal(centers.shape), relative.T)
    if len(centers) > _MAX_MATCHED:
        return np.argsort(scores[0], kind="stable").astype(np.int64)
    return np.asarray(linear_sum_assignment(-scores)[1], dtype=np.int64)
