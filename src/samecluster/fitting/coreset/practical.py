"""The default coreset: cells split by their measured cost, and stand at their rounded means."""

import math

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import exp2, log2, power
from samecluster.exact.rounding.ladder import round_to_ladder
from samecluster.fitting.constants.coreset import CORESET
from samecluster.fitting.coreset import snapping
from samecluster.fitting.coreset.cuts import shared_cuts
from samecluster.fitting.coreset.pooling import merge_minor
from samecluster.fitting.coreset.refining import Attempt, Draft, refine
from samecluster.fitting.coreset.solver import solve_weighted
from samecluster.fitting.coreset.tree import CellTree, cell_limit
from samecluster.fitting.problem import Problem, digest
from samecluster.model.sample import Risk
from samecluster.model.settings import Settings
from samecluster.passes.tally import cost_ratio, tally

_TINY = 1e-280
_LADDER_MISSES = 2.0  # times 1/√rows, for a cost of ordinary tails


def shared_tree(problem: Problem) -> CellTree:
    data = problem.data
    cuts = shared_cuts(data.low, data.high, problem.random.at("cuts"), CORESET.max_depth)
    return CellTree(data, cuts)


def weight_error(settings: Settings) -> float:
    """The RMS error of a weight's root. An error τ adds about 4kτ² to the relative cost."""
    share = CORESET.weight_share * min(settings.epsilon, 1.0)
    return math.sqrt(share / (4 * settings.n_clusters))


def practical_coreset(problem: Problem, ordinary: float, deviations: Floats) -> Draft:
    """Build a coreset, given an ordinary fit's mean square and the columns' deviations."""
    settings, rows = problem.settings, problem.effective_rows
    k, epsilon, exponent = settings.n_clusters, min(settings.epsilon, 1.0), settings.power
    # How much more a cost of this power responds to a small move than a squared one.
    sharpness = max(1.0, exponent / 2)
    if settings.opt is None:
        mean_square = round_to_ladder(ordinary, CORESET.opt_ratio, problem.random.at("opt"))
    else:
        mean_square = power(settings.opt, 2 / exponent)
    shared = min(max(float(mean_square), _TINY), 1 / _TINY)  # the replicable OPT^(2/p)
    budget = CORESET.point_share * epsilon * shared / len(deviations)
    error = math.sqrt(budget) / sharpness  # a typical point's RMS move in one column
    factors = snapping.column_factors(problem, deviations, error)
    tree, limit = shared_tree(problem), cell_limit(k, len(factors))

    def attempt(turn: int) -> Attempt:
        random = problem.random.at("attempt", turn)
        share = random.at("split").between(*CORESET.split_share)
        threshold = float(log2(share * epsilon / k)) - turn * min(sharpness, CORESET.max_turn_bits)

        def score(masses: Floats, squared: Floats) -> Floats:
            """Bits by which moving these masses this far costs more than the threshold."""
            bits = log2(squared) - log2(shared)
            cost = bits * (exponent / 2)
            if exponent > 2:  # a short move then costs in proportion to its square
                cost = np.maximum(cost, bits + 2 * log2(sharpness))
            return log2(masses) + cost - threshold

        pruning = tree.prune(lambda _, masses, variances: score(masses, variances), limit)
        kept, cells, worth = merge_minor(
            tree.clumps.take(pruning.leaves),
            lambda masses, gaps: score(masses / CORESET.merge_share, gaps),
        )
        masses = cells.weights / cells.weights.sum()

        snapper, finer = snapping.Snapper(problem, random), float(exp2(-turn / 4))
        weights, weight_misses = snapper.weights(masses, weight_error(settings) * finer)
        # Each point's move costs the same, so light ones may move further.
        errors = error * finer * power(len(weights) * weights, -1 / max(exponent, 2.0))
        coreset, misses = snapper.coreset(cells, masses, weights, errors[:, None] * factors)

        centers = solve_weighted(coreset, settings)
        reached = tally(problem.data, centers, exponent).mean_square
        ratio = cost_ratio(reached, max(ordinary, _TINY), exponent)
        other = snapping.tree_misses(tree, pruning, rows) + _LADDER_MISSES / math.sqrt(rows)
        other += snapping.threshold_misses(worth, tree.masses[pruning.leaves], rows)
        trace = {
            "opt": digest(shared),
            "columns": digest(factors),
            "tree": digest(tree.cuts.axes[tree.depths[pruning.leaves[kept]] - 1]),
            "weights": digest(weights),
            "points": digest(coreset.points),
        }
        risk = Risk(rows, weight_misses + misses + other, epsilon_exponent=1.0)
        draft = Draft(coreset, centers, math.sqrt(shared) * factors, trace, risk)
        noise = 2 / math.sqrt(settings.epsilon * rows)
        return Attempt(draft, (ratio - 1) / settings.epsilon, noise, len(pruning.leaves) >= limit)

    return refine(problem, attempt, CORESET.accepted_excess)
