"""Describe each cluster on the user's rows, in the clustered columns and in the others."""

import math
import warnings
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.diagnostics.arguments import any_model, options_of
from samecluster.diagnostics.profiling import describing, table_one
from samecluster.diagnostics.profiling.clusters import ClusterProfile
from samecluster.diagnostics.profiling.differences import standardised_differences
from samecluster.diagnostics.profiling.sums import ClusterSums, Reading, SumsKernel
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.results import Reportable
from samecluster.disclosure import WITHHELD, is_small, with_total
from samecluster.errors import DataWarning
from samecluster.exact.sparse import dense
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.limits import MIN_COUNT
from samecluster.model.columns import name_key
from samecluster.model.parameters import whole_number
from samecluster.model.sample import FittedModel
from samecluster.pooling.rows import PooledRows
from samecluster.sources.arrays import ArraySource
from samecluster.sources.views import MappedSource

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN_COLUMNS = 40
_MOST_SHOWN_VALUES = 8
_QUARTERS = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True, eq=False)
class Profile(Reportable):
    """What `profile` found. A withheld value is NaN.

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
    min_count : int
        The fewest rows, or groups, behind any value.
    left_out : tuple of str
        The columns of free text, and any others that cannot be described.
    smd : dict of str to float
        By column of numbers, the standardised mean difference of two clusters, averaged over all
        pairs that are not withheld.
    category_smd : dict of str to dict
        Likewise by categorical column, for the share of each value.
    file_column : str or None
        The column that holds each row's file, if one was asked for.
    file_shares : dict of str to list
        With that column, by file, each cluster's share of the file's rows.
    estimated : bool
        Whether the values are estimates from sites' summaries. There are then no quartiles.

    Examples
    --------
    >>> from samecluster import ReplicableKMeans, profile
    >>> rows = [[1.0], [2.0], [3.0], [21.0], [23.0]]
    >>> result = profile(ReplicableKMeans(2).fit(rows), rows, min_count=1)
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
    min_count: int
    left_out: tuple[str, ...]
    smd: dict[str, float]
    category_smd: dict[str, dict[str, float]]
    file_column: str | None
    file_shares: dict[str, list[float]]
    estimated: bool
    scales: describing.Scales = field(repr=False)
    fitted: FittedModel = field(repr=False)
    preview: Pool = field(repr=False)  # a few rows of the clustered columns

    @property
    def headings(self) -> list[str]:
        clusters = (f"Cluster {each.label}" for each in self.clusters)
        return ["Characteristic", *clusters, "Overall", "SMD"]

    @property
    def notes(self) -> list[str]:
        """What belongs below the table."""
        shown = self.shown_columns()
        cells = (cell for line in self.table(overall=True) for cell in line[1:])
        notes = {
            "The counts and all other values are estimates, from the sites' summaries.": (
                self.estimated
            ),
            f"A value is withheld if fewer than {self.min_count} rows or subjects are behind it "
            f"({max(self.min_count, describing.FEWEST_FOR_QUARTILES)} for quartiles), or if it "
            "would give such a one away.": WITHHELD in cells,
            "Overall leaves out the rows of a withheld cluster.": (
                any(math.isnan(each.n) for each in self.clusters)
            ),
            f"Left out, as free text or dates: {', '.join(self.left_out[:_MOST_SHOWN_COLUMNS])}.": (
                self.left_out
            ),
            "SMD is the standardised mean difference of two clusters, averaged over the pairs "
            "that are shown.": True,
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
        telling |= {self.file_column} if self.file_column else set()
        is_few = len(self.columns) <= _MOST_SHOWN_COLUMNS
        return [name for name in self.columns if is_few or name in telling]

    def table(self, *, overall: bool = False, whole: bool = False) -> list[list[str]]:
        """A paper's Table 1, as lines of text.

        Parameters
        ----------
        overall : bool, default=False
            End each line with a cell for all rows, and the standardised mean difference.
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
                lines += table_one.number_lines(parts, name, heading, self.smd[name])
            elif name == self.file_column:
                lines += table_one.file_lines(parts, name, self.file_shares)
            else:
                most = None if whole else _MOST_SHOWN_VALUES
                lines += table_one.category_lines(
                    parts, name, heading, most, self.category_smd[name]
                )
        if self.estimated:
            lines = [line for line in lines if not line[0].endswith("Q3]")]
            lines[0][0] += ", estimated"
        if whole and not self.medians_exact:  # such a table travels without the notes
            for line in lines:
                if line[0].endswith("Q3]"):
                    line[0] += " of a sample"
        return lines if overall else [line[:-2] for line in lines]

    def to_frame(self) -> "pd.DataFrame":
        """A paper's Table 1, of every column and category. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            Text: a row for each statistic, and a column for each cluster, all rows and the SMD.

        Examples
        --------
        >>> import pandas as pd
        >>> from samecluster import ReplicableKMeans, profile
        >>> table = pd.DataFrame({"age": [21, 22, 23, 61, 63]})
        >>> model = ReplicableKMeans(2).fit(table)
        >>> profile(model, table, min_count=1).to_frame()["Overall"].to_dict()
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


def _weight_kind(sums: ClusterSums, asked: str) -> str | None:
    if not sums.n_fractional and (sums.sizes[0] == sums.sizes[1]).all():
        return None
    return asked if asked != "auto" else "importance" if sums.n_fractional else "counts"


def _undescribed(X: Any, rows: Rows, described: tuple[str, ...]) -> tuple[str, ...]:
    """The columns that hold too many texts, or nothing that a table can describe."""
    from samecluster.inputs.frames import column_names

    offered = column_names(X) or ()
    if (table := getattr(rows, "table", None)) is not None and table.files[0].reader.named:
        reader = table.files[0].reader
        own = (i for i in range(len(reader.names)) if i not in reader.derived)
        offered = tuple(reader.names[i] for i in own if not reader.is_saved_index(i))
    used = set(map(name_key, filter(None, (*described, rows.weights_column, rows.groups_column))))
    if found := tuple(name for name in offered if name_key(name) not in used):
        listed = ", ".join(map(repr, found[:_MOST_SHOWN_COLUMNS]))
        warnings.warn(f"Left out, as free text or dates: {listed}.", DataWarning, stacklevel=3)
    return found


def _withheld(empty: ClusterProfile) -> ClusterProfile:
    """A cluster whose rows were left out must not pass for one without rows."""
    blanks = dict.fromkeys(empty.blanks, math.nan)
    return replace(empty, size=math.nan, share=math.nan, n=math.nan, blanks=blanks)


def _mean_certainties(fitted: FittedModel, shown: describing.Headcount) -> list[float]:
    """Of each cluster, and last of all rows. A withheld cluster has no rows here."""
    pool, k = shown.pool, len(fitted.model.centers)
    if fitted.sample.certainty is None:
        return [math.nan] * (k + 1)
    own = ArraySource(pool.rows[:, : fitted.n_columns]).map_rows(fitted.certainty)
    sums = np.array([np.bincount(shown.labels, pool.weights * each, k) for each in (own, 1.0)])
    with np.errstate(invalid="ignore"):
        return list(np.divide(*with_total(sums.astype(np.float64), axis=1)).tolist())


def _file_shares(
    clusters: tuple[ClusterProfile, ...], overall: ClusterProfile, column: str | None
) -> dict[str, list[float]]:
    def weight(part: ClusterProfile, file: str) -> float:
        return part.size * part.categories[column or ""].get(file, 0)

    files = sorted(overall.categories.get(column or "", ()))
    return {file: [weight(x, file) / weight(overall, file) for x in clusters] for file in files}


def _warn_of_unread(sums: ClusterSums, rows: Rows, reading: Reading) -> None:
    texts = [
        f"Column {rows.shown(column)} is infinite, too large or no number in "
        f"{sums.n_unusable[column]:,.0f} of its rows, which count as blanks."
        for column in np.flatnonzero(sums.n_unusable).tolist()
    ]
    if sums.n_left_out:
        cause = "a blank" if reading.drops_blanks else "no known value"
        texts.append(f"Rows left out for {cause} in the clustered columns: {sums.n_left_out:,}.")
    for text in texts:
        warnings.warn(text, DataWarning, stacklevel=3)


def profile(
    model: Any,
    X: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    min_count: int = MIN_COUNT,
    file_column: str | None = None,
    n_jobs: int | None = None,
) -> Profile:
    """Describe each cluster on `X` as a paper's Table 1 does, and say what sets it apart.

    Parameters
    ----------
    model : estimator, path or array
        A fitted model, its file, or a table of centres. Its `missing_values` count as blanks.
    X : array, frame, path or Dask collection
        The rows. Named columns that were not clustered are described too, if they hold numbers
        or few values. For a list of summaries, or of their paths, it estimates the same, and each
        cluster's share of each site.
    sample_weight : array or str, default=None
        Weights, or their column; by default that of the fit. The model's `weight_kind` says
        whether they are counts.
    groups : array or str, default=None
        Each row's subject, or their column; by default that of the fit.
    min_count : int, default=3
        The fewest rows, or subjects if there are groups, behind any value. Smaller cells are
        withheld, and rarer categories are shown as "(other)". 1 shows everything.
    file_column : str, default=None
        Describe each row's file too, under this name, with each cluster's share of each file.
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
    >>> model = ReplicableKMeans(2).fit(table[["age"]])
    >>> sorted(each.summary for each in profile(model, table, min_count=1).clusters)
    ['plan=a 100% (all 60%); low age 22.0 (all 38.0)',
     'plan=b 100% (all 40%); high age 62.0 (all 38.0)']
    """
    min_count = whole_number("min_count", min_count, 1)
    fitted = any_model(model)
    options = options_of(model, fitted, None, n_jobs)
    wanted = replace(ColumnRequest.by(fitted), others=True, takes_summaries=True)
    with open_rows(X, sample_weight, options.n_jobs, wanted, groups=groups) as opened:
        rows = replace(opened, columns=opened.columns or fitted.column_names)
        if estimated := isinstance(rows, PooledRows):
            file_column = file_column or "site"
        if file_column is not None:
            from samecluster.inputs.file_column import with_file_column

            rows = with_file_column(rows, file_column, options.n_jobs)
        reading = Reading(fitted.model, rows.categorical, rows.drops_blanks)
        source = MappedSource(rows.source, reading, rows.source.n_columns, takes_sparse=True)
        # Taken as counts, weights would be thinned at random.
        by_row = replace(options, weight_kind="importance", grouped=rows.is_grouped)
        pool = gather_pool(source, by_row, allow_blanks=True)
        labels = reading.labels(pool.rows).astype(np.int64)
        members = (pool.take(np.flatnonzero(labels == j)) for j in range(len(fitted.model.centers)))
        quartiles = np.array([_quartiles(each.rows, each.weights) for each in members])
        medians = quartiles[:, :, 1]
        origins = np.nan_to_num(np.where(np.isnan(medians), np.fmax.reduce(medians), medians))
        kernel = SumsKernel(reading, np.zeros_like(origins) if is_sparse(pool.rows) else origins)
        sums = rows.source.reduce(kernel)
        _warn_of_unread(sums, rows, reading)
        texts = rows.texts()
    weight_kind = None if estimated else _weight_kind(sums, options.weight_kind)
    counted = 1 if weight_kind == "importance" else 0
    sizes = describing.Headcount(pool, labels).in_clusters(with_total(sums.sizes[counted]))[:-1]
    is_shown = ~is_small(sizes, min_count)
    kept = np.flatnonzero(is_shown[labels])
    people = describing.Headcount(pool.take(kept), labels[kept])
    names, sums = rows.columns or (), sums.of_clusters(is_shown)
    describer = describing.Describer(names, texts, kernel, sums, people, counted, min_count)
    with np.errstate(all="ignore"):  # NaN stands for what no row tells
        of_all = _quartiles(people.pool.rows, people.pool.weights)
        quartiles = np.where(estimated, math.nan, np.vstack([quartiles, [of_all]]))
        *parts, overall = describer.parts(quartiles)
    means, deviations = (each[-1] for each in describer.moments)
    scales = describer.by_name(np.column_stack([means, deviations]))
    clustered, columns = names[: fitted.n_columns], tuple(overall.blanks)
    certainties = _mean_certainties(fitted, people)
    clusters = tuple(
        replace(
            part if is_shown[j] else _withheld(part),
            name=fitted.names[j] if fitted.names else None,
            distinctive=describing.distinctive(part, overall, scales, clustered),
            certainty=certainties[j],
        )
        for j, part in enumerate(parts)
    )
    smd, category_smd = standardised_differences(clusters, overall)
    return Profile(
        clusters=clusters,
        columns=columns,
        clustered=clustered,
        means=overall.means,
        deviations=describer.by_name(np.where(describer.hides_moments[-1], math.nan, deviations)),
        medians_exact=pool.is_complete,
        fingerprint=fitted.model.fingerprint,
        overall=replace(overall, certainty=certainties[-1]),
        weight_kind=weight_kind,
        min_count=min_count,
        left_out=_undescribed(X, rows, columns),
        smd=smd,
        category_smd=category_smd,
        file_column=file_column,
        file_shares=_file_shares(clusters, overall, file_column),
        estimated=estimated,
        scales=scales,
        fitted=fitted,
        preview=replace(pool, rows=pool.rows[:, : fitted.n_columns]).preview(),
    )
