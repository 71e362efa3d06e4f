"""The steps before any method: check the rows, and settle the space that they are clustered in."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Mask
from samecluster.errors import InputError
from samecluster.exact.randomness import SharedRandom
from samecluster.model.replicable import Model
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.passes.survey import Survey, require_squarable, survey, with_whole_weights
from samecluster.passes.tally import Data
from samecluster.protocols.v1.problem import Problem
from samecluster.protocols.v1.projection import random_projection
from samecluster.protocols.v1.scaling import standard_scales
from samecluster.sources.base import Chunk, PartSource, Source
from samecluster.sources.views import MappedSource


def _place(space: Space, chunk: Chunk) -> Chunk:
    return chunk._replace(rows=space.apply(chunk.rows))


def _keep_columns(keep: Mask, chunk: Chunk) -> Chunk:
    return chunk._replace(rows=chunk.rows.compress(keep, axis=1))


def placed(data: Data, space: Space) -> Data:
    """`data` as seen in `space`."""
    if space.is_plain:
        return data
    if space.projection is not None:
        source = MappedSource(data.source, partial(_place, space), len(space.projection))
        facts = survey(source)
        return Data(source, facts.low, facts.high)
    low, high = space.apply(np.array([data.low, data.high]))
    require_squarable(low, high)
    return Data(MappedSource(data.source, partial(_place, space), len(low)), low, high)


@dataclass(frozen=True)
class Prepared:
    settings: Settings
    options: Options
    facts: Survey
    space: Space
    clipped: Data  # in the user's units
    data: Data  # in the space
    scale_risk: float  # expected number of scales that another sample would change

    @property
    def effective_rows(self) -> float:
        return self.facts.effective_rows(self.options.weight_kind)

    @property
    def varies(self) -> Mask:
        return self.data.high > self.data.low

    def problem(self) -> Problem:
        data, keep = self.data, self.varies
        if not keep.all():
            source = MappedSource(data.source, partial(_keep_columns, keep), int(keep.sum()))
            data = Data(source, data.low[keep], data.high[keep])
        return Problem(data, self.settings, self.options, self.effective_rows)

    def model(self, centers: Floats) -> Model:
        """The model with these centres of the problem, its constant columns restored exactly."""
        points = np.tile(self.data.low, (len(centers), 1))
        points[:, self.varies] = centers
        low, high = self.facts.low, self.facts.high
        return self._assemble(np.where(high > low, self.space.lift(points), low), points)

    def without_rows(self) -> "Prepared":
        """A copy that can still make models, and lets the rows be freed."""
        data = replace(self.data, source=PartSource([], len(self.data.low)))
        return replace(self, clipped=data, data=data)

    def whole_problem(self) -> Problem:
        """The problem with every column, since which are constant depends on the sample."""
        return Problem(self.data, self.settings, self.options, self.effective_rows)

    def whole_model(self, points: Floats) -> Model:
        """The model with these centres of the whole problem. It takes nothing from the rows."""
        return self._assemble(self.space.lift(points), points)

    def literal_model(self, rows: Floats) -> Model:
        """The model whose centres are exactly these rows."""
        return self._assemble(rows, self.space.apply(rows))

    def _assemble(self, centers: Floats, points: Floats) -> Model:
        space = self.space
        projected = None if space.projection is None else points + 0.0
        return Model(self.settings, centers + 0.0, space.scales, space.projection, projected)


def fixed_space(settings: Settings, n_columns: int) -> Space:
    """The space as far as the settings decide it: all but the scales of scale="std"."""
    scales = np.array(settings.scale) if isinstance(settings.scale, tuple) else None
    projection = None
    if isinstance(settings.n_components, int):
        random = SharedRandom(settings.seed).at("projection")
        projection = random_projection(settings.n_components, n_columns, random)
    return Space(settings.box, scales, projection)


def require_enough_rows(facts: Survey, k: int) -> None:
    if facts.copies < k:
        counting = "" if facts.copies == facts.n_rows else ", counting weights as copies"
        raise InputError(
            f"n_clusters={k} is more than the number of rows{counting}: "
            f"n_samples={facts.copies:.0f}."
        )


def prepare(
    source: Source, settings: Settings, options: Options, space: Space | None = None
) -> Prepared:
    """Survey `source`. Passing the `space` of an earlier model keeps its scales and projection."""
    settings = settings.for_columns(source.n_columns)
    k = settings.n_clusters
    facts = survey(source, k + 1, settings.box)
    require_enough_rows(facts, k)
    raw = Data(with_whole_weights(source, facts), facts.low, facts.high)
    clipped = placed(raw, Space(settings.box))
    scale_risk = 0.0
    if space is None:
        space = fixed_space(settings, source.n_columns)
        if settings.scale == "std":
            random = SharedRandom(settings.seed).at("scale")
            scales, risk = standard_scales(clipped, settings.constants.scale_ratio, random)
            scale_risk = risk / np.sqrt(facts.effective_rows(options.weight_kind))
            space = replace(space, scales=scales)
    return Prepared(settings, options, facts, space, clipped, placed(raw, space), float(scale_risk))
