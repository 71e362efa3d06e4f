"""Try finer and finer coresets, and keep the first whose centres suit the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from samecluster.arrays import Floats
from samecluster.fitting.constants.coreset import CORESET
from samecluster.fitting.coreset.snapping import MEAN_GAP
from samecluster.fitting.problem import Problem, digest
from samecluster.model.coreset import Coreset
from samecluster.model.sample import Risk

# An attempt that two runs round differently matters only if one of them then accepts it.
_REJECTED_MISSES = 0.15


@dataclass(frozen=True)
class Draft:
    """A coreset in the problem's space, with the built-in oracle's centres for it."""

    coreset: Coreset
    centers: Floats
    units: Floats  # a replicable length for each column, against which float noise is small
    trace: dict[str, str]
    risk: Risk


@dataclass(frozen=True)
class Attempt:
    draft: Draft
    excess: float  # of its centres on the rows over an ordinary fit, in units of what ε allows
    noise: float  # the sampling deviation of `excess`
    is_finest: bool  # the tree has reached its limit


def refine(
    problem: Problem, attempt: Callable[[int], Attempt], window: tuple[float, float]
) -> Draft:
    """The first attempt whose excess is under a shared threshold in `window`, or else the best."""
    k, attempts = problem.settings.n_clusters, []
    for turn in range(CORESET.max_attempts):
        attempts.append(latest := attempt(turn))
        allowed = problem.random.at("accept", turn).between(*window)
        if len(latest.draft.coreset) >= k and (latest.is_finest or latest.excess <= allowed):
            break
    chosen = attempts[-1]
    if chosen.excess > allowed:
        chosen = min(attempts, key=lambda each: (len(each.draft.coreset) < k, each.excess))
    low, high = window
    other = chosen.draft.risk.other
    for each in attempts:
        if low <= each.excess <= high:
            other += MEAN_GAP * each.noise / (high - low)
        if each is not chosen:
            other += _REJECTED_MISSES * (each.draft.risk.rounding + each.draft.risk.other)
    stages = list(chosen.draft.trace.items())
    stages.insert(list(chosen.draft.trace).index("tree"), ("resolution", digest(len(attempts))))
    return replace(chosen.draft, trace=dict(stages), risk=replace(chosen.draft.risk, other=other))
