"""A source's rows as a model's space reads them."""

from functools import partial

import numpy as np

from samecluster.arrays import Mask, Matrix, is_sparse
from samecluster.exact.sparse import blanks_in, nonzero_counts
from samecluster.model.space import Space
from samecluster.passes.extents import survey_any
from samecluster.passes.survey import Survey, with_whole_weights
from samecluster.passes.tally import Data
from samecluster.sources.base import Chunk, Source
from samecluster.sources.checks import require_finite
from samecluster.sources.views import MappedSource


def _among_zeros(rows: Matrix, is_given: Mask) -> Matrix:
    """These rows where `is_given`, and rows of zeros elsewhere."""
    shape = len(is_given), rows.shape[1]
    if is_sparse(rows):
        starts = rows.indptr[np.append(0, np.cumsum(is_given))]
        return type(rows)((rows.data, rows.indices, starts), shape=shape)
    out = np.zeros(shape)
    out[is_given] = rows
    return out


def _place(space: Space, allow_blanks: bool, chunk: Chunk) -> Chunk:
    weights = chunk.weights
    present = chunk.present() if space.hides_bad_values else chunk
    if space.hides_bad_values:
        require_finite(present.rows, allow_blanks)
    rows = space.apply(present.rows)
    if weights is not None and present.n_rows < chunk.n_rows:  # the survey counts every row
        rows = _among_zeros(rows, weights.astype(bool))
    if space.is_spherical and not (has_direction := nonzero_counts(rows) > 0).all():
        weights = np.where(has_direction, 1.0 if weights is None else weights, 0.0)
    return chunk._replace(rows=rows, weights=weights)


def seen_in(source: Source, space: Space, width: int, allow_blanks: bool = False) -> Source:
    """The rows placed in `space`. One of weight zero is absent, so nothing in it is refused."""
    if space.is_plain:
        return source
    change = partial(_place, space, allow_blanks)
    return MappedSource(source, change, width, takes_sparse=space.keeps_zeros())


def measured_in(
    source: Source,
    space: Space,
    width: int,
    allow_blanks: bool,
    distinct_limit: int = 0,
    *,
    finds_blanks: bool = False,
) -> tuple[Survey, Data]:
    """The rows placed in `space`, and their survey. With `finds_blanks` they may still hold NaN."""
    rows = seen_in(source, space, width, allow_blanks)
    facts = survey_any(rows, distinct_limit, allow_blanks=finds_blanks)
    return facts, Data(with_whole_weights(rows, facts), facts.low, facts.high)


def is_empty(rows: Matrix, space: Space) -> Mask:
    """Which raw rows have no known value in a column that counts, if the space skips blanks."""
    if not space.skips_blanks:
        return np.zeros(rows.shape[0], bool)
    rows = space.blanked(rows)
    counts = np.ones(rows.shape[1])
    counts[space.ignored_columns] = 0.0
    return np.asarray(blanks_in(rows) @ counts == counts.sum())


def _read(space: Space, chunk: Chunk) -> Chunk:
    if space.codes is not None:
        chunk = chunk.present()
        chunk = chunk._replace(rows=space.blanked(chunk.rows))
    empty = is_empty(chunk.rows, space)
    return chunk.take(np.flatnonzero(~empty)) if empty.any() else chunk


def readable(source: Source, space: Space) -> Source:
    """The raw rows with NaN for each coded blank, and without those that `is_empty`."""
    if space.codes is None and not space.skips_blanks:
        return source
    keeps_zeros = space.codes is None or space.codes.keeps_zeros
    return MappedSource(source, partial(_read, space), source.n_columns, keeps_zeros)
