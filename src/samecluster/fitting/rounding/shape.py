"""Where rounding error should go: along directions that are noisy, and cheap to move in.

Sampling noise S and the cost's curvature H give the best error covariance T, the one that
minimises tr(T⁻¹S) at a fixed tr(HT). Nothing here has to be equal in two runs, only close.
"""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.exact.elementary import power
from samecluster.exact.linalg import cholesky, dot, matmul, matrix_root, mean, solve_lower, total
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting import constants
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.search.restarts.optimum import Optimum
from samecluster.fitting.search.restarts.soft import Membership
from samecluster.model.settings import Settings
from samecluster.passes.tally import cost_ratio

# The product of two clusters' shares, integrated across their boundary, in units of the window.
_OVERLAP = 0.2854
_MIN_NOISE = 1e-3  # of the average cluster's, so that a cluster of one row still has a shape
_CALIBRATIONS = 4


@dataclass(frozen=True)
class ErrorShape:
    """The wanted error of the centres' coordinates, taken in the order `sequence`."""

    sequence: Ints
    factor: Floats  # Cholesky factor of the covariance, or just the deviations if it is diagonal
    limits: Floats
    budget: float  # the rise in cost, on the cells, that this error should cause

    @property
    def conditional_deviations(self) -> Floats:
        return self.factor if self.factor.ndim == 1 else np.diag(self.factor)

    def in_sequence(self, centers: Floats) -> Floats:
        return centers.ravel()[self.sequence]

    def as_centers(self, values: Floats, k: int) -> Floats:
        out = np.empty(len(values))
        out[self.sequence] = values
        return out.reshape(k, -1)

    def length(self, move: Floats) -> float:
        """The size of a move of the centres, in RMS rounding errors."""
        values = self.in_sequence(move)
        if self.factor.ndim == 1:
            standard = values / self.factor
        else:
            standard = solve_lower(self.factor, values[:, None])
        return float(np.sqrt(dot(standard, standard)))


