"""Are two models identical, and if not, why not?"""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.diagnostics.arguments import ModelLike, fitted_model, open_like, options_of
from samecluster.diagnostics.measures import agreement
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.resampling.gathering import preview_rows
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.results import Reportable
from samecluster.errors import InputError
from samecluster.model.ordering import match_centers, shared_columns
from samecluster.model.placing import readable
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Settings
from samecluster.sources.base import Source

_SPACE_ARRAYS = ("scales", "projection", "fills", "vocabulary")
_ON_UNROUNDED = (
    "Unrounded fits to two samples are not meant to have equal bits. What matters is the share of "
    "rows that get the same id"
)


@dataclass(frozen=True, eq=False)
class ClusterMatch:
    """A cluster of the first model, and the one of the second that it is paired with.

    Attributes
    ----------
    a, b : int
        Their ids.
    distance : float
        Between their centres, after the first model's scaling and column weights.
    relative_distance : float
        That distance over the first model's typical distance from a row to its centre.
    shift : ndarray
        The second centre minus the first, in the units of the data.
    """

    a: int
    b: int
    distance: float
    relative_distance: float
    shift: Floats


@dataclass(frozen=True, eq=False)
class Comparison(Reportable):
    """What `compare` found. `migration`, `same_id`, `same_cluster` and `ari` need rows.

    Attributes
    ----------
    identical : bool
        Whether the fingerprints are equal, and the columns too.
    fingerprints : tuple of str
        Those of A and B.
    reasons : tuple of str
        Why the models differ, in words.
    different_settings : dict
        For each setting that differs, its two values.
    stage : str or None
        The first recorded decision that differs, if the settings agree.
    lineage : str or None
        Says so if either model inherited its ids, or was found by `confirm`'s search.
    matches : tuple of ClusterMatch
        The clusters, paired by the least total distance.
    migration : ndarray or None
        At [i, j], the weight of the rows that A labels i and B labels j.
    same_id : float or None
        The share of the rows that get one id from both.
    same_cluster : float or None
        The share that stays within paired clusters.
    ari : float or None
        The adjusted Rand index of the two labellings.
    bits_expected_to_differ : bool
        Whether these are fits with equal settings, not both rounded. Judge those by `same_id`.
    remarks : tuple of str
        What the comparison does not show.
    models : tuple of FittedModel
        What the files of A and B would hold.

    Examples
    --------
    >>> from samecluster import ReplicableKMeans, compare
    >>> rows = [[0.0], [1.0], [9.0], [10.0]]
    >>> a, b = (ReplicableKMeans(2, random_state=seed).fit(rows) for seed in (0, 1))
    >>> compare(a, b).different_settings
    {'seed': (0, 1)}
    """

    _page = "comparison_page"

    identical: bool
    fingerprints: tuple[str, str]
    reasons: tuple[str, ...]
    different_settings: dict[str, tuple[Any, Any]]
    stage: str | None
    lineage: str | None
    matches: tuple[ClusterMatch, ...]
    migration: Floats | None = None
    same_id: float | None = None
    same_cluster: float | None = None
    ari: float | None = None
    models: tuple[FittedModel, FittedModel] | None = field(default=None, repr=False)
    preview: Pool | None = field(default=None, repr=False)
    bits_expected_to_differ: bool = False
    remarks: tuple[str, ...] = ()


def _column_reasons(a: FittedModel, b: FittedModel, order: Ints | None) -> list[str]:
    if order is not None and (order == np.arange(len(order))).all():
        return []
    ours, theirs = (
        ", ".join(fitted.columns or [f"{fitted.n_columns} unnamed"]) for fitted in (a, b)
    )
    if order is None and ours == theirs:
        return ["Other columns are categories, so no rows or clusters can be compared."]
    if order is None:
        return [
            f"The columns differ, so no rows or clusters can be compared: {ours}; and {theirs}."
        ]
    return [f"The columns are in another order: {ours}; and {theirs}."]


def same_space(a: Model, b: Model, arrays: tuple[str, ...] = _SPACE_ARRAYS) -> bool:
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for name in arrays)


def _matches(a: FittedModel, b: FittedModel, order: Ints) -> tuple[ClusterMatch, ...]:
    # A projected centre says nothing outside its own subspace, so cluster means stand in for it.
    ours, theirs = a.sample.cluster_means, b.sample.cluster_means
    if same_space(a.model, b.model, ("projection",)):
        ours, theirs = a.model.centers, b.model.centers
    theirs = a.model.in_layout(b.model, theirs, order)
    space = replace(a.model.space.unprojected, box=None)
    try:
        our_points, their_points = space.place(ours), space.place(theirs)
    except InputError:  # the other model has other transforms, and lies outside these
        our_points, their_points = ours, theirs
    unit = recorded_distance(a)
    matches = []
    for i, j in zip(*match_centers(our_points, their_points), strict=True):
        shift = theirs[j] - ours[i]
        distance = float(np.linalg.norm(their_points[j] - our_points[i]))
        relative = distance / unit if unit else (float("inf") if distance else 0.0)
        matches.append(ClusterMatch(int(i), int(j), distance, relative, shift))
    return tuple(matches)


