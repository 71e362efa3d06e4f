"""K-means with many numbers in its centres: search a subsample, then take steps on all rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.distances import nearest
from samecluster.exact.linalg import dot, total
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.screening import Screen
from samecluster.fitting import constants
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import Problem
from samecluster.fitting.search.breathing import WholePoints, breathe, seeds
from samecluster.fitting.search.ordering import canonical_order
from samecluster.model.objectives import K_MEANS
from samecluster.model.settings import Settings
from samecluster.passes.blanks import completed
from samecluster.passes.clusters import ByNearest, resolution, sums_by, wide_tally
from samecluster.passes.subsample import subsample
from samecluster.passes.tally import Data, Tally, tally

_ORDERED_COLUMNS = 256  # more would add time, and no stability


@dataclass(frozen=True)
class Parts:
    """A partition of the rows."""

    masses: Floats
    means: Floats
    variances: Floats

    @classmethod
    def of(cls, sums: tuple[Floats, Floats, Floats], fallback: Floats) -> "Parts":
        weights, means, variances = sums
        return cls(
            weights / total(weights), np.where(weights[:, None] > 0, means, fallback), variances
        )

    @property
    def cost(self) -> float:
        return dot(self.masses, total(self.variances, axis=1))

    @property
    def variance(self) -> float:
        """The cost of one cluster."""
        offsets = self.means - total(self.means * self.masses[:, None])
        return self.cost + dot(self.masses, total(offsets * offsets, axis=1))

    def length(self, move: Floats) -> float:
        """What moving the means costs."""
        return dot(self.masses, total(move * move, axis=1))


@dataclass(frozen=True)
class WideEnd:
    """Where a search on wide rows ended."""

    parts: Parts
    last_move: Floats
    n_iter: int
    disagreement: Callable[[], float] = lambda: 0.0  # the cost of moving to a second search's end
    keeps_empty: bool = False  # whether rounding leaves a centre with no rows where it is
    trace: dict[str, str] = field(default_factory=dict)

    @property
    def centers(self) -> Floats:
        return self.parts.means

    @property
    def mean_square(self) -> float:
        return self.parts.cost


def lloyd_step(data: Data, centers: Floats, squares: bool = True) -> Parts:
    return Parts.of(sums_by(data, ByNearest(Screen(centers)), len(centers), squares), centers)


def _in_order(centers: Floats, random: SharedRandom) -> Floats:
    """Canonical ids, found on shared signed sums of the columns if those are many."""
    k, d = centers.shape
    signed = np.zeros((k, -(-d // _ORDERED_COLUMNS) * _ORDERED_COLUMNS))
    signed[:, :d] = centers * random.at("signs").signs(d)
    folded = total(signed.reshape(k, -1, _ORDERED_COLUMNS), axis=1)[:, :d]
    return centers[canonical_order(folded, random)]


def is_wide(settings: Settings, data: Data) -> bool:
    numbers = settings.n_clusters * len(data.low)
    return settings.goal == K_MEANS and numbers > constants.MOST_CELL_NUMBERS


def quick_tally(data: Data, points: Floats, settings: Settings, smoothing: float = 0.0) -> Tally:
    """`tally`, by the sums for wide rows where those are quicker and fine enough."""
    if is_wide(settings, data):
        found = wide_tally(data, points)
        if resolution(data) <= constants.WIDE_PRECISION * found.mean_square:
            return found
    return tally(data, points, settings.power, smoothing)


def tally_around(data: Data, points: Floats, settings: Settings, smoothing: float = 0.0) -> Tally:
    """The sums of each cluster of `points`. A skipped blank counts as an offset of zero."""
    whole = completed(data, points) if settings.skips_blanks else data
    return quick_tally(whole, points, settings, smoothing)


def search_wide(prepared: Prepared, problem: Problem) -> WideEnd | None:
    """None if the numbers are few, or if the clusters are too tight for these sums."""
    if not is_wide(prepared.settings, prepared.data):
        return None
    settings, random, data = problem.settings, problem.random, problem.data
    k, d = settings.n_clusters, len(data.low)
    values = int(np.clip(constants.SUBSAMPLE_VALUES * np.sqrt(k), *constants.SUBSAMPLE_LIMITS))
    key = random.at("subsample").key
    kept = subsample(data.source, constants.SUBSAMPLE_ROWS, max(values, 2 * k * d), key)
    summary = WholePoints(kept.rows, kept.weights, settings.is_spherical)
    del kept

    def search(start: int) -> tuple[Floats, float]:
        own = random.at("start", start)
        return summary.restored(breathe(summary, seeds(summary, k, own), own.at("breathing")))

    means, cost = min(map(search, range(settings.n_init or 1)), key=lambda found: found[1])
    if resolution(data) > constants.WIDE_PRECISION * cost:
        return None
    means = first = _in_order(means, random.at("order"))
    epsilon_share = DIRECT.epsilon_share(settings.epsilon)
    most, taken = settings.max_iter or round(constants.WIDE_STEPS / np.sqrt(epsilon_share)), 1
    while taken < most:
        before, means = means, lloyd_step(data, prepared.directions(means), squares=False).means
        taken += 1
        if np.array_equal(before, means):
            break
    parts = lloyd_step(data, prepared.directions(means))

    def disagreement() -> float:
        other = search(-1)[0]
        return parts.length(other[nearest(first, other)[0]] - first)

    return WideEnd(parts, parts.means - means, taken, disagreement)
