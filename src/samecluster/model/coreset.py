"""The replicable summary that the coreset method makes."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from samecluster.arrays import Floats


@dataclass(frozen=True, eq=False)
class Coreset:
    """A few weighted points that stand for the population. Two runs usually get equal ones.

    Attributes
    ----------
    points : ndarray of shape (n_points, n_features)
        In the units of the data, and in an order that replicates.
    weights : ndarray of shape (n_points,)
        Positive, and summing to 1.

    Examples
    --------
    >>> from samecluster.coreset import build_coreset
    >>> coreset = build_coreset([[0.0], [0.0], [0.0], [5.0]], 2)
    >>> len(coreset), round(float(coreset.weights.sum()), 6)
    (2, 1.0)
    """

    points: Floats
    weights: Floats

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the points and weights."""
        digest = hashlib.sha256(str(self.points.shape).encode())
        for array in (self.points, self.weights):
            digest.update(array.astype("<f8").tobytes(order="C"))
        return digest.hexdigest()

    def __len__(self) -> int:
        return len(self.weights)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Coreset) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)
