"""The flags that shape a model, shared by the commands that fit one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.table_options import name_list
from samecluster.errors import InputError, option

if TYPE_CHECKING:
    from samecluster.estimators.base import ReplicableEstimator
    from samecluster.fitting.given_start import GivenStart
    from samecluster.model.sample import FittedModel
    from samecluster.model.settings import Settings

_OBJECTIVES: dict[str, dict[str, Any]] = {
    "kmeans": {"power": 2.0},
    "kmedians": {"power": 1.0},
    "kcenters": {"objective": "kcenters"},
}


def _scale(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return text if text in (None, "std") else tuple(map(float, str(text).split(",")))
    except ValueError:
        raise click.BadParameter("give 'std', or numbers separated by commas.") from None


def _bounds(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    try:
        pairs = (pair.split(":") for pair in text.split(","))
        low, high = zip(
            *([float(end) if end.strip() else None for end in pair] for pair in pairs), strict=True
        )
    except ValueError:
        raise click.BadParameter(
            "give LOW:HIGH, once or for each column: 0:255, 0: or 0:1,-5:5."
        ) from None
    return low, high


def _components(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    return int(text) if text is not None and text.isdecimal() else text


def _transforms(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
    pairs = (item.rpartition("=") for item in name_list(given) or ())
    return tuple((column.strip() or None, name.strip()) for column, _, name in pairs) or None


def _categorical(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
    return "auto" if given == ("auto",) else name_list(given)


def _missing_values(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
    """A code belongs to the column last named in its flag, or else to every column."""
    codes: dict[str | None, list[str]] = {}
    for text in given:
        column = None
        for item in name_list((text,)) or ():
            named, _equals, code = item.rpartition("=")
            column = named.strip() or column
            codes.setdefault(column, []).append(code.strip())
    return codes or None


def _column_weights(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
    pairs = [item.rsplit("=", 1) for item in name_list(given) or ()]
    try:
        return tuple((column.strip(), float(weight)) for column, weight in pairs) or None
    except ValueError:
        raise click.BadParameter("give COLUMN=WEIGHT, such as plan=3,spend=0.5.") from None


# Each flag's destination is a field of Settings, apart from the objective's short names.
_FLAGS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "n_clusters": (["-k", "--clusters"], {"type": int, "help": "Number of clusters."}),
    "seed": (["--seed"], {"type": int, "help": "The seed that sites share.  [default: 0]"}),
    "epsilon": (
        ["--epsilon"],
        {"type": float, "help": "Extra cost to spend on replicating.  [default: 0.05]"},
    ),
    "objective": (
        ["--objective"],
        {"type": click.Choice(list(_OBJECTIVES)), "help": "What to minimise.  [default: kmeans]"},
    ),
    "power": (["--power"], {"type": float, "help": "Minimise distance to this power, at least 1."}),
    "outlier_fraction": (
        ["--outlier-fraction"],
        {"type": float, "help": "Mass that kcenters may ignore.  [default: 0.01]"},
    ),
    "method": (
        ["--method"],
        {
            "type": click.Choice(["auto", "direct", "steady", "coreset"]),
            "help": "auto keeps ids steady, and rounds where the rows suffice; direct always "
            "rounds; steady never does; coreset is the paper's.  [default: auto]",
        },
    ),
    "scale": (
        ["--scale"],
        {
            "callback": _scale,
            "metavar": "std|A,B,...",
            "help": "Divide the columns by their deviations, or by these.",
        },
    ),
    "bounds": (
        ["--bounds"],
        {"callback": _bounds, "metavar": "LOW:HIGH,...", "help": "Clip rows and centres to a box."},
    ),
    "transforms": (
        ["--transform"],
        {
            "callback": _transforms,
            "multiple": True,
            "metavar": "[COLUMN=]NAME,...",
            "help": "log, log1p, sqrt, asinh or asinh:COFACTOR, for a column or for all.",
        },
    ),
    "categorical": (
        ["--categorical"],
        {
            "callback": _categorical,
            "multiple": True,
            "metavar": "A,B|auto",
            "help": "Columns that hold categories.",
        },
    ),
    "missing_values": (
        ["--missing-values"],
        {
            "callback": _missing_values,
            "multiple": True,
            "metavar": "[COLUMN=]CODE,...",
            "help": "Codes that mean blank, in every column (-99,..) or in one (q1=-99).",
        },
    ),
    "column_weights": (
        ["--column-weights"],
        {
            "callback": _column_weights,
            "multiple": True,
            "metavar": "COLUMN=W,...",
            "help": "Multiply a column's share of the squared distance, after scaling.",
        },
    ),
    "metric": (
        ["--metric"],
        {
            "type": click.Choice(["euclidean", "cosine"]),
            "help": "cosine compares directions only.  [default: euclidean]",
        },
    ),
    "n_init": (["--n-init"], {"type": int, "help": "Starts of the search."}),
    "max_iter": (["--max-iter"], {"type": int, "help": "Lloyd steps."}),
    "n_components": (
        ["--n-components"],
        {
            "callback": _components,
            "metavar": "N|auto",
            "help": "Project to this many dimensions first.",
        },
    ),
    "rounding": (
        ["--rounding"],
        {
            "type": click.Choice(["lattice", "grid"]),
            "help": "For coreset; grid has a proved bound.",
        },
    ),
    "opt": (["--opt"], {"type": float, "help": "For coreset: the optimal mean cost, if known."}),
    "protocol": (
        ["--protocol"],
        {"type": int, "help": "Version of the algorithm.  [default: by the settings]"},
    ),
}


@dataclass(frozen=True)
class SettingsRequest:
    settings: "Settings"
    start: "GivenStart"
    like: "FittedModel | None" = None
    init_path: str | None = None

    def estimator(self, **options: Any) -> "ReplicableEstimator":
        """An estimator with these settings, and with those `options` that were given."""
        from samecluster.estimators.loading import class_for

        kind = class_for(self.settings)
        found = kind.from_fitted(self.like) if self.like else kind.from_settings(self.settings)
        if self.init_path is not None:
            options |= {"init": self.init_path, "protocol": self.settings.protocol}
        found.set_params(**{name: value for name, value in options.items() if value is not None})
        return found


def _require_like(like: "FittedModel", like_path: str, given: dict[str, Any]) -> None:
    settings = like.model.settings
    for name, value in given.items():
        if name == "categorical" and value == "auto":
            continue
        if replace(settings, **{name: value}).for_columns(like.n_columns, like.columns) != settings:
            raise InputError(
                f"--like takes every setting from {like_path}, which has "
                f"{option(name)} {getattr(settings, name)}, not {value}. Leave that flag out."
            )


def _resolve(given: dict[str, Any], like_path: str | None, init: str | None) -> SettingsRequest:
    from samecluster.fitting.given_start import GivenStart
    from samecluster.model.formats import read_model
    from samecluster.model.settings import Settings

    named = _OBJECTIVES.get(given.pop("objective", ""), {})
    if named and "power" in given and given["power"] != named.get("power"):
        raise InputError("--power and --objective disagree; give one of them.")
    if named.get("objective") == "kcenters" and given.get("method") in ("direct", "steady"):
        raise InputError(f"k-centers has no {given['method']} method; leave out --method.")
    given = named | given
    like = None if like_path is None else read_model(like_path)
    # A model's file does not keep its start, so a fit like it begins at the model itself.
    start = GivenStart.of(init or (like if like and like.model.settings.init else None))
    if like is not None and like_path is not None:
        settings = like.model.settings
        if named and named.get("objective", "power") != settings.objective:
            raise InputError(f"{like_path} is a {settings.goal.name} model. Leave out --objective.")
        _require_like(like, like_path, given)
        if start.centers is not None and settings.init is None:
            settings = replace(settings, init="given", protocol=None)
    else:
        if start.centers is not None:
            given = {"n_clusters": len(start.centers), "init": "given"} | given
        if "n_clusters" not in given:
            raise click.UsageError("Give the number of clusters with -k, or a model with --like.")
        if "objective" in given:
            given.setdefault("outlier_fraction", 0.01)
        settings = Settings(**given)
    return SettingsRequest(start.settings(settings), start, like, init)


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags, and pass them to `command` as `request: SettingsRequest`."""

    @click.option(
        "--like", metavar="MODEL", help="Take every setting and the columns from a model."
    )
    @click.option(
        "--init", metavar="FILE", help="Grow cluster j from centre j of this model or table."
    )
    @wraps(command)
    def with_request(*, like: str | None, init: str | None, **others: Any) -> None:
        given = {name: value for name in _FLAGS if (value := others.pop(name)) is not None}
        if others["missing"] in ("impute", "skip"):  # the flag is also one of those for reading
            given["missing"] = others["missing"]
        command(request=_resolve(given, like, init), **others)

    decorated: Callable[..., None] = with_request
    for name, (flags, details) in reversed(_FLAGS.items()):
        decorated = click.option(*flags, name, **details)(decorated)
    return decorated


rho_option = click.option(
    "--rho", type=float, help="Acceptable chance of other bits from another sample."
)
weight_kind_option = click.option(
    "--weight-kind",
    type=click.Choice(["auto", "counts", "importance"]),
    help="What --weights means for the sample size.  [default: the model's, or auto]",
)
tolerance_option = click.option(
    "--tolerance",
    type=click.FloatRange(0),
    default=0.1,
    show_default=True,
    help="How far the cost ratio may exceed the one recorded at fit time.",
)


def effort_option(default: float) -> Callable[[Any], Any]:
    text = "How long a list of models to search. Time to give up grows in proportion."
    return click.option(
        "--effort", type=click.FloatRange(0), default=default, show_default=True, help=text
    )
