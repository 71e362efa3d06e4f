"""Rows that are ready for a search, and the way back from its centres to a model."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats, Ints, Mask, is_sparse
from samecluster.exact.sparse import unit_rows
from samecluster.fitting.coreset.bound import Schedule, proved_schedule
from samecluster.fitting.preparation.learning import Moments
from samecluster.fitting.problem import Problem
from samecluster.model.encoding import Encoding
from samecluster.model.replicable import Model
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.model.sufficing import Regime
from samecluster.passes.blanks import known_sums
from samecluster.passes.clusters import all_together
from samecluster.passes.survey import Survey
from samecluster.passes.tally import Data
from samecluster.sources.base import Chunk, PartSource, Source
from samecluster.sources.views import MappedSource


def _keep_columns(keep: Ints, chunk: Chunk) -> Chunk:
    rows = chunk.rows
    return chunk._replace(rows=rows[:, keep] if is_sparse(rows) else rows.take(keep, axis=1))


def _as_shares(values: Floats) -> Floats:
    """The nearest rows that add up to 1 with no negative value."""
    descending = -np.sort(-values, axis=1)
    surplus = (np.add.accumulate(descending, axis=1) - 1) / np.arange(1, values.shape[1] + 1)
    return np.asarray(np.maximum(values - surplus.max(axis=1, keepdims=True), 0.0))


@dataclass(frozen=True)
class Prepared:
    source: Source  # as it was given
    settings: Settings
    options: Options
    facts: Survey  # of the rows once encoded, before any scaling
    space: Space
    clipped: Data  # the raw rows
    data: Data  # in the space
    unprojected: Data
    scale_risk: float = 0.0  # how many learnt values another sample is expected to change
    # Set if the scales or fills of `space` are this sample's own, to be rounded with the centres.
    moments: Moments | None = None
    n_empty_rows: int = 0
    size: float = 0.0  # the rows, with a whole weight counting as its copies
    regime: Regime = "unrounded"

    @property
    def hides_rows(self) -> bool:
        """A proved fit holds no row in any case, and its proof allows no further step."""
        is_large = self.size >= limits.LEAST_ROWS_TO_HIDE
        return self.settings.terms.hides_rows and is_large and self.schedule is None

    @property
    def effective_rows(self) -> float:
        return self.facts.effective_rows(self.options.weight_kind)

    @property
    def varies(self) -> Mask:
        return self.data.high > self.data.low

    @property
    def layout(self) -> Encoding:
        return self.space.encoding or Encoding(len(self.clipped.low))

    @cached_property
    def schedule(self) -> Schedule | None:
        """The thresholds of the proved path, which a later protocol's preparation leaves."""
        is_first = self.settings.steps.scales == "ladder"
        return proved_schedule(self.settings, self.space) if is_first else None

    def whole_problem(self) -> Problem:
        """The problem with every column, since which are constant depends on the sample."""
        return Problem(self.data, self.settings, self.options, self.effective_rows)

    def problem(self) -> Problem:
        data, keep = self.data, np.flatnonzero(self.varies)
        if len(keep) < len(self.varies):
            source = MappedSource(data.source, partial(_keep_columns, keep), len(keep), True)
            data = Data(source, data.low[keep], data.high[keep])
        return Problem(data, self.settings, self.options, self.effective_rows)

    def without_rows(self) -> "Prepared":
        """A copy that can still make models, and lets the rows be freed."""

        def emptied(data: Data) -> Data:
            return replace(data, source=PartSource([], len(data.low)))

        moments = self.moments and replace(self.moments, data=emptied(self.moments.data))
        parts: dict[str, Any] = {
            name: emptied(getattr(self, name)) for name in ("clipped", "data", "unprojected")
        }
        return replace(self, source=parts["clipped"].source, moments=moments, **parts)

    def like_rows(self, values: Floats, columns: Ints, is_numeric: Mask | bool = True) -> Floats:
        """Values of these raw columns, kept to their signs, to 0 to 1 if they are, or constant.

        Two samples nearly always agree on those limits, and clipping never raises the cost.
        """
        low = np.where(is_numeric, self.clipped.low[columns], 0.0)
        high = np.where(is_numeric, self.clipped.high[columns], 1.0)
        least = np.where(low >= 0, 0.0, -np.inf)
        most = np.where(high <= 0, 0.0, np.where((low >= 0) & (high <= 1), 1.0, np.inf))
        if self.space.is_spherical:
            limited = np.clip(values, least, np.where(high <= 0, 0.0, np.inf)) + 0.0
        else:
            limited = np.where(high > low, np.clip(values, least, most), low) + 0.0
        return np.where(low > high, values, limited)  # a wholly blank column sets no limits

    def known_shares(self) -> Floats:
        """For each output, the share of its values that were not filled in. It takes a pass."""
        raw = self.clipped
        data = Data(raw.source, *raw.known_box)
        shares = known_sums(data, all_together, 1).shares[0][self.layout.sources]
        return np.where(self.layout.is_numeric, shares, 1.0)

    def fills_from(self, means: Floats, columns: Ints) -> Floats:
        fills = self.like_rows(self.layout.restored(means, columns), columns)
        box = self.space.box
        return fills if box is None else np.clip(fills, box[0][columns], box[1][columns])

    def in_user_units(self, encoded: Floats) -> Floats:
        """Centres from points that are encoded, and neither scaled nor projected."""
        layout, space = self.layout, self.space
        centers = replace(space, scales=None, stretches=None, projection=None).undo(encoded)
        for column in () if space.is_spherical else layout.categorical:
            told_apart = np.flatnonzero(layout.sources == column)[: len(layout.levels(column))]
            centers[:, told_apart] = _as_shares(centers[:, told_apart])
        centers = self.like_rows(centers, layout.sources, layout.is_numeric)
        if space.is_spherical:
            return space.undo(unit_rows(space.place(centers))) + 0.0
        return centers

    def expanded(self, points: Floats, constant: Floats) -> Floats:
        """Points of the problem with the columns that it leaves out."""
        whole = np.tile(constant, (len(points), 1))
        whole[:, self.varies] = points
        return whole

    def directions(self, means: Floats) -> Floats:
        """The centres that label rows, for these means of the problem."""
        if not self.space.is_spherical:
            return means
        return np.asarray(unit_rows(self.expanded(means, self.data.low))[:, self.varies])

    def model(self, points: Floats) -> Model:
        """The model with these centres of the problem, its constant columns restored exactly."""
        points = self.expanded(points, self.data.low)
        if self.settings.steps.keeps_signs:
            return self._assemble(self.in_user_units(self.space.linear.undo(points)), points)
        low, high = self.facts.low, self.facts.high
        return self._assemble(np.where(high > low, self.space.undo(points), low), points)

    def whole_model(self, points: Floats) -> Model:
        """The model with these centres of the whole problem. It takes nothing from the rows."""
        return self._assemble(self.space.undo(points), points)

    def model_of_rows(self, rows: Floats) -> Model:
        """The model whose centres are these encoded rows."""
        centers = self.in_user_units(rows) if self.settings.steps.keeps_signs else rows
        return self._assemble(centers, self.space.linear.apply(rows))

    def _assemble(self, centers: Floats, points: Floats) -> Model:
        space, layout = self.space, self.layout
        projected = None if space.projection is None else points + 0.0
        learnt = layout.fills, layout.vocabulary
        return Model(
            self.settings, centers + 0.0, space.scales, space.projection, projected, *learnt
        )
