"""A whole fit under protocol 2, from a source to a model and its sample report."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.model.replicable import Model
from samecluster.model.sample import Risk, SampleReport
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.protocols.engine import BareFit, Fit, RoundingTarget
from samecluster.protocols.v1 import fitting as v1
from samecluster.protocols.v1 import terms as v1_terms
from samecluster.protocols.v1.direct.optimum import Optimum
from samecluster.protocols.v1.direct.risk import estimate_risk
from samecluster.protocols.v1.direct.snapping import snap_centers
from samecluster.protocols.v1.preparation import require_enough_rows
from samecluster.protocols.v1.problem import Problem, Solution, digest
from samecluster.protocols.v1.reporting import warn_if_poor
from samecluster.protocols.v2.joint import JointCode
from samecluster.protocols.v2.lifting import lifted
from samecluster.protocols.v2.preparation import Setup, prepare
from samecluster.protocols.v2.reporting import describe, is_wide, quick_tally
from samecluster.protocols.v2.search import search_cells
from samecluster.protocols.v2.wide import solve_wide
from samecluster.sources.base import Source

_NEVER = 1e15  # expected flips when nothing is rounded


@dataclass(frozen=True)
class Found:
    model: Model
    solution: Solution
    n_iter: int | None = None
    targets: Callable[[float], list[RoundingTarget]] = lambda tie_margin: []

    def bare_fits(self, setup: Setup, tie_margin: float) -> Iterator[BareFit]:
        yield (plain := BareFit(self.model, setup.model(self.solution.unrounded)))
        yield replace(plain, targets=self.targets(tie_margin))


def rounded(
    setup: Setup, problem: Problem, optimum: Optimum, extra_noise: Floats | None = None
) -> Found:
    """The model of an optimum on cells, with any scales and fills rounded along."""
    settings = setup.settings
    exact, steps = optimum.centers, optimum.search.steps
    solution = Solution(exact, exact, optimum.clusters.typical_square, optimum.trace)
    if settings.epsilon == 0:
        return Found(setup.model(exact), solution, steps)
    code = JointCode(setup, optimum)
    if problem.options.estimate_rho:
        risk = code.with_head_risk(estimate_risk(problem, optimum, code.shape))
        solution = replace(solution, risk=code.with_blank_risk(risk, extra_noise))
    if code.shape.factor.ndim == 2:
        point, used = code.rounded
        found = Found(code.model, solution, steps, code.targets)
    else:
        point, used = snap_centers(optimum, code.shape, settings, problem.random)
        found = Found(setup.model(point), solution, steps)
    trace = optimum.trace | {"ladder": digest(used), "rounding": digest(point)}
    return replace(found, solution=replace(solution, trace=trace))


def problem_of(setup: Setup) -> Problem:
    if not setup.varies.any():
        raise InputError("The rows differ too little to tell apart once scaled and projected.")
    return setup.problem()


def solve(setup: Setup) -> Found:
    problem = problem_of(setup)
    if setup.settings.method != "direct":
        solution = v1.solve(problem)
        return Found(setup.model(solution.centers), solution)
    if is_wide(setup.settings, setup.data) and (wide := solve_wide(setup, problem)):
        return Found(setup.model(wide[0].centers), *wide)
    return rounded(setup, problem, search_cells(setup, problem))


def is_unchanged(settings: Settings) -> bool:
    """Protocol 2 leaves the other methods as they were, unless they use its preparation."""
    return settings.method != "direct" and settings.features <= v1_terms.TERMS.features


def is_literal(setup: Setup) -> bool:
    return len(setup.facts.distinct) <= setup.settings.n_clusters


def described(setup: Setup, model: Model, square: float | None) -> tuple[Model, SampleReport]:
    ratio = None
    if model.is_lifted:
        model, ratio = lifted(setup, model)
    return model, replace(describe(setup, model, square), partition_cost=ratio)


def literal_fit(setup: Setup, describe: Callable[[Setup, Model, None], SampleReport]) -> Fit:
    literal = v1.literal_fit(setup, describe)
    return replace(literal, sample=replace(literal.sample, n_iter=1))


def concluded(setup: Setup, found: Found, model: Model, sample: SampleReport) -> Fit:
    """The fit, with the stages of preparation added to its trace and risk."""
    solution, coreset = found.solution, found.solution.coreset
    risk = solution.risk if setup.settings.epsilon else Risk(setup.effective_rows, other=_NEVER)
    if coreset is not None:
        coreset = replace(coreset, points=setup.model(coreset.points).centers)
    sample = replace(sample, n_iter=found.n_iter)
    result = Fit(model, sample, risk, setup.model(solution.unrounded), coreset)
    # Scales that were rounded with the centres are no stage of their own.
    staged = setup if setup.moments is None else replace(setup, space=Space())
    result = v1.finish(staged, result, solution.trace)
    if model.vocabulary is not None:
        trace = {"categories": digest(model.vocabulary), **result.sample.trace}
        result = replace(result, sample=replace(result.sample, trace=trace))
    warn_if_poor(setup, result.sample, is_proved=False)
    return result


def fit(source: Source, settings: Settings, options: Options, space: Space | None = None) -> Fit:
    if is_unchanged(settings):
        return v1.fit(source, settings, options, space)
    v1.require_consistent(settings, options)
    setup = own = prepare(source, settings, options, space)
    require_enough_rows(setup.facts, settings.n_clusters)
    if is_literal(setup):
        return literal_fit(setup, describe)
    found = solve(setup)
    model, square = found.model, found.solution.unrounded_square
    if setup.moments is not None:  # costs compare only within one space
        own = prepare(source, settings, options, model.space)
    if setup.moments is not None or settings.is_spherical:
        points = model.with_centers_of(setup.model(found.solution.unrounded)).points
        square = quick_tally(own.data, points, settings).typical_square
    return concluded(setup, found, *described(own, model, square))


def bare_fits(
    source: Source, settings: Settings, options: Options, tie_margin: float
) -> Iterator[BareFit]:
    if is_unchanged(settings):
        yield from v1.bare_fits(source, settings, options, tie_margin)
        return
    setup = prepare(source, settings, replace(options, estimate_rho=False))
    if is_literal(setup):
        model = v1.literal_fit(setup, describe).model
        yield BareFit(model, model)
        return
    yield from solve(setup).bare_fits(setup, tie_margin)


def adopt(source: Source, model: Model, options: Options) -> tuple[Model, SampleReport]:
    if is_unchanged(model.settings):
        return v1.adopt(source, model, options)
    return described(prepare(source, model.settings, options, model.space), model, None)
