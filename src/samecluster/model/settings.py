"""What the user asks for: the settings that shape a model, and the options that do not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.model import column_settings
from samecluster.model.blank_codes import BlankCodes, checked_missing_values, indexed_missing_values
from samecluster.model.columns import places_of
from samecluster.model.encoding import Encoding
from samecluster.model.objectives import K_MEANS, CoveringRadius, MeanPower, Objective
from samecluster.model.parameters import one_of, probability, real_number, whole_number
from samecluster.model.protocols import PROTOCOLS, Protocol, Steps, checked_protocol, steps_of
from samecluster.model.space import Space

WEIGHT_KINDS = ("auto", "counts", "importance")
# n_components="auto" keeps this many dimensions for each doubling of 2k.
COMPONENTS_PER_DOUBLING = 8


def _unless_usual(name: str, value: Any, usual: tuple[str, ...], *others: str) -> str | None:
    chosen = None if value is None else one_of(name, value, *usual, *others)
    return None if chosen in usual else chosen


@dataclass(frozen=True)
class Settings:
    """Everything besides the data that decides a model. The protocol says what it covers.

    Values are checked and brought to one form, so that equal requests give equal settings. An
    estimator's `settings()` makes them from its parameters, which say more about each.

    Attributes
    ----------
    n_clusters : int
        The number of centres.
    objective, power : str, float
        "power", for the mean of distance to that power, or "kcenters".
    epsilon : float
        The share of extra cost that may be spent on replicating.
    seed : int
        The shared `random_state`.
    method : str
        "auto", "direct", "steady" or "coreset".
    bounds, transforms, categorical, scale, n_components : tuple, str, int or None
        The steps of preparation. A fitted model gives columns by index.
    missing, metric : str or None
        "impute" or "skip", and "cosine". None stands for "error" and for "euclidean".
    missing_values, column_weights : tuple or None
        Pairs of a column and its codes for a blank, or its weight. A column of None means all.
    rounding, opt : str, float or None
        For the coreset method: how its weights are rounded, and a known optimal mean cost.
    outlier_fraction : float or None
        The mass that k-centers may ignore.
    protocol : int
        By default, the last that changed the method, or the first that knows these settings.
    n_init, max_iter : int or None
        The counts of starts and of steps, unless the method chooses them.
    init : str or None
        "given", if the search began at centres that the user gave.
    """

    n_clusters: int = 8
    objective: str = "power"
    power: float = 2.0
    epsilon: float = 0.05
    seed: int = 0
    method: str = "auto"
    n_components: int | str | None = None
    scale: str | column_settings.Numbers | None = None
    bounds: tuple[column_settings.Side, column_settings.Side] | None = None
    rounding: str = "lattice"
    opt: float | None = None
    outlier_fraction: float | None = None
    protocol: int | None = None
    transforms: column_settings.Transforms | None = None
    categorical: Any = None
    missing: str | None = None
    metric: str | None = None
    n_init: int | None = None
    max_iter: int | None = None
    init: str | None = None
    missing_values: Any = None
    column_weights: Any = None

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "n_clusters": whole_number("n_clusters", self.n_clusters, 1, limits.MAX_CLUSTERS),
            "objective": one_of("objective", self.objective, "power", "kcenters"),
            "power": real_number("power", self.power, "of at least 1", lambda p: p >= 1),
            "epsilon": real_number("epsilon", self.epsilon, "of at least 0", lambda e: e >= 0),
            "seed": whole_number("random_state", self.seed, 0),
            "method": one_of("method", self.method, *PROTOCOLS[max(PROTOCOLS)].methods),
            "rounding": one_of("rounding", self.rounding, "lattice", "grid"),
            "scale": column_settings.checked_scale(self.scale),
            "bounds": column_settings.checked_bounds(self.bounds),
            "transforms": column_settings.checked_transforms(self.transforms),
            "categorical": column_settings.checked_categorical(self.categorical),
            "missing": _unless_usual("missing", self.missing, ("error",), "impute", "skip"),
            "metric": _unless_usual("metric", self.metric, ("euclidean",), "cosine"),
            "init": _unless_usual("init", self.init, ("k-means++", "random"), "given"),
            "missing_values": checked_missing_values(self.missing_values),
            "column_weights": column_settings.checked_column_weights(self.column_weights),
        }
        for name in ("n_init", "max_iter"):
            is_open = (count := getattr(self, name)) is None or str(count) == "auto"
            checked[name] = None if is_open else whole_number(name, count, 1, limits.MAX_REPEATS)
        if isinstance(self.n_components, str):
            one_of("n_components, if not a number,", self.n_components, "auto")
        elif self.n_components is not None:
            checked["n_components"] = whole_number("n_components", self.n_components, 1)
        if self.opt is not None:
            checked["opt"] = real_number("opt", self.opt, "above 0", lambda cost: cost > 0)
        earlier = [number for number, row in PROTOCOLS.items() if "auto" not in row.methods]
        if self.method == "auto" and self.protocol in earlier:
            checked["method"] = "direct"  # the default of those protocols
        if self.objective == "kcenters":
            checked["outlier_fraction"] = probability("outlier_fraction", self.outlier_fraction)
            if checked["method"] != "auto":
                checked["method"] = "coreset"  # the only other one it has
            if self.power != 2 or self.opt is not None or self.rounding != "lattice":
                raise InputError("`power`, opt and `rounding` do not apply to k-centers.")
        elif self.outlier_fraction is not None:
            raise InputError("outlier_fraction applies to k-centers only.")
        if self.method != "coreset" and (self.opt is not None or self.rounding != "lattice"):
            raise InputError("opt and `rounding` apply to method='coreset' only.")
        if self.method == "steady" and checked["n_init"] == 1:
            checked["n_init"] = None
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self._require_compatible()
        protocol = checked_protocol(self.protocol, self.method, self.features)
        object.__setattr__(self, "protocol", protocol)

    def _require_compatible(self) -> None:
        has_coreset = self.method == "coreset" or not self.goal.is_mean
        if has_coreset and (self.epsilon == 0 or self.n_init or self.max_iter):
            raise InputError(
                "epsilon=0, n_init and max_iter do not apply to method='coreset', or to k-centers."
            )
        if has_coreset and self.init:
            raise InputError("init does not apply to method='coreset', or to k-centers.")
        if self.method == "steady" and self.goal != K_MEANS:
            raise InputError(f"method='steady' is for k-means, not for {self.goal.name}.")
        if self.method == "steady" and self.n_init:
            raise InputError(
                "n_init does not apply to method='steady'. It has one start, since a choice among "
                "several would differ between sites."
            )
        is_plain = self.goal == K_MEANS and self.method != "coreset" and not self.n_components
        if self.is_spherical and not is_plain:
            raise InputError("metric='cosine' needs k-means, no coreset and no projection.")
        if self.skips_blanks and (self.is_spherical or not is_plain):
            raise InputError(
                "missing='skip' needs k-means, with no coreset, cosine or projection. "
                "Use missing='impute' with those."
            )
        if self.rounding == "grid" and (self.missing_values or self.column_weights):
            raise InputError(
                "The proof behind rounding='grid' does not cover missing_values or column_weights."
            )

    @property
    def features(self) -> set[str]:
        """What a protocol has to know, to take these settings."""
        used = {part.name for part in fields(self) if getattr(self, part.name) is not None}
        special = {
            "epsilon=0": self.epsilon == 0,
            "open bounds": self.bounds is not None and None in self.bounds[0] + self.bounds[1],
            "missing='skip'": self.skips_blanks,
            f"method={self.method!r}": True,
        }
        return used | {name for name, is_used in special.items() if is_used}

    @property
    def allows_blanks(self) -> bool:
        return self.missing is not None

    @property
    def fills_blanks(self) -> bool:
        return self.missing == "impute"

    @property
    def skips_blanks(self) -> bool:
        return self.missing == "skip"

    @property
    def is_spherical(self) -> bool:
        return self.metric == "cosine"

    def encoding(
        self, n_columns: int, vocabulary: Floats | None = None, fills: Floats | None = None
    ) -> Encoding | None:
        """The steps that these settings ask for, with what was learnt from rows; None if none."""
        if not (self.transforms or self.categorical or self.missing):
            return None
        steps = self.transforms or (), self.categorical or ()
        return Encoding(n_columns, *steps, vocabulary, fills, self.skips_blanks)

    @property
    def blank_codes(self) -> BlankCodes | None:
        """The step that `missing_values` asks for. Columns must be given by index."""
        if self.missing_values is None:
            return None
        return BlankCodes(self.missing_values, are_refused=not self.allows_blanks)

    def stretches(self, layout: Encoding) -> Floats | None:
        """For each number of a centre, the root of its column's weight."""
        if self.column_weights is None:
            return None
        weights = np.ones(layout.n_columns)
        for column, weight in self.column_weights:
            weights[column] = weight
        return np.asarray(np.sqrt(weights)[layout.sources])

    def raw_space(self, n_columns: int) -> Space:
        """A space only to read raw rows by: which values are blank, and which columns count."""
        layout = Encoding(n_columns, skips_blanks=self.skips_blanks)
        return Space(encoding=layout, stretches=self.stretches(layout), codes=self.blank_codes)

    @property
    def terms(self) -> Protocol:
        assert self.protocol is not None
        return PROTOCOLS[self.protocol]

    @cached_property
    def steps(self) -> Steps:
        return steps_of(self.terms.number, self.method, self.features, not self.goal.is_mean)

    @property
    def covered(self) -> dict[str, Any]:
        """The settings that the protocol knows. Later ones never reach its fingerprints."""
        return {name: getattr(self, name) for name in self.terms.settings}

    @property
    def box(self) -> tuple[Floats, Floats] | None:
        if self.bounds is None:
            return None
        low, high = map(column_settings.side_values, self.bounds, (-math.inf, math.inf))
        return low, high

    @property
    def goal(self) -> Objective:
        if self.outlier_fraction is None:
            return MeanPower(self.power)
        return CoveringRadius(self.outlier_fraction)

    def for_columns(self, n_columns: int, names: Sequence[str] | None = None) -> "Settings":
        """These settings with columns given by index, and one value for each."""
        is_wide_enough = self.steps.search != "restarts" and self.goal == K_MEANS
        most = limits.MAX_SPARSE_COLUMNS if is_wide_enough else limits.MAX_COLUMNS
        if not 1 <= n_columns <= most:
            raise InputError(f"The data has {n_columns:,} columns; it needs from 1 to {most:,}.")
        listed = () if self.categorical in (None, "auto") else self.categorical
        categorical = places_of(listed, n_columns, names, "categorical")
        scale, bounds, transforms = self.scale, self.bounds, self.transforms
        if isinstance(scale, tuple):
            column_settings.require_no_scale_for(categorical, scale, n_columns, names)
            scale = column_settings.per_column("scale", scale, n_columns, categorical, 1.0)
        if bounds is not None:
            low, high = (
                column_settings.per_column("bounds", side, n_columns, categorical, None)
                for side in bounds
            )
            bounds = (low, high)
        codes = self.missing_values and indexed_missing_values(
            self.missing_values, n_columns, names
        )
        weights = self.column_weights and column_settings.indexed_column_weights(
            self.column_weights, n_columns, names
        )
        if transforms is not None:
            ignored = {column for column, weight in weights or () if weight == 0}
            every = column_settings.indexed_transforms(transforms, n_columns, names, categorical)
            transforms = tuple(pair for pair in every or () if pair[0] not in ignored) or None
        indexed = replace(
            self,
            scale=scale,
            bounds=bounds,
            transforms=transforms,
            categorical=categorical,
            missing_values=codes,
            column_weights=weights,
        )
        # How wide the categories make a row is known only from the data.
        return indexed if categorical else replace(indexed, n_components=self.components(n_columns))

    def components(self, width: int) -> int | None:
        """How many dimensions to project rows of this width to. It refuses too large a model."""
        components = self.n_components
        if isinstance(components, str):
            doublings = (2 * self.n_clusters - 1).bit_length()
            components = min(COMPONENTS_PER_DOUBLING * doublings, width)
        if components is not None and components > width:
            raise InputError(f"n_components={components} exceeds the data's {width} columns.")
        if components == width:
            components = None
        for name, count in (("n_clusters", self.n_clusters), ("n_components", components or 0)):
            if count * width > limits.MAX_CENTER_VALUES:
                raise InputError(
                    f"{name}={count} times {width:,} columns exceeds the limit of "
                    f"{limits.MAX_CENTER_VALUES:,} numbers."
                )
        return components


