"""What a clustering minimises, and how to measure that on rows."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Protocol

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.passes.extents import survey_any
from samecluster.passes.radius import Nearest, covering_radius
from samecluster.passes.survey import with_whole_weights
from samecluster.sources.base import Chunk, Source
from samecluster.sources.checks import require_usable_weights

_RESAMPLES = 100
_Terms = list[tuple[int, Floats]]  # squared distances, with the sign of their cost's logarithm


class Sample(Protocol):
    """Weighted rows that know their own sampling noise."""

    @property
    def weights(self) -> Floats: ...

    def error_of_total(self, influence: Floats) -> float: ...

    def reweighted(self, rng: np.random.Generator) -> Floats: ...


class Objective(ABC):
    """Costs are handled as typical distances, so that no power overflows."""

    is_mean: ClassVar[bool]  # whether the cost is a mean over rows, which Lloyd steps lower

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def exponent(self) -> float:
        """The power of a typical distance that the cost is."""

    @abstractmethod
    def typical_distance(self, squared: Floats, weights: Floats) -> float: ...

    @abstractmethod
    def inertia(self, source: Source, nearest: Nearest) -> float: ...

    @abstractmethod
    def distance_of(self, inertia: float, weight: float) -> float:
        """The typical distance of rows with this inertia and total weight."""

    @abstractmethod
    def usual_excess(self, epsilon: float) -> float:
        """The share of extra cost that `epsilon` asks for."""

    @abstractmethod
    def _log_error(self, sample: Sample, terms: _Terms) -> float: ...

    def cost_over(self, distance: float, reference: float) -> float:
        """The ratio of two costs, given as typical distances."""
        if reference == 0:
            return 1.0 if distance == 0 else float("inf")
        with np.errstate(over="ignore"):
            return float(np.float64(distance / reference) ** self.exponent)

    def log_cost_error(self, sample: Sample, squared: Floats, over: Floats | None = None) -> float:
        """The standard error of the log of a cost, or of its ratio to another on the same rows."""
        terms = [(1, squared)] if over is None else [(1, squared), (-1, over)]
        return self._log_error(sample, [term for term in terms if term[1].max() > 0])


@dataclass(frozen=True)
class MeanPower(Objective):
    """The mean of distance to a power."""

    power: float
    is_mean = True

    @property
    def name(self) -> str:
        return {1.0: "k-medians", 2.0: "k-means"}.get(self.power, f"(k, {self.power:g})-clustering")

    @property
    def exponent(self) -> float:
        return self.power

    def typical_distance(self, squared: Floats, weights: Floats) -> float:
        if (largest := squared.max()) == 0:
            return 0.0
        mean = np.average((squared / largest) ** (self.power / 2), weights=weights)
        return float(np.sqrt(largest) * mean ** (1 / self.power))

    def _chunk_cost(self, nearest: Nearest, chunk: Chunk) -> float:
        chunk = chunk.present()
        costs = nearest(chunk.rows)[1] ** (self.power / 2)
        if chunk.weights is None:
            return float(costs.sum())
        require_usable_weights(chunk.weights)
        return float(np.sum(costs * chunk.weights))

    def inertia(self, source: Source, nearest: Nearest) -> float:
        return float(source.total(partial(self._chunk_cost, nearest)))

    def distance_of(self, inertia: float, weight: float) -> float:
        return float((inertia / weight) ** (1 / self.power))

    def usual_excess(self, epsilon: float) -> float:
        return epsilon

    def _log_error(self, sample: Sample, terms: _Terms) -> float:
        weights = sample.weights
        influence = np.zeros(len(weights))
        for sign, values in terms:
            costs = (values / values.max()) ** (self.power / 2)
            influence += sign * (costs / (costs @ weights) - 1 / weights.sum())
        return sample.error_of_total(influence)


@dataclass(frozen=True)
class CoveringRadius(Objective):
    """The radius that covers all but a share of the mass."""

    outlier_fraction: float
    is_mean = False
    name = "k-centers"
    exponent = 1.0

    def _covering(self, ascending: Floats, weights: Floats) -> float:
        covered = np.cumsum(weights)
        place = np.searchsorted(covered, (1 - self.outlier_fraction) * covered[-1])
        return math.sqrt(ascending[place])

    def typical_distance(self, squared: Floats, weights: Floats) -> float:
        order = np.argsort(squared)
        return self._covering(squared[order], weights[order])

    def inertia(self, source: Source, nearest: Nearest) -> float:
        whole = with_whole_weights(source, survey_any(source, allow_blanks=True))
        return covering_radius(whole, nearest, self.outlier_fraction)

    def distance_of(self, inertia: float, weight: float) -> float:
        return inertia

    def usual_excess(self, epsilon: float) -> float:
        return 1.5 * math.sqrt(epsilon)

    def _log_error(self, sample: Sample, terms: _Terms) -> float:
        """A quantile's error depends on the density there, so it is found by resampling."""
        rng = np.random.default_rng(0)
        ranked: list[tuple[int, Ints, Floats]] = []
        for sign, values in terms:
            order = np.argsort(values)
            ranked.append((sign, order, np.maximum(values[order], values.max() * 1e-12)))
        logs = np.zeros(_RESAMPLES)
        for replicate in range(_RESAMPLES):
            weights = sample.reweighted(rng)
            for sign, order, ascending in ranked:
                logs[replicate] += sign * np.log(self._covering(ascending, weights[order]))
        return float(logs.std(ddof=1))


K_MEANS = MeanPower(2.0)
