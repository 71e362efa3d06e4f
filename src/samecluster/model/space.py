"""The space in which a model measures distance: rows are clipped, scaled, then projected."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.linalg import matmul


@dataclass(frozen=True, eq=False)
class Space:
    box: tuple[Floats, Floats] | None = None
    scales: Floats | None = None
    projection: Floats | None = None  # (components, columns), with orthogonal rows

    @property
    def is_plain(self) -> bool:
        return self.box is None and self.scales is None and self.projection is None

    def clip(self, rows: Floats) -> Floats:
        return rows if self.box is None else np.asarray(np.clip(rows, *self.box))

    def apply(self, rows: Floats) -> Floats:
        rows = self.clip(rows)
        if self.scales is not None:
            with np.errstate(over="ignore"):  # callers check that what they use is finite
                rows = rows / self.scales
        return rows if self.projection is None else matmul(rows, self.projection.T)

    def lift(self, points: Floats) -> Floats:
        """Points of this space in the user's units: the shortest rows that map to them, clipped."""
        if self.projection is not None:
            components, columns = self.projection.shape
            points = matmul(points, self.projection) * (components / columns)
        return self.clip(points if self.scales is None else points * self.scales)
