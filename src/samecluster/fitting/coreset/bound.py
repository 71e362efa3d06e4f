"""The thresholds of the proved path, and the bound that follows from them. See docs/proof.md.

Nothing here looks at the data.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import exp2, log2, power
from samecluster.exact.linalg import total
from samecluster.fitting.constants.coreset import CORESET
from samecluster.fitting.coreset.cuts import longest_first, slices_by_depth
from samecluster.model.settings import Settings
from samecluster.model.space import Space
from samecluster.passes.branches import Cuts
from samecluster.passes.survey import require_squarable

_LEAST_MASS_BITS = -60.0  # below one row in the largest sample


@dataclass(frozen=True)
class Schedule:
    """Every cut, threshold and step that a fit in the box from `low` to `high` could use."""

    settings: Settings
    low: Floats
    high: Floats

    @cached_property
    def cuts(self) -> Cuts:
        columns = np.arange(len(self.low))
        return longest_first(self.low, self.high - self.low, columns, CORESET.proved.max_depth)

    @cached_property
    def slices(self) -> Floats:
        return slices_by_depth(self.cuts)

    @cached_property
    def squared_diameters(self) -> Floats:
        return total(np.square(self.cuts.sides / self.slices), axis=1)

    @cached_property
    def mean_squares(self) -> list[float]:
        """The guesses at OPT^(2/p), from the largest down."""
        whole = float(self.squared_diameters[0])
        if self.settings.opt is not None:
            given = float(power(self.settings.opt, 2 / self.settings.power))
            return [min(max(given, 1e-280), whole)]
        return [math.ldexp(whole, -2 * rung) for rung in range(1, CORESET.proved.opt_rungs + 1)]

    @property
    def step_share(self) -> float:
        return CORESET.proved.weight_step * math.sqrt(min(self.settings.epsilon, 1.0))

    def thresholds(self, mean_square: float) -> Floats:
        """τ by depth, at most 1. A cell is split if its mass passes a shared value in (τ, 2τ)."""
        settings, constants = self.settings, CORESET.proved
        halvings = min(max(len(self.low) - 2, 0), constants.max_halvings)
        share = constants.split_share * min(settings.epsilon, 1.0) / settings.n_clusters
        bits = (log2(mean_square) - log2(self.squared_diameters)) * (settings.power / 2)
        masses = exp2(np.clip(bits + log2(share) - halvings, _LEAST_MASS_BITS, 0.0))
        crowded = np.arange(len(masses)) >= constants.max_splits_per_level.bit_length()
        return np.where(crowded, np.maximum(masses, 1 / constants.max_splits_per_level), masses)

    @property
    def deepest(self) -> int:
        """The depth below which no cell is ever needed."""
        return min(int((self.thresholds(self.mean_squares[-1]) < 1).sum()), len(self.cuts.axes))

    @cached_property
    def constant(self) -> float:
        """C such that two samples of n rows give different models with probability ≤ C/√n."""
        terms = 0.0
        for mean_square in self.mean_squares:
            cells = 1
            for threshold in self.thresholds(mean_square).tolist():
                windows = 1 / self.step_share + (threshold < 1)
                terms += math.sqrt(cells) * windows / threshold
                cells = 2 * min(cells, math.floor(1 / threshold)) if threshold < 1 else 0
        for mean_square in self.mean_squares[:-1]:
            bits = math.log2(self.squared_diameters[0] / mean_square) * self.settings.power / 2
            terms += 2 ** min(bits, 400)
        return 2 * terms

    def rho_bound(self, rows: float) -> float:
        return min(1.0, self.constant / math.sqrt(rows))

    def rows_for(self, rho: float) -> int:
        # The margin keeps float rounding from leaving the bound a hair above rho.
        return math.ceil((Fraction(self.constant * (1 + 1e-15)) / Fraction(rho)) ** 2)


def proved_schedule(settings: Settings, space: Space) -> Schedule | None:
    """The schedule for a box that holds every row as `space` sees it, if the settings have one."""
    if settings.rounding != "grid" or space.box is None or settings.scale == "std":
        return None
    low, high = Space(scales=space.scales).apply(np.array(space.box))
    if space.projection is not None:
        ends = np.array([space.projection * low, space.projection * high])
        low, high = total(ends.min(axis=0), axis=1), total(ends.max(axis=0), axis=1)
    require_squarable(low, high)
    return Schedule(settings, low, high) if (high > low).any() else None
