"""The protocols: what sites agree to by naming one. A released row never changes.

A row lists the settings that it knows, and picks the steps of each method. `fitting/` runs them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from samecluster.errors import InputError
from samecluster.model.parameters import whole_number


@dataclass(frozen=True)
class Steps:
    """What a fit does. A search after the first serves given starts and skipped blanks too."""

    # Whether scales are rounded to a coarse ladder first, or along with the centres where that can
    # be done. A fit that rounds nothing keeps this sample's own.
    scales: Literal["ladder", "with centers"]
    # "breathing" is "restarts" with additions for many clusters, wide rows and cosine.
    search: Literal["restarts", "breathing", "steady", "auto"]
    rounding: Literal["centers", "coreset"] | None
    keeps_signs: bool = True  # whether centres are clipped to values that rows could have
    limits_moves: bool = True  # whether rounding respects the gain and each cluster's deviations
    unprojects: bool = True  # whether a projected model's centres are its clusters' means
    rounds_by_size: bool = False  # whether it rounds only where the rows suffice for a match


_FIRST_DIRECT = Steps("ladder", "restarts", "centers", False, False, False)
_FIRST_CORESET = replace(_FIRST_DIRECT, rounding="coreset")
_DIRECT = Steps("with centers", "breathing", "centers")
_CORESET = Steps("with centers", "restarts", "coreset", unprojects=False)
_STEADY = Steps("with centers", "steady", None)
_AUTO = replace(_DIRECT, search="auto", rounds_by_size=True)
_AUTO_COVERING = replace(_CORESET, rounds_by_size=True)  # for k-centers


@dataclass(frozen=True)
class Protocol:
    number: int
    introduces: tuple[str, ...]  # the methods that it is the default for, until a later one is
    methods: Mapping[str, Steps]
    settings: tuple[str, ...]  # those that it knows, and that its fingerprints cover
    values: tuple[str, ...] = ()  # those of its settings' values that an earlier protocol refuses
    hides_rows: bool = False  # whether a model holds no single row and no rare category
    leaves_out_ids: bool = False  # whether a fit passes over a column that is plainly an id

    @property
    def features(self) -> set[str]:
        return {*self.settings, *self.values, *(f"method={name!r}" for name in self.methods)}


_SETTINGS_1 = (
    "n_clusters", "objective", "power", "epsilon", "seed", "method", "n_components", "scale",
    "bounds", "rounding", "opt", "outlier_fraction", "protocol",
)  # fmt: skip
_SETTINGS_2 = (*_SETTINGS_1, "transforms", "categorical", "missing", "metric", "n_init", "max_iter")
_SETTINGS_3 = (*_SETTINGS_2, "init", "missing_values", "column_weights")
_VALUES_2 = ("epsilon=0", "open bounds")
_VALUES_3 = (*_VALUES_2, "missing='skip'")
_METHODS_1 = {"direct": _FIRST_DIRECT, "coreset": _FIRST_CORESET}
_METHODS_2 = {"direct": _DIRECT, "coreset": _CORESET}
_METHODS_3 = {**_METHODS_2, "steady": _STEADY}

PROTOCOLS = {
    1: Protocol(1, ("direct", "coreset"), _METHODS_1, _SETTINGS_1),
    2: Protocol(2, ("direct",), _METHODS_2, _SETTINGS_2, _VALUES_2),
    3: Protocol(3, ("steady",), _METHODS_3, _SETTINGS_3, _VALUES_3),
    4: Protocol(4, ("auto",), {**_METHODS_3, "auto": _AUTO}, _SETTINGS_3, _VALUES_3, True, True),
}
LATEST_PROTOCOL = max(PROTOCOLS)


def default_protocol(method: str, features: set[str]) -> int:
    """The last protocol that changed `method`, or a later one if these features need it."""
    changed = max(number for number, row in PROTOCOLS.items() if method in row.introduces)
    return max(changed, min(n for n, row in PROTOCOLS.items() if features <= row.features))


def steps_of(protocol: int, method: str, features: set[str], is_covering: bool) -> Steps:
    """A protocol leaves alone a method that it did not change, unless new settings are used."""
    steps = PROTOCOLS[min(protocol, default_protocol(method, features))].methods[method]
    return _AUTO_COVERING if is_covering and steps is _AUTO else steps


def checked_protocol(protocol: int | None, method: str, features: set[str]) -> int:
    if protocol is None:
        return default_protocol(method, features)
    if whole_number("protocol", protocol, 1) not in PROTOCOLS:
        raise InputError(
            f"protocol {protocol} is newer than this samecluster, which knows up to "
            f"{LATEST_PROTOCOL}. Upgrade samecluster."
        )
    if unknown := features - PROTOCOLS[protocol].features:
        first_able = min(n for n, row in PROTOCOLS.items() if features <= row.features)
        # Of a setting that it lacks altogether, the value adds nothing.
        lacks = sorted(
            each for each in unknown if not any(each.startswith(f"{name}=") for name in unknown)
        )
        raise InputError(
            f"Protocol {protocol} does not have {' or '.join(lacks)}. Use protocol={first_able}."
        )
    return int(protocol)
