"""Describe each cluster on the user's rows, in the clustered columns and in the others."""

import math
import warnings
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.diagnostics.arguments import options_of
from samecluster.diagnostics.foreign import any_model
from samecluster.diagnostics.profiling import table_one
from samecluster.diagnostics.profiling.clusters import ClusterProfile, Trait
from samecluster.diagnostics.profiling.totals import Reading, Totals, TotalsKernel
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.diagnostics.results import Reportable
from samecluster.errors import DataWarning
from samecluster.exact.sparse import dense
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.categories import name_of, names_by_code
from samecluster.model.sample import FittedModel
from samecluster.sources.views import MappedSource

if TYPE_CHECKING:
    import pandas as pd

_MOST_TRAITS = 3
_MOST_SHOWN_COLUMNS = 40
_MOST_SHOWN_VALUES = 8
_LEAST_SCORE = 0.2  # in deviations; a smaller difference sets nothing apart
_QUARTERS = np.array([0.25, 0.5, 0.75])

ByCategory = dict[str, dict[str, float]]


@dataclass(frozen=True, eq=False)
class Profile(Reportable):
    """What `profile` found.

    Attributes
    ----------
    clusters : tuple of ClusterProfile
        In the order of their ids.
    overall : ClusterProfile
        The same for all rows.
    columns, clustered : tuple of str
        The columns described, and those of them that the model uses.
    means, deviations : dict of str to float
        Of each column of numbers, over all rows. The deviations have n in the denominator.
    medians_exact : bool
        False if medians and quartiles are those of a large random sample.
    weight_kind : {"counts", "importance"} or None
        How weights were taken, or None if every row weighs 1.
    fingerprint : str
        The model's.

    Examples
    --------
    >>> from samecluster import ReplicableKMeans, profile
    >>> rows = [[1.0], [2.0], [3.0], [21.0], [23.0]]
    >>> result = profile(ReplicableKMeans(2, rho=1).fit(rows), rows)
    >>> sorted(each.n for each in result.clusters), result.overall.medians
    ([2.0, 3.0], {'column_1': 3.0})
    """

    _page = "profile_page"

    clusters: tuple[ClusterProfile, ...]
    columns: tuple[str, ...]
    clustered: tuple[str, ...]
    means: dict[str, float]
    deviations: dict[str, float]
    medians_exact: bool
    fingerprint: str
    overall: ClusterProfile
    weight_kind: str | None
    fitted: FittedModel = field(repr=False)
    preview: Floats = field(repr=False)  # a few rows of the clustered columns

    @property
    def headings(self) -> list[str]:
        return ["Characteristic", *(f"Cluster {each.label}" for each in self.clusters), "Overall"]

    @property
    def notes(self) -> list[str]:
        """What belongs below the table."""
        shown = self.shown_columns()
        notes = {
            "* marks a column that was not clustered.": set(shown) - set(self.clustered),
            "Each row counts as often as its weight.": self.weight_kind == "counts",
            "Counts are of rows; percentages and statistics are weighted.": (
                self.weight_kind == "importance"
            ),
            "Medians and quartiles are from a large random sample.": not self.medians_exact,
            f"Of {len(self.columns):,} columns, only those that set a cluster apart are shown.": (
                len(shown) < len(self.columns)
            ),
        }
        return [text for text, applies in notes.items() if applies]

    def shown_columns(self) -> list[str]:
        """The columns of `table`.

        Returns
        -------
        list of str
            All of them, or if they are many, those that set some cluster apart.
        """
        telling = {trait.column for each in self.clusters for trait in each.distinctive}
        is_few = len(self.columns) <= _MOST_SHOWN_COLUMNS
        return [name for name in self.columns if is_few or name in telling]

    def table(self, *, overall: bool = False, whole: bool = False) -> list[list[str]]:
        """A paper's Table 1, as lines of text.

        Parameters
        ----------
        overall : bool, default=False
            End each line with a cell for all rows.
        whole : bool, default=False
            Give every column and category, however many, and mark none with a *.

        Returns
        -------
        list of list of str
            Each line's heading, then a cell for each cluster.
        """
        parts = [*self.clusters, self.overall]
        clustered = set(self.clustered)
        lines = [table_one.size_line(parts)]
        for name in self.columns if whole else self.shown_columns():
            heading = name if whole or name in clustered else f"{name} *"
            if name in self.means:
                lines += table_one.number_lines(parts, name, heading)
            else:
                most = None if whole else _MOST_SHOWN_VALUES
                lines += table_one.category_lines(parts, name, heading, most)
        if whole and not self.medians_exact:  # such a table travels without the notes
            for line in lines:
                if line[0].endswith("Q3]"):
                    line[0] += " of a sample"
        return lines if overall else [line[:-1] for line in lines]

    def to_frame(self) -> "pd.DataFrame":
        """A paper's Table 1, of every column and category. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            Text: a row for each statistic, and a column for each cluster and for all rows.

        Examples
        --------
        >>> import pandas as pd
        >>> from samecluster import ReplicableKMeans, profile
        >>> table = pd.DataFrame({"age": [21, 22, 23, 61, 63]})
        >>> profile(ReplicableKMeans(2, rho=1).fit(table), table).to_frame()["Overall"].to_dict()
        {'n (%)': '5 (100.0%)', 'age, mean (SD)': '38.0 (21.9)',
         'age, median [Q1, Q3]': '23.0 [22.0, 61.0]'}
        """
        import pandas as pd

        lines = self.table(overall=True, whole=True)
        return pd.DataFrame(lines, columns=self.headings).set_index(self.headings[0])


