"""The direct method: find centres by steps that are smooth in the data, then round them once."""

from samecluster.protocols.v1.direct.optimum import find_optimum
from samecluster.protocols.v1.direct.risk import estimate_risk
from samecluster.protocols.v1.direct.shape import error_shape
from samecluster.protocols.v1.direct.snapping import snap_centers
from samecluster.protocols.v1.problem import Problem, Solution, digest


def solve_direct(problem: Problem) -> Solution:
    optimum = find_optimum(problem)
    shape = error_shape(optimum, problem.settings, problem.random.at("probe"))
    centers, steps = snap_centers(optimum, shape, problem.settings, problem.random)
    trace = {"ladder": digest(steps), "rounding": digest(centers)}
    risk = estimate_risk(problem, optimum, shape) if problem.options.estimate_rho else None
    return Solution(
        centers, optimum.centers, optimum.clusters.typical_square, optimum.trace | trace, risk
    )
