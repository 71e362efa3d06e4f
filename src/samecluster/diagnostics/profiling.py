"""Describe each cluster on the user's rows, in the clustered columns and in the others."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from samecluster.arrays import Floats, Ints, Labels, Matrix, is_sparse
from samecluster.diagnostics.arguments import options_of
from samecluster.diagnostics.foreign import any_model
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.results import Reportable
from samecluster.exact.sparse import dense, with_values
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.categories import BLANK, name_of, names_by_code
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.numerals import short
from samecluster.sources.base import Chunk
from samecluster.sources.views import MappedSource

_MOST_TRAITS = 3
_MOST_SHOWN_COLUMNS, _MOST_SHOWN_VALUES = 40, 8
_LEAST_SCORE = 0.2  # in deviations; a smaller difference sets nothing apart


@dataclass(frozen=True, eq=False)
class Trait:
    """A column, or one of its categories, that sets a cluster apart."""

    column: str
    category: str | None
    value: float  # the cluster's mean, or the category's share of it
    overall: float
    score: float  # the difference, in deviations of the column over all rows
    clustered: bool

    def __str__(self) -> str:
        if self.category is not None:
            return f"{self.column}={self.category} {self.value:.0%} (all {self.overall:.0%})"
        level = "high" if self.score > 0 else "low"
        return f"{level} {self.column} {short(self.value)} (all {short(self.overall)})"


@dataclass(frozen=True, eq=False)
class ClusterProfile:
    """Means and medians are of the known values, as they are: neither clipped nor transformed."""

    cluster: int
    name: str | None
    size: float
    share: float
    means: dict[str, float]
    medians: dict[str, float]
    categories: dict[str, dict[str, float]]  # by column, each value's share, the commonest first
    distinctive: tuple[Trait, ...]

    @property
    def label(self) -> str:
        return f"{self.cluster} {self.name or ''}".strip()


@dataclass(frozen=True, eq=False)
class Profile(Reportable):
    _page = "profile_page"

    clusters: tuple[ClusterProfile, ...]
    columns: tuple[str, ...]
    clustered: tuple[str, ...]
    means: dict[str, float]  # over all rows
    deviations: dict[str, float]
    medians_exact: bool  # otherwise they are those of a large random sample
    fingerprint: str
    fitted: FittedModel = field(repr=False)
    preview: Floats = field(repr=False)  # a few rows of the clustered columns

    def shown_columns(self) -> list[str]:
        """All of them, or if they are many, those that set some cluster apart."""
        telling = {trait.column for each in self.clusters for trait in each.distinctive}
        is_few = len(self.columns) <= _MOST_SHOWN_COLUMNS
        return [name for name in self.columns if is_few or name in telling]

    def table(self) -> list[list[str]]:
        """Lines of text: a heading, then one cell for each cluster."""
        clusters = self.clusters
        lines = [["size", *(f"{short(each.size)} ({each.share:.1%})" for each in clusters)]]
        for name in self.shown_columns():
            mark = "" if name in self.clustered else " *"
            if name in self.means:
                pairs = ((each.means[name], each.medians[name]) for each in clusters)
                lines.append(
                    [
                        name + mark,
                        *(f"{short(a)} ({short(b)})".replace(" ()", "") for a, b in pairs),
                    ]
                )
                continue
            overall = Counter[str]()
            for each in clusters:
                overall.update(
                    {value: part * each.size for value, part in each.categories[name].items()}
                )
            for value, _ in overall.most_common(_MOST_SHOWN_VALUES):
                shares = (each.categories[name].get(value, 0.0) for each in clusters)
                lines.append([f"{name}={value}{mark}", *(f"{share:.0%}" for share in shares)])
        return lines


@dataclass
class _Totals:
    sizes: Floats
    moments: Floats  # (weight, sum, sum of squares) by cluster and column, around an origin
    counts: Counter[tuple[int, int, float]]  # by column, cluster and code


@dataclass(frozen=True)
class _ProfileKernel:
    model: Model
    origin: Floats
    categorical: tuple[int, ...]
    takes_sparse = True

    def labels(self, rows: Matrix) -> Labels:
        return self.model.label(rows[:, : self.model.n_columns])

    def start(self) -> _Totals:
        k = len(self.model.centers)
        return _Totals(np.zeros(k), np.zeros((3, k, len(self.origin))), Counter())

    def add(self, state: _Totals, chunk: Chunk) -> _Totals:
        weights = np.ones(chunk.n_rows) if chunk.weights is None else chunk.weights
        rows, weights, k = chunk.rows[weights > 0], weights[weights > 0], len(state.sizes)
        labels = self.labels(rows)
        members = sparse.csr_array((weights, (labels, np.arange(len(labels)))), (k, len(labels)))
        state.sizes += (sizes := members.sum(axis=1))
        if is_sparse(rows) and not self.origin.any() and not np.isnan(rows.data).any():
            state.moments[0] += sizes[:, None]
            state.moments[1:] += [dense(members @ with_values(rows, rows.data**p)) for p in (1, 2)]
        else:
            offsets = dense(rows) - self.origin
            known, offsets = ~np.isnan(offsets), np.nan_to_num(offsets)
            state.moments += [
                members @ terms for terms in (1.0 * known, offsets, offsets * offsets)
            ]
        for column in self.categorical:
            codes = np.nan_to_num(dense(rows[:, [column]])[:, 0], nan=BLANK)
            values, places = np.unique(codes, return_inverse=True)
            keys, cells = np.unique(places * k + labels, return_inverse=True)
            for key, weight in zip(
                keys.tolist(), np.bincount(cells, weights).tolist(), strict=True
            ):
                state.counts[column, key % k, float(values[key // k])] += weight
        return state

    def merge(self, left: _Totals, right: _Totals) -> _Totals:
        left.counts.update(right.counts)
        return _Totals(left.sizes + right.sizes, left.moments + right.moments, left.counts)


def _complete(width: int, chunk: Chunk) -> Chunk:
    kept = ~np.isnan(chunk.rows[:, :width]).any(axis=1)
    return Chunk(*(None if part is None else part[kept] for part in chunk))


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return math.nan
    running = np.cumsum(weights[order])
    half = running[-1] / 2
    ends = np.searchsorted(running, [half * (1 - 1e-12), half * (1 + 1e-12)])
    return float(values[order[ends]].mean())


def _medians(pool: Pool, members: Ints) -> Floats:
    rows, weights = pool.rows[members], pool.weights[members]
    medians = np.zeros(rows.shape[1])
    # A column that is mostly zero has the median zero, which spares sparse rows.
    busy = np.flatnonzero(2 * (weights @ (rows != 0)) >= weights.sum())
    medians[busy] = [_median(dense(rows[:, [column]])[:, 0], weights) for column in busy]
    return medians


def _mixes(
    totals: _Totals, rows: Rows, names: tuple[str, ...]
) -> list[dict[str, dict[str, float]]]:
    """For each cluster, and last for all rows, each categorical column's shares."""
    texts = {column: names_by_code(each) for column, each in rows.texts().items()}
    sizes = np.append(totals.sizes, totals.sizes.sum())
    mixes = [{names[column]: Counter[str]() for column in rows.categorical} for _ in sizes]
    for (column, cluster, code), weight in sorted(totals.counts.items()):
        for part in (cluster, -1):
            mixes[part][names[column]][name_of(code, texts.get(column, {}))] += weight / sizes[part]
    return [{name: dict(mix.most_common()) for name, mix in each.items()} for each in mixes]


