"""What preparation learns from rows: each category's vocabulary, fills, and deviations."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats, Labels, Mask, Matrix
from samecluster.errors import ColumnError
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.sparse import dense
from samecluster.fitting import constants
from samecluster.fitting.coreset.snapping import MEAN_GAP
from samecluster.model.categories import BLANK, OTHER
from samecluster.model.encoding import Encoding
from samecluster.model.settings import Settings
from samecluster.passes.blanks import spread
from samecluster.passes.categories import too_many_values, weigh_categories
from samecluster.passes.clusters import all_together, sums_by
from samecluster.passes.survey import Survey
from samecluster.passes.tally import Data
from samecluster.sources.base import Source
from samecluster.sources.views import in_dense_pieces


def learn_vocabulary(
    raw: Data, facts: Survey, settings: Settings, rows: float, counts: Source | None
) -> tuple[Floats, float]:
    """Each column's heavy hitters, and how many another sample of `rows` would decide otherwise.

    With `counts`, the rows weighted by how many each counts as, rare categories are pooled too.
    """
    k = float(np.clip(settings.n_clusters, *constants.CATEGORY_CLUSTERS))
    low, high = (share / k for share in constants.CATEGORY_WINDOW)
    random, found, misses = SharedRandom(settings.seed).at("categories"), [], 0.0
    weighed = weigh_categories(raw.source, settings.categorical)
    tallied = weighed if counts is None else weigh_categories(counts, settings.categorical)
    for column, (codes, weights), own in zip(settings.categorical, weighed, tallied, strict=True):
        if settings.skips_blanks:
            codes, weights = codes[~np.isnan(codes)], weights[~np.isnan(codes)]
        if len(codes) > max(constants.ID_VALUES, constants.ID_SHARE * facts.copies):
            raise too_many_values(column, len(codes))
        whole, threshold = weights.sum(), random.at(column).between(low, high)
        is_hidden = np.zeros(len(codes), bool)
        if counts is not None and own[1].sum() >= limits.LEAST_ROWS_TO_HIDE:
            is_hidden = np.isin(codes, own[0][own[1] < constants.LEAST_CATEGORY_ROWS])
        rare = weights[(weights / whole < threshold) | is_hidden].sum()
        shares, codes = np.append(weights * ~is_hidden, rare) / whole, np.append(codes, OTHER)
        kept = np.unique(np.nan_to_num(codes, nan=BLANK)[shares >= threshold])
        found.append(np.column_stack([np.full(len(kept), column), kept]))
        doubtful = shares[(shares > low) & (shares < high)]
        misses += MEAN_GAP * float(np.sqrt(doubtful / rows).sum()) / (high - low)
    return np.vstack(found), misses


def _known_values(transform: partial[Floats], low: Floats, rows: Matrix) -> tuple[Labels, Floats]:
    """Values with blanks at `low`, beside 1 for each that is known."""
    values = transform(dense(rows))
    known = ~np.isnan(values)
    return all_together(np.hstack([np.where(known, values, low), known]))


def _require_some_value(raw: Data, among: Mask | bool = True) -> None:
    for column in np.flatnonzero((raw.low > raw.high) & among):
        raise ColumnError(int(column), "Every value is missing in", ". Leave it out.")


def learn_fills(raw: Data, encoding: Encoding) -> Floats:
    """The exact mean of each column's known values, taken after its transform."""
    columns = np.arange(encoding.n_columns)
    is_category = np.isin(columns, encoding.categorical)
    _require_some_value(raw, ~is_category)
    ends = raw.known_box
    low, high = encoding.transformed(ends, columns)
    transformed = partial(encoding.transformed, columns=columns, checked=False)  # as the ends were
    ones = np.ones(len(high))
    data = Data(in_dense_pieces(raw.source), np.append(low, 0 * ones), np.append(high, ones))
    split = partial(_known_values, transformed, low)
    filled, known = np.hsplit(sums_by(data, split, 1, squares=False)[1][0], 2)
    with np.errstate(all="ignore"):
        means = np.where(known > 0, np.clip(low + (filled - low) / known, low, high), 0.0)
    fills = np.clip(encoding.restored(means, columns), *ends)
    return np.where(is_category, BLANK, fills)


def learn_encoding(
    raw: Data, facts: Survey, settings: Settings, rows: float, counts: Source | None
) -> tuple[Encoding, float]:
    encoding, misses = settings.encoding(len(raw.low)), 0.0
    assert encoding is not None
    if settings.skips_blanks:
        _require_some_value(raw)
    if settings.categorical:
        vocabulary, misses = learn_vocabulary(raw, facts, settings, rows, counts)
        encoding = replace(encoding, vocabulary=vocabulary)
    if settings.fills_blanks:
        encoding = replace(encoding, fills=learn_fills(raw, encoding))
    return encoding, misses


def standard_squares(means: Floats, deviations: Floats, rows: Matrix) -> tuple[Labels, Floats]:
    with np.errstate(over="ignore"):  # rows of no weight may lie anywhere
        return all_together(np.square((dense(rows) - means) / deviations))


@dataclass(frozen=True)
class Moments:
    """Of each column's known values."""

    data: Data
    means: Floats
    deviations: Floats  # 1 for a constant column
    skips_blanks: bool

    @classmethod
    def of(cls, data: Data, skips_blanks: bool) -> "Moments":
        means, variances, _ = spread(data, all_together, skips_blanks)
        span = data.high - data.low
        deviations = np.maximum(np.sqrt(variances), span * constants.LEAST_DEVIATION)
        return cls(data, means, np.where(span > 0, deviations, 1.0), skips_blanks)

    def log_errors(self) -> Floats:
        """The standard error of each deviation's natural log, times √rows. It takes a pass."""
        reach = np.square((self.data.high - self.data.low) / self.deviations)
        squares = Data(in_dense_pieces(self.data.source), 0 * reach, reach)
        split = partial(standard_squares, self.means, self.deviations)
        _, variances, shares = spread(squares, split, self.skips_blanks)
        return np.asarray(np.sqrt(variances / shares) / 2)
