"""The sample state: what one sample says about a model. The fingerprint covers none of it."""

import math
from collections.abc import Iterable, KeysView, Mapping, Set
from dataclasses import dataclass, field, replace

import numpy as np

from samecluster.arrays import Floats, Ints, Labels, Mask, Matrix
from samecluster.errors import InputError
from samecluster.exact.sparse import unit_rows
from samecluster.model.categories import name_of
from samecluster.model.certainty import certainty_by
from samecluster.model.objectives import K_MEANS
from samecluster.model.placing import is_empty
from samecluster.model.replicable import Model
from samecluster.model.sufficing import rows_for_twin
from samecluster.numerals import readable

FAR_SHARE = 0.005  # of the fit's own rows
_UNREACHABLE = 1e30  # keeps answers finite for an absurdly small ρ
_REACH_SHARPNESS = 4.0  # fitted, like each `reach`, to measured confirmations


@dataclass(frozen=True)
class Risk:
    """The expected number of decisions that an independent sample of `rows` would flip.

    Both parts shrink as 1/√rows, and the rounding part also as 1/ε^`epsilon_exponent`.
    """

    rows: float
    rounding: float = 0.0
    other: float = 0.0
    epsilon_exponent: float = 0.5
    # The number of flips at which `confirm` finds half of the models, if it lists by refits alone.
    reach: float = 3.0
    # With groups: the rows that hold as many of them as `confirm` requires.
    least_rows: float = 0.0

    def confirmation_rate(self, rows: float | None = None) -> float:
        """The chance that `confirm` finds the model, between two samples of this size or `rows`."""
        if (rows or self.rows) < self.least_rows:
            return 0.0
        flips = (self.rounding + self.other) * math.sqrt(self.rows / (rows or self.rows))
        found = 1 / (1 + min(flips / self.reach, 1e30) ** _REACH_SHARPNESS)
        return max(found, 1 - self.rho(rows))

    def rows_to_confirm(self, rate: float = 0.9) -> int:
        flips = self.reach * (1 / rate - 1) ** (1 / _REACH_SHARPNESS)
        growth = min((self.rounding + self.other) / flips, _UNREACHABLE)
        rows = min(math.ceil(self.rows * growth**2), self.rows_for(1 - rate))
        return max(rows, math.ceil(self.least_rows), 1)

    def rho(self, rows: float | None = None) -> float:
        """The chance of another model, from samples of this size or of `rows`."""
        growth = 1.0 if rows is None else math.sqrt(self.rows / rows)
        return -math.expm1(-(self.rounding + self.other) * growth)

    def rows_for(self, rho: float) -> int:
        growth = min((self.rounding + self.other) / -math.log1p(-rho), _UNREACHABLE)
        return max(1, math.ceil(min(self.rows * growth**2, _UNREACHABLE)))

    def epsilon_factor_for(self, rho: float) -> float | None:
        """What to multiply ε by to reach `rho`; None if no ε would."""
        room = -math.log1p(-rho) - self.other
        if room <= self.rounding / _UNREACHABLE:
            return None
        return float((self.rounding / room) ** (1 / self.epsilon_exponent))


@dataclass(frozen=True, eq=False)
class SampleReport:
    n_rows: int
    effective_rows: float
    inertia: float  # the weighted sum of distanceᵖ; for k-centers, the radius
    cluster_sizes: Floats  # in the units of the weights
    cluster_means: Floats
    rounding_cost: float
    weight_kind: str = "auto"
    rho: float | None = None
    rho_bound: float | None = None
    # A digest of each stage's replicable decisions, in the order they were made.
    trace: dict[str, str] = field(default_factory=dict)
    n_iter: int | None = None  # Lloyd steps behind the centres
    # With a projection: the labels' cost in the unprojected columns, over an ordinary fit's there.
    partition_cost: float | None = None
    n_groups: int | None = None
    design_effect: float | None = None  # how many times noisier the groups make the centres
    # The share of rows to which a fit to another sample gives the same id.
    same_id: float | None = None
    n_empty_rows: int = 0  # with missing="skip": those with no known value, not in `n_rows`
    n_hidden: int = 0  # clusters of one row, whose centres are blurred and stand for their means
    # For a fit to summaries, by site: the share of all rows whose id holds in a fit without it.
    same_id_without: dict[str, float | None] | None = None
    explained: float | None = None  # of a twin, whose means are not its own and cannot tell it
    certainty: Floats | None = None  # `same_id` by cluster and margin

    def __post_init__(self) -> None:
        """The curves go with the estimate that they refine, and with its clusters."""
        curves = self.certainty
        if curves is not None and (self.same_id is None or len(curves) != len(self.cluster_sizes)):
            object.__setattr__(self, "certainty", None)

    @property
    def shares(self) -> Floats:
        return self.cluster_sizes / (self.cluster_sizes.sum() or 1)

    @property
    def independent_rows(self) -> float:
        """A cautious count: the rows of a group may all be alike."""
        return min(self.effective_rows, self.n_groups or math.inf)