def _weighted_quartiles(values: Floats, weights: Floats) -> Floats:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return np.full(3, math.nan)
    running = np.cumsum(weights[order])
    ends = np.searchsorted(running, np.outer([1 - 1e-12, 1 + 1e-12], running[-1] * _QUARTERS))
    return np.asarray(values[order[ends]].mean(axis=0))


def _quartiles(rows: Matrix, weights: Floats) -> Floats:
    """For each column, the first quartile, the median and the third."""
    found = np.full((rows.shape[1], 3), 0.0 if len(weights) else math.nan)
    # All three are zero in a column that is mostly zero, which spares sparse rows.
    for column in np.flatnonzero(weights @ (rows != 0) > 0.249 * weights.sum()):
        found[column] = _weighted_quartiles(dense(rows[:, [column]])[:, 0], weights)
    return found


def _with_whole(values: Floats) -> Floats:
    """The clusters are on the first axis. This adds their sum as one more."""
    return np.concatenate([values, values.sum(axis=0, keepdims=True)])


def _moments(totals: Totals, origins: Floats) -> tuple[Floats, Floats]:
    """Means and variances, of each cluster and last of all rows."""
    weights = np.where(totals.known[1] > 0, totals.known[0], 0.0)
    shifts = totals.sums / weights
    means = origins + shifts
    variances = np.maximum(totals.squares / weights - shifts * shifts, 0.0)
    shares = weights / weights.sum(axis=0)
    lowest = np.fmin.reduce(means)  # so that a constant column keeps its very value
    whole_mean = lowest + np.nansum(shares * (means - lowest), axis=0)
    whole_variance = np.nansum(shares * (variances + np.square(means - whole_mean)), axis=0)
    whole_variance[np.isnan(lowest)] = math.nan
    return np.vstack([means, whole_mean]), np.vstack([variances, whole_variance])


def _by_category(
    amounts: Counter[tuple[int, int, float]], rows: Rows, names: tuple[str, ...], sizes: Floats
) -> list[ByCategory]:
    """For each cluster, and last for all rows, each category's amount over the part's size."""
    texts = {column: names_by_code(each) for column, each in rows.texts().items()}
    parts = [{names[column]: Counter[str]() for column in rows.categorical} for _ in sizes]
    for (column, cluster, code), amount in sorted(amounts.items()):
        for part in (cluster, -1):
            parts[part][names[column]][name_of(code, texts.get(column, {}))] += amount
    return [
        {
            name: {value: float(amount / size) for value, amount in found.most_common()}
            for name, found in part.items()
        }
        for part, size in zip(parts, sizes, strict=True)
    ]


def _distinctive(
    part: ClusterProfile, whole: ClusterProfile, deviations: dict[str, float], clustered: set[str]
) -> tuple[Trait, ...]:
    """The strongest traits, one from a column."""
    found = []
    for name, mean in part.means.items():
        usual = whole.means[name]
        if deviations[name] > 0 and abs(score := (mean - usual) / deviations[name]) >= _LEAST_SCORE:
            found.append(Trait(name, None, mean, usual, score, name in clustered))
    for name, shares in part.categories.items():
        for value, share in shares.items():
            usual = whole.categories[name][value]
            score = (share - usual) / math.sqrt(max(usual * (1 - usual), 1e-12))
            if score >= _LEAST_SCORE:
                found.append(Trait(name, value, share, usual, score, name in clustered))
    chosen: dict[str, Trait] = {}
    for trait in sorted(found, key=lambda each: -abs(each.score)):
        chosen.setdefault(trait.column, trait)
    return tuple(chosen.values())[:_MOST_TRAITS]


def _weight_kind(totals: Totals, asked: str) -> str | None:
    if not totals.n_fractional and (totals.sizes[0] == totals.sizes[1]).all():
        return None
    return asked if asked != "auto" else "importance" if totals.n_fractional else "counts"


