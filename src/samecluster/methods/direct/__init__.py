"""The direct method: find centres by steps that are smooth in the data, then round them once."""

from samecluster.methods.direct.optimum import find_optimum
from samecluster.methods.direct.risk import estimate_risk
from samecluster.methods.direct.shape import error_shape
from samecluster.methods.direct.snapping import snap_centers
from samecluster.methods.problem import Problem, Solution


def solve_direct(problem: Problem) -> Solution:
    optimum = find_optimum(problem)
    shape = error_shape(optimum, problem.settings, problem.random.at("probe"))
    centers, trace = snap_centers(optimum, shape, problem.settings, problem.random)
    risk = estimate_risk(problem, optimum, shape) if problem.options.estimate_rho else None
    return Solution(centers, optimum.centers, optimum.clusters.spread, optimum.trace | trace, risk)
