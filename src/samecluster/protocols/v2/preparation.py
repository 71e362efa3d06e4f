"""The steps before the search: check the rows, and settle the space that they are clustered in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Ints, Mask, is_sparse
from samecluster.errors import InputError
from samecluster.exact.elementary import LN2, exp2, log, log2
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding.grid import round_to_grid
from samecluster.exact.rounding.ladder import round_logs, round_to_ladder
from samecluster.exact.sparse import unit_rows
from samecluster.model.encoding import Encoding
from samecluster.model.placing import seen_in
from samecluster.model.replicable import Model
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.passes.blanks import known_sums
from samecluster.passes.clusters import all_together
from samecluster.passes.extents import survey_any
from samecluster.passes.survey import Survey, require_squarable, with_whole_weights
from samecluster.passes.tally import Data
from samecluster.protocols.v1.coreset.snapping import MEAN_GAP
from samecluster.protocols.v1.preparation import Prepared, require_enough_rows
from samecluster.protocols.v1.problem import Problem
from samecluster.protocols.v1.projection import random_projection
from samecluster.protocols.v2 import constants
from samecluster.protocols.v2.learning import Moments, learn_encoding
from samecluster.sources.base import Chunk, PartSource, Source
from samecluster.sources.views import MappedSource

_NORMAL_LOG_ERROR = 0.7071  # `Moments.log_errors` of a Gaussian, for rows too wide to measure it


def _keep_columns(keep: Ints, chunk: Chunk) -> Chunk:
    rows = chunk.rows
    return chunk._replace(rows=rows[:, keep] if is_sparse(rows) else rows.take(keep, axis=1))


def _as_shares(values: Floats) -> Floats:
    """The nearest rows that add up to 1 with no negative value."""
    descending = -np.sort(-values, axis=1)
    surplus = (np.add.accumulate(descending, axis=1) - 1) / np.arange(1, values.shape[1] + 1)
    return np.asarray(np.maximum(values - surplus.max(axis=1, keepdims=True), 0.0))


@dataclass(frozen=True)
class Setup(Prepared):
    """`clipped` holds the raw rows, and `facts` describes them encoded, before any scaling."""

    unprojected: Data
    # Set if the scales or fills of `space` are this sample's own, to be rounded with the centres.
    moments: Moments | None

    @property
    def layout(self) -> Encoding:
        return self.space.encoding or Encoding(len(self.clipped.low))

    def problem(self) -> Problem:
        problem, keep = super().problem(), np.flatnonzero(self.varies)
        if len(keep) == len(self.varies):
            return problem
        change = partial(_keep_columns, keep)
        source = MappedSource(self.data.source, change, len(keep), takes_sparse=True)
        return replace(problem, data=replace(problem.data, source=source))

    def without_rows(self) -> "Setup":
        def emptied(data: Data) -> Data:
            return replace(data, source=PartSource([], len(data.low)))

        moments = self.moments and replace(self.moments, data=emptied(self.moments.data))
        parts: dict[str, Any] = {
            name: emptied(getattr(self, name)) for name in ("clipped", "data", "unprojected")
        }
        return replace(self, moments=moments, **parts)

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
        data = Data(raw.source, *np.where(raw.low > raw.high, 0.0, [raw.low, raw.high]))
        shares = known_sums(data, all_together, 1).shares[0][self.layout.sources]
        return np.where(self.layout.is_numeric, shares, 1.0)

    def fills_from(self, means: Floats, columns: Ints) -> Floats:
        fills = self.like_rows(self.layout.restored(means, columns), columns)
        box = self.space.box
        return fills if box is None else np.clip(fills, box[0][columns], box[1][columns])

    def in_user_units(self, encoded: Floats) -> Floats:
        """Centres from points that are encoded, and neither scaled nor projected."""
        layout, space = self.layout, self.space
        centers = replace(space, scales=None, stretches=None, projection=None).lift(encoded)
        for column in () if space.is_spherical else layout.categorical:
            told_apart = np.flatnonzero(layout.sources == column)[: len(layout.levels(column))]
            centers[:, told_apart] = _as_shares(centers[:, told_apart])
        centers = self.like_rows(centers, layout.sources, layout.is_numeric)
        if space.is_spherical:
            return space.lift(unit_rows(space.place(centers))) + 0.0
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

    def model(self, centers: Floats) -> Model:
        points = self.expanded(centers, self.data.low)
        return self._assemble(self.space.linear.lift(points), points)

    def literal_model(self, rows: Floats) -> Model:
        return self._assemble(rows, self.space.linear.apply(rows))

    def _assemble(self, centers: Floats, points: Floats) -> Model:
        space, layout = self.space, self.layout
        return Model(
            self.settings,
            self.in_user_units(centers),
            space.scales,
            space.projection,
            None if space.projection is None else points + 0.0,
            layout.fills,
            layout.vocabulary,
        )


def rounding_units(moments: Moments, seed: int) -> Floats:
    """For each encoded column, a shared unit near its deviation."""
    random = SharedRandom(seed).at("units")
    return exp2(round_logs(log2(moments.deviations), constants.UNIT_SPACING, random))


def _is_rounded_jointly(settings: Settings, width: int, n_distinct: int) -> bool:
    """Only the tree code can take scales and fills along, and only if rows are not mixed."""
    is_mixed = settings.is_spherical or settings.components(width) is not None
    is_searched = settings.method == "direct" and n_distinct > settings.n_clusters
    is_small = settings.n_clusters * width <= settings.constants.direct.max_tree_size
    return is_searched and is_small and not is_mixed


def _rounded_early(setup: Setup, moments: Moments) -> tuple[Space, float]:
    """The space with its learnt values rounded one by one, and how many new rows would change."""
    space, layout, settings = setup.space, setup.layout, setup.settings
    learnt = layout.is_numeric & (moments.data.high > moments.data.low)
    random, misses = SharedRandom(settings.seed), 0.0
    errors = np.full(len(learnt), _NORMAL_LOG_ERROR)
    if setup.options.estimate_rho and len(learnt) <= constants.MOST_CELL_NUMBERS:
        errors = moments.log_errors()
    if settings.scale == "std":
        ratio = constants.EARLY_SCALE_RATIO
        rungs = round_to_ladder(moments.deviations, ratio, random.at("scale"))
        space = replace(space, scales=np.where(learnt, rungs, 1.0))
        misses += float(errors[learnt].sum() / log(ratio))
    if layout.fills is not None:
        columns, fills = layout.sources[learnt], layout.fills.copy()
        steps = constants.EARLY_FILL_STEP * rounding_units(moments, settings.seed)
        means = round_to_grid(moments.means, steps, random.at("fills"))[learnt]
        fills[columns] = setup.fills_from(means, columns)
        space = replace(space, encoding=replace(layout, fills=fills))
        known = setup.known_shares() if setup.options.estimate_rho else np.ones(len(learnt))
        misses += float((1 / constants.EARLY_FILL_STEP / known + errors / LN2)[learnt].sum())
    return space, MEAN_GAP * misses / float(np.sqrt(setup.effective_rows))


def scales_for(settings: Settings, layout: Encoding, moments: Moments | None) -> Floats | None:
    if isinstance(settings.scale, tuple):
        return np.array(settings.scale)[layout.sources]
    if settings.scale is None or moments is None:
        return None
    return np.where(layout.is_numeric, moments.deviations, 1.0)


def with_rounding(setup: Setup, source: Source, moments: Moments) -> Setup:
    """Round the learnt scales and fills now, unless they can be rounded with the centres."""
    settings = setup.settings
    if _is_rounded_jointly(settings, len(setup.data.low), len(setup.facts.distinct)):
        return replace(setup, moments=moments)
    space, misses = _rounded_early(setup, moments)
    refilled = encoded(source, settings, setup.options, space) if settings.fills_blanks else setup
    return replace(refilled, space=space, scale_risk=setup.scale_risk + misses)


def encoded(
    source: Source,
    settings: Settings,
    options: Options,
    space: Space | None,
    survey: Callable[[Source, int], Survey] = survey_any,
) -> Setup:
    """The rows clipped and encoded, with exact fills unless a `space` gives them."""
    n_columns, encoding, misses, raw = source.n_columns, None, 0.0, None
    blanks = settings.allows_blanks
    if settings.encoding(n_columns) is not None:
        clipped = seen_in(source, Space(settings.box), n_columns, blanks)
        facts = survey_any(clipped, allow_blanks=blanks)
        raw = Data(with_whole_weights(clipped, facts), facts.low, facts.high)
        if space is None:
            rows = facts.effective_rows(options.weight_kind)
            encoding, misses = learn_encoding(raw, facts, settings, rows)
    first = Space(settings.box, encoding=encoding if space is None else space.encoding)
    width = n_columns if first.encoding is None else len(first.encoding.sources)
    settings.components(width)
    values = seen_in(source, first, width, blanks)
    facts = survey(values, settings.n_clusters + 1)
    data = Data(with_whole_weights(values, facts), facts.low, facts.high)
    return Setup(settings, options, facts, first, raw or data, data, misses, data, None)


def full_space(setup: Setup) -> Space:
    """The space of an encoded and scaled setup, with the steps that learn nothing from rows."""
    settings, width = setup.settings, len(setup.data.low)
    space = replace(setup.space, is_spherical=settings.is_spherical)
    if (components := settings.components(width)) is None:
        return space
    random = SharedRandom(settings.seed).at("projection")
    return replace(space, projection=random_projection(components, width, random))


def placed(setup: Setup, source: Source, space: Space) -> Setup:
    """An encoded setup, carried on into the rest of `space`."""
    facts, data, width = setup.facts, setup.data, len(setup.data.low)
    if space.is_spherical:
        unit = seen_in(source, space, width, space.allows_blanks)
        try:
            facts = survey_any(unit, setup.settings.n_clusters + 1)
        except InputError:
            raise InputError("Every row is zero, so none has a direction for cosine.") from None
        data = Data(with_whole_weights(unit, facts), facts.low, facts.high)
        facts.distinct = space.scaling.lift(facts.distinct)
    elif not space.scaling.is_plain:
        box = space.scaling.apply(np.array([data.low, data.high]))
        data = Data(seen_in(data.source, space.scaling, width), *box)
        require_squarable(data.low, data.high)
    unprojected = data
    if space.projection is not None:
        projected = seen_in(data.source, Space(projection=space.projection), len(space.projection))
        extents = survey_any(projected)
        data = Data(projected, extents.low, extents.high)
    return replace(setup, facts=facts, space=space, data=data, unprojected=unprojected)


def prepare(
    source: Source, settings: Settings, options: Options, space: Space | None = None
) -> Setup:
    """Survey `source`. Passing the `space` of an earlier model keeps all that it learnt."""
    settings = settings.for_columns(source.n_columns)
    setup = encoded(source, settings, options, space)
    if space is not None:
        return placed(setup, source, space)
    require_enough_rows(setup.facts, settings.n_clusters)
    moments = Moments.of(setup.data) if settings.scale == "std" or settings.fills_blanks else None
    scales = scales_for(settings, setup.layout, moments)
    setup = replace(setup, space=replace(setup.space, scales=scales))
    if moments is not None and settings.epsilon > 0:
        setup = with_rounding(setup, source, moments)
    return placed(setup, source, full_space(setup))
