"""Round the means of a partition that has too many numbers for cells."""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.linalg import dot, mean, total
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding import trellis
from samecluster.exact.rounding.ladder import round_to_ladder
from samecluster.fitting import constants
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import Problem, digest
from samecluster.fitting.results import Rounded
from samecluster.fitting.rounding.shape import most_budget
from samecluster.fitting.rounding.steps import shared_steps
from samecluster.fitting.search.wide import Parts, WideEnd
from samecluster.model.sample import Risk
from samecluster.model.settings import Settings

_ROUNDED_AT_ONCE = 1 << 18  # numbers; it bounds the trellis's memory
_LEAST_NOISE = 0.01  # of the average, so that a tight cluster or an empty column has a step
_PLAINLY_LOST = 5.0  # expected flips, at which a second search would tell nothing more
_UNSETTLED = 30.0  # flips to report when two searches disagree


def rounding_budget(parts: Parts, settings: Settings) -> float:
    """The cost that rounding may add."""
    usual = DIRECT.rounding_share * min(settings.epsilon, 100.0)
    return min(usual, most_budget(settings, parts.variance, parts.cost)) * parts.cost


def round_means(parts: Parts, settings: Settings, random: SharedRandom) -> tuple[Floats, Floats]:
    """The means on a trellis lattice, and its steps. Noisy and light coordinates move furthest."""
    noise = np.sqrt(parts.variances + _LEAST_NOISE * mean(parts.variances.ravel()))
    masses = np.maximum(parts.masses, 1e-12)
    budget = max(rounding_budget(parts, settings), 1e-280)
    errors = np.sqrt(noise / masses[:, None] * (budget / max(float(total(noise.ravel())), 1e-280)))
    coarser = DIRECT.move_factor(settings.epsilon)
    errors = np.maximum(np.minimum(errors, constants.WIDE_MOVE * coarser * noise), 1e-140)
    steps = shared_steps(errors, False, random.at("ladder"))
    excess = np.sqrt(
        dot(masses, total(errors * errors, axis=1)) / dot(masses, total(steps * steps, axis=1))
    )
    steps *= (
        round_to_ladder(excess, constants.WIDE_STEP_RATIO, random.at("fine")) / trellis.RMS_ERROR
    )
    values, flat_steps = parts.means.ravel(), steps.ravel()
    stretches = (slice(i, i + _ROUNDED_AT_ONCE) for i in range(0, len(values), _ROUNDED_AT_ONCE))
    rounded = [
        trellis.round_to_trellis(values[part], flat_steps[part], random.at("code", part.start))
        for part in stretches
    ]
    return np.concatenate(rounded).reshape(steps.shape), steps


def wide_risk(problem: Problem, parts: Parts, steps: Floats, last_move: Floats) -> Risk:
    """Sampling noise in the means, and whatever the last step shows was left unsettled."""
    errors, rows = steps * trellis.RMS_ERROR, problem.effective_rows
    noise = 2 * parts.variances / np.maximum(parts.masses * rows, 1.0)[:, None]
    rate = 1.1 * (steps.size / 400) ** 0.45  # the lattice's measured misses per RMS error moved
    rounding, other = (rate * float(np.sqrt((x / errors**2).sum())) for x in (noise, last_move**2))
    return Risk(rows, rounding, other + float(np.exp(-parts.masses * rows).sum()))


def round_wide(prepared: Prepared, end: WideEnd) -> Rounded:
    problem, parts = prepared.problem(), end.parts
    centers, steps = round_means(parts, problem.settings, problem.random)
    if end.keeps_empty:
        centers = np.where(parts.masses[:, None] > 0, centers, parts.means)
    risk = wide_risk(problem, parts, steps, end.last_move)
    is_in_doubt = problem.options.estimate_rho and risk.rounding + risk.other < _PLAINLY_LOST
    if is_in_doubt and end.disagreement() > rounding_budget(parts, problem.settings):
        risk = replace(risk, other=risk.other + _UNSETTLED)
    trace = {"ladder": digest(steps), "rounding": digest(centers)}
    return Rounded(prepared.model(centers), risk, trace)
