"""Are two models identical, and if not, why not?"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.diagnostics.arguments import ModelLike, fitted_model, open_like, options_of
from samecluster.diagnostics.measures.agreement import (
    adjusted_rand,
    match_centers,
    migration_table,
    same_id_share,
)
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.resampling.gathering import preview_rows
from samecluster.diagnostics.results import Reportable
from samecluster.errors import InputError
from samecluster.model.columns import ColumnNames
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.sources.base import Source

_SPACE_ARRAYS = ("scales", "projection", "fills", "vocabulary")


@dataclass(frozen=True, eq=False)
class ClusterMatch:
    a: int
    b: int
    distance: float  # between the centres, after the first model's scaling
    relative_distance: float  # over the first model's typical distance from a row to its centre
    shift: Floats  # the second centre minus the first, in the units of the data


@dataclass(frozen=True, eq=False)
class Comparison(Reportable):
    """What `compare` found. `migration` and the three fields after it need data."""

    _page = "comparison_page"

    identical: bool
    fingerprints: tuple[str, str]
    reasons: tuple[str, ...]  # why the models differ, in words
    different_settings: dict[str, tuple[Any, Any]]
    stage: str | None  # the first recorded decision that differs, if the settings agree
    lineage: str | None  # says so if either model inherited its ids, or was found by search
    matches: tuple[ClusterMatch, ...]
    migration: Floats | None = None  # [i, j]: the weight labelled i by A and j by B
    same_id: float | None = None
    same_cluster: float | None = None  # the share that stays within matched clusters
    ari: float | None = None
    models: tuple[FittedModel, FittedModel] | None = field(default=None, repr=False)
    preview: Floats | None = field(default=None, repr=False)  # a few rows to draw


def column_order(a: FittedModel, b: FittedModel) -> Ints | None:
    """Where each column of `b` is in `a`; None if they are not the same columns."""
    if a.n_columns != b.n_columns:
        return None
    places: list[int] | None = list(range(a.n_columns))
    if a.columns is not None and b.columns is not None:
        places = ColumnNames(a.columns).places(b.columns)
    if places is None or sorted(places[c] for c in b.model.layout.categorical) != list(
        a.model.layout.categorical
    ):
        return None
    return np.array(places)


def _column_reasons(a: FittedModel, b: FittedModel, order: Ints | None) -> list[str]:
    if order is not None and (order == np.arange(len(order))).all():
        return []
    ours, theirs = (
        ", ".join(fitted.columns or [f"{fitted.n_columns} unnamed"]) for fitted in (a, b)
    )
    if order is None:
        return [
            f"The columns differ, so no rows or clusters can be compared: {ours}; and {theirs}."
        ]
    return [f"The columns are in another order: {ours}; and {theirs}."]


def _same(first: Floats | None, second: Floats | None) -> bool:
    if first is None or second is None:
        return first is second
    return np.array_equal(first, second)


def same_space(a: Model, b: Model) -> bool:
    return all(_same(getattr(a, name), getattr(b, name)) for name in _SPACE_ARRAYS)


def comparable_centers(
    a: FittedModel, b: FittedModel, order: Ints | None = None
) -> tuple[Floats, Floats]:
    """Both models' centres in the columns of `a`.

    A projected centre says nothing outside its own subspace, so cluster means stand in for it.
    """
    if _same(a.model.projection, b.model.projection):
        ours, theirs = a.model.centers, b.model.centers
    else:
        ours, theirs = a.sample.cluster_means, b.sample.cluster_means
    return ours, a.model.in_layout(b.model, theirs, order)


def _matches(a: FittedModel, b: FittedModel, order: Ints) -> tuple[ClusterMatch, ...]:
    ours, theirs = comparable_centers(a, b, order)
    space = replace(a.model.space.unprojected, box=None)
    try:
        our_points, their_points = space.place(ours), space.place(theirs)
    except InputError:  # the other model has other transforms, and lies outside these
        our_points, their_points = ours, theirs
    unit, matches = recorded_distance(a), []
    for i, j in zip(*match_centers(our_points, their_points), strict=True):
        shift = theirs[j] - ours[i]
        distance = float(np.linalg.norm(their_points[j] - our_points[i]))
        relative = distance / unit if unit else (float("inf") if distance else 0.0)
        matches.append(ClusterMatch(int(i), int(j), distance, relative, shift))
    return tuple(matches)


def _movement_reasons(a: Model, b: Model, matches: tuple[ClusterMatch, ...]) -> list[str]:
    reasons = (
        [] if same_space(a, b) else ["The samples gave different scales, fills or categories."]
    )
    if moved := sum(match.distance > 0 for match in matches):
        farthest = max(match.relative_distance for match in matches)
        reasons.append(
            f"{moved} of {len(matches)} centres moved, the farthest by {farthest:.2g} times the "
            "typical distance from a row to its centre."
        )
    if renamed := sum(match.a != match.b for match in matches):
        reasons.append(f"{renamed} of {len(matches)} clusters have another id.")
    return reasons


def _lineage(a: FittedModel, b: FittedModel) -> str | None:
    if searched := [name for name, own in (("A", a), ("B", b)) if (own.found_at or 1) > 1]:
        return f"{searched[0]} was found by confirm's search, so equal bits are no plain match."
    if a.model.fingerprint in b.ancestors:
        relation = "B descends from A"
    elif b.model.fingerprint in a.ancestors:
        relation = "A descends from B"
    elif set(a.ancestors) & set(b.ancestors):
        relation = "A and B descend from one model"
    elif a.ancestors or b.ancestors:
        relation = f"{'A' if a.ancestors else 'B'} descends from another model"
    else:
        return None
    return f"{relation} and inherited cluster ids, so this is no independent replication."


def first_different_stage(ours: dict[str, str], theirs: dict[str, str]) -> str | None:
    return next((stage for stage in ours | theirs if ours.get(stage) != theirs.get(stage)), None)


def compare_models(a: FittedModel, b: FittedModel, source: Source | None = None) -> Comparison:
    """`source` must have the columns of `a`."""
    order = column_order(a, b)
    ours, theirs = asdict(a.model.settings), asdict(b.model.settings)
    settings = {name: (ours[name], theirs[name]) for name in ours if ours[name] != theirs[name]}
    reasons = _column_reasons(a, b, order)
    reasons += [f"The setting {name} differs: {x} and {y}." for name, (x, y) in settings.items()]
    if "protocol" in settings:
        earlier = min(settings["protocol"])
        reasons.append(f"To mend that, fit both with --protocol {earlier} (protocol={earlier}).")
    matches = () if order is None else _matches(a, b, order)
    fingerprints = a.model.fingerprint, b.model.fingerprint
    identical, stage = not reasons and fingerprints[0] == fingerprints[1], None
    if not identical and not reasons:
        reasons = _movement_reasons(a.model, b.model, matches)
        stage = first_different_stage(a.sample.trace, b.sample.trace)
    found = identical, fingerprints, tuple(reasons), settings, stage, _lineage(a, b), matches
    if source is None or order is None:
        return Comparison(*found, models=(a, b))
    table = migration_table(source, a.model, b.model, order)
    stayed = float(sum(table[match.a, match.b] for match in matches) / table.sum())
    return Comparison(
        *found,
        table,
        same_id_share(table),
        stayed,
        adjusted_rand(table),
        (a, b),
        preview_rows(source),
    )


def compare(
    a: ModelLike,
    b: ModelLike,
    X: Any = None,
    sample_weight: Any = None,
    *,
    n_jobs: int | None = None,
) -> Comparison:
    """Tell whether two models are identical, or which setting differs and which centres moved.

    Parameters
    ----------
    a, b : fitted estimator, or the path of a model file
    X : anything that `fit` takes, default=None
        Rows to label with both models, for the migration table.
    sample_weight : as in `fit`
    n_jobs : int or None, default=None
    """
    first, second = fitted_model(a), fitted_model(b)
    if X is None:
        return compare_models(first, second)
    with open_like(first, X, sample_weight, options_of(a, first, None, n_jobs).n_jobs) as rows:
        return compare_models(first, second, rows.source)
