"""Round the scales, the fills and the centres together, as one point of the tree code.

The search ran in this sample's exact space, so the rounded scales and fills only tilt boundaries.
Centres are rounded before scaling, in units that two samples agree on.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
from scipy.linalg import block_diag

from samecluster.arrays import Floats, Ints
from samecluster.exact.elementary import LN2, exp2, log2
from samecluster.exact.linalg import mean, total
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding import tree
from samecluster.fitting import constants
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.coreset.snapping import MEAN_GAP
from samecluster.fitting.preparation.learning import Moments
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.preparation.scales import rounding_units
from samecluster.fitting.results import Rounding, RoundingTarget, Shortlist
from samecluster.fitting.rounding.risk import miss_rate
from samecluster.fitting.rounding.shape import ErrorShape, error_shape
from samecluster.fitting.rounding.steps import MAX_HALVINGS, MAX_STEPS, is_affordable, shared_steps
from samecluster.fitting.rounding.targets import likely_steps, rivals, unit_factor
from samecluster.fitting.search.descent import as_completed
from samecluster.fitting.search.restarts.optimum import Optimum
from samecluster.model.replicable import Model
from samecluster.model.sample import Risk

_NONE = np.empty(0, np.int64)
_NOISE_DRAWS = 64


@dataclass(frozen=True)
class JointCode:
    """A point holds the log scales, then the fills, then the centres in their shape's sequence."""

    prepared: Prepared
    optimum: Optimum

    @cached_property
    def shape(self) -> ErrorShape:
        return error_shape(self.optimum, self.prepared.settings)

    @property
    def _random(self) -> SharedRandom:
        return SharedRandom(self.prepared.settings.seed)

    @cached_property
    def _learnt(self) -> tuple[Ints, Ints]:
        """The outputs whose scales, and those whose fills, are in the code."""
        prepared = self.prepared
        if prepared.moments is None:
            return _NONE, _NONE
        numbers = np.flatnonzero(prepared.layout.is_numeric & prepared.varies)
        return (
            numbers if prepared.settings.scale == "std" else _NONE,
            numbers if prepared.settings.fills_blanks else _NONE,
        )

    @cached_property
    def _head(self) -> tuple[Floats, Floats]:
        """The values before the centres, and their RMS errors."""
        (scaled, filled), moments = self._learnt, self.prepared.moments
        if moments is None:
            return np.empty(0), np.empty(0)
        fill_errors = constants.FILL_ERROR * rounding_units(moments, self._random.seed)[filled]
        return (
            np.append(log2(moments.deviations[scaled]), moments.means[filled]),
            np.append(np.full(len(scaled), constants.SCALE_ERROR), fill_errors),
        )

    @cached_property
    def _units(self) -> tuple[Floats, Floats]:
        """For each column of the problem: its exact scale, if that is learnt, and a shared unit."""
        exact, shared = np.ones((2, len(self.prepared.varies)))
        if (moments := self.prepared.moments) is not None:
            scaled = self._learnt[0]
            exact[scaled] = moments.deviations[scaled]
            shared[scaled] = rounding_units(moments, self._random.seed)[scaled]
        return exact[self.prepared.varies], shared[self.prepared.varies]

    @cached_property
    def _stretch(self) -> Floats:
        """From the problem's units to the code's, for each number of the centres."""
        return self.shape.in_sequence(np.tile(self._units[0], (len(self.optimum.centers), 1)))

    def values(self, centers: Floats) -> Floats:
        return np.append(self._head[0], self.shape.in_sequence(centers) * self._stretch)

    @cached_property
    def _limits(self) -> Floats:
        head = self._head[1] * DIRECT.limit_over_error
        return np.append(head, self.shape.limits * self._stretch)

    def _steps(self, factor: float = 1.0) -> Floats:
        shape, (exact, shared) = self.shape, self._units
        error = tree.rms_error(len(self._limits))
        wanted = shape.as_centers(shape.conditional_deviations / error, len(self.optimum.centers))
        wanted = wanted * (factor * exp2(mean(log2(exact / shared))))
        steps = shared_steps(wanted, True, self._random.at("ladder")) * shared
        return np.append(self._head[1] / error, shape.in_sequence(steps))

    def _factor(self, steps: Floats) -> Floats:
        """The error's factor, with each of its two blocks sized to its own steps."""
        count, error = len(self._head[0]), tree.rms_error(len(steps))
        own = self.shape.factor * self._stretch[:, None]
        own = own * exp2(mean(log2(steps[count:] * error / np.diag(own))))
        return np.asarray(block_diag(np.diag(steps[:count] * error), own))

    @cached_property
    def rounded(self) -> tuple[Floats, Floats]:
        """The point of the code, and its steps."""
        shape, optimum = self.shape, self.optimum
        exact, steps, count = self.values(optimum.centers), self._steps(), len(self._head[0])
        # Around a fill value such as 1e36, floats lie further apart than the steps.
        roundable = np.abs(exact) < steps * MAX_STEPS
        values, beam = np.where(roundable, exact, 0.0), DIRECT.beam_for(len(shape.sequence))
        for halvings in range(MAX_HALVINGS + 1):
            used = np.append(steps[:count], steps[count:] / (1 << halvings))
            snapped = tree.round_to_tree(
                values,
                used,
                self._factor(used),
                self._random.at("code"),
                beam=beam,
                limit=self._limits,
            )
            point = np.where(roundable, snapped, exact)
            centers = shape.as_centers(point[count:] / self._stretch, len(optimum.centers))
            is_near = (np.abs(snapped - values) <= self._limits)[count:].all()
            if is_near and is_affordable(optimum, shape, centers):
                break
        return point, used

    def models(self, points: Floats) -> Shortlist:
        prepared, (scaled, filled), (k, d) = self.prepared, self._learnt, self.optimum.centers.shape
        logs, means, rest = np.split(points, [len(scaled), len(scaled) + len(filled)], axis=1)
        centers = rest.take(np.argsort(self.shape.sequence), axis=1).reshape(-1, d)
        if len(scaled):  # the code holds these centres unscaled
            ones = np.ones(len(prepared.varies))
            prepared = replace(prepared, space=replace(prepared.space, scales=ones))
        stacked = prepared.model(centers)
        variants = {
            name: array.reshape(len(points), k, -1)
            for name in ("centers", "projected_centers")
            if (array := getattr(stacked, name)) is not None
        }
        if len(scaled):
            variants["scales"] = np.tile(ones, (len(points), 1))
            variants["scales"][:, scaled] = exp2(logs)
        if len(filled) and stacked.fills is not None:
            columns = prepared.layout.sources[filled]
            variants["fills"] = np.tile(stacked.fills, (len(points), 1))
            variants["fills"][:, columns] = prepared.fills_from(means, columns)
        return Shortlist(stacked.reordered(np.arange(k)), variants)

    @property
    def model(self) -> Model:
        return self.models(self.rounded[0][None])[0]

    def _fill_moves(self, moments: Moments) -> tuple[Floats, Floats]:
        """Draws of the fills' unseen noise, times √rows: in the head, and in all centres alike."""
        prepared, filled = self.prepared, self._learnt[1]
        unseen = moments.deviations * np.sqrt(np.maximum(prepared.known_shares() ** -2 - 1, 0.0))
        moves = unseen * self._random.at("blank noise").normal((_NOISE_DRAWS, len(unseen)))
        in_head = moves[:, filled] / self._head[1][len(self._learnt[0]) :]
        return in_head, prepared.space.scaling.apply(moves)[:, None, prepared.varies]

    def with_blank_risk(self, risk: Risk, extra_noise: Floats | None) -> Risk:
        """Add the noise that cells cannot show, since they take a filled blank for a value.

        That is the fills', or else `extra_noise` in each number of the centres, times √rows.
        """
        shape, moments = self.optimum.centers.shape, self.prepared.moments
        if moments is not None and self.prepared.settings.fills_blanks:
            in_head, moves = self._fill_moves(moments)
        elif extra_noise is not None:
            in_head = np.empty((_NOISE_DRAWS, 0))
            moves = extra_noise * self._random.at("blank noise").normal((_NOISE_DRAWS, *shape))
        else:
            return risk
        in_centers = [self.shape.length(np.broadcast_to(move, shape)) for move in moves]
        length = np.sqrt(np.square(in_centers) + np.square(in_head).sum(axis=1)).mean()
        own = miss_rate(self.shape) * float(length * np.sqrt(2 / risk.rows))
        return replace(risk, rounding=float(np.hypot(risk.rounding, own)))

    def with_head_risk(self, risk: Risk) -> Risk:
        """Add the noise of the scales and fills: in quadrature, and through their units' ladder."""
        if (moments := self.prepared.moments) is None:
            return risk
        (scaled, filled), root = self._learnt, np.sqrt(risk.rows)
        bits = moments.log_errors() / LN2 / root
        noise = np.append(bits[scaled], moments.deviations[filled] / root) / self._head[1]
        own = miss_rate(self.shape) * float(np.sqrt(2 * np.square(noise).sum()))
        units = MEAN_GAP * float(bits[np.union1d(scaled, filled)].sum()) / constants.UNIT_SPACING
        return replace(risk, rounding=float(np.hypot(risk.rounding, own)), other=risk.other + units)

    def _rounding(self, used: Floats | None) -> Rounding:
        steps = likely_steps(self._steps() if used is None else used, self._steps)
        factor = unit_factor(self._factor(steps[0][1]))
        return Rounding(factor, self._limits, steps, self._random.at("code"), self.models)

    def targets(self, tie_margin: float) -> list[RoundingTarget]:
        template, (point, used) = self.prepared.without_rows(), self.rounded
        errors = np.sqrt(total(np.square(self._factor(used)), axis=1))
        # Points on either side of the signs' limits show all else that a model holds.
        probes = self.models(np.outer([-2.0, 2.0], np.ones(len(point))))
        frame = b"".join(
            [probes[0].fingerprint.encode(), probes[1].centers.tobytes(), template.varies.tobytes()]
        )

        def target(weight: float, found: Optimum, steps: Floats | None = None) -> RoundingTarget:
            rounding = cache(partial(JointCode(template, found)._rounding, steps))
            return RoundingTarget(weight, self.values(found.centers), errors, frame, rounding)

        problem = as_completed(self.prepared.problem(), self.optimum.centers)
        others = rivals(problem, self.optimum, tie_margin)
        return [target(1.0, self.optimum, used), *(target(*each) for each in others)]
