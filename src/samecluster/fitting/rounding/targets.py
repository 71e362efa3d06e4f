"""What a fit to other rows might have rounded. This only lists: it decides no model's bits."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.exact.elementary import LN2, exp2, log2
from samecluster.exact.linalg import mean
from samecluster.exact.rounding import tree
from samecluster.fitting.problem import Problem, digest
from samecluster.fitting.search.ordering import canonical_order
from samecluster.fitting.search.restarts.optimum import Optimum, polish

# Another sample may want steps this many bits wider or narrower, with these weights.
_STEP_SHIFTS = {-0.15: 0.15, 0.15: 0.15}
_HALVED = 0.02  # the weight of a rounding that was done again at half the step
_SAMPLES_PER_MARGIN = 0.55  # other samples, per squared tie margin
_ORDER_TRIALS = 8
_ORDER_NOISE = 1.5  # in standard errors of the centres, which the search amplifies
_SAME_OPTIMUM = 1e-3  # of the cost: starts whose centres are this close round alike


def likely_steps(used: Floats, ladder: Callable[[float], Floats]) -> list[tuple[float, Floats]]:
    """The steps of this rung and of nearby ones, given those for a wish scaled by some factor."""
    options = [(weight, ladder(float(exp2(shift)))) for shift, weight in _STEP_SHIFTS.items()]
    found: dict[bytes, tuple[float, Floats]] = {}
    for weight, steps in [(1.0, used), *options, (_HALVED, used / 2)]:
        found[steps.tobytes()] = (found.get(steps.tobytes(), (0.0,))[0] + weight, steps)
    whole = sum(weight for weight, _ in found.values())
    return [(weight / whole, steps) for weight, steps in found.values()]


def unit_factor(factor: Floats) -> Floats:
    """The factor that suits steps whose geometric mean is 1."""
    return np.asarray(factor * (tree.rms_error(len(factor)) / exp2(mean(log2(np.diag(factor))))))


def runners_up(
    problem: Problem, optimum: Optimum, tie_margin: float
) -> Iterator[tuple[float, Optimum]]:
    """The optima of the starts that nearly won, each with a weight."""
    search, starts = optimum.search, optimum.starts
    scores = search.random.at("choice").gumbel(len(starts)) - search.penalties(starts)
    seen: list[Floats] = []
    for index in np.argsort(-scores, kind="stable"):
        if (behind := float(scores.max() - scores[index])) > tie_margin:
            return
        centers = starts[index].centers
        centers = centers[canonical_order(centers, problem.random.at("order"))]
        near = _SAME_OPTIMUM * optimum.clusters.mean_square * len(centers)
        if seen and all(np.square(centers - other).sum() > near for other in seen):
            clusters = polish(problem, search, optimum.cell_cost, centers, optimum.deviations)
            yield float(exp2(-2 * behind / LN2)) / 2, replace(optimum, clusters=clusters)
        seen.append(centers)


def _reordered(optimum: Optimum, order: Ints) -> Optimum:
    own = vars(optimum.clusters)
    arrays: dict[str, Any] = {
        name: value[order] for name, value in own.items() if isinstance(value, np.ndarray)
    }
    return replace(optimum, clusters=replace(optimum.clusters, **arrays))


def other_orders(problem: Problem, optimum: Optimum) -> Iterator[tuple[float, Optimum]]:
    """The same centres under the other ids that sampling noise could give them."""
    clusters, centers = optimum.clusters, optimum.centers
    rows = np.maximum(clusters.masses * problem.effective_rows, 1.0)[:, None]
    noise = problem.random.at("other orders", digest(centers)).normal(
        (_ORDER_TRIALS, *centers.shape)
    )
    moved = centers + _ORDER_NOISE * np.sqrt(clusters.squares / rows) * noise
    found = Counter(tuple(canonical_order(each, problem.random.at("order"))) for each in moved)
    del found[tuple(range(len(centers)))]
    for order, count in found.items():
        yield count / _ORDER_TRIALS / 2, _reordered(optimum, np.array(order))


def other_paths(problem: Problem, optimum: Optimum, count: int) -> Iterator[tuple[float, Optimum]]:
    """The optima that other samples' decisions lead to, weighted by how often they do."""
    search, cell_cost, own = optimum.search, optimum.cell_cost, optimum.starts[0].centers
    ends = search.other_ends(cell_cost, problem.effective_rows, count)
    near, masses = _SAME_OPTIMUM * optimum.mean_square, optimum.clusters.masses
    seen, counts = [own], Counter[int]()
    for centers in ends:
        is_near = np.square(np.array(seen) - centers).sum(axis=2) @ masses <= near
        counts[int(is_near.argmax()) if is_near.any() else len(seen)] += 1
        seen += [] if is_near.any() else [centers]
    for place, centers in enumerate(seen[1:], 1):
        clusters = polish(problem, search, cell_cost, centers, optimum.deviations)
        yield counts[place] / len(ends), replace(optimum, clusters=clusters)


def rivals(
    problem: Problem, optimum: Optimum, tie_margin: float
) -> Iterator[tuple[float, Optimum]]:
    """What else the search could have ended at, each with a weight. They hold no rows."""
    if optimum.search.keeps_ids:
        # Each sample costs two searches, so the narrow margin of a refit gets only a few.
        yield from other_paths(problem, optimum, round(_SAMPLES_PER_MARGIN * tie_margin**2))
        return
    yield from other_orders(problem, optimum)
    for weight, other in runners_up(problem, optimum, tie_margin):
        yield weight, other
        yield from ((weight * share, each) for share, each in other_orders(problem, other))
