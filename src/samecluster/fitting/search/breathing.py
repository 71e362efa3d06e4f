"""K-means on a summary held in memory: D² seeds, Lloyd steps, and breathing (Fritzke, 2020).

Coordinates are whole numbers, small enough that every product and sum is exact. BLAS then gives
the same bits in any order, and so does a sparse product.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from samecluster.arrays import Floats, Ints, Labels, Matrix, is_sparse
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.linalg import dot, matmul
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.screening import squared_lengths, two_best
from samecluster.exact.sparse import dense, flat, unit_rows, with_values
from samecluster.fitting import constants
from samecluster.fitting.coreset.solver import pick
from samecluster.model.settings import Settings

_LONGEST = float(1 << 24)  # of a row, so that a score stays under 2⁵³
_ROUGH = float(1 << 16)  # the largest coordinate while that length is measured
_SCORES_AT_ONCE = 1 << 19
_MEDIAN_ROWS = 255
_SPLIT_REACH = 0.05  # of a cluster's radius: enough to set its halves apart
_SETTLED = 1e-4  # a step that saves less than this share of the cost is the last


@compiled
def _weighted_sums(
    values: Floats, columns: Labels, starts: Ints, weights: Floats, labels: Labels, out: Floats
) -> None:
    for i in range(len(labels)):
        row, sums, weight = values[starts[i] : starts[i + 1]], out[labels[i]], weights[i]
        if len(columns):
            for place in range(len(row)):
                sums[columns[starts[i] + place]] += weight * row[place]
        else:
            for place in range(len(row)):
                sums[place] += weight * row[place]


def _whole(rows: Matrix, scaling: float) -> Matrix:
    return (
        with_values(rows, np.rint(rows.data * scaling))
        if is_sparse(rows)
        else np.rint(rows * scaling)
    )


@dataclass(frozen=True)
class Assignment:
    centers: Floats
    labels: Labels
    nearest: Floats  # each row's squared distance to its centre
    second: Floats  # and to the next one
    cost: float


class WholePoints:
    """Weighted points, moved and stretched onto whole numbers."""

    def __init__(self, rows: Matrix, weights: Floats, is_spherical: bool = False) -> None:
        self.weights, self.is_spherical = weights / weights.max(), is_spherical
        self.origin = np.zeros(rows.shape[1])
        if not is_spherical:
            first = rows[:_MEDIAN_ROWS]
            # A column that is mostly zero has the median zero, so sparse rows stay sparse.
            filled = np.flatnonzero(2 * (first != 0).sum(axis=0) > first.shape[0])
            self.origin[filled] = np.median(dense(first[:, filled]), axis=0)
            rows = rows - (
                sparse.csr_array(np.ones((len(weights), 1))) @ sparse.csr_array(self.origin[None])
                if is_sparse(rows)
                else self.origin
            )
        rough = _ROUGH / max(float(rows.max()), -float(rows.min()), 1e-280)
        longest = max(float(np.sqrt(squared_lengths(_whole(rows, rough)).max())), 1.0)
        self.scaling = rough * (_LONGEST / longest)
        self.rows = _whole(rows, self.scaling)
        self.lengths = squared_lengths(self.rows)

    @cached_property
    def _flat(self) -> tuple[Floats, Labels, Ints]:
        return flat(self.rows)

    def steps_allowed(self, k: int) -> int:
        stored = int((self.rows != 0).sum())
        work = stored * (k + 20) + 8 * k * len(self.weights)
        return int(np.clip(constants.SEARCH_WORK / work, *constants.SEARCH_STEPS))

    def whole(self, centers: Floats) -> Floats:
        return np.rint((centers - self.origin) * self.scaling)

    def restored(self, found: Assignment) -> tuple[Floats, float]:
        """The means of the clusters, and the mean cost, in the units of the rows."""
        cost = (
            found.cost / dot(self.weights, np.ones(len(self.weights))) / self.scaling / self.scaling
        )
        return self.origin + self._means(found) / self.scaling, cost

    def assign(self, centers: Floats) -> Assignment:
        if self.is_spherical:
            centers = unit_rows(centers) * self.scaling
        centers, count = np.rint(centers), len(self.weights)
        norms, transposed = squared_lengths(centers), np.ascontiguousarray(centers.T)
        labels, scores = np.empty(count, np.int32), []
        size = max(256, _SCORES_AT_ONCE // len(centers))
        for start in range(0, count, size):
            rows = self.rows if size >= count else self.rows[start : start + size]
            scores.append(np.empty((2, rows.shape[0])))
            two_best(frozen(rows @ transposed), norms, labels[start : start + size], scores[-1])
        nearest, second = np.hstack(scores) + self.lengths
        return Assignment(centers, labels, nearest, second, dot(self.weights, nearest))

    def by_cluster(self, found: Assignment, values: Floats | float) -> Floats:
        sums = np.bincount(found.labels, self.weights * values, len(found.centers))
        return np.asarray(sums, dtype=np.float64)

    def _means(self, found: Assignment) -> Floats:
        sums, masses = np.zeros_like(found.centers), self.by_cluster(found, 1.0)[:, None]
        _weighted_sums(*self._flat, frozen(self.weights), frozen(found.labels), sums)
        return np.where(masses > 0, sums / np.where(masses > 0, masses, 1.0), found.centers)

    def lloyd(self, centers: Floats, steps: int) -> Assignment:
        found = self.assign(centers)
        for _ in range(steps):
            before, found = found, self.assign(self._means(found))
            if before.cost - found.cost <= _SETTLED * found.cost:
                break
        return found


def seeds(summary: WholePoints, k: int, random: SharedRandom) -> Floats:
    """Rows drawn by squared distance: the best of a few while they are few, then in batches."""
    rows, weights = summary.rows, summary.weights
    chosen = pick(weights, random.uniform(1))
    nearest = summary.assign(dense(rows[chosen])).nearest
    while len(chosen) < k:
        count = min(max(1, len(chosen) // constants.SEED_ONE_IN), k - len(chosen))
        draws = random.at(len(chosen)).uniform(constants.SEED_TRIALS if count == 1 else count)
        new = np.unique(pick(weights * nearest, draws))
        if count == 1:
            squared = (
                summary.lengths[:, None] + summary.lengths[new] - 2 * (rows @ dense(rows[new]).T)
            )
            new = new[[matmul(weights[None], np.minimum(squared, nearest[:, None])).argmin()]]
        chosen = np.append(chosen, new)
        nearest = np.minimum(nearest, summary.assign(dense(rows[new])).nearest)
    return dense(rows[chosen])


def _breathe_in(
    summary: WholePoints, found: Assignment, count: int, random: SharedRandom
) -> Floats:
    """Split the clusters with the most cost, along shared directions."""
    costs, centers = summary.by_cluster(found, found.nearest), found.centers.copy()
    chosen = np.argsort(-costs, kind="stable")[:count]
    squares = costs[chosen] / np.maximum(summary.by_cluster(found, 1.0)[chosen], 1e-300)
    reach = _SPLIT_REACH * np.sqrt(squares / centers.shape[1])[:, None]
    offsets = reach * (2 * random.uniform((count, centers.shape[1])) - 1)
    centers[chosen] -= offsets
    return np.vstack([centers, found.centers[chosen] + offsets])


def _breathe_out(summary: WholePoints, found: Assignment, count: int) -> Floats:
    """Drop the centres that save least. One that takes over another's rows has to stay."""
    centers, dropped, needed = found.centers, list[int](), set[int]()
    norms = squared_lengths(centers)
    for j in np.argsort(summary.by_cluster(found, found.second - found.nearest), kind="stable"):
        if len(dropped) == count:
            break
        if j not in needed:
            dropped.append(int(j))
            scores = norms - 2 * (centers @ centers[j])
            scores[dropped] = np.inf
            needed.add(int(scores.argmin()))
    return np.delete(centers, dropped, axis=0)


