"""What a sample says about a finished model of protocol 3."""

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.errors import DataWarning, InputError
from samecluster.model.placing import is_empty, readable, seen_in
from samecluster.model.replicable import Model
from samecluster.model.sample import SampleReport
from samecluster.model.settings import Settings
from samecluster.model.space import Space
from samecluster.passes.blanks import completed, known_sums
from samecluster.passes.extents import survey_any
from samecluster.passes.survey import with_whole_weights
from samecluster.passes.tally import Data, Tally
from samecluster.protocols.v2 import fitting as v2
from samecluster.protocols.v2.preparation import Setup
from samecluster.protocols.v2.reporting import quick_tally
from samecluster.sources.base import Chunk, Source
from samecluster.sources.views import in_dense_pieces


@dataclass(frozen=True)
class _EmptyRows:
    """Counts the rows with no known value, and the others."""

    space: Space
    takes_sparse = True

    def start(self) -> Floats:
        return np.zeros(2)

    def add(self, state: Floats, chunk: Chunk) -> Floats:
        return state + np.bincount(is_empty(chunk.present().rows, self.space), minlength=2)

    def merge(self, left: Floats, right: Floats) -> Floats:
        return left + right


def count_empty_rows(source: Source, settings: Settings) -> int:
    """How many rows missing="skip" leaves out of a fit. It warns of any."""
    if not settings.skips_blanks:
        return 0
    space = settings.for_columns(source.n_columns).raw_space(source.n_columns)
    others, empty = map(int, source.reduce(_EmptyRows(space)))
    if empty and not others:
        raise InputError("No row has a known value, so missing='skip' leaves nothing to cluster.")
    if empty:
        warnings.warn(
            f"{empty:,} of the {empty + others:,} rows {'has' if empty == 1 else 'have'} no known "
            "value, and took no part in the fit. Such a row is equally near every centre, and is "
            "labelled 0.",
            DataWarning,
            stacklevel=2,
        )
    return empty


def tally_around(data: Data, points: Floats, settings: Settings, smoothing: float = 0.0) -> Tally:
    """The sums of each cluster of `points`. A skipped blank counts as an offset of zero."""
    whole = completed(data, points) if settings.skips_blanks else data
    return quick_tally(whole, points, settings, smoothing)


def _labelled(model: Model, rows: Matrix) -> tuple[Labels, Matrix]:
    return model.label_unchecked(rows), model.layout.with_indicators(model.space.clip(rows))


def _true_means(source: Source, model: Model) -> Floats:
    """Each cluster's means of its known raw values, in a column of weight zero too."""
    space, layout = model.space, model.layout
    rows = readable(source, space)
    clipped = seen_in(rows, Space(space.box), rows.n_columns, space.allows_blanks)
    facts = survey_any(clipped, allow_blanks=space.allows_blanks)
    box = np.where(facts.low > facts.high, 0.0, [facts.low, facts.high])
    box = np.where(layout.is_numeric, box[:, layout.sources], [[0.0], [1.0]])
    rows = with_whole_weights(rows if space.keeps_zeros() else in_dense_pieces(rows), facts)
    means = known_sums(Data(rows, *box), partial(_labelled, model), len(model.centers)).means
    return np.where(np.isnan(means), model.centers, means)


def described(
    source: Source, setup: Setup, model: Model, unrounded_square: float | None = None
) -> tuple[Model, SampleReport]:
    """The model, lifted if it is projected, and its report. `setup` must be in its own space."""
    space = model.space
    if space.skips_blanks:
        setup = replace(setup, data=completed(setup.data, model.points))
    model, sample = v2.described(setup, model, unrounded_square)
    is_read_apart = space.skips_blanks or space.codes is not None or len(space.ignored_columns)
    are_directions = space.is_spherical and not (space.fills_blanks or model.layout.transforms)
    if is_read_apart and not are_directions:
        sample = replace(sample, cluster_means=_true_means(source, model))
    return model, sample