def _movement_reasons(a: Model, b: Model, matches: tuple[ClusterMatch, ...]) -> list[str]:
    reasons = []
    if not same_space(a, b):
        reasons.append("The samples gave different scales, fills or categories.")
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
    elif a.model.settings.init or b.model.settings.init:
        relation = f"{'A' if a.model.settings.init else 'B'} grew from given centres"
    else:
        return None
    return f"{relation} and inherited cluster ids, so this is no independent replication."


def first_different_stage(ours: dict[str, str], theirs: dict[str, str]) -> str | None:
    return next((stage for stage in ours | theirs if ours.get(stage) != theirs.get(stage)), None)


def _protocol_advice(a: Settings, b: Settings) -> str:
    earlier, later = sorted((a, b), key=lambda settings: settings.terms.number)
    with suppress(InputError):
        replace(later, protocol=earlier.protocol)  # it refuses a setting that the protocol lacks
        return f"To mend that, fit both with protocol={earlier.protocol}."
    return (
        f"Protocol {earlier.protocol} lacks a setting of {'A' if later is a else 'B'}. To mend "
        f"that, fit both with equal settings and protocol={later.protocol}."
    )


def _remarks(a: FittedModel, b: FittedModel, identical: bool) -> list[str]:
    remarks = []
    ours, theirs = ((each.twin or each).model.fingerprint for each in (a, b))
    if ours == theirs and a.model.fingerprint != b.model.fingerprint:
        remarks.append("Once rounded, as by rounded(), they have the same bits.")
    if identical and agreement.have_same_sample(a, b):
        remarks.append("Both record the very same rows, so this is no replication on new rows.")
    if identical and a.model.centers_fingerprint != b.model.centers_fingerprint:
        remarks.append(
            "They label every row alike. Their centres in the original columns differ, since the "
            "fingerprint of a projected model does not cover those."
        )
    return remarks


def compare_models(a: FittedModel, b: FittedModel, source: Source | None = None) -> Comparison:
    """`source` must have the columns of `a`."""
    order = shared_columns(a, b)
    ours, theirs = (asdict(each.model.settings) for each in (a, b))
    settings = {name: (ours[name], theirs[name]) for name in ours if ours[name] != theirs[name]}
    reasons = _column_reasons(a, b, order)
    reasons += [
        f"The setting {name} differs: {x!r} and {y!r}." for name, (x, y) in settings.items()
    ]
    if "protocol" in settings:
        reasons.append(_protocol_advice(a.model.settings, b.model.settings))
    matches = () if order is None else _matches(a, b, order)
    fingerprints = a.model.fingerprint, b.model.fingerprint
    identical = not reasons and fingerprints[0] == fingerprints[1]
    differ_by_sample = not identical and not reasons
    is_unrounded = differ_by_sample and not (a.model.is_rounded and b.model.is_rounded)
    stage = None
    if differ_by_sample:
        reasons = _movement_reasons(a.model, b.model, matches)
    if is_unrounded:
        hint = "; give some rows to measure that." if source is None else "."
        reasons.insert(0, _ON_UNROUNDED + hint)
    elif differ_by_sample:
        stage = first_different_stage(a.sample.trace, b.sample.trace)
    found = Comparison(
        identical=identical,
        fingerprints=fingerprints,
        reasons=tuple(reasons),
        different_settings=settings,
        stage=stage,
        lineage=_lineage(a, b),
        matches=matches,
        models=(a, b),
        bits_expected_to_differ=is_unrounded,
        remarks=tuple(_remarks(a, b, identical)),
    )
    if source is None or order is None:
        return found
    if a.model.settings.missing_values == b.model.settings.missing_values:
        source = readable(source, a.model.space)  # a row of blanks would agree in cluster 0
    table = agreement.migration_table(source, a.model, b.model, order)
    return replace(
        found,
        migration=table,
        same_id=agreement.same_id_share(table),
        same_cluster=float(sum(table[match.a, match.b] for match in matches) / table.sum()),
        ari=agreement.adjusted_rand(table),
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
        The two models.
    X : anything that `fit` takes, default=None
        Rows to label with both models, for the migration table.
    sample_weight : array of shape (n_samples,), or a column's name, default=None
        As in `fit`.
    n_jobs : int, default=None
        The number of threads. None means all cores.

    Returns
    -------
    Comparison
        Whether they are identical, why not, and with `X` where the rows go.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans, compare
    >>> first, second = np.random.default_rng(0).normal(size=(2, 400, 2))
    >>> first[:200] += 10
    >>> second[:200] += 10
    >>> a, b = (ReplicableKMeans(2).fit(rows) for rows in (first, second))
    >>> compare(a, b, second).same_cluster
    1.0
    """
    first, second = fitted_model(a), fitted_model(b)
    if X is None:
        return compare_models(first, second)
    with open_like(first, X, sample_weight, options_of(a, first, None, n_jobs).n_jobs) as rows:
        found = compare_models(first, second, rows.source)
        return replace(found, preview=preview_rows(rows.source, rows.is_grouped))
