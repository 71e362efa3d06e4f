"""The flags that shape a model, shared by the commands that fit one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.table_options import name_list
from samecluster.errors import InputError

if TYPE_CHECKING:
    from samecluster.estimators.base import ReplicableEstimator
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
        {"type": click.Choice(list(_OBJECTIVES)), "help": "[default: kmeans]"},
    ),
    "power": (["--power"], {"type": float, "help": "Minimise distance to this power, at least 1."}),
    "outlier_fraction": (
        ["--outlier-fraction"],
        {"type": float, "help": "Mass that kcenters may ignore.  [default: 0.01]"},
    ),
    "method": (
        ["--method"],
        {"type": click.Choice(["direct", "coreset"]), "help": "[default: direct]"},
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
    "metric": (
        ["--metric"],
        {"type": click.Choice(["euclidean", "cosine"]), "help": "[default: euclidean]"},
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
        {"type": int, "help": "Version of the algorithm.  [default: latest]"},
    ),
}


@dataclass(frozen=True)
class SettingsRequest:
    settings: "Settings"
    like: "FittedModel | None" = None
    like_path: str | None = None

    def estimator(self, **options: Any) -> "ReplicableEstimator":
        """An estimator with these settings, and with those `options` that were given."""
        from samecluster.estimators.loading import class_for

        kind = class_for(self.settings)
        found = kind.from_fitted(self.like) if self.like else kind.from_settings(self.settings)
        found.set_params(**{name: value for name, value in options.items() if value is not None})
        return found


def _resolve(given: dict[str, Any], like_path: str | None) -> SettingsRequest:
    from samecluster.model.formats import read_model
    from samecluster.model.settings import Settings

    named = _OBJECTIVES.get(given.pop("objective", ""), {})
    if named and "power" in given and given["power"] != named.get("power"):
        raise InputError("--power and --objective disagree; give one of them.")
    if named.get("objective") == "kcenters" and given.get("method") == "direct":
        raise InputError("k-centers has no direct method; leave out --method.")
    given = named | given
    if like_path is None:
        if "n_clusters" not in given:
            raise click.UsageError("Give the number of clusters with -k, or a model with --like.")
        if "objective" in given:
            given.setdefault("outlier_fraction", 0.01)
        return SettingsRequest(Settings(**given))
    like = read_model(like_path)
    settings = like.model.settings
    if named and named.get("objective", "power") != settings.objective:
        raise InputError(f"{like_path} is a {settings.goal.name} model. Leave out --objective.")
    for name, value in given.items():
        if name == "categorical" and value == "auto":
            continue
        if replace(settings, **{name: value}).for_columns(like.n_columns, like.columns) != settings:
            flag = _FLAGS[name][0][0] if name in _FLAGS else f"--{name}"
            raise InputError(
                f"--like takes every setting from {like_path}, which has {name}="
                f"{getattr(settings, name)!r}, not {value!r}. Leave out {flag}."
            )
    return SettingsRequest(settings, like, like_path)


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags, and pass them to `command` as `request: SettingsRequest`."""

    @click.option(
        "--like", metavar="MODEL", help="Take every setting and the columns from a model."
    )
    @wraps(command)
    def with_request(*, like: str | None, **others: Any) -> None:
        given = {name: value for name in _FLAGS if (value := others.pop(name)) is not None}
        if others["missing"] == "impute":  # the flag is also one of those for reading
            given["missing"] = "impute"
        command(request=_resolve(given, like), **others)

    decorated: Callable[..., None] = with_request
    for name, (flags, details) in reversed(_FLAGS.items()):
        decorated = click.option(*flags, name, **details)(decorated)
    return decorated


rho_option = click.option(
    "--rho", type=float, default=0.1, show_default=True, help="Acceptable chance of another model."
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
