"""The paper's method: estimate OPT, grow a quad tree, round its weights, and call an oracle."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.model.coreset import Coreset
from samecluster.protocols.v1.coreset.oracle import oracle_centers
from samecluster.protocols.v1.coreset.practical import practical_coreset, weight_error
from samecluster.protocols.v1.coreset.result import Draft
from samecluster.protocols.v1.coreset.snapping import Snapper
from samecluster.protocols.v1.direct.optimum import find_optimum
from samecluster.protocols.v1.problem import Problem, Solution, digest


def conclude(problem: Problem, draft: Draft, unrounded: Floats, typical_square: float) -> Solution:
    """Run the oracle on a finished coreset."""
    centers = oracle_centers(problem, draft)
    trace = draft.trace | {"oracle": digest(centers)}
    risk = draft.risk if problem.options.estimate_rho else None
    return Solution(centers, unrounded, typical_square, trace, risk, coreset=draft.coreset)


def literal_coreset(problem: Problem, rows: Floats, masses: Floats) -> Coreset:
    """The coreset of at most k distinct rows: those rows, with their masses rounded."""
    snapper = Snapper(problem, problem.random.at("rows"))
    weights = snapper.weights(np.maximum(masses, 1e-18), weight_error(problem.settings))[0]
    return Coreset(rows.copy(), weights)


def solve_coreset(problem: Problem) -> Solution:
    optimum = find_optimum(problem)
    draft = practical_coreset(problem, optimum.clusters.typical_square, optimum.deviations)
    return conclude(problem, draft, optimum.centers, optimum.clusters.typical_square)
