"""K-centers: keep the grid cells whose mass passes a shared threshold, and cover those."""

import math
import warnings
from bisect import bisect_left
from functools import partial

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import DataWarning
from samecluster.exact.distances import nearest
from samecluster.exact.elementary import exp2, log2
from samecluster.exact.rounding.ladder import round_to_ladder
from samecluster.fitting.constants.coreset import CORESET
from samecluster.fitting.coreset import snapping
from samecluster.fitting.coreset.cover import Cover
from samecluster.fitting.coreset.oracle import in_shared_order
from samecluster.fitting.coreset.pooling import merge_minor
from samecluster.fitting.coreset.practical import shared_tree
from samecluster.fitting.coreset.refining import Attempt, Draft, refine
from samecluster.fitting.coreset.tree import CellTree, cell_limit
from samecluster.fitting.problem import Problem, digest
from samecluster.fitting.search.restarts.optimum import moments_and_deviations
from samecluster.model.sample import Risk
from samecluster.passes.radius import covering_radius
from samecluster.passes.tally import tally

# The ordinary radius varies between samples by about this share, over the root of the outliers'
# count.
_RADIUS_NOISE = 0.4


def _spare(problem: Problem) -> float:
    assert problem.settings.outlier_fraction is not None
    return problem.settings.outlier_fraction


def _radius(problem: Problem, centers: Floats) -> float:
    return covering_radius(problem.data.source, partial(nearest, centers=centers), _spare(problem))


def _limit(problem: Problem) -> int:
    return cell_limit(problem.settings.n_clusters, len(problem.data.low))


def _ordinary_centers(problem: Problem, tree: CellTree) -> Floats:
    """An unrounded solution, found on cells of small and roughly equal mass."""
    constants = CORESET.kcenters
    least, most = constants.summary_masses
    mass = min(max(constants.summary_share * _spare(problem), least), most)
    mass = min(mass, 1 / (8 * problem.settings.n_clusters))
    leaves = tree.prune(
        lambda _, masses, variances: np.where(variances > 0, log2(masses / mass), -np.inf),
        _limit(problem),
    ).leaves
    cells = tree.clumps.take(leaves)
    cover = Cover(cells.means, tree.masses[leaves], cells.variances, _spare(problem))
    return cover.solve(problem.settings)


def _atoms(problem: Problem, centers: Floats) -> Floats:
    """At radius zero the centres are repeated rows. Only as many as it takes are kept."""
    weights = tally(problem.data, centers).weights
    by_weight, k = centers[np.argsort(-weights, kind="stable")], len(centers)
    count = bisect_left(range(1, k + 1), True, key=lambda n: _radius(problem, by_weight[:n]) == 0)
    atoms = np.unique(by_weight[: count + 1], axis=0)
    chosen = in_shared_order(atoms[np.arange(k) % len(atoms)], problem)
    if len(atoms) < k:
        warnings.warn(
            f"All but the outliers lie on {len(atoms)} distinct rows, fewer than n_clusters={k}. "
            "The centres are those rows, repeated, and the extra clusters are empty.",
            DataWarning,
            stacklevel=2,
        )
    return chosen


def ordinary_cover(problem: Problem) -> tuple[Floats, float, CellTree]:
    """Unrounded centres, their radius, and the tree that they were found on."""
    tree = shared_tree(problem)
    centers = in_shared_order(_ordinary_centers(problem, tree), problem)
    radius = _radius(problem, centers)
    return (centers if radius else _atoms(problem, centers)), radius, tree


def covering_coreset(problem: Problem, tree: CellTree, ordinary: float) -> Draft:
    """Build a coreset, given the radius of an ordinary fit."""
    settings, constants = problem.settings, CORESET.kcenters
    squared = round_to_ladder(ordinary * ordinary, constants.radius_ratio, problem.random.at("opt"))
    radius, span = math.sqrt(squared), problem.data.high - problem.data.low
    # A point's RMS move in one column.
    error = constants.point_error * radius * math.sqrt(min(settings.epsilon, 1.0) / len(span))
    factors = snapping.column_factors(problem, moments_and_deviations(problem.data)[1], error)
    spare, root = _spare(problem), math.sqrt(min(settings.epsilon, 1.0))
    rows, limit = problem.effective_rows, _limit(problem)

    def width(squared: Floats, length: float) -> Floats:
        return log2(squared) - 2 * log2(length)

    def attempt(turn: int) -> Attempt:
        random, finer = problem.random.at("attempt", turn), float(exp2(-turn / 2))
        size = radius * random.at("size").between(*constants.cell_radius) * finer
        light = spare / settings.n_clusters * random.at("light").between(*constants.light_share)
        light *= finer

        pruning = tree.prune(
            lambda _, masses, variances: np.minimum(log2(masses / light), width(variances, size)),
            limit,
        )
        kept, cells, worth = merge_minor(
            tree.clumps.take(pruning.leaves),
            lambda _, gaps: width(gaps, constants.merge_share * size),
        )
        masses = cells.weights / cells.weights.sum()
        heavy = np.flatnonzero(masses >= min(light, masses.max()))

        snapper = snapping.Snapper(problem, random)
        weight_error = constants.weight_error * root * finer / math.sqrt(settings.n_clusters)
        weights, weight_misses = snapper.weights(masses[heavy], weight_error)
        errors = np.tile(error * finer * factors, (len(heavy), 1))
        coreset, misses = snapper.coreset(cells.take(heavy), masses[heavy], weights, errors)

        cover = Cover(coreset.points, weights, np.zeros(len(heavy)), constants.oracle_share * spare)
        centers = cover.solve(settings)
        noise = _RADIUS_NOISE / math.sqrt(spare * rows)
        leaf_masses = tree.masses[pruning.leaves]
        other = snapping.tree_misses(tree, pruning, rows) + noise
        other += snapping.threshold_misses(
            np.where(leaf_masses > light, worth, np.inf), leaf_masses, rows
        )
        other += snapping.threshold_misses(log2(masses / light), masses, rows)
        trace = {
            "opt": digest(radius),
            "columns": digest(factors),
            "tree": digest(tree.cuts.axes[tree.depths[pruning.leaves[kept[heavy]]] - 1]),
            "weights": digest(weights),
            "points": digest(coreset.points),
        }
        risk = Risk(rows, weight_misses + misses, other)
        draft = Draft(coreset, centers, radius * factors, trace, risk)
        excess = (_radius(problem, centers) / ordinary - 1) / math.sqrt(settings.epsilon)
        return Attempt(draft, excess, noise / root, len(pruning.leaves) >= limit)

    return refine(problem, attempt, constants.accepted_excess)
