"""Notice when something other than the rows' real differences has shaped a fit."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.errors import DataWarning, option
from samecluster.fitting.report.outliers import tiny_clusters
from samecluster.fitting.results import Fit
from samecluster.inputs.rows import Rows
from samecluster.model.distance import Distance
from samecluster.model.placing import is_empty, readable
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel, SampleReport
from samecluster.numerals import counted
from samecluster.passes.suspects import find_ranges, weigh_blanks

_ALONE = 0.99  # of the variance between clusters, in one column
_DROWNS = 10  # times the variance of the most varied categorical column
# What codebooks use for "no answer": −1 to −9, 9, and runs such as 77, −88, 98, 999 and −9999.
_CODE = re.compile(r"-[1-9]|9|-?(9+[6-9]|77+|88+)")
_SIBLINGS = 3  # codes come in runs, such as 97, 98 and 99
_MOST_SUSPECTS = 200
# A code lies at least this far from the other values, and this share of their span.
_LEAST_GAP, _LEAST_GAP_SHARE = 2.0, 0.25
_TAKEN = 0.9  # of a cluster's rows
_EXPLAINED = 0.5  # by the clusters, of the variance of being blank in a column
_MISLABELLED = 0.15  # the share of all rows whose fills outweigh their known values
_FEW_BLANKS = 0.01


def _suspects(model: Model, extents: Floats) -> list[tuple[int, float]]:
    """The extremes of numeric columns that look like codes."""
    columns = np.setdiff1d(model.layout.sources, model.layout.categorical)
    columns = columns[extents[0, columns] < extents[1, columns]]
    ends = extents[:, columns]
    found = (
        (int(columns[place]), float(ends[side, place]))
        for side, place in np.argwhere((ends == np.rint(ends)) & (ends != 0) & (ends != 1))
        if side == (ends[side, place] > 0)
    )
    return [each for each in found if _CODE.fullmatch(f"{each[1]:.0f}")][:_MOST_SUSPECTS]


def _coded_blank(fitted: FittedModel, rows: Rows, extents: Floats) -> str | None:
    model, sizes = fitted.model, fitted.sample.cluster_sizes
    if len(sizes) == 1 or not (suspects := _suspects(model, extents)):
        return None
    columns, codes = map(np.array, zip(*suspects, strict=True))
    inner = codes - np.sign(codes) * np.where(np.abs(codes) > 9, _SIBLINGS, 0)
    source = readable(rows.source, model.space)
    ends = np.sort([codes, inner], axis=0)
    found = find_ranges(source, model.label_unchecked, len(sizes), columns, ends)
    span = found.high - found.low
    gap = np.where(codes < 0, found.low - inner, inner - found.high)
    is_apart = (span > 0) & (gap >= np.maximum(_LEAST_GAP, _LEAST_GAP_SHARE * span))
    held = found.weights * is_apart
    taken = np.minimum(held.sum(axis=1), found.any_weights)
    if not (is_taken := (taken >= _TAKEN * sizes) & (sizes > 0)).any():
        return None
    cluster = int(np.argmax(taken * is_taken))
    place = int(held[cluster].argmax())
    return (
        f"Cluster {cluster} gathers the rows that hold {codes[place]:.0f}, far from the other "
        f"values of column {rows.shown(int(columns[place]))}. If that is a code for a blank, fit "
        f"with missing_values=[{codes[place]:.0f}] and missing='skip'."
    )


def _between_clusters(fitted: FittedModel) -> Floats:
    """Each column's variance between the clusters. It is 0 where columns are scaled."""
    model, sizes = fitted.model, fitted.sample.cluster_sizes
    filled = sizes > 0
    if model.n_columns == 1 or filled.sum() < 2 or not model.space.scaling.is_plain:
        return np.zeros(model.n_columns)
    shares = sizes[filled] / sizes.sum()
    with np.errstate(all="ignore"):
        means = model.space.unprojected.place(fitted.sample.cluster_means[filled])
        return np.asarray(np.bincount(model.layout.sources, shares @ (means - shares @ means) ** 2))


def _drowned_categories(fitted: FittedModel, rows: Rows) -> str | None:
    """One column of numbers differs far more between the clusters than any category could."""
    layout, sizes = fitted.model.layout, fitted.sample.cluster_sizes
    if not layout.categorical:
        return None
    between, stretches = _between_clusters(fitted), fitted.model.space.stretches
    shares = np.where(
        layout.is_numeric, 0, sizes @ np.nan_to_num(fitted.sample.cluster_means) / sizes.sum()
    )
    variances = shares * (1 - shares) * (1 if stretches is None else stretches**2)
    if not 0 < _DROWNS * np.bincount(layout.sources, variances).max() < between.max():
        return None
    return (
        f"The categories of {', '.join(map(rows.shown, layout.categorical))} have next to no say, "
        f"since the numbers in column {rows.shown(int(between.argmax()))} vary far more. "
        f"Use {option('scale', 'std')}, so that every column counts."
    )


