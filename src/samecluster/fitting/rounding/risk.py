"""Estimate the chance of a miss, by running the search again on cells with sampling noise added.

That measures the noise which the optimiser amplifies, and needs no pass over the rows. It is
sample state, so NumPy's generator and libm are good enough here.
"""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.linalg import total
from samecluster.fitting.problem import Problem
from samecluster.fitting.rounding.shape import ErrorShape
from samecluster.fitting.search.ordering import canonical_order
from samecluster.fitting.search.restarts.optimum import Optimum
from samecluster.fitting.search.restarts.soft import CellCost
from samecluster.fitting.search.restarts.starts import Restart
from samecluster.model.sample import Risk
from samecluster.passes.blanks import ByNearestKnown, known_sums
from samecluster.passes.cells import Cells

# Misses per RMS error moved. A tree code alone measures 0.56; the rest is its metric's own noise.
_TREE_RATE = 0.68
# Noise is simulated at no fewer rows than this times k²d/ε, where a miss is still unlikely enough
# for its chance to scale as 1/√rows.
_LINEAR_ROWS = 50
_MAX_MISS = 0.8  # one replicate that parts for good says little about how often that happens


def _resampled(cells: Cells, rows: float, rng: np.random.Generator) -> Cells:
    """The cells with the difference between two samples of `rows` added."""
    counts = cells.masses * rows / 2
    masses = rng.gamma(counts) + 1e-12 * counts
    errors = np.sqrt(cells.variances / np.maximum(counts, 1)[:, None])
    errors *= rng.normal(size=errors.shape) if errors.any() else 0
    return Cells(cells.points + errors, masses / masses.sum(), cells.variances)


def miss_rate(shape: ErrorShape) -> float:
    size = len(shape.sequence)
    if shape.factor.ndim == 2:
        return _TREE_RATE * max(1.0, (size / 80) ** 0.25)
    return 1.1 * float((size / 400) ** 0.45)


def _with_reach(risk: Risk, shape: ErrorShape) -> Risk:
    """The tree code's reach, fitted to measured confirmations."""
    if shape.factor.ndim == 1:
        return risk
    return replace(risk, reach=max(3.8, 26 / float(len(shape.sequence) ** 0.42)))


def estimate_risk(problem: Problem, optimum: Optimum, shape: ErrorShape) -> Risk:
    settings, cell_cost, search = problem.settings, optimum.cell_cost, optimum.search
    k, size = settings.n_clusters, optimum.centers.size
    rows = max(problem.effective_rows, _LINEAR_ROWS * k * size / settings.epsilon)
    rng = np.random.default_rng(problem.random.at("risk").key)
    rate = miss_rate(shape)

    def ordered(starts: list[Restart]) -> Floats:
        if search.keeps_ids:
            return np.array([start.centers for start in starts])
        order = problem.random.at("order")
        return np.array([start.centers[canonical_order(start.centers, order)] for start in starts])

    odds = search.odds(optimum.starts)
    chosen = search.choose(optimum.starts)
    own = ordered(optimum.starts)
    masses = optimum.clusters.masses[:, None]
    unit = np.sqrt(max(optimum.clusters.mean_square, 1e-240))

    def plain_length(moves: Floats) -> Floats:
        return np.asarray(np.sqrt((masses * np.square(moves / unit)).sum(axis=(-2, -1))))

    replicates = 3 if shape.factor.ndim == 2 else 1
    moves, penalty_changes = [], []
    for _ in range(replicates):
        starts = search.starts(
            CellCost(
                _resampled(cell_cost.cells, rows, rng), cell_cost.exponent, cell_cost.smoothing
            )
        )
        moves.append(ordered(starts) - own)
        penalty_changes.append(search.penalties(starts) - search.penalties(optimum.starts))

    # Only the chosen start has a metric. The others borrow its ratio to a plain length.
    lengths = plain_length(np.array(moves))
    in_errors = [shape.length(move[chosen]) for move in moves]
    per_length = rate * float(np.median(in_errors / np.maximum(lengths[:, chosen], 1e-300)))
    misses = -np.expm1(-per_length * lengths)
    smooth = np.minimum(misses, 2 * np.median(misses))
    rounding = float((smooth @ odds).mean())
    parted = float(((misses - smooth) @ odds).mean())

    apart = -np.expm1(-per_length * plain_length(own[:, None] - own))
    changes = np.array(penalty_changes)
    shifts = np.abs(changes[:, :, None] - changes[:, None, :]).mean(axis=0)
    choice = float(odds @ (np.minimum(shifts / 2, 1) * apart) @ odds)

    growth = float(np.sqrt(rows / problem.effective_rows))
    hazard = -float(np.log1p(-min(rounding, _MAX_MISS)))
    risk = Risk(problem.effective_rows, hazard * growth, (parted + choice) * growth)
    return _with_reach(risk, shape)


def skipping_noise(problem: Problem, centers: Floats) -> Floats | None:
    """How much noisier each mean of known values is than completed rows suggest, times √rows."""
    if not (problem.settings.skips_blanks and problem.options.estimate_rho):
        return None
    known = known_sums(problem.data, ByNearestKnown(centers), len(centers), squares=True)
    masses = (known.weights / total(known.weights))[:, None]
    with np.errstate(all="ignore"):
        unseen = known.variances * (1 / known.shares - known.shares) / masses
    return np.sqrt(np.where(known.shares > 0, unseen, 0.0))