def breathe(summary: WholePoints, centers: Floats, random: SharedRandom) -> Assignment:
    """Add centres where the cost is, drop the least useful, and keep the change if it pays."""
    k, steps = len(centers), constants.BREATH_STEPS
    allowed = summary.steps_allowed(k)
    best = summary.lloyd(centers, min(allowed, 3 * steps))
    count, failures = max(1, round(k * constants.BREATH_SHARE)), 0
    for breath in range((allowed - 3 * steps) // (2 * steps + 2) if k > 1 else 0):
        grown = summary.lloyd(
            _breathe_in(summary, best, count + failures, random.at(breath)), steps
        )
        found = summary.lloyd(_breathe_out(summary, grown, count + failures), steps)
        if found.cost < best.cost * (1 - _SETTLED):
            best = found
        elif count > 1:
            count //= 2
        elif (failures := failures + 1) == min(constants.BREATH_FAILURES, k):
            break
    return best


def ordinary_centers(rows: Matrix, weights: Floats, settings: Settings, steps: int) -> Floats:
    """Those of one plain k-means run on rows without blanks."""
    points = WholePoints(rows, weights, settings.is_spherical)
    starts = seeds(points, settings.n_clusters, SharedRandom(settings.seed).at("ordinary"))
    return points.restored(points.lloyd(starts, steps))[0]