def _describe(
    fitted: FittedModel,
    rows: Rows,
    totals: Totals,
    origins: Floats,
    quartiles: Floats,
    are_counts: bool,
) -> tuple[list[ClusterProfile], dict[str, float]]:
    """Each cluster and last all rows, still without traits; and the deviations of all rows."""
    names = rows.columns or fitted.column_names
    numeric = np.setdiff1d(np.arange(len(names)), rows.categorical)
    numeric_names = [names[column] for column in numeric]

    def by_name(values: Floats) -> dict[str, Any]:
        return dict(zip(numeric_names, values[numeric].tolist(), strict=True))

    counted = 0 if are_counts else 1
    sizes = _with_whole(totals.sizes[0])
    counts = _with_whole(totals.sizes[counted])
    known = _with_whole(totals.known[counted])
    with np.errstate(all="ignore"):
        means, variances = _moments(totals, origins)
        deviations = np.where(known > 1, np.sqrt(variances * known / (known - 1)), math.nan)
    shares = _by_category(totals.category_weights, rows, names, sizes)
    amounts = totals.category_weights if are_counts else totals.category_rows
    category_counts = _by_category(amounts, rows, names, np.ones(len(sizes)))
    k = len(origins)
    parts = [
        ClusterProfile(
            cluster=j if j < k else None,
            name=fitted.names[j] if fitted.names and j < k else None,
            size=float(sizes[j]),
            share=float(sizes[j] / sizes[k]),
            means=by_name(means[j]),
            medians=by_name(quartiles[j, :, 1]),
            categories=shares[j],
            distinctive=(),
            n=float(counts[j]),
            standard_deviations=by_name(deviations[j]),
            quartiles={name: tuple(q) for name, q in by_name(quartiles[j, :, ::2]).items()},
            blanks=dict(zip(names, np.round(counts[j] - known[j], 6).tolist(), strict=True)),
            category_counts=category_counts[j],
        )
        for j in range(k + 1)
    ]
    return parts, by_name(np.sqrt(variances[k]))


def _warn_of_unread(totals: Totals, rows: Rows, reading: Reading) -> None:
    texts = [
        f"Column {rows.shown(column)} is infinite, too large or no number in "
        f"{totals.n_unusable[column]:,.0f} of its rows, which count as blanks."
        for column in np.flatnonzero(totals.n_unusable).tolist()
    ]
    if totals.n_left_out:
        cause = "a blank" if reading.drops_blanks else "no known value"
        texts.append(f"Rows left out for {cause} in the clustered columns: {totals.n_left_out:,}.")
    for text in texts:
        warnings.warn(text, DataWarning, stacklevel=3)


def profile(model: Any, X: Any, sample_weight: Any = None, *, n_jobs: int | None = None) -> Profile:
    """Describe each cluster on `X` as a paper's Table 1 does, and say what sets it apart.

    Parameters
    ----------
    model : estimator, path or array
        A fitted model, its file, or a table of centres. Its `missing_values` count as blanks.
    X : array, frame, path or Dask collection
        The rows. Named columns that were not clustered are described too, if they hold numbers
        or few values.
    sample_weight : array or str, default=None
        Weights, or their column; by default that of the fit. The model's `weight_kind` says
        whether they are counts.
    n_jobs : int, default=None
        Threads; by default the model's, or all cores.

    Returns
    -------
    Profile
        With `to_frame()` for the table, and `save_report(path)` for a page.

    Examples
    --------
    >>> import pandas as pd
    >>> from samecluster import ReplicableKMeans, profile
    >>> table = pd.DataFrame({"age": [21, 22, 23, 61, 63], "plan": list("aaabb")})
    >>> model = ReplicableKMeans(2, rho=1).fit(table[["age"]])
    >>> sorted(each.summary for each in profile(model, table).clusters)
    ['plan=a 100% (all 60%); low age 22.0 (all 38.0)',
     'plan=b 100% (all 40%); high age 62.0 (all 38.0)']
    """
    fitted = any_model(model)
    options = options_of(model, fitted, None, n_jobs)
    wanted = replace(ColumnRequest.by(fitted), others=True)
    with open_rows(X, sample_weight, options.n_jobs, wanted) as rows:
        reading = Reading(fitted.model, rows.categorical, rows.drops_blanks)
        source = MappedSource(rows.source, reading, rows.source.n_columns, takes_sparse=True)
        # Taken as counts, weights would be thinned at random.
        pool = gather_pool(source, replace(options, weight_kind="importance"), allow_blanks=True)
        labels = reading.labels(pool.rows)
        k = len(fitted.model.centers)
        members = [*(np.flatnonzero(labels == j) for j in range(k)), np.arange(len(labels))]
        weights = pool.weights
        quartiles = np.array([_quartiles(pool.rows[each], weights[each]) for each in members])
        medians = quartiles[:, :, 1]
        origins = np.nan_to_num(np.where(np.isnan(medians[:k]), medians[k], medians[:k]))
        origins = np.zeros_like(origins) if is_sparse(pool.rows) else origins
        totals = rows.source.reduce(TotalsKernel(reading, origins))
        _warn_of_unread(totals, rows, reading)
        weight_kind = _weight_kind(totals, options.weight_kind)
        parts, deviations = _describe(
            fitted, rows, totals, origins, quartiles, weight_kind == "counts"
        )
    *clusters, overall = parts
    names = rows.columns or fitted.column_names
    clustered = names[: fitted.n_columns]
    return Profile(
        clusters=tuple(
            replace(each, distinctive=_distinctive(each, overall, deviations, set(clustered)))
            for each in clusters
        ),
        columns=names,
        clustered=clustered,
        means=overall.means,
        deviations=deviations,
        medians_exact=pool.is_complete,
        fingerprint=fitted.model.fingerprint,
        overall=overall,
        weight_kind=weight_kind,
        fitted=fitted,
        preview=pool.preview()[:, : fitted.n_columns],
    )
