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
    direction under cosine, is in the `first` cluster.
    """

    space: Space
    points: Floats
    first: int = 0  # the lowest id that is not closed

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.points)

    def roughly_nearest(self, in_space: Matrix) -> tuple[Labels, Floats]:
        """Exact labels, and squared distances that are approximate on wide rows."""
        if self.space.skips_blanks:
            labels, squared = nearest_known(in_space, self.points)
        else:
            labels, squared = self._screen.nearest(in_space)
            if self.space.is_spherical:
                labels[squared_lengths(in_space) == 0] = 0
        return np.maximum(labels, self.first, out=labels), squared

    def nearest(self, in_space: Matrix) -> tuple[Labels, Floats]:
        """Each row's cluster, and its squared distance to that cluster's centre."""
        labels, squared = self.roughly_nearest(in_space)
        is_rough = not is_sparse(in_space) and in_space.shape[1] >= LEAST_COLUMNS
        if is_rough and not self.space.skips_blanks:
            with np.errstate(all="ignore"):  # callers check that what they use is finite
                squared = squared_lengths(in_space - self.points[labels])
        return labels, squared

    def to_all(self, in_space: Matrix) -> Floats:
        """Squared distances of shape (rows, clusters)."""
        if self.space.skips_blanks:
            return pairwise_known(in_space, self.points)
        if not is_sparse(in_space):
            return pairwise(in_space, self.points)
        squared = squared_lengths(in_space)[:, None] - 2 * (in_space @ self.points.T)
        return np.asarray(np.maximum(squared + squared_lengths(self.points), 0.0))

    def completed(self, in_space: Matrix, labels: Labels | None = None) -> Matrix:
        """The rows with each blank taken from their own centre, for code that takes no NaN.

        They keep their labels and distances, and look tighter around the centres than they are.
        """
        if not self.space.skips_blanks:
            return in_space
        own = self.roughly_nearest(in_space)[0] if labels is None else labels
        if not is_sparse(in_space):
            return np.where(np.isnan(in_space), self.points[own], in_space)
        fills = self.points[np.repeat(own, np.diff(in_space.indptr)), in_space.indices]
        return with_values(in_space, np.where(np.isnan(in_space.data), fills, in_space.data))

    def means(self, in_space: Matrix, weights: Floats, labels: Labels) -> Floats:
        """By cluster, the weighted mean of each column's known values, or else the centre's."""
        members = membership(labels, weights, len(self.points))
        known = np.bincount(labels, weights, len(self.points))[:, None]
        if self.space.skips_blanks:
            in_space = dense(in_space)
            known = members @ (~np.isnan(in_space)).astype(np.float64)
            in_space = np.where(np.isnan(in_space), 0.0, in_space)
        sums = dense(members @ in_space)
        return np.asarray(np.where(known > 0, sums / np.where(known > 0, known, 1.0), self.points))

    def to_means(self, in_space: Matrix, weights: Floats, labels: Labels) -> "Distance":
        """After one Lloyd step."""
        means = self.means(in_space, weights, labels)
        return Distance(self.space, unit_rows(means) if self.space.is_spherical else means)
