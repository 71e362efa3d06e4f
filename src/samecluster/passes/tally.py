"""One pass that assigns rows to centres and returns each cluster's exact sums."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.distances import nearest
from samecluster.exact.elementary import exp2, log2, power
from samecluster.exact.linalg import dot, total
from samecluster.exact.sums import NO_WEIGHTS, ExactSums, scaling_for
from samecluster.sources.base import Chunk, Source

# A cluster this much narrower than the data is summed again at its own scale, to keep precision.
_ZOOM = 128.0


@dataclass(frozen=True)
class Data:
    """A source with whole-number weights, and a box that holds its rows of positive weight."""

    source: Source
    low: Floats
    high: Floats

    @property
    def known_box(self) -> Floats:
        """Both corners, with zero for a column of nothing but blanks."""
        return np.where(self.low > self.high, 0.0, [self.low, self.high])

    def reach(self, centers: Floats, radii: Floats | None = None) -> Floats:
        """A bound on each row's offset from its centre, by cluster and column."""
        in_box = np.maximum(np.abs(self.high - centers), np.abs(centers - self.low))
        return np.asarray(in_box if radii is None else np.minimum(in_box, radii[:, None]))


@dataclass(frozen=True)
class Tally:
    """Sums by cluster. Costs are held as squared distances, so that no power overflows."""

    centers: Floats
    power: float
    weights: Floats
    radii: Floats  # distance of the farthest row
    offsets: Floats  # mean offset from the centre
    squares: Floats  # mean squared offset, by column
    mean_squares: Floats  # (mean distanceᵖ)^(2/p)
    pulls: Floats  # mean offset weighted by distance^(p−2): the way to the best centre

    @property
    def masses(self) -> Floats:
        return self.weights / total(self.weights)

    @property
    def mean_square(self) -> float:
        """The mean squared distance or, under another power p, the mean cost to the power 2/p."""
        return power_mean(self.mean_squares, self.masses, self.power)

    @property
    def variances(self) -> Floats:
        return np.maximum(self.squares - self.offsets * self.offsets, 0.0)


def power_mean(squared: Floats, masses: Floats, exponent: float) -> float:
    """(Σ mass · distanceᵖ)^(2/p), from squared distances."""
    if exponent == 2:
        return dot(masses, squared)
    squared = np.where(masses > 0, squared, 0.0)
    largest = float(squared.max())
    if largest == 0:
        return 0.0
    return largest * float(power(dot(masses, power(squared / largest, exponent / 2)), 2 / exponent))


def cost_ratio(mean_square: float, reference: float, exponent: float) -> float:
    """The ratio of two costs, given as mean squares."""
    if reference == 0:
        return 1.0 if mean_square == 0 else float("inf")
    return float(power(mean_square / reference, exponent / 2))


def assign(rows: Floats, centers: Floats) -> Labels:
    """Nearest centres, with no work when there is only one."""
    return np.zeros(len(rows), np.int32) if len(centers) == 1 else nearest(rows, centers)[0]


@compiled
def _farthest(squared: Floats, weights: Floats, labels: Labels, out: Floats) -> None:
    for i in range(len(squared)):
        if squared[i] > out[labels[i]] and (len(weights) == 0 or weights[i] > 0):
            out[labels[i]] = squared[i]


@dataclass
class _TallySums:
    moments: ExactSums
    powers: ExactSums
    farthest: Floats


@dataclass(frozen=True)
class _TallyKernel:
    centers: Floats
    power: float
    smoothing: float
    scaling: Floats
    radii: Floats
    labeller: Callable[[Floats], Labels] | None

    def start(self) -> _TallySums:
        k, d = self.centers.shape
        powers = ExactSums(k, 0 if self.power == 2 else d + 2, squares=False)
        return _TallySums(ExactSums(k, d, squares=True), powers, np.zeros(k))

    def add(self, state: _TallySums, chunk: Chunk) -> _TallySums:
        rows, weights = chunk.rows, chunk.weights
        if self.labeller is None:
            labels, squared = nearest(rows, self.centers)
        else:
            labels = self.labeller(rows)
            squared = total(np.square(rows - self.centers[labels]), axis=1)
        present = NO_WEIGHTS if weights is None else frozen(weights)
        _farthest(squared, present, labels, state.farthest)
        state.moments.add(rows, weights, labels, self.centers, self.scaling)
        if self.power != 2:
            with np.errstate(all="ignore"):  # rows of no weight may lie anywhere
                terms = self._power_terms(rows, labels, squared)
            scaling = self.power_scaling()
            state.powers.add(terms, weights, labels, np.zeros_like(scaling), scaling)
        return state

    def _power_terms(self, rows: Floats, labels: Labels, squared: Floats) -> Floats:
        """Pulled offsets, the pull and the cost, the last two scaled to at most 1."""
        outer = np.maximum(self.radii * self.radii, 1e-280)[labels]
        relative = np.fmin(squared / outer, 1.0)
        if self.power < 2:
            inner = np.maximum(self.smoothing, outer * 1e-16)
            pull = power(1 + relative * (outer / inner), self.power / 2 - 1)
        else:
            pull = power(relative, self.power / 2 - 1)
        terms = np.empty((len(rows), rows.shape[1] + 2))
        terms[:, :-2] = (rows - self.centers[labels]) * pull[:, None]
        terms[:, -2], terms[:, -1] = pull, power(relative, self.power / 2)
        return terms

    def power_scaling(self) -> Floats:
        return np.hstack([self.scaling, scaling_for(np.ones((len(self.centers), 2)))])

    def merge(self, left: _TallySums, right: _TallySums) -> _TallySums:
        left.moments.merge(right.moments)
        left.powers.merge(right.powers)
        np.maximum(left.farthest, right.farthest, out=left.farthest)
        return left


def tally(
    data: Data,
    centers: Floats,
    exponent: float = 2.0,
    smoothing: float = 0.0,
    labeller: Callable[[Floats], Labels] | None = None,
) -> Tally:
    """Sum up the clusters of `centers` under the cost distance^`exponent`.

    `smoothing` is added to squared distances in the pull, which is infinite at a centre when the
    exponent is below 2. A `labeller` replaces the nearest-centre rule.
    """
    reach = data.reach(centers)
    outer = np.sqrt(total(reach * reach, axis=1))
    kernel = _TallyKernel(centers, exponent, smoothing, scaling_for(reach), outer, labeller)
    sums = data.source.reduce(kernel)
    radii = np.sqrt(sums.farthest)
    zoom = float(exp2(log2(_ZOOM) * 2 / max(exponent, 2.0)))
    if ((radii > 0) & (radii * zoom < outer)).any():
        kernel = replace(kernel, scaling=scaling_for(data.reach(centers, radii)), radii=radii)
        sums = data.source.reduce(kernel)
    weights, offsets, squares = sums.moments.averages(kernel.scaling)
    mean_squares, pulls = total(squares, axis=1), offsets
    if exponent != 2:
        terms = sums.powers.averages(kernel.power_scaling())[1]
        mean_squares = kernel.radii * kernel.radii * power(terms[:, -1], 2 / exponent)
        pulls = terms[:, :-2] / np.maximum(terms[:, -2:-1], 1e-300)
    return Tally(centers, exponent, weights, radii, offsets, squares, mean_squares, pulls)


def moments(data: Data) -> Tally:
    """The tally of all rows as one cluster, around the middle of the box."""
    return tally(data, (data.low / 2 + data.high / 2)[None, :])