def _interleaved(k: int, d: int) -> Ints:
    """An order that changes cluster and column at every step, so that imbalances soon cancel."""
    turn = np.arange(k * d)
    return np.asarray(turn % k * d + (turn // k + turn % k) % d, dtype=np.int64)


def _gram(vectors: Floats, weights: Floats) -> Floats:
    return matmul((vectors * weights[:, None]).T, vectors)


def _boundary_term(members: Membership, offsets: Floats, pulls: Floats, unit: float) -> Floats:
    """How much rows that change cluster flatten the cost."""
    k, d = members.centers.shape
    out = np.zeros((k * d, k * d))
    pairs = []
    for apart in range(1, k):
        entries = np.flatnonzero(members.cell[apart:] == members.cell[:-apart])
        if not len(entries):
            break
        pairs.append([entries, entries + apart])
    if not pairs:
        return out
    first, second = np.hstack(pairs)
    keys = members.cluster[first].astype(np.int64) * k + members.cluster[second]
    order = np.argsort(keys, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        ours, theirs = first[group], second[group]
        j, other = members.cluster[ours[0]], members.cluster[theirs[0]]
        window = max((members.windows[j] + members.windows[other]) / 2 / unit, 1e-9)
        density = 2 * pulls[ours] * members.share[theirs] / (_OVERLAP * window)
        place = np.r_[j * d : j * d + d, other * d : other * d + d]
        out[np.ix_(place, place)] += _gram(np.hstack([offsets[ours], -offsets[theirs]]), density)
    return out


def _full_covariance(optimum: Optimum, unit: float) -> Floats:
    """T for a rise in cost of 1 part in 1, in units of the mean square.

    With curvature H = L·Lᵀ, the gradient's noise G and R = (L⁻¹·G·L⁻ᵀ)^½, it is L⁻ᵀ·R·L⁻¹ / tr R.

    A miss needs the centres' noise S to cross a cell's wall, so its chance grows with tr(T⁻¹S),
    while the error costs tr(HT). The least of tr(T⁻¹S) + λ·tr(HT) is at T·H·T = S/λ, that is
    (LᵀTL)² = LᵀSL/λ. And S = H⁻¹GH⁻¹/n, so LᵀSL is proportional to L⁻¹·G·L⁻ᵀ. For k-means, G has
    a block for each cluster: its mass times its covariance. H is the masses on the diagonal, less a
    term for the rows that a move carries across each boundary.
    """
    cell_cost, (k, d) = optimum.cell_cost, optimum.centers.shape
    exponent = cell_cost.exponent
    members = cell_cost.share(optimum.centers, DIRECT.boundary_softness)
    offsets = cell_cost.cells.points[members.cell] - optimum.centers[members.cluster]
    offsets /= np.sqrt(unit)
    squared = (members.squared + cell_cost.hidden[members.cell]) / unit + DIRECT.smoothing
    strength = np.minimum(power(squared, exponent / 2 - 1), 1e12)
    pulls = cell_cost.masses(members) * strength
    stiffness = np.maximum(members.sums(pulls), 1e-12)

    identity = np.eye(k * d)
    whiten = np.repeat(1 / np.sqrt(stiffness), d)
    curvature = identity - _boundary_term(members, offsets, pulls, unit) * whiten * whiten[:, None]
    noise = np.zeros_like(identity)
    for j in range(k):
        own, block = np.flatnonzero(members.cluster == j), slice(j * d, j * d + d)
        weights = pulls[own] / stiffness[j]
        if exponent != 2:
            curvature[block, block] += (exponent - 2) * _gram(offsets[own], weights / squared[own])
        weights = weights * strength[own]
        within = matmul(weights[None, :], cell_cost.cells.variances[members.cell[own]])[0] / unit
        own_noise = _gram(offsets[own], weights) + np.diag(within)
        rounder = DIRECT.shrinkage * float(mean(np.diag(own_noise))) + _MIN_NOISE / d
        noise[block, block] = own_noise + rounder * np.eye(d)

    # A smooth maximum of each eigenvalue h and min_curvature·|1 − h|.
    slack = 2 * DIRECT.min_curvature * (identity - curvature)
    steps = 8 if exponent <= 2 else 14  # high powers spread the eigenvalues
    size = matrix_root(matmul(curvature, curvature) + matmul(slack, slack), steps)
    lower = cholesky((curvature + size) / 2 + 0.01 * identity)
    if not np.diag(lower).min() > 0.05:  # a saddle too steep for the iteration
        lower = identity
    inverse = solve_lower(lower, identity)
    root = matrix_root(matmul(matmul(inverse, noise), inverse.T), 12) + 1e-9 * identity
    covariance = matmul(matmul(inverse.T, root), inverse) / float(total(np.diag(root)))
    return np.asarray(covariance * whiten * whiten[:, None] * (2 / exponent))


def _diagonal_variances(optimum: Optimum, unit: float) -> Floats:
    """The diagonal of T when boundaries and correlations are ignored."""
    clusters = optimum.clusters
    noise = clusters.squares / unit
    rounder = DIRECT.shrinkage * mean(noise, axis=1) + _MIN_NOISE / noise.shape[1]
    deviations = np.sqrt(noise + rounder[:, None])
    variances = deviations / np.maximum(clusters.masses, 1e-12)[:, None]
    return np.asarray(variances.ravel() / float(total(deviations.ravel())) * (2 / clusters.power))


def _limits(optimum: Optimum, settings: Settings) -> Floats:
    widths = np.sqrt(total(optimum.clusters.squares, axis=1))
    wider = np.maximum(widths / optimum.deviations.max(), 1.0)
    coarser = DIRECT.move_factor(settings.epsilon)
    relative = optimum.deviations / optimum.deviations.max()
    moves = np.minimum(DIRECT.max_narrow_move + relative / 2, DIRECT.max_move)
    limits = np.asarray(moves * coarser * wider[:, None] * optimum.deviations)
    if not settings.steps.limits_moves:
        return limits
    least = np.square(constants.LEAST_OWN_DEVIATION * optimum.deviations)
    own = np.sqrt(optimum.clusters.squares + least)
    return np.asarray(np.minimum(limits, constants.OWN_MOVE * coarser * own))


def most_budget(settings: Settings, whole: float, mean_square: float) -> float:
    """The rise in cost that gives up 2ε of the gain, given the mean square of one cluster."""
    if settings.n_clusters == 1:
        return np.inf
    gain = max(cost_ratio(whole, mean_square, settings.power) - 1, 1e-9)
    share = constants.GAIN_SHARE * DIRECT.rounding_share * settings.epsilon
    return max(min(share, 0.5), 1e-9) * gain


def _budget(optimum: Optimum, settings: Settings) -> float:
    """The rise in cost, on the cells, that rounding may cause."""
    allowance = DIRECT.rounding_share * min(max(settings.epsilon, 1e-9), 100.0)
    budget = max(allowance - optimum.search.expected_excess(optimum.starts), allowance / 2)
    if settings.steps.limits_moves:
        cells = optimum.cell_cost.cells
        middle = cells.points[0] + total((cells.points - cells.points[0]) * cells.masses[:, None])
        whole = optimum.cell_cost.mean_square(middle[None])
        budget = min(budget, most_budget(settings, whole, optimum.mean_square))
    # Trial moves are priced on the cells, where the same rise is a smaller share of the cost.
    return budget / min(max(cost_ratio(optimum.coarseness, 1.0, settings.power), 1.0), 4.0)


def error_shape(optimum: Optimum, settings: Settings) -> ErrorShape:
    """The error that costs the share of ε set aside for rounding, within each column's limit."""
    centers, cell_cost = optimum.centers, optimum.cell_cost
    random = SharedRandom(settings.seed).at("probe")
    k, d = centers.shape
    sequence = _interleaved(k, d)
    unit = max(optimum.clusters.mean_square, 1e-240)
    if k * d <= DIRECT.max_tree_size:
        covariance = _full_covariance(optimum, unit)[np.ix_(sequence, sequence)]
        factor, variances = cholesky(covariance), np.diag(covariance)
        probes = matmul(random.signs((6, k * d)), factor.T)
    else:
        variances = _diagonal_variances(optimum, unit)[sequence]
        factor = np.sqrt(variances)
        probes = random.signs((2, k * d)) * factor
    budget, limits = _budget(optimum, settings), _limits(optimum, settings)
    shape = ErrorShape(sequence, factor, limits.ravel()[sequence], budget)

    def stretch_for(size: float) -> Floats:
        """Factors on each coordinate: `size`, or less where that would come near the limit."""
        ceiling = shape.limits / DIRECT.limit_over_error / np.sqrt(variances)
        smaller, larger = np.minimum(ceiling, size), np.maximum(ceiling, size)
        return np.asarray(smaller / np.sqrt(np.sqrt(1 + np.square(np.square(smaller / larger)))))

    # The quadratic model is rough, so measure what moves of this size really cost.
    size, base = float(np.sqrt(budget * unit)), optimum.square_on_cells
    for _ in range(_CALIBRATIONS if base > 0 else 0):
        moves = [shape.as_centers(probe, k) for probe in probes * stretch_for(size)]
        squares = [cell_cost.mean_square(centers + sign * x) for x in moves for sign in (1, -1)]
        ratios = [min(cost_ratio(square, base, cell_cost.exponent), 1e9) for square in squares]
        rise = min(max((float(mean(np.array(ratios))) - 1) / budget, 0.4), 100.0)
        size /= float(np.sqrt(rise))
    stretch = stretch_for(size)
    return replace(shape, factor=factor * (stretch if factor.ndim == 1 else stretch[:, None]))
