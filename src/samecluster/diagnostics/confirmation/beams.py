"""Where to point the tree code's beam, given the values that many refits would round."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.distances import pairwise
from samecluster.exact.elementary import exp2, log2
from samecluster.exact.linalg import cholesky, dot, matmul, mean, solve_lower, total
from samecluster.exact.rounding.tree_walk import TreeWalk
from samecluster.fitting.results import Rounding, RoundingTarget, Shortlist

_NARROWEST = 256
_SHAPES_PER_MODE = 6  # targets whose rounding is worked out and averaged
# A rounded point lies about √size errors from its target. The list ends this many errors further
# out, which is what keeps a confirmation local.
_FURTHER = 1.75
_WIDER_LIMITS = 1.5  # a move's limit counts from the other site's centres, not from these
_LEAST_MODE_PATHS = 4096  # on average; finding a mode's rounding costs about as much
_HASHED_AT_ONCE = 1 << 18  # numbers


def _scale(steps: Floats) -> float:
    return float(exp2(mean(log2(steps))))


class Beam:
    """Points of one code near some values, with about `width` paths at each depth."""

    def __init__(
        self, rounding: Rounding, values: Floats, steps: Floats, factor: Floats, width: float
    ) -> None:
        self._models = rounding.models
        self._values = values
        limits = rounding.limits * _WIDER_LIMITS
        self.walk = TreeWalk(values, steps, factor, limits, rounding.code, width, _FURTHER)

    def shortlists(self) -> Iterator[Shortlist]:
        at_once = max(1, _HASHED_AT_ONCE // self._models(self._values[None]).first.n_numbers)
        return map(self._models, self.walk.batches(at_once))


def own_beams(targets: list[RoundingTarget], paths: float, least: float) -> Iterator[Beam]:
    """A beam around each target of at `least` this weight. A weight of 1 gets `paths`."""
    for target in (target for target in targets if target.weight >= least):
        rounding = target.rounding()
        for share, steps in rounding.steps:
            if (wanted := paths * target.weight * share) >= _NARROWEST:
                factor = rounding.factor * _scale(steps)
                yield Beam(rounding, target.values, steps, factor, wanted)


def _modes(targets: list[RoundingTarget], radius: float) -> Iterator[list[RoundingTarget]]:
    """Groups of targets that differ by smooth noise alone, not by optimum or by order."""
    values = np.array([target.values for target in targets])
    weights = np.array([target.weight for target in targets])
    standard = (values - values[0]) / np.median([target.errors for target in targets], axis=0)
    near = pairwise(standard, standard) <= radius**2 * values.shape[1]
    around = matmul(near * 1.0, weights[:, None])[:, 0]
    left = np.ones(len(targets), bool)
    while left.any():
        middle = int(np.argmax(np.where(left, around, -1.0)))
        members = np.flatnonzero(near[middle] & left)
        yield [targets[i] for i in members]
        left[members] = False
        around -= total(near[members] * weights[members, None])


def _mode_beams(mode: list[RoundingTarget], paths: float) -> Iterator[Beam]:
    """The other site's point is its target plus a rounding error, so their covariances add."""
    values = np.array([target.values for target in mode])
    weights = np.array([target.weight for target in mode])
    count = float(total(weights))
    size = values.shape[1]
    middle = total(values * weights[:, None]) / count
    offsets = (values - middle) * np.sqrt(weights / count)[:, None]
    scatter = matmul(offsets.T, offsets)
    heaviest = sorted(mode, key=lambda target: -target.weight)[:_SHAPES_PER_MODE]
    roundings = [target.rounding() for target in heaviest[: math.ceil(count)]]
    shape = mean(np.array([matmul(each.factor, each.factor.T) for each in roundings]))
    rungs: dict[bytes, float] = defaultdict(float)
    for rounding in roundings:
        for share, steps in rounding.steps:
            rungs[steps.tobytes()] += share * paths / len(roundings)
    for rung, width in sorted(rungs.items(), key=lambda item: -item[1]):
        if width < _NARROWEST:
            break
        steps = np.frombuffer(rung).copy()
        error = shape * _scale(steps) ** 2
        # Few targets show the noise poorly, so shrink it to the error's shape (Ledoit and Wolf).
        standard = solve_lower(cholesky(error), offsets.T)
        seen = matmul(standard, standard.T)
        relative = float(mean(np.diag(seen)))
        uneven = dot(seen, seen) - size * relative**2
        by_chance = (size * relative) ** 2 * dot(weights, weights) / count**2
        trust = max(0.0, 1 - by_chance / uneven) if uneven > 0 else 0.0
        factor = cholesky(error * (1 + (1 - trust) * relative) + trust * scatter)
        yield Beam(roundings[0], middle, steps, factor, width)


def pooled_beams(targets: list[RoundingTarget], paths: float, radius: float) -> Iterator[Beam]:
    """Beams of about `paths` in all, shared out among the modes by their weight.

    A mode's `radius` is in rounding errors, as an RMS over the values.
    """
    frames: dict[bytes, list[RoundingTarget]] = defaultdict(list)
    for target in targets:
        frames[target.frame].append(target)
    modes = [mode for framed in frames.values() for mode in _modes(framed, radius)]
    # A root, since the chance of holding the point grows far more slowly than a beam's width.
    portions = np.sqrt([sum(target.weight for target in mode) for mode in modes])
    order = np.argsort(-portions, kind="stable")[: max(1, int(paths / _LEAST_MODE_PATHS))]
    for place in order:
        own_paths = paths * portions[place] / float(total(portions[order]))
        yield from _mode_beams(modes[place], own_paths)
