"""The space in which a model measures distance.

Rows are clipped, encoded, scaled, brought to unit length and projected, each step if it is set.
Raw rows and centres may differ in width, since a centre has a share for each category.
"""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.exact.linalg import matmul
from samecluster.exact.sparse import canonical, dense, dense_slices, unit_rows, with_values
from samecluster.model.encoding import Encoding


@dataclass(frozen=True, eq=False)
class Space:
    box: tuple[Floats, Floats] | None = None
    scales: Floats | None = None
    projection: Floats | None = None  # (components, columns), with orthogonal rows
    encoding: Encoding | None = None
    is_spherical: bool = False

    @property
    def is_plain(self) -> bool:
        steps = self.box, self.scales, self.projection, self.encoding
        return all(step is None for step in steps) and not self.is_spherical

    @property
    def fills_blanks(self) -> bool:
        return self.encoding is not None and self.encoding.fills is not None

    @property
    def unprojected(self) -> "Space":
        return replace(self, projection=None)

    def keeps_zeros(self) -> bool:
        holds_zero = self.box is None or not np.clip(0, *self.box).any()
        return holds_zero and (self.encoding is None or self.encoding.keeps_zeros)

    def clip(self, rows: Matrix) -> Matrix:
        if self.box is None:
            return rows
        if is_sparse(rows) and self.keeps_zeros():
            return with_values(rows, np.clip(rows.data, *(side[rows.indices] for side in self.box)))
        return np.asarray(np.clip(dense(rows), *self.box))

    def apply(self, rows: Matrix) -> Matrix:
        """Raw rows in this space. Sparse ones stay sparse where their zeros stay zero."""
        if self.is_plain:
            return rows
        rows = self.clip(canonical(rows))
        rows = self._scaled(rows if self.encoding is None else self.encoding.apply(rows))
        return self._projected(unit_rows(rows) if self.is_spherical else rows)

    def place(self, centers: Floats) -> Floats:
        """Centres in the user's units, as points of this space."""
        if self.encoding is None and not self.is_spherical:
            return np.asarray(self.apply(centers))
        if self.encoding is not None:
            centers = self.encoding.transformed(centers, self.encoding.sources)
        return np.asarray(self._projected(self._scaled(centers)))

    def lift(self, points: Floats) -> Floats:
        """Points of this space in the user's units: the shortest rows that map to them, clipped."""
        if self.projection is not None:
            components, columns = self.projection.shape
            points = matmul(points, self.projection) * (components / columns)
        points = points if self.scales is None else points * self.scales
        if self.encoding is None:
            return points if self.is_spherical else np.asarray(self.clip(points))
        sources = self.encoding.sources
        points = self.encoding.restored(points, sources)
        if self.box is None or self.is_spherical:
            return points
        return np.asarray(np.clip(points, *(side[sources] for side in self.box)))

    def _scaled(self, rows: Matrix) -> Matrix:
        if self.scales is None:
            return rows
        with np.errstate(over="ignore"):  # callers check that what they use is finite
            if is_sparse(rows):
                return with_values(rows, rows.data / self.scales[rows.indices])
            return rows / self.scales

    def _projected(self, rows: Matrix) -> Matrix:
        if self.projection is None:
            return rows
        transposed = np.ascontiguousarray(self.projection.T)
        return np.vstack([matmul(block, transposed) for _, block in dense_slices(rows)])
