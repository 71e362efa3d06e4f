"""The flags that shape a model, shared by the commands that fit one."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.flags import Decorator, given, list_option, name_list, shared_option, together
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


def _scale(text: str) -> Any:
    try:
        return text if text == "std" else tuple(map(float, text.split(",")))
    except ValueError:
        raise click.BadParameter("give 'std', or numbers separated by commas.") from None


def _bounds(text: str) -> Any:
    try:
        pairs = (pair.split(":") for pair in text.split(","))
        ends = ([float(end) if end.strip() else None for end in pair] for pair in pairs)
        low, high = zip(*ends, strict=True)
    except ValueError:
        raise click.BadParameter(
            "give LOW:HIGH, once or for each column: 0:255, 0: or 0:1,-5:5."
        ) from None
    return low, high


def number_or_word(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _transforms(*texts: str) -> Any:
    pairs = (item.rpartition("=") for item in name_list(*texts))
    return tuple((column.strip() or None, name.strip()) for column, _, name in pairs) or None


def _missing_values(*texts: str) -> Any:
    """A code belongs to the column last named in its flag, or else to every column."""
    codes: dict[str | None, list[str]] = {}
    for text in texts:
        column = None
        for item in name_list(text):
            named, _, code = item.rpartition("=")
            column = named.strip() or column
            codes.setdefault(column, []).append(code.strip())
    return codes or None


def _column_weights(*texts: str) -> Any:
    pairs = [item.rsplit("=", 1) for item in name_list(*texts)]
    try:
        return tuple((column.strip(), float(weight)) for column, weight in pairs) or None
    except ValueError:
        raise click.BadParameter("give COLUMN=WEIGHT, such as plan=3,spend=0.5.") from None


def _flag(name: str, kind: Any, text: str, metavar: str | None = None) -> Decorator:
    """`kind` parses the value, or lists the choices."""
    kind = kind if callable(kind) else click.Choice(list(kind))
    return shared_option(name, type=kind, metavar=metavar, help=text)


weight_kind_option = click.option(
    "--weight-kind",
    type=click.Choice(["auto", "counts", "importance"]),
    help="What --weights means for the sample size.  [default: the model's, or auto]",
)
# These act on rows one by one, so a site's summary needs them too.
row_step_options = together(
    _flag("--bounds", _bounds, "Clip rows and centres to a box.", "LOW:HIGH,..."),
    list_option(
        "--transform",
        "transforms",
        parse=_transforms,
        metavar="[COLUMN=]NAME,...",
        help="log, log1p, sqrt, asinh or asinh:COFACTOR, for a column or for all.",
    ),
    list_option(
        "--categorical",
        parse=lambda *texts: "auto" if texts == ("auto",) else name_list(*texts),
        metavar="A,B|auto",
        help="Columns that hold categories.",
    ),
    list_option(
        "--missing-values",
        parse=_missing_values,
        metavar="[COLUMN=]CODE,...",
        help="Codes that mean blank, in every column (-99,..) or in one (q1=-99).",
    ),
)
# A command's function is passed only `weight_kind`. The others, but --like, are fields of Settings.
settings_options = together(
    shared_option("-k", "--clusters", "n_clusters", type=int, help="Number of clusters."),
    _flag("--seed", int, "The seed that sites share.  [default: 0]"),
    _flag("--epsilon", float, "Extra cost to spend on replicating.  [default: 0.05]"),
    _flag("--objective", _OBJECTIVES, "What to minimise.  [default: kmeans]"),
    _flag("--power", float, "Minimise distance to this power, at least 1."),
    _flag("--outlier-fraction", float, "Mass that kcenters may ignore.  [default: 0.01]"),
    _flag(
        "--method",
        ["auto", "direct", "steady", "coreset"],
        "auto keeps ids steady, and rounds where the rows suffice; direct always rounds; steady "
        "never does; coreset is the paper's.  [default: auto]",
    ),
    _flag("--scale", _scale, "Divide the columns by their deviations, or by these.", "std|A,B,..."),
    row_step_options,
    list_option(
        "--column-weights",
        parse=_column_weights,
        metavar="COLUMN=W,...",
        help="Multiply a column's share of the squared distance, after scaling.",
    ),
    _flag(
        "--metric",
        ["euclidean", "cosine"],
        "cosine compares directions only.  [default: euclidean]",
    ),
    _flag("--n-init", int, "Starts of the search."),
    _flag("--max-iter", int, "Lloyd steps."),
    _flag("--n-components", number_or_word, "Project to this many dimensions first.", "N|auto"),
    _flag("--rounding", ["lattice", "grid"], "For coreset; grid has a proved bound."),
    _flag("--opt", float, "For coreset: the optimal mean cost, if known."),
    _flag("--protocol", int, "Version of the algorithm.  [default: by the settings]"),
    _flag("--like", str, "Take every setting and the columns from a model.", "MODEL"),
    _flag("--init", str, "Grow cluster j from centre j of this model or table.", "FILE"),
    weight_kind_option,
)


def _require_like(like: "FittedModel", asked: dict[str, Any]) -> None:
    settings = like.model.settings
    for name, value in asked.items():
        if name == "categorical" and value == "auto":
            continue
        if replace(settings, **{name: value}).for_columns(like.n_columns, like.columns) != settings:
            raise InputError(
                f"--like takes every setting from {given('like')}, which has "
                f"{option(name)} {getattr(settings, name)}, not {value}. Leave that flag out."
            )


def asked_settings() -> tuple["Settings", "GivenStart", "FittedModel | None"]:
    """What the flags ask for, where the fit starts, and the model of --like."""
    from samecluster.fitting.given_start import GivenStart
    from samecluster.model.formats import read_model
    from samecluster.model.settings import Settings

    asked = {x.name: value for x in fields(Settings) if (value := given(x.name)) is not None}
    init, like_path = asked.pop("init", None), given("like")
    if asked["missing"] in ("error", "drop"):  # those are ways of reading
        del asked["missing"]
    named = _OBJECTIVES.get(asked.pop("objective", ""), {})
    if named and "power" in asked and asked["power"] != named.get("power"):
        raise InputError("--power and --objective disagree; give one of them.")
    if named.get("objective") == "kcenters" and asked.get("method") in ("direct", "steady"):
        raise InputError(f"k-centers has no {asked['method']} method; leave out --method.")
    asked = named | asked
    like = None if like_path is None else read_model(like_path)
    # A model's file does not keep its start, so a fit like it begins at the model itself.
    start = GivenStart.of(init or (like if like and like.model.settings.init else None))
    if like is not None:
        settings = like.model.settings
        if named and named.get("objective", "power") != settings.objective:
            raise InputError(f"{like_path} is a {settings.goal.name} model. Leave out --objective.")
        _require_like(like, asked)
        if start.centers is not None and settings.init is None:
            settings = replace(settings, init="given", protocol=None)
    else:
        if start.centers is not None:
            asked = {"n_clusters": len(start.centers), "init": "given"} | asked
        if "n_clusters" not in asked:
            raise click.UsageError("Give the number of clusters with -k, or a model with --like.")
        if "objective" in asked:
            asked.setdefault("outlier_fraction", 0.01)
        settings = Settings(**asked)
    return start.settings(settings), start, like


def asked_estimator(parameters: dict[str, Any]) -> "ReplicableEstimator":
    """An estimator with those settings. It takes its own options out of `parameters`."""
    from samecluster.estimators.loading import class_for

    settings, _, like = asked_settings()
    kind = class_for(settings)
    found = kind.from_fitted(like) if like else kind.from_settings(settings)
    options = {name: parameters.pop(name, None) for name in ("rho", "weight_kind", "n_jobs")}
    if given("init") is not None:
        options |= {"init": given("init"), "protocol": settings.protocol}
    found.set_params(**{name: value for name, value in options.items() if value is not None})
    return found


rho_option = click.option(
    "--rho", type=float, help="Acceptable chance of other bits from another sample."
)
tolerance_option = click.option(
    "--tolerance",
    type=click.FloatRange(0),
    default=0.1,
    help="How far the cost ratio may exceed the one recorded at fit time.",
)


def effort_option(default: float) -> Decorator:
    text = "How long a list of models to search. Time to give up grows in proportion."
    return click.option("--effort", type=click.FloatRange(0), default=default, help=text)
