"""From a site's rows to its summary."""

from functools import partial
from typing import Any

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.exact.sparse import dense
from samecluster.fitting.preparation.blanks import count_empty_rows
from samecluster.inputs.opening import open_rows, require_column_order
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.categories import name_of, names_by_code
from samecluster.model.coding import copies_of
from samecluster.model.encoding import Encoding
from samecluster.model.parameters import whole_number
from samecluster.model.placing import measured_in, readable, seen_in
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.passes.blanks import known_sums
from samecluster.passes.counts import counted
from samecluster.passes.groups import count_groups
from samecluster.passes.subsample import subsample
from samecluster.passes.tally import Data
from samecluster.pooling.grouping import Grouping, Metric, Witnesses
from samecluster.pooling.summary import ROW_STEPS, Categories, Summary, layout_of
from samecluster.sources.base import Chunk, Source
from samecluster.sources.views import MappedSource, in_dense_pieces

_MOST_ROWS, _MOST_VALUES = 20_000, 2_000_000  # held at once
_OUTLYING_ROWS = 10  # all rows that lie as far out as these of the sample join it
_MOST_CATEGORIES = 200  # of one column
_DIGITS = 6


def _with_owners(are_counts: bool, chunk: Chunk) -> Chunk:
    """Each row with its weight and subject beside it, weighted by its copies."""
    chunk = chunk.present()
    ones = np.ones(chunk.n_rows)
    weights = ones if chunk.weights is None else chunk.weights
    copies = copies_of(weights) if are_counts else ones
    subjects = ones if chunk.groups is None else chunk.groups
    return Chunk(np.column_stack([chunk.rows, weights / copies, subjects]) + 0.0, copies)


def _outlying(metric: Metric, limit: float, chunk: Chunk) -> Chunk:
    return chunk.take(np.flatnonzero(metric.distances(chunk.rows[:, :-2]) > limit))