@dataclass(frozen=True, eq=False)
class Twin:
    """An unrounded model's own centres rounded, with the same ids.

    It has no means, since their difference from the model's could be one row.
    """

    model: Model
    rounding_cost: float
    rho: float | None
    trace: dict[str, str]
    shares: Floats  # of the rows, to three digits: rounding moves the boundaries


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """By raw column. Numbers are clipped and transformed; a category's moments are zero."""

    means: Floats
    deviations: Floats
    kurtoses: Floats
    blank_shares: Floats
    # By categorical column, among its known values: the share of each category that the model
    # lists, and last of all the others.
    category_shares: dict[int, Floats]


@dataclass(frozen=True)
class Explained:
    """The share of variance that the centres explain, on rows as they are and once shuffled."""

    share: float
    shuffled: float
    error: float  # the standard error of their difference


@dataclass(frozen=True, eq=False)
class Record:
    """What a fit notes about its rows, so that later ones can be compared."""

    columns: ColumnSummary
    far_distances: Floats  # by cluster: a row beyond this is unlike the cluster's own
    explained: Explained
    n_rows: float  # the independent rows behind the last two
    widths: Floats | None = None  # by cluster: its deviation in its widest direction; from format 4

    def reordered(self, order: Ints) -> "Record":
        widths = None if self.widths is None else self.widths[order]
        return replace(self, far_distances=self.far_distances[order], widths=widths)


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Everything that a model file holds."""

    model: Model
    sample: SampleReport
    columns: tuple[str, ...] | None = None
    # Fingerprints of the models whose cluster ids this one inherits, oldest first.
    ancestors: tuple[str, ...] = ()
    weights_column: str | None = None  # of the table that the model was fitted to
    # If `confirm` found it, its place in the list. It is then no fit to this sample.
    found_at: int | None = None
    # By column, the text of each code in the vocabulary that is no number.
    categories: dict[int, dict[float, str]] = field(default_factory=dict)
    groups_column: str | None = None
    names: tuple[str, ...] | None = None  # of the clusters
    # Clusters that `refresh` found gone. They keep their places, so that later ids do not shift.
    retired: tuple[int, ...] = ()
    # Categorical columns that held numbers or moments, in which text counts by its value.
    by_value: tuple[int, ...] = ()
    # A frame's columns, if "auto" left some of them out. Without `columns`, its labels as text.
    offered: tuple[str, ...] | None = None
    rho_limit: float | None = None  # the fit's `rho`, unless it was the default
    # The options of `ReadOptions` that later files are read with, unless the user sets them.
    reading: Mapping[str, str | bool] = field(default_factory=dict)
    record: Record | None = None  # formats 1 and 2 have none
    twin: Twin | None = None

    @property
    def n_columns(self) -> int:
        return self.model.n_columns

    @property
    def mean_points(self) -> Floats:
        """The clusters' means in the model's space, or with transforms the nearest to that."""
        model = self.model
        if not model.layout.transforms:  # the means were recorded before any transform
            return model.space.place(self.sample.cluster_means)
        if not model.space.is_spherical:
            return model.points
        mean_cosine = 1 - self.sample.inertia / float(self.sample.cluster_sizes.sum()) / 2
        return model.points * mean_cosine

    @property
    def explained(self) -> float | None:
        """The share of their variance that k-means centres explained on the rows of the fit.

        It is approximate with transforms or blanks. None if the sizes and cost cannot tell.
        """
        model = self.model
        sizes = self.sample.cluster_sizes
        if self.sample.explained is not None:
            return self.sample.explained
        if model.settings.goal != K_MEANS or not math.isfinite(self.sample.inertia):
            return None
        means = self.mean_points
        overall = (sizes @ means / sizes.sum())[None]
        overall = unit_rows(overall) if model.space.is_spherical else overall
        between = sizes @ np.square(means - overall).sum(axis=1)
        rounding = sizes @ np.square(means - model.points).sum(axis=1)
        total = self.sample.inertia - rounding + between
        return float(1 - self.sample.inertia / total) if total > 0 else 0.0

    @property
    def lineage(self) -> tuple[str, ...]:
        """The ancestors of a model that takes its ids from this one."""
        return (*self.ancestors, self.model.fingerprint)

    @property
    def cluster_labels(self) -> list[str]:
        """Each id, with its name if it has one."""
        names = self.names or [""] * len(self.model.centers)
        return [f"{j} {name}".strip() for j, name in enumerate(names)]

    def rounded(self) -> "FittedModel":
        """This model if it is rounded, or else its twin, with this one's means."""
        if self.model.is_rounded:
            return self
        if (twin := self.twin) is None:
            raise InputError(f"This model has no rounded twin. {self.why_unrounded}")
        sample = replace(
            self.sample,
            cluster_sizes=twin.shares / twin.shares.sum() * self.sample.cluster_sizes.sum(),
            inertia=self.sample.inertia * twin.rounding_cost,
            rounding_cost=twin.rounding_cost,
            explained=self.explained and 1 - (1 - self.explained) * twin.rounding_cost,
            rho=twin.rho,
            trace=twin.trace,
            same_id=None,
        )
        return replace(self, model=twin.model, sample=sample, twin=None)

    @property
    def why_unrounded(self) -> str:
        settings = self.model.settings
        if settings.steps.rounding is None or settings.epsilon == 0:
            cause = "epsilon=0" if settings.steps.rounding else f"method={settings.method!r}"
            return f"With {cause} nothing is rounded."
        if settings.init is not None:
            return "It grew from given centres, whose ids rounding would change."
        rows = rows_for_twin(settings, self.model.points.shape[1])
        return (
            f"Under {math.ceil(rows):,} rows, another site could hardly confirm so many numbers "
            "bit for bit. Use compare() or verify(), or fewer clusters or columns."
        )

    def required_record(self) -> Record:
        if self.record is None:
            raise InputError(
                "This model cannot tell which rows are far: like those of releases before 1.2.0, "
                "it has no record of its own rows. Refit it, as refresh() does with `force`."
            )
        return self.record

    def beyond(self, labels: Labels, squared: Floats) -> Mask:
        """Which rows, of these clusters and squared distances, are far."""
        return np.asarray(np.sqrt(squared) > self.required_record().far_distances[labels])

    def is_far(self, rows: Matrix) -> Mask:
        return self.beyond(*self.model.nearest(rows))

    def certainty(self, rows: Matrix) -> Floats:
        """NaN for a row with no known value."""
        if (curves := self.sample.certainty) is None:
            raise InputError(
                "This model cannot tell how certain a row's id is. That takes the refits behind "
                "same_id_, which a default or steady fit of release 2.0.0 or later records."
            )
        found = certainty_by(curves, np.square(self.model.distances(rows)), self.model.label(rows))
        return np.where(is_empty(rows, self.model.space), np.nan, found)

    def required_names(self) -> tuple[str, ...]:
        if self.names is None:
            raise InputError(
                "The clusters have no names. Give them with name, or set_cluster_names."
            )
        return self.names

    def named(self, names: Iterable[str] | None) -> "FittedModel":
        if names is None:
            return replace(self, names=None)
        if isinstance(names, Set) and not isinstance(names, KeysView):
            raise InputError("A set has no order. Give names as a list, or as {id: name}.")
        k = len(self.model.centers)
        given: tuple[object, ...] = () if isinstance(names, str) else tuple(names)
        if isinstance(names, Mapping):
            given = tuple(names.get(j) for j in range(max(k, len(names))))
        if len(given) != k or not all(isinstance(name, str) and name.strip() for name in given):
            raise InputError(
                f"Give {k} names, as text, one for each cluster in the order of its id."
            )
        if len(set(given)) < k:
            raise InputError("Two clusters have the same name.")
        return replace(self, names=tuple(map(str, given)))

    @property
    def column_names(self) -> tuple[str, ...]:
        """Made up as for a file without a header, if the columns have none."""
        return self.columns or tuple(f"column_{i + 1}" for i in range(self.n_columns))

    def readable_column(self, place: int, values: list[float]) -> list[str]:
        """Values of one number of the centres. A category's share needs no more than 3 decimals."""
        is_share = not math.isnan(self.model.layout.outputs[place, 1])
        return [f"{value:.3f}" for value in values] if is_share else readable(values)

    @property
    def center_names(self) -> tuple[str, ...]:
        """A name for each number of a centre: its column's, or "column=category"."""
        names = self.column_names
        return tuple(
            names[int(column)]
            if math.isnan(code)
            else f"{names[int(column)]}={name_of(code, self.categories.get(int(column), {}))}"
            for column, code in self.model.layout.outputs.tolist()
        )
