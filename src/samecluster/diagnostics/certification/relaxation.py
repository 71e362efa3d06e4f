"""A proved lower bound on the k-means cost of a few weighted points. See docs/proof.md."""

import numpy as np

from samecluster.arrays import Floats

_STEPS_BETWEEN_BOUNDS = 20
_PENALTY = 90.0  # of ADMM, in units of a cost that is known to be reached, over k
_OVERSHOOT = 1.6
_FLOAT_ERROR = 64 * 2.0**-52  # times the size and the matrix's norm: far above LAPACK's own


def _with_sum(values: Floats, wanted: float) -> Floats:
    """The nearest values from 0 to 1 that add up to `wanted`."""
    kinks = np.sort(np.append(values, values - 1))
    sums = np.clip(values - kinks[:, None], 0, 1).sum(axis=1)
    return np.asarray(np.clip(values - np.interp(wanted, sums[::-1], kinks[::-1]), 0, 1))


class Relaxation:
    """The Peng–Wei relaxation for points of these masses. Each solve starts from the last one.

    The solver only chooses the multipliers, so stopping early loosens a bound and never voids it.
    """

    def __init__(self, masses: Floats, k: int, cost: float) -> None:
        self._masses, self._k, self._penalty = masses, k, _PENALTY * cost / k
        self._roots = np.sqrt(masses)
        self._others = np.linalg.qr(self._roots[:, None], mode="complete")[0][:, 1:]
        self._primal = np.outer(self._roots, self._roots)
        self._dual = np.zeros_like(self._primal)

    def _bound(self, gram: Floats) -> float:
        multipliers = self._penalty * np.maximum(-(self._dual + self._dual.T) / 2, 0.0)
        both, roots = gram + multipliers, self._roots
        values = np.linalg.eigvalsh(self._others.T @ both @ self._others)
        slack = _FLOAT_ERROR * len(gram) * self._k * (np.linalg.norm(both) + np.trace(gram))
        largest = values[::-1][: self._k - 1].sum()
        return float(np.trace(gram) - roots @ both @ roots - largest - slack)

    def lower_bound(self, points: Floats, steps: int) -> float:
        """At most the least mean cost that k centres can have on these points."""
        scaled = self._roots[:, None] * (points - self._masses @ points)
        gram, others, best = scaled @ scaled.T, self._others.astype(np.float32), 0.0
        pull, fixed = gram / self._penalty, np.outer(self._roots, self._roots)
        for step in range(1, steps + 1):
            wanted = (self._primal - self._dual + pull).astype(np.float32)
            values, vectors = np.linalg.eigh(others.T @ wanted @ others)
            weights = _with_sum(values.astype(np.float64), self._k - 1)
            vectors = others @ vectors[:, weights > 0]
            found = fixed + (vectors * weights[weights > 0]) @ vectors.T
            mixed = _OVERSHOOT * found + (1 - _OVERSHOOT) * self._primal + self._dual
            self._primal, self._dual = np.maximum(mixed, 0.0), np.minimum(mixed, 0.0)
            if step % _STEPS_BETWEEN_BOUNDS == 0 or step == steps:
                best = max(best, self._bound(gram))
        return best