@dataclass(frozen=True)
class Options:
    """How to run a fit and what to report. An oracle or a start shows only through the centres."""

    rho: float = 0.1
    weight_kind: str = "auto"
    n_jobs: int | None = None
    oracle: Any = None
    estimate_rho: bool = True
    always_round: bool = False  # even with too few rows for a match: the model is then their twin
    is_rho_asked: bool = False  # whether the user set `rho`
    grouped: bool = False  # whether the source's chunks carry groups
    # With init="given": centres in the user's units, laid out like those of the fit's space.
    start: Floats | None = field(default=None, compare=False)
    start_columns: tuple[str, ...] | None = None  # if they may be in another order than the rows'
    start_space: Space | None = field(default=None, compare=False)  # of its model; the fit keeps it

    @classmethod
    def asking(
        cls, rho: float | None, weight_kind: str, n_jobs: int | None, oracle: Any = None
    ) -> "Options":
        """With a user's `rho`, which is None if they asked for no chance of equal bits."""
        limit = cls.rho if rho is None else rho
        return cls(limit, weight_kind, n_jobs, oracle, is_rho_asked=rho is not None)

    def __post_init__(self) -> None:
        real_number("rho", self.rho, "above 0 and at most 1", lambda rho: 0 < rho <= 1)
        one_of("weight_kind", self.weight_kind, *WEIGHT_KINDS)
        if self.n_jobs is not None and whole_number("n_jobs", self.n_jobs, -1024, 1024) == 0:
            raise InputError("n_jobs must not be 0; use None for all cores.")