def _witnesses(source: Source, rows: Rows, are_counts: bool, min_count: int) -> Witnesses:
    """A sample of the rows. If it is not all of them, a small far group must not be missed."""
    width = source.n_columns + 2
    most = max(min(_MOST_ROWS, _MOST_VALUES // width), 10 * min_count)
    owned = MappedSource(source, partial(_with_owners, are_counts), width)
    kept = subsample(owned, most, most * width, key=0)
    sample = Witnesses.of(dense(kept.rows), kept.weights, rows.is_grouped, min_count)
    if len(kept.weights) < most:
        return sample
    metric = Metric.of(sample, ~np.isin(range(source.n_columns), rows.categorical))
    distances = metric.distances(sample.rows)
    is_near = distances <= (limit := np.sort(distances)[-_OUTLYING_ROWS])
    owned = MappedSource(owned, partial(_outlying, metric, limit), width)
    far = subsample(owned, most // 4, most * width, key=0)
    values = np.vstack([dense(kept.rows)[is_near], dense(far.rows)])
    copies = np.append(kept.weights[is_near], far.weights)
    return Witnesses.of(values, copies, rows.is_grouped, min_count)


def _common_categories(sample: Witnesses, rows: Rows) -> Categories:
    found = {}
    for column, texts in sorted(rows.texts().items()):
        codes, cells = np.unique(sample.rows[:, column], return_inverse=True)
        people, names = sample.count(cells, len(codes)) * ~np.isnan(codes), names_by_code(texts)
        commonest = np.sort(np.argsort(-people, kind="stable")[:_MOST_CATEGORIES])
        listed = codes[commonest[people[commonest] >= sample.min_count]].tolist()
        found[column] = {code: name_of(code, names) for code in listed}
    return found


def _rounded(values: Floats, units: Floats) -> Floats:
    """To some digits of each column's unit. A constant column keeps its very value."""
    digits = _DIGITS - np.floor(np.log10(np.maximum(units, 1e-300))).astype(int)
    return np.asarray(np.frompyfunc(round, 2, 1)(np.nan_to_num(values), digits) + 0.0, float)


def _summary(rows: Rows, settings: Settings, min_count: int, are_counts: bool) -> Summary:
    n_columns, blanks = rows.source.n_columns, settings.allows_blanks
    if n_columns > limits.MAX_SUMMARY_COLUMNS:
        raise InputError(
            f"The data has {n_columns:,} columns, and a summary can hold "
            f"{limits.MAX_SUMMARY_COLUMNS:,}. Reduce them first, in the same way at every site."
        )
    count_empty_rows(rows.source, settings)
    raw = in_dense_pieces(readable(rows.source, settings.raw_space(n_columns)))
    space = Space(settings.box, encoding=Encoding(n_columns, settings.transforms or ()))
    facts, data = measured_in(raw, space, n_columns, blanks, finds_blanks=blanks)
    source = seen_in(raw, space, n_columns, blanks)
    sample = _witnesses(source, rows, are_counts, min_count)
    together = 0 * sample.people
    if (people := sample.count(together, 1)[0]) < min_count:
        raise InputError(
            f"This site is too small to summarise: it has {people:.0f} people, and "
            f"min_count={min_count}. A weight counts as people only with weight_kind='counts'."
        )
    if sample.lack(together, 1)[0] > 0:
        raise InputError("One row or subject has most of the weight, so any mean would show it.")
    categories = _common_categories(sample, rows)
    layout = layout_of(n_columns, categories)
    grouping = Grouping.of(sample, layout)
    n_groups, ones = len(grouping.medians), np.ones(len(layout.sources) + 1)
    sums = by_row = known_sums(Data(data.source, -ones, ones), grouping, n_groups, squares=True)
    if not facts.weight == facts.squared_weight == facts.n_rows:
        each_once = counted(source, "counts" if are_counts else "importance")
        by_row = known_sums(Data(each_once, -ones, ones), grouping, n_groups)
    is_numeric, means, reaches = layout.is_numeric, sums.means[:, :-1], grouping.reaches
    units = np.where(is_numeric, grouping.metric.units, 0.1)
    return Summary(
        n_columns,
        *(rows.columns, rows.weights_column, rows.groups_column, min_count),
        n_subjects=count_groups(source) if rows.is_grouped else None,
        n_drawn_in=round(float(by_row.weights @ by_row.means[:, -1])),
        by_value=rows.by_value(),
        categories=categories,
        settings=settings,
        counts=by_row.weights.astype(np.int64),
        weights=np.ldexp(sums.weights, -facts.weight_exponent),
        known_shares=np.round(sums.shares[:, :-1], _DIGITS + 1),
        means=_rounded(grouping.medians * is_numeric + means * reaches, units),
        deviations=_rounded(np.sqrt(sums.variances[:, :-1]) * reaches, 10 * units),
    )


def summarize(
    X: Any,
    *,
    min_count: int = 11,
    groups: Any = None,
    sample_weight: Any = None,
    weight_kind: str = "auto",
    categorical: Any = None,
    transforms: Any = None,
    bounds: Any = None,
    missing_values: Any = None,
    missing: str = "error",
    n_jobs: int | None = None,
) -> Summary:
    """Reduce a site's rows to small groups, for one fit to the summaries of many sites.

    A summary holds no row, no group of under `min_count` people and no rarer category. That is a
    rule on small cells, and no differential privacy.

    Parameters
    ----------
    X : array, sparse matrix, data frame, Dask collection or path(s)
        The site's rows. Their order changes no bit.
    min_count : int, default=11
        The fewest rows in a group, or subjects if there are `groups`.
    groups : labels of shape (n_samples,), or a column's name, default=None
        Each row's subject.
    sample_weight : array of shape (n_samples,), or a column's name, default=None
        How much each row counts in the fit.
    weight_kind : {"auto", "counts", "importance"}, default="auto"
        Only with "counts" does a whole weight count as that many people.
    categorical, transforms, bounds, missing_values : optional
        As in `ReplicableKMeans`. They act on rows, so every site must give the same, and the fit
        takes them from the summaries.
    missing : {"error", "impute", "skip"}, default="error"
        Either of the last two allows blanks, and is what the fit does unless it is told otherwise.
    n_jobs : int, default=None
        Threads; by default all cores.

    Returns
    -------
    Summary
        With `save(path)`.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans, summarize
    >>> rng = np.random.default_rng(0)
    >>> north, south = rng.normal(0, 1, (300, 2)), rng.normal(9, 1, (100, 2))
    >>> model = ReplicableKMeans(2).fit([summarize(north), summarize(south)])
    >>> sorted(model.cluster_sizes_.tolist())
    [100.0, 300.0]
    """
    min_count = whole_number("min_count", min_count, 1)
    are_counts = Options(weight_kind=weight_kind, n_jobs=n_jobs).weight_kind == "counts"
    steps = dict(zip(ROW_STEPS, (categorical, transforms, bounds, missing_values), strict=True))
    settings = Settings(1, missing=missing, **steps)
    with open_rows(X, sample_weight, n_jobs, ColumnRequest.of(settings), groups=groups) as rows:
        require_column_order(rows.columns, bounds=bounds)
        return _summary(rows, rows.settle(settings), min_count, are_counts)
