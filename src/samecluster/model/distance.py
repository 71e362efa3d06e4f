"""The one owner of distance: from rows placed in a space to some centres there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix, is_sparse
from samecluster.exact.blanks import nearest_known, pairwise_known
from samecluster.exact.distances import pairwise
from samecluster.exact.screening import LEAST_COLUMNS, Screen, squared_lengths
from samecluster.exact.sparse import dense, membership, unit_rows, with_values
from samecluster.model.space import Space


@dataclass(frozen=True, eq=False)
class Distance:
    """Squared Euclidean distance to `points`, a model's centres or their rivals.

    Methods take rows from `space.apply`, which has already scaled and weighed the columns. Where
    the space skips blanks those rows hold NaN, and only their known values count: a distance is
    the plain sum over them. Ties go to the lowest id, so a row with no known value, or with no
    direction under cosine, is in cluster 0.
    """

    space: Space
    points: Floats

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.points)

    def roughly_nearest(self, placed: Matrix) -> tuple[Labels, Floats]:
        """Exact labels, and squared distances that are approximate on wide rows."""
        if self.space.skips_blanks:
            return nearest_known(placed, self.points)
        labels, squared = self._screen.nearest(placed)
        if self.space.is_spherical:
            labels[squared_lengths(placed) == 0] = 0
        return labels, squared

    def nearest(self, placed: Matrix) -> tuple[Labels, Floats]:
        """Each row's cluster, and its squared distance to that cluster's centre."""
        labels, squared = self.roughly_nearest(placed)
        is_rough = not is_sparse(placed) and placed.shape[1] >= LEAST_COLUMNS
        if is_rough and not self.space.skips_blanks:
            with np.errstate(all="ignore"):  # callers check that what they use is finite
                squared = squared_lengths(placed - self.points[labels])
        return labels, squared

    def to_all(self, placed: Matrix) -> Floats:
        """Squared distances of shape (rows, clusters)."""
        if self.space.skips_blanks:
            return pairwise_known(placed, self.points)
        if not is_sparse(placed):
            return pairwise(placed, self.points)
        squared = squared_lengths(placed)[:, None] - 2 * (placed @ self.points.T)
        return np.asarray(np.maximum(squared + squared_lengths(self.points), 0.0))

    def completed(self, placed: Matrix, labels: Labels | None = None) -> Matrix:
        """The rows with each blank taken from their own centre, for code that takes no NaN.

        They keep their labels and distances, and look tighter around the centres than they are.
        """
        if not self.space.skips_blanks:
            return placed
        own = self.roughly_nearest(placed)[0] if labels is None else labels
        if not is_sparse(placed):
            return np.where(np.isnan(placed), self.points[own], placed)
        fills = self.points[np.repeat(own, np.diff(placed.indptr)), placed.indices]
        return with_values(placed, np.where(np.isnan(placed.data), fills, placed.data))

    def means(self, placed: Matrix, weights: Floats, labels: Labels) -> Floats:
        """By cluster, the weighted mean of each column's known values, or else the centre's."""
        members = membership(labels, weights, len(self.points))
        known = np.bincount(labels, weights, len(self.points))[:, None]
        if self.space.skips_blanks:
            placed = dense(placed)
            known = members @ (~np.isnan(placed)).astype(np.float64)
            placed = np.where(np.isnan(placed), 0.0, placed)
        sums = dense(members @ placed)
        return np.asarray(np.where(known > 0, sums / np.where(known > 0, known, 1.0), self.points))

    def to_means(self, placed: Matrix, weights: Floats, labels: Labels) -> "Distance":
        """After one Lloyd step."""
        means = self.means(placed, weights, labels)
        return Distance(self.space, unit_rows(means) if self.space.is_spherical else means)