def _distinctive(candidates: list[Trait]) -> tuple[Trait, ...]:
    """The strongest traits, one from a column."""
    chosen: dict[str, Trait] = {}
    for trait in sorted(candidates, key=lambda each: -abs(each.score)):
        chosen.setdefault(trait.column, trait)
    return tuple(chosen.values())[:_MOST_TRAITS]


def _profile_rows(fitted: FittedModel, rows: Rows, pool: Pool) -> Profile:
    model, names = fitted.model, rows.columns or fitted.column_names
    origin = (
        np.zeros(len(names)) if is_sparse(pool.rows) else np.nan_to_num(np.fmin.reduce(pool.rows))
    )
    kernel = _ProfileKernel(model, origin, rows.categorical)
    totals, labels = rows.source.reduce(kernel), kernel.labels(pool.rows)
    with np.errstate(all="ignore"):
        whole = totals.moments.sum(axis=1)
        means, overall = (
            origin + totals.moments[1] / totals.moments[0],
            origin + whole[1] / whole[0],
        )
        deviations = np.sqrt(np.maximum(whole[2] / whole[0] - np.square(whole[1] / whole[0]), 0.0))
        scores = np.where(deviations > 0, (means - overall) / deviations, 0.0)
    numeric = np.setdiff1d(np.arange(len(names)), rows.categorical)
    *mixes, usual = _mixes(totals, rows, names)
    clustered = names[: model.n_columns]

    def by_name(values: Floats) -> dict[str, float]:
        return dict(zip([names[c] for c in numeric], values[numeric].tolist(), strict=True))

    def traits(j: int) -> list[Trait]:
        found = [
            Trait(
                names[c],
                None,
                float(means[j, c]),
                float(overall[c]),
                float(scores[j, c]),
                bool(c < model.n_columns),
            )
            for c in numeric[np.abs(scores[j, numeric]) >= _LEAST_SCORE]
        ]
        for name, mix in mixes[j].items():
            for value, share in mix.items():
                base = usual[name][value]
                if (
                    score := (share - base) / math.sqrt(max(base * (1 - base), 1e-12))
                ) >= _LEAST_SCORE:
                    found.append(Trait(name, value, share, base, score, name in clustered))
        return found

    clusters = tuple(
        ClusterProfile(
            j,
            fitted.names[j] if fitted.names else None,
            float(size),
            float(size / totals.sizes.sum()),
            by_name(means[j]),
            by_name(_medians(pool, np.flatnonzero(labels == j))),
            mixes[j],
            _distinctive(traits(j)),
        )
        for j, size in enumerate(totals.sizes)
    )
    summary = by_name(overall), by_name(deviations), pool.is_complete, model.fingerprint
    return Profile(
        clusters, names, clustered, *summary, fitted, pool.preview()[:, : model.n_columns]
    )


def profile(model: Any, X: Any, sample_weight: Any = None, *, n_jobs: int | None = None) -> Profile:
    """Each cluster's size, means, medians and categories on `X`, and what sets it apart.

    It covers the columns of `X` that were not clustered too, if they hold numbers or few values.
    The parameters are those of `verify`.
    """
    fitted = any_model(model)
    options = options_of(model, fitted, "importance", n_jobs)
    wanted = replace(ColumnRequest.by(fitted), others=True)
    with open_rows(X, sample_weight, options.n_jobs, wanted) as rows:
        if rows.drops_blanks:
            change = partial(_complete, fitted.n_columns)
            rows = replace(rows, source=MappedSource(rows.source, change, rows.source.n_columns))
        return _profile_rows(fitted, rows, gather_pool(rows.source, options, allow_blanks=True))
