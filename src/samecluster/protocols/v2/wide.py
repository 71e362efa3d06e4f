"""K-means with many numbers in its centres: search a subsample, then take steps on all rows."""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.distances import nearest
from samecluster.exact.linalg import dot, mean, total
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding import trellis
from samecluster.exact.rounding.ladder import round_to_ladder
from samecluster.exact.screening import Screen
from samecluster.model.sample import Risk
from samecluster.model.settings import Settings
from samecluster.passes.clusters import ByNearest, resolution, sums_by
from samecluster.passes.subsample import subsample
from samecluster.passes.tally import Data
from samecluster.protocols.v1.direct.snapping import shared_steps
from samecluster.protocols.v1.ordering import canonical_order
from samecluster.protocols.v1.problem import Problem, Solution, digest
from samecluster.protocols.v2 import constants
from samecluster.protocols.v2.breathing import Summary, breathe, seeds
from samecluster.protocols.v2.preparation import Setup
from samecluster.protocols.v2.search import most_budget

_ROUNDED_AT_ONCE = 1 << 18  # numbers; it bounds the trellis's memory
_LEAST_NOISE = 0.01  # of the average, so that a tight cluster or an empty column has a step
_ORDERED_COLUMNS = 256  # more would add time, and no stability
_PLAINLY_LOST = 5.0  # expected flips, at which a second search would tell nothing more
_UNSETTLED = 30.0  # flips to report when two searches disagree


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


def lloyd_step(data: Data, centers: Floats, squares: bool = True) -> Parts:
    return Parts.of(sums_by(data, ByNearest(Screen(centers)), len(centers), squares), centers)


def rounding_budget(parts: Parts, settings: Settings) -> float:
    """The cost that rounding may add."""
    usual = settings.constants.direct.rounding_share * min(settings.epsilon, 100.0)
    return min(usual, most_budget(settings, parts.variance, parts.cost)) * parts.cost


def round_means(parts: Parts, settings: Settings, random: SharedRandom) -> tuple[Floats, Floats]:
    """The means on a trellis lattice, and its steps. Noisy and light coordinates move furthest."""
    noise = np.sqrt(parts.variances + _LEAST_NOISE * mean(parts.variances.ravel()))
    masses = np.maximum(parts.masses, 1e-12)
    budget = max(rounding_budget(parts, settings), 1e-280)
    errors = np.sqrt(noise / masses[:, None] * (budget / max(float(total(noise.ravel())), 1e-280)))
    coarser = np.sqrt(np.clip(settings.epsilon / settings.constants.direct.base_epsilon, 1, 100))
    errors = np.maximum(np.minimum(errors, constants.WIDE_MOVE * coarser * noise), 1e-140)
    steps = shared_steps(errors, False, settings.constants.direct, random.at("ladder"))
    excess = np.sqrt(
        dot(masses, total(errors * errors, axis=1)) / dot(masses, total(steps * steps, axis=1))
    )
    steps *= (
        round_to_ladder(excess, constants.WIDE_STEP_RATIO, random.at("fine")) / trellis.RMS_ERROR
    )
    values, flat_steps = parts.means.ravel(), steps.ravel()
    rounded = [
        trellis.round_to_trellis(values[part], flat_steps[part], random.at("code", part.start))
        for part in (
            slice(i, i + _ROUNDED_AT_ONCE) for i in range(0, len(values), _ROUNDED_AT_ONCE)
        )
    ]
    return np.concatenate(rounded).reshape(steps.shape), steps


def _in_order(centers: Floats, random: SharedRandom) -> Floats:
    """Canonical ids, found on shared signed sums of the columns if those are many."""
    k, d = centers.shape
    signed = np.zeros((k, -(-d // _ORDERED_COLUMNS) * _ORDERED_COLUMNS))
    signed[:, :d] = centers * random.at("signs").signs(d)
    folded = total(signed.reshape(k, -1, _ORDERED_COLUMNS), axis=1)[:, :d]
    return centers[canonical_order(folded, random)]


def wide_risk(problem: Problem, parts: Parts, steps: Floats, last_move: Floats) -> Risk:
    """Sampling noise in the means, and whatever the last step shows was left unsettled."""
    errors, rows = steps * trellis.RMS_ERROR, problem.effective_rows
    noise = 2 * parts.variances / np.maximum(parts.masses * rows, 1.0)[:, None]
    rate = 1.1 * (steps.size / 400) ** 0.45  # the lattice's measured misses per RMS error moved
    rounding, other = (rate * float(np.sqrt((x / errors**2).sum())) for x in (noise, last_move**2))
    return Risk(rows, rounding, other + float(np.exp(-parts.masses * rows).sum()))


def solve_wide(setup: Setup, problem: Problem) -> tuple[Solution, int] | None:
    """The solution and its Lloyd steps; None if the clusters are too tight for these sums."""
    settings, random, data = problem.settings, problem.random, problem.data
    k, d = settings.n_clusters, len(data.low)
    values = int(np.clip(constants.SUBSAMPLE_VALUES * np.sqrt(k), *constants.SUBSAMPLE_LIMITS))
    key = random.at("subsample").key
    kept = subsample(data.source, constants.SUBSAMPLE_ROWS, max(values, 2 * k * d), key)
    summary = Summary(kept.rows, kept.weights, settings.is_spherical)
    del kept

    def search(start: int) -> tuple[Floats, float]:
        own = random.at("start", start)
        return summary.restored(breathe(summary, seeds(summary, k, own), own.at("breathing")))

    means, cost = min(map(search, range(settings.n_init or 1)), key=lambda found: found[1])
    if resolution(data) > constants.WIDE_PRECISION * cost:
        return None
    means = first = _in_order(means, random.at("order"))
    tightness = np.clip(settings.epsilon / settings.constants.direct.base_epsilon, 0.02, 1.0)
    most, taken = settings.max_iter or round(constants.WIDE_STEPS / np.sqrt(tightness)), 1
    while taken < most:
        before, means = means, lloyd_step(data, setup.directions(means), squares=False).means
        taken += 1
        if np.array_equal(before, means):
            break
    parts = lloyd_step(data, setup.directions(means))
    if settings.epsilon == 0:
        return Solution(parts.means, parts.means, parts.cost), taken
    centers, steps = round_means(parts, settings, random)
    risk = wide_risk(problem, parts, steps, parts.means - means)
    if problem.options.estimate_rho and risk.rounding + risk.other < _PLAINLY_LOST:
        other = search(-1)[0]
        if parts.length(other[nearest(first, other)[0]] - first) > rounding_budget(parts, settings):
            risk = replace(risk, other=risk.other + _UNSETTLED)
    trace = {"ladder": digest(steps), "rounding": digest(centers)}
    return Solution(centers, parts.means, parts.cost, trace, risk), taken
