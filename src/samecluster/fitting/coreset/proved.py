"""The coreset with a proved bound. It reads only the masses of cells and the cost of centres."""

import math

import numpy as np

from samecluster.exact.linalg import total
from samecluster.fitting.coreset.bound import Schedule
from samecluster.fitting.coreset.cuts import cell_middles, slice_indices
from samecluster.fitting.coreset.refining import Draft
from samecluster.fitting.coreset.snapping import MEAN_GAP
from samecluster.fitting.coreset.solver import solve_weighted
from samecluster.fitting.coreset.tree import CellTree
from samecluster.fitting.problem import Problem, digest
from samecluster.model.coreset import Coreset
from samecluster.model.sample import Risk
from samecluster.passes.tally import cost_ratio, tally


def _draft(problem: Problem, schedule: Schedule, tree: CellTree, rung: int) -> Draft:
    mean_square, cuts = schedule.mean_squares[rung], schedule.cuts
    random = problem.random.at("rung", rung)
    lowest = schedule.thresholds(mean_square)
    thresholds = lowest * (1 + random.at("split").uniform(len(lowest)))
    pruning = tree.prune(
        lambda depths, masses, _: np.where(masses > thresholds[depths], 1.0, -np.inf)
    )
    depths, masses = tree.depths[pruning.leaves], tree.masses[pruning.leaves]
    indices = slice_indices(cuts, schedule.slices[depths], tree.clumps.low[pruning.leaves])
    # This rounding is unbiased and keeps zero at zero, so unobserved cells need not be listed.
    offsets = random.at("weights").uniform_for(np.column_stack([depths, indices]).astype(np.int64))
    steps = schedule.step_share * lowest[depths]
    weights = np.floor(masses / steps + offsets) * steps
    kept = weights > 0
    if kept.any():
        points = cell_middles(cuts, schedule.slices[depths], indices)[kept]
        coreset = Coreset(points, weights[kept] / total(weights[kept]))
    else:
        coreset = Coreset((cuts.low + cuts.sides / 2)[None, :], np.ones(1))

    nodes = np.concatenate([pruning.inner, pruning.leaves])
    gaps = MEAN_GAP * np.sqrt(tree.masses * (1 - tree.masses) / problem.effective_rows)
    windows = lowest[tree.depths[nodes]]
    in_window = (windows < tree.masses[nodes]) & (tree.masses[nodes] < 2 * windows)
    misses = (gaps[pruning.leaves] / steps).sum() + (gaps[nodes] / windows)[in_window].sum()
    trace = {
        "box": digest([schedule.low, schedule.high]),
        "opt": digest(mean_square),
        "tree": digest(np.sort(tree.depths[pruning.inner])),
        "weights": digest(np.column_stack([coreset.points, coreset.weights])),
    }
    units = np.minimum(math.sqrt(mean_square), np.where(cuts.sides > 0, cuts.sides, np.inf))
    risk = Risk(problem.effective_rows, float(misses), epsilon_exponent=1.5)
    return Draft(coreset, solve_weighted(coreset, problem.settings), units, trace, risk)


def proved_coreset(problem: Problem, schedule: Schedule) -> Draft:
    """Lower the guess at OPT until the centres found with it cost more than the guess."""
    tree = CellTree(problem.data, schedule.cuts)
    exponent, last = problem.settings.power, len(schedule.mean_squares) - 1
    for rung, guess in enumerate(schedule.mean_squares[:last]):
        draft = _draft(problem, schedule, tree, rung)
        reached = tally(problem.data, draft.centers, exponent).mean_square
        if cost_ratio(reached, guess, exponent) > problem.random.at("opt", rung).between(1, 2):
            return draft
    return _draft(problem, schedule, tree, last)