def _deciding_column(fitted: FittedModel, rows: Rows) -> str | None:
    """One column holds nearly all the variance between clusters, as an id or a large unit does."""
    model, by_column = fitted.model, _between_clusters(fitted)
    if not by_column.max() / _ALONE > by_column.sum():
        return None
    column = int(by_column.argmax())
    how = f" ({option('columns')})" if rows.is_table else ""
    remedy = "If its unit is just larger than the others', use scale='std'."
    if column in model.layout.categorical:
        remedy = "To make the other columns count for more, use scale='std' or column_weights."
    return (
        f"Column {rows.shown(column)} decides the clusters alone. If it is an id or a date, "
        f"leave it out{how}. {remedy}"
    )


def _label_by_known(model: Model, rows: Matrix) -> Labels:
    encoding = replace(model.layout, fills=None, skips_blanks=True)
    space = replace(model.space, encoding=encoding)
    labels = Distance(space, model.points).nearest(space.apply(rows, checked=False))[0]
    return np.where(is_empty(rows, space), model.label_unchecked(rows), labels)


def _deciding_blanks(fitted: FittedModel, rows: Rows) -> str | None:
    model, sizes = fitted.model, fitted.sample.cluster_sizes
    if not model.space.fills_blanks or len(sizes) == 1:
        return None
    source = readable(rows.source, model.space)
    can_skip = not model.space.is_spherical and model.projection is None
    by_known = partial(_label_by_known, model) if can_skip else None
    blanks, relabelled = weigh_blanks(source, model.label_unchecked, by_known, len(sizes))
    shares = sizes[sizes > 0] / sizes.sum()
    rates = blanks[sizes > 0] / sizes[sizes > 0, None]
    overall = shares @ rates
    is_counted = (overall > _FEW_BLANKS) & (overall < 1 - _FEW_BLANKS)
    is_counted[model.space.ignored_columns] = False
    if not is_counted.any():
        return None
    between = shares @ np.square(rates - overall)
    explained = is_counted * between / np.where(is_counted, overall * (1 - overall), 1.0)
    column = int(explained.argmax())
    if explained[column] >= _EXPLAINED:
        evidence = (
            f"column {rows.shown(column)} is blank in {rates[:, column].max():.0%} of one "
            f"cluster's rows, and in {rates[:, column].min():.0%} of another's"
        )
    elif (share := relabelled / sizes.sum()) >= _MISLABELLED:
        evidence = f"by their known values alone, {share:.0%} of the rows are nearer another centre"
    else:
        return None
    return (
        f"The clusters follow the blanks: {evidence}. Filling blanks makes such rows alike; "
        "missing='skip' ignores them."
    )


def _outlying_clusters(model: Model, sample: SampleReport) -> str | None:
    tiny = tiny_clusters(sample.shares, sample.effective_rows)
    if not (model.settings.goal.is_mean and tiny):
        return None
    count = max(1, round(sample.shares[tiny[0]] * sample.effective_rows))
    more = (
        f", and {len(tiny) - 1} more {'is' if len(tiny) == 2 else 'are'} tiny" if tiny[1:] else ""
    )
    return (
        f"Cluster {tiny[0]} holds only {counted(count, 'row')}{more}: probably outliers, "
        "which another sample would not share. Remove them, or clip them with `bounds`."
    )


def _center_out_of_range(fitted: FittedModel, rows: Rows, extents: Floats) -> str | None:
    model, layout = fitted.model, fitted.model.layout
    if model.space.is_spherical or model.projection is not None or fitted.sample.n_hidden:
        return None
    low, high = extents[:, layout.sources]
    with np.errstate(all="ignore"):
        beyond = np.maximum(low - model.centers, model.centers - high) / (high - low)
    is_counted = layout.is_numeric & (high > low) & (fitted.sample.cluster_sizes > 0)[:, None]
    beyond = np.where(is_counted, beyond, 0.0)
    cluster, place = np.unravel_index(beyond.argmax(), beyond.shape)
    if beyond[cluster, place] < 1e-6:
        return None
    return (
        f"Centre {cluster} was rounded to {model.centers[cluster, place]:.6g} in column "
        f"{rows.shown(int(layout.sources[place]))}, whose values run from {low[place]:g} to "
        f"{high[place]:g}. If the column has fixed limits, give them as `bounds`."
    )


def _doubts(fit: Fit | FittedModel, fitted: FittedModel, rows: Rows) -> Iterator[str | None]:
    extents = fit.extents if isinstance(fit, Fit) else None
    if extents is not None and (coded := _coded_blank(fitted, rows, extents)):
        yield coded  # the others would be its symptoms
        return
    yield _deciding_blanks(fitted, rows) or _deciding_column(fitted, rows)
    yield _drowned_categories(fitted, rows)
    outliers = _outlying_clusters(fitted.model, fitted.sample)
    yield outliers or (None if extents is None else _center_out_of_range(fitted, rows, extents))


def warn_of_doubts(fit: Fit | FittedModel, fitted: FittedModel, rows: Rows) -> None:
    """Warn of what shaped `fit`, which is `fitted` to `rows`. Only a suspicion takes a pass."""
    for doubt in filter(None, _doubts(fit, fitted, rows)):
        warnings.warn(doubt, DataWarning, stacklevel=3)
