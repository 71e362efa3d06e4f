"""Round the weights and means of cells, and estimate how often another sample would differ."""

import math
from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import LN2, exp2, log, log2
from samecluster.exact.linalg import total
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding.grid import round_to_grid
from samecluster.exact.rounding.ladder import round_outlying_logs
from samecluster.exact.rounding.trellis import RMS_ERROR, round_to_trellis
from samecluster.fitting.constants.coreset import CORESET
from samecluster.fitting.coreset.tree import CellTree, Pruning
from samecluster.fitting.problem import Problem
from samecluster.model.coreset import Coreset
from samecluster.passes.branches import Clumps

MEAN_GAP = 2 / math.sqrt(math.pi)  # between two standard normal draws
_GRID_STEP = math.sqrt(12)  # in RMS errors
# A score's sampling deviation in bits, times the root of its cell's row count.
_SCORE_NOISE = 2.0
_NEAR = 0.75  # scores within this many bits of zero show how many lie at the threshold


def column_factors(problem: Problem, deviations: Floats, error: float) -> Floats:
    """How much finer to round each column, so that an RMS `error` leaves narrow ones readable."""
    logs = np.minimum(log2(CORESET.max_move * deviations / error), 0.0)
    return exp2(round_outlying_logs(logs, *CORESET.column_ladder, problem.random.at("columns")))


@dataclass(frozen=True)
class Snapper:
    """Rounds the cells of one attempt. Every step is made of values that two runs agree on."""

    problem: Problem
    random: SharedRandom

    def _snap(
        self, values: Floats, errors: Floats, noise: Floats, part: str
    ) -> tuple[Floats, float]:
        """Round with RMS `errors`. Also returns the misses expected from sampling `noise`."""
        moves = np.minimum(noise / errors, 1e6)
        random = self.random.at(part)
        if self.problem.settings.rounding == "grid":
            snapped = round_to_grid(values, errors * _GRID_STEP, random)
            return snapped, MEAN_GAP * float(moves.sum()) / _GRID_STEP
        snapped = round_to_trellis(values.ravel(), errors.ravel() / RMS_ERROR, random)
        # Fitted to the lattice's measured misses per RMS error moved.
        rate = 0.32 * values.size**0.172
        return snapped.reshape(values.shape), rate * math.sqrt(2 * np.square(moves).sum())

    def weights(self, masses: Floats, error: float) -> tuple[Floats, float]:
        """Round roots of masses, whose sampling noise does not depend on the mass."""
        knee = CORESET.weight_knee * error
        roots = np.sqrt(masses)
        values = np.where(roots > knee, roots, knee * (1 + log(roots / knee)))
        rows = self.problem.effective_rows
        noise = np.maximum(1, knee / roots) * np.sqrt((1 - masses) / rows) / 2
        errors = np.full(len(masses), error)
        values, misses = self._snap(values, errors, noise, "weights")
        roots = np.where(values > knee, values, knee * exp2(np.minimum(values / knee - 1, 0) / LN2))
        return roots * roots / total(roots * roots), misses

    def coreset(
        self, cells: Clumps, masses: Floats, weights: Floats, errors: Floats
    ) -> tuple[Coreset, float]:
        """Round the cells' means with these RMS `errors`, and give them the rounded `weights`."""
        extents = np.square(cells.high - cells.low)
        shares = extents / np.maximum(extents.sum(axis=1, keepdims=True), 1e-300)
        rows = masses * self.problem.effective_rows
        noise = np.sqrt(shares * (cells.variances / rows)[:, None])
        points, misses = self._snap(cells.means, errors, noise, "points")
        # A cell of a few rows may be missing from another sample, however tight it is.
        return Coreset(points, weights), misses + 2 * float(np.exp(-rows).sum())


def threshold_misses(scores: Floats, masses: Floats, rows: float) -> float:
    """How many of these scores another sample is expected to put on the other side of zero."""
    noise = _SCORE_NOISE / np.sqrt(masses[np.abs(scores) < _NEAR] * rows)
    return MEAN_GAP * float(noise.sum()) / (2 * _NEAR)


def tree_misses(tree: CellTree, pruning: Pruning, rows: float) -> float:
    forks = pruning.inner[tree.children[pruning.inner].min(axis=1) >= 0]
    nodes = np.concatenate([forks, pruning.leaves])
    return threshold_misses(pruning.scores[nodes], tree.masses[nodes], rows)
