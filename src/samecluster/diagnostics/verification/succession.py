"""Which cluster of a refit takes each old id. A name goes only with the rows that it named."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from samecluster.arrays import Floats, Ints, Labels
from samecluster.diagnostics.measures.agreement import cross_table
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.recurrence import ABSENT
from samecluster.exact.distances import pairwise
from samecluster.model.distance import Distance
from samecluster.model.ordering import match_centers
from samecluster.model.sample import FittedModel

_INHERITED = 0.4  # of a successor's rows; short of half, so that one of two merged clusters stays
VACANT = -1


@dataclass(frozen=True, eq=False)
class Succession:
    order: Ints  # for each id, its cluster in the refit, or `VACANT` if it keeps its old centre
    survivors: tuple[int, ...]  # the ids whose clusters are those that they were

    @property
    def vacant(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.order == VACANT).tolist())

    @property
    def added(self) -> tuple[int, ...]:
        return tuple(sorted(set(range(len(self.order))) - {*self.survivors, *self.vacant}))

    def names(self, old: tuple[str, ...] | None) -> tuple[str, ...] | None:
        """A new cluster is called by its id until the user names it."""
        if old is None:
            return None
        names = [*old, *[""] * (len(self.order) - len(old))]
        for j in self.added:
            names[j] = f"cluster {j}"
            while names[j] in old:
                names[j] = f"new {names[j]}"
        return tuple(names)


def _heirs(old: FittedModel, pool: Pool, labels: Labels, means: Floats) -> dict[int, int]:
    """A successor holds rows that the old cluster would have had, and lies near it.

    Near means within half the way to the next old centre, or with rows that are mostly not far.
    """
    points = old.model.points
    shape = len(points), len(means)
    own, squared = old.model.nearest(pool.rows)
    table = cross_table(own, labels, pool.weights, shape)
    moves = np.sqrt(pairwise(points, means))
    gaps = np.sqrt(np.min(pairwise(points, points) + np.diag(np.full(len(points), np.inf)), axis=1))
    if old.record is None:
        is_usual = moves < recorded_distance(old)
    else:
        far = cross_table(own, labels, pool.weights * old.beyond(own, squared), shape)
        is_usual = far < table / 2
    is_near = is_usual | (moves < gaps[:, None] / 2)
    claims = table * is_near * (table >= _INHERITED * table.sum(axis=0))
    pairs = zip(*linear_sum_assignment(claims, maximize=True), strict=True)
    return {int(j): int(heir) for j, heir in pairs if claims[j, heir] > 0}


def succession(
    old: FittedModel, pool: Pool, labels: Labels, n_refitted: int, may_grow: bool
) -> Succession:
    """`labels` are the refit's, for the rows of `pool`, which are in the units of `old`.

    An id without a successor stays vacant if the refit has too few clusters to fill it, or if the
    model `may_grow` and its old centre would draw almost no rows. Otherwise it is used again.
    """
    space = old.model.space
    points = old.model.points
    placed = space.apply(pool.rows)
    anywhere = Distance(space, np.repeat(points[:1], n_refitted, axis=0))
    means = anywhere.means(placed, pool.weights, labels)
    heirs = _heirs(old, pool, labels, means)
    ended = np.setdiff1d(np.arange(len(points)), list(heirs)).astype(np.int64)
    arrived = np.setdiff1d(np.arange(n_refitted), list(heirs.values())).astype(np.int64)

    beside = Distance(space, np.vstack([means, points[ended]])).nearest(placed)[0]
    drawn = np.bincount(beside, pool.weights, n_refitted + len(ended))[n_refitted:]
    shares = old.sample.cluster_sizes / old.sample.cluster_sizes.sum()
    is_retired = np.isin(ended, old.retired)
    is_gone = is_retired | (drawn / pool.weights.sum() <= ABSENT * shares[ended])
    n_vacant = max(len(points) - n_refitted, int(is_gone.sum()) if may_grow else 0)
    reused = np.sort(ended[np.lexsort((drawn, ~is_gone, ~is_retired))][n_vacant:])

    order = np.full(len(points), VACANT)
    order[list(heirs)] = list(heirs.values())
    if len(reused):
        places, chosen = match_centers(points[reused], means[arrived])
        order[reused[places]] = arrived[chosen]
    last = np.setdiff1d(arrived, order)
    sizes = np.bincount(labels, pool.weights, n_refitted)
    order = np.concatenate([order, last[np.argsort(-sizes[last], kind="stable")]])
    return Succession(order, tuple(sorted(heirs)))
