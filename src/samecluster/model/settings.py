"""What the user asks for: the settings that shape a model, and the options that do not."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.model.objectives import CoveringRadius, MeanPower, Objective
from samecluster.protocols import LATEST_PROTOCOL, TERMS, latest_for
from samecluster.protocols.terms import Terms
from samecluster.protocols.v1.constants import Constants

Numbers = tuple[float, ...]
WEIGHT_KINDS = ("auto", "counts", "importance")


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Integral)
        or not low <= int(value) <= high
    ):
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {allowed}, got {value!r}.")
    return int(value)


def real_number(name: str, value: Any, allowed: str, accept: Callable[[float], bool]) -> float:
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_real and abs(value) < 1e300 and accept(float(value))):
        raise InputError(f"{name} must be a finite number {allowed}, got {value!r}.")
    return float(value) + 0.0


def probability(name: str, value: Any) -> float:
    return real_number(name, value, "between 0 and 1", lambda number: 0 < number < 1)


def one_of(name: str, value: Any, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")
    return value


def _numbers(value: Any) -> Numbers | None:
    """A number or a flat sequence of finite numbers as a tuple; None for anything else."""
    try:
        array = np.atleast_1d(np.asarray(value))
    except ValueError:
        return None
    if array.dtype.kind not in "iuf" or array.ndim != 1 or not array.size:
        return None
    return tuple((array + 0.0).tolist()) if np.isfinite(array).all() else None


def _checked_scale(scale: Any) -> str | Numbers | None:
    if scale is None or (isinstance(scale, str) and scale == "std"):
        return scale
    values = _numbers(scale)
    if values is None or not 1e-150 < min(values) <= max(values) < 1e150:
        raise InputError(f"scale must be None, 'std' or positive numbers, got {scale!r}.")
    return values


def _checked_bounds(bounds: Any) -> tuple[Numbers, Numbers] | None:
    if bounds is None:
        return None
    is_pair = (
        isinstance(bounds, tuple | list | np.ndarray) and np.iterable(bounds) and len(bounds) == 2
    )
    low, high = map(_numbers, bounds) if is_pair else (None, None)
    if low is None or high is None or (len(low) != len(high) and min(len(low), len(high)) > 1):
        raise InputError(
            "bounds must be a pair (low, high) of finite numbers, or of sequences with one for "
            f"each column, got {bounds!r}."
        )
    if (np.array(low) > np.array(high)).any():
        raise InputError(f"bounds must have low ≤ high in every column, got {bounds!r}.")
    return low, high


def _checked_protocol(protocol: Any, method: str) -> int:
    if protocol is None:
        return latest_for(method)
    if whole_number("protocol", protocol, 1) not in TERMS:
        raise InputError(
            f"protocol {protocol} is newer than this samecluster, which knows up to "
            f"{LATEST_PROTOCOL}. Upgrade samecluster."
        )
    return int(protocol)


def _per_column(name: str, values: Numbers, n_columns: int) -> Numbers:
    if len(values) not in (1, n_columns):
        raise InputError(f"{name} has {len(values)} values, but the data has {n_columns} columns.")
    return values if len(values) == n_columns else values * n_columns


@dataclass(frozen=True)
class Settings:
    """Everything besides the data that decides a model. The protocol says what it covers.

    Values are checked and brought to one form, so that equal requests give equal settings.
    """

    n_clusters: int = 8
    objective: str = "power"  # the mean of distance^power, or "kcenters"
    power: float = 2.0
    epsilon: float = 0.05
    seed: int = 0
    method: str = "direct"
    n_components: int | str | None = None
    scale: str | Numbers | None = None
    bounds: tuple[Numbers, Numbers] | None = None
    rounding: str = "lattice"  # of a coreset's weights; "grid" is the proved one
    opt: float | None = None  # a known optimal mean cost, for the coreset method
    outlier_fraction: float | None = None  # the mass that k-centers may ignore
    protocol: int | None = None  # becomes the latest that changed the method

    def __post_init__(self) -> None:
        checked = {
            "n_clusters": whole_number("n_clusters", self.n_clusters, 1, limits.MAX_CLUSTERS),
            "objective": one_of("objective", self.objective, "power", "kcenters"),
            "power": real_number("power", self.power, "of at least 1", lambda p: p >= 1),
            "epsilon": real_number("epsilon", self.epsilon, "above 0", lambda e: e > 0),
            "seed": whole_number("The seed, random_state,", self.seed, 0),
            "method": one_of("method", self.method, "direct", "coreset"),
            "rounding": one_of("rounding", self.rounding, "lattice", "grid"),
            "scale": _checked_scale(self.scale),
            "bounds": _checked_bounds(self.bounds),
        }
        if isinstance(self.n_components, str):
            one_of("n_components, if not a number,", self.n_components, "auto")
        elif self.n_components is not None:
            checked["n_components"] = whole_number("n_components", self.n_components, 1)
        if self.opt is not None:
            checked["opt"] = real_number("opt", self.opt, "above 0", lambda cost: cost > 0)
        if self.objective == "kcenters":
            checked["outlier_fraction"] = probability("outlier_fraction", self.outlier_fraction)
            checked["method"] = "coreset"  # the only one it has
            if self.power != 2 or self.opt is not None or self.rounding != "lattice":
                raise InputError("power, opt and rounding do not apply to k-centers.")
        elif self.outlier_fraction is not None:
            raise InputError("outlier_fraction applies to k-centers only.")
        if self.method == "direct" and (self.opt is not None or self.rounding != "lattice"):
            raise InputError("opt and rounding apply to method='coreset' only.")
        checked["protocol"] = _checked_protocol(self.protocol, str(checked["method"]))
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def terms(self) -> Terms:
        assert self.protocol is not None
        return TERMS[self.protocol]

    @property
    def constants(self) -> Constants:
        return self.terms.constants

    @property
    def covered(self) -> dict[str, Any]:
        """The settings that the protocol knows. Later ones never reach its fingerprints."""
        return {name: getattr(self, name) for name in self.terms.settings}

    @property
    def box(self) -> tuple[Floats, Floats] | None:
        return None if self.bounds is None else (np.array(self.bounds[0]), np.array(self.bounds[1]))

    @property
    def goal(self) -> Objective:
        if self.outlier_fraction is None:
            return MeanPower(self.power)
        return CoveringRadius(self.outlier_fraction)

    def for_columns(self, n_columns: int) -> "Settings":
        """These settings with one value per column, and `n_components` as a number or None."""
        if not 1 <= n_columns <= limits.MAX_COLUMNS:
            raise InputError(
                f"The data has {n_columns:,} columns; it needs from 1 to {limits.MAX_COLUMNS:,}."
            )
        components = self.n_components
        if isinstance(components, str):
            doublings = (2 * self.n_clusters - 1).bit_length()
            components = min(self.constants.components_per_doubling * doublings, n_columns)
        if components is not None and components > n_columns:
            raise InputError(f"n_components={components} exceeds the data's {n_columns} columns.")
        if components == n_columns:
            components = None
        for name, count in (("n_clusters", self.n_clusters), ("n_components", components or 0)):
            if count * n_columns > limits.MAX_CENTER_VALUES:
                raise InputError(
                    f"{name}={count} times {n_columns:,} columns exceeds the limit of "
                    f"{limits.MAX_CENTER_VALUES:,} numbers."
                )
        scale, bounds = self.scale, self.bounds
        if isinstance(scale, tuple):
            scale = _per_column("scale", scale, n_columns)
        if bounds is not None:
            low, high = (_per_column("bounds", side, n_columns) for side in bounds)
            bounds = (low, high)
        return replace(self, n_components=components, scale=scale, bounds=bounds)


@dataclass(frozen=True)
class Options:
    """How to run a fit and what to report. An oracle shows in a model only through its centres."""

    rho: float = 0.1
    weight_kind: str = "auto"
    n_jobs: int | None = None
    oracle: Any = None
    estimate_rho: bool = True

    def __post_init__(self) -> None:
        real_number("rho", self.rho, "above 0 and at most 1", lambda rho: 0 < rho <= 1)
        one_of("weight_kind", self.weight_kind, *WEIGHT_KINDS)
        if self.n_jobs is not None and whole_number("n_jobs", self.n_jobs, -1024, 1024) == 0:
            raise InputError("n_jobs must not be 0; use None for all cores.")
