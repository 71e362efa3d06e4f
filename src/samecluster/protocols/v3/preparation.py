"""The steps before any search: protocol 2's, with coded blanks, skipped blanks and weights."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Ints, is_sparse
from samecluster.errors import InputError
from samecluster.exact.sparse import unit_rows, with_values
from samecluster.model.categories import OTHER
from samecluster.model.placing import readable
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.passes.blanks import completed, known_sums
from samecluster.passes.clusters import all_together
from samecluster.passes.extents import survey_any
from samecluster.passes.survey import MAX_MAGNITUDE, Survey
from samecluster.passes.tally import Data
from samecluster.protocols.v1.preparation import require_enough_rows
from samecluster.protocols.v2.learning import Moments, standard_squares
from samecluster.protocols.v2.preparation import (
    Setup,
    encoded,
    full_space,
    placed,
    scales_for,
    with_rounding,
)
from samecluster.protocols.v3 import constants
from samecluster.sources.base import Chunk, Source
from samecluster.sources.checks import require_finite
from samecluster.sources.views import MappedSource, in_dense_pieces


def _made_constant(columns: Ints, values: Floats, allow_blanks: bool, chunk: Chunk) -> Chunk:
    rows = chunk.rows
    require_finite(rows, allow_blanks)
    if is_sparse(rows):
        rows = with_values(rows, np.where(np.isin(rows.indices, columns), 0.0, rows.data))
    else:
        rows = rows.copy()
        rows[:, columns] = values
    return chunk._replace(rows=rows)


def _counted_rows(source: Source, settings: Settings) -> Source:
    """The raw rows, with each column of weight zero made constant, so that nothing learns of it."""
    space = settings.raw_space(source.n_columns)
    source = readable(source, space)
    if not len(ignored := space.ignored_columns):
        return source
    values = np.where(np.isin(ignored, settings.categorical or ()), OTHER, 0.0)
    change = partial(_made_constant, ignored, values, settings.allows_blanks)
    return MappedSource(source, change, source.n_columns, takes_sparse=not values.any())


def _survey_known(source: Source, distinct_limit: int) -> Survey:
    """The box of the known values, and the rows that stay distinct with blanks at its corner."""
    known = survey_any(source, allow_blanks=True)
    corner = np.where(known.low > known.high, 0.0, known.low)
    return survey_any(completed(Data(source, corner, corner), corner[None]).source, distinct_limit)


@dataclass(frozen=True)
class _KnownMoments(Moments):
    """Of each column's known values."""

    @classmethod
    def of(cls, data: Data) -> "_KnownMoments":
        known = known_sums(data, all_together, 1, squares=True)
        span = data.high - data.low
        deviations = np.maximum(np.sqrt(known.variances[0]), span * constants.LEAST_DEVIATION)
        return cls(data, known.means[0], np.where(span > 0, deviations, 1.0))

    def log_errors(self) -> Floats:
        reach = np.square((self.data.high - self.data.low) / self.deviations)
        split = partial(standard_squares, self.means, self.deviations)
        squares = Data(in_dense_pieces(self.data.source), 0 * reach, reach)
        known = known_sums(squares, split, 1, squares=True)
        return np.asarray(np.sqrt(known.variances[0] / known.shares[0]) / 2)


def _around_start(setup: Setup) -> Setup:
    """Let a wholly blank column span the start's values, so that skipping it leaves them be."""
    is_blank = (setup.clipped.low > setup.clipped.high)[setup.layout.sources]
    if not (setup.settings.skips_blanks and setup.settings.init and is_blank.any()):
        return setup
    start = placed_start(setup)
    low = np.where(is_blank, start.min(axis=0), setup.data.low)
    high = np.where(is_blank, start.max(axis=0), setup.data.high)
    return replace(setup, data=Data(setup.data.source, low, high))


def prepare(
    source: Source, settings: Settings, options: Options, space: Space | None = None
) -> Setup:
    """Survey `source`. Passing the `space` of an earlier model keeps all that it learnt.

    With missing="skip", the setup's rows hold NaN, and its boxes hold their known values. The
    steady method rounds nothing, so its scales and fills are this sample's own.
    """
    settings = settings.for_columns(source.n_columns)
    source = _counted_rows(source, settings)
    survey = _survey_known if settings.skips_blanks else survey_any
    setup = encoded(source, settings, options, space, survey)
    if space is not None:
        return _around_start(placed(setup, source, replace(space, codes=None)))
    require_enough_rows(setup.facts, settings.n_clusters)
    moments = None
    if settings.scale == "std" or settings.fills_blanks:
        moments = (_KnownMoments if settings.skips_blanks else Moments).of(setup.data)
    scales = scales_for(settings, setup.layout, moments)
    setup = replace(setup, space=replace(setup.space, scales=scales))
    if moments is not None and settings.epsilon > 0 and settings.method != "steady":
        setup = with_rounding(setup, source, moments)
    space = replace(full_space(setup), stretches=settings.stretches(setup.layout))
    return placed(setup, source, space)


def placed_start(setup: Setup) -> Floats:
    """The centres of `Options.start`, as points of the setup's space."""
    start, shape = setup.options.start, (setup.settings.n_clusters, len(setup.layout.sources))
    if start is None:
        raise InputError("This model began at given centres. Give init the same ones to fit again.")
    if start.shape != shape or not np.isfinite(start).all():
        raise InputError(
            f"init must be finite centres of shape {shape}, with a number for each numeric column "
            f"and each category; got shape {start.shape}."
        )
    points = setup.space.place(start)
    if np.abs(points).max() > MAX_MAGNITUDE:
        raise InputError("init holds a value that is too large to square.")
    return np.asarray(unit_rows(points)) if setup.space.is_spherical else points
