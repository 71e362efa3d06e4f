"""Rows as the preparation reads them: with coded blanks, and without what counts for nothing."""

import warnings
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Ints, is_sparse
from samecluster.errors import DataWarning, InputError
from samecluster.exact.sparse import with_values
from samecluster.model.categories import OTHER
from samecluster.model.placing import is_empty, readable
from samecluster.model.settings import Settings
from samecluster.model.space import Space
from samecluster.passes.blanks import completed
from samecluster.passes.extents import survey_any
from samecluster.passes.survey import Survey
from samecluster.passes.tally import Data
from samecluster.sources.base import Chunk, Source
from samecluster.sources.checks import require_finite
from samecluster.sources.views import MappedSource


def _made_constant(columns: Ints, values: Floats, allow_blanks: bool, chunk: Chunk) -> Chunk:
    rows = chunk.rows
    require_finite(rows, allow_blanks)
    if is_sparse(rows):
        rows = with_values(rows, np.where(np.isin(rows.indices, columns), 0.0, rows.data))
    else:
        rows = rows.copy()
        rows[:, columns] = values
    return chunk._replace(rows=rows)


def rows_that_count(source: Source, settings: Settings) -> Source:
    """The raw rows, with each column of weight zero made constant, so that nothing learns of it."""
    space = settings.raw_space(source.n_columns)
    source = readable(source, space)
    if not len(ignored := space.ignored_columns):
        return source
    values = np.where(np.isin(ignored, settings.categorical or ()), OTHER, 0.0)
    change = partial(_made_constant, ignored, values, settings.allows_blanks)
    return MappedSource(source, change, source.n_columns, takes_sparse=not values.any())


def survey_known(source: Source, distinct_limit: int) -> Survey:
    """The box of the known values, and the rows that stay distinct with blanks at its corner."""
    known = survey_any(source, allow_blanks=True)
    corner = np.where(known.low > known.high, 0.0, known.low)
    return survey_any(completed(Data(source, corner, corner), corner[None]).source, distinct_limit)


def _count_empty(space: Space, chunk: Chunk) -> Ints:
    """The rows with some known value, and those with none."""
    return np.bincount(is_empty(chunk.present().rows, space), minlength=2)


def count_empty_rows(source: Source, settings: Settings) -> int:
    """How many rows missing="skip" leaves out of a fit. It warns of any."""
    if not settings.skips_blanks:
        return 0
    space = settings.raw_space(source.n_columns)
    others, empty = map(int, source.total(partial(_count_empty, space)))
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
