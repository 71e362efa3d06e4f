"""The space in which a model measures distance.

Rows have their coded blanks made NaN, and are clipped, encoded, scaled, weighed, brought to unit
length and projected, each step if it is set. `distance.py` measures what comes out.
Raw rows and centres may differ in width, since a centre has a share for each category.
"""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats, Ints, Matrix, is_sparse
from samecluster.exact.linalg import matmul
from samecluster.exact.sparse import canonical, dense, dense_slices, unit_rows, with_values
from samecluster.model.blank_codes import BlankCodes
from samecluster.model.encoding import Encoding


@dataclass(frozen=True, eq=False)
class Space:
    box: tuple[Floats, Floats] | None = None
    scales: Floats | None = None
    projection: Floats | None = None  # (components, columns), with orthogonal rows
    encoding: Encoding | None = None
    is_spherical: bool = False
    stretches: Floats | None = None  # laid out like the scales: the root of each column's weight
    codes: BlankCodes | None = None

    @property
    def is_plain(self) -> bool:
        steps = self.scales, self.stretches, self.projection
        return all(step is None for step in steps) and not self.hides_bad_values

    @property
    def hides_bad_values(self) -> bool:
        """Whether a NaN or an infinity could come out as a number, or a number be refused."""
        steps = self.codes, self.box, self.encoding
        return any(step is not None for step in steps) or self.is_spherical

    @property
    def fills_blanks(self) -> bool:
        return self.encoding is not None and self.encoding.fills is not None

    @property
    def skips_blanks(self) -> bool:
        return self.encoding is not None and self.encoding.skips_blanks

    @property
    def allows_blanks(self) -> bool:
        return self.fills_blanks or self.skips_blanks

    @property
    def ignored_columns(self) -> Ints:
        """The raw columns of weight zero."""
        if self.stretches is None:
            return np.empty(0, np.int64)
        outputs = np.flatnonzero(self.stretches == 0)
        return outputs if self.encoding is None else np.unique(self.encoding.sources[outputs])

    @property
    def unprojected(self) -> "Space":
        return replace(self, projection=None)

    @property
    def scaling(self) -> "Space":
        """The steps that scale and weigh encoded rows."""
        return Space(scales=self.scales, stretches=self.stretches)

    @property
    def linear(self) -> "Space":
        """The steps that scale, weigh and project encoded rows."""
        return replace(self.scaling, projection=self.projection)

    def keeps_zeros(self) -> bool:
        holds_zero = self.box is None or not np.clip(0, *self.box).any()
        steps = self.codes, self.encoding
        return holds_zero and all(step is None or step.keeps_zeros for step in steps)

    def blanked(self, rows: Matrix) -> Matrix:
        """Raw rows with NaN for each coded blank."""
        return rows if self.codes is None else self.codes.apply(canonical(rows))

    def clip(self, rows: Matrix) -> Matrix:
        if self.box is None:
            return rows
        if is_sparse(rows) and self.keeps_zeros():
            return with_values(rows, np.clip(rows.data, *(side[rows.indices] for side in self.box)))
        return np.asarray(np.clip(dense(rows), *self.box))

    def apply(self, rows: Matrix, checked: bool = True) -> Matrix:
        """Raw rows in this space. Sparse ones stay sparse where their zeros stay zero.

        Unless `checked`, a row that would be refused lands anywhere.
        """
        if self.is_plain:
            return rows
        rows = canonical(rows)
        rows = self.clip(self.blanked(rows) if checked or self.allows_blanks else rows)
        rows = self._scaled(rows if self.encoding is None else self.encoding.apply(rows, checked))
        return self._projected(unit_rows(rows) if self.is_spherical else rows)

    def place(self, centers: Floats) -> Floats:
        """Centres in the user's units, as points of this space."""
        if self.encoding is not None:
            centers = self.encoding.transformed(centers, self.encoding.sources)
        elif not self.is_spherical:
            centers = self.clip(centers)
        return np.asarray(self._projected(self._scaled(centers)))

    def undo(self, points: Floats) -> Floats:
        """Points of this space in the user's units: the shortest rows that map to them, clipped."""
        if self.projection is not None:
            components, columns = self.projection.shape
            points = matmul(points, self.projection) * (components / columns)
        if self.stretches is not None:
            points = points / np.where(self.stretches > 0, self.stretches, np.inf)
        points = points if self.scales is None else points * self.scales
        if self.encoding is None:
            return points if self.is_spherical else np.asarray(self.clip(points))
        sources = self.encoding.sources
        points = self.encoding.restored(points, sources)
        if self.box is None or self.is_spherical:
            return points
        return np.asarray(np.clip(points, *(side[sources] for side in self.box)))

    def _scaled(self, rows: Matrix) -> Matrix:
        if self.scales is None and self.stretches is None:
            return rows
        values, columns = (rows.data, rows.indices) if is_sparse(rows) else (rows, ...)
        with np.errstate(over="ignore", invalid="ignore"):  # callers check what they use
            if self.scales is not None:
                values = values / self.scales[columns]
            if self.stretches is not None:
                values = values * self.stretches[columns]
        return with_values(rows, values) if is_sparse(rows) else values

    def _projected(self, rows: Matrix) -> Matrix:
        if self.projection is None:
            return rows
        transposed = np.ascontiguousarray(self.projection.T)
        return np.vstack([matmul(block, transposed) for _, block in dense_slices(rows)])
