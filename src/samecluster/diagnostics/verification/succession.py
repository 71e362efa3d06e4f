"""Which cluster of a refit takes each old id. A name goes only with the rows that it named."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from samecluster.arrays import Floats, Ints, Labels
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.labelled_rows import LabelledRows
from samecluster.diagnostics.verification.recurrence import squared_gap
from samecluster.exact.distances import pairwise
from samecluster.model.sample import FittedModel

_NEAR = 0.5  # of the way to the next old cluster
_STAYED = 0.3  # likewise
_NEAR_RADII = 2.0  # rows count half from there on, or from this many radii if that is less
_SURELY_OWN = 0.8  # of its rows, and of its recorded share
_LEAST_SHARE = 0.1  # of an equal one, which a retired cluster is taken to have had
VACANT = -1


def inherited_names(old: tuple[str, ...], count: int) -> tuple[str, ...]:
    """A new cluster is called by its id until the user names it."""
    names = [*old, *(f"cluster {j}" for j in range(len(old), count))]
    for j in range(len(old), count):
        while names[j] in old:
            names[j] = f"new {names[j]}"
    return tuple(names)


class _Claim(NamedTuple):
    """An old cluster's, on the cluster of the refit that is most like it."""

    strength: float
    heir: int
    cluster: int
    share: float  # of all rows: its own in the heir
    near: Floats  # by cluster of the refit: the share of its rows there, if their mean is near


def _claim(rows: LabelledRows, place: int, labels: Labels, heir_means: Floats) -> _Claim:
    """The old model labels a new group's rows too, so a count of rows alone would mislead.

    Rows count only up to the cluster's recorded share, and for less the farther their mean is from
    its own. They must lie near it, or be one part of rows that together do, as after a split.
    """
    fitted, own, then = rows.fitted, rows.members[place], rows.means[[place]]
    heirs, parts = np.unique(labels[own], return_inverse=True)
    weights = np.bincount(parts, rows.pool.weights[own])
    anywhere = rows.distance(np.repeat(then, len(heirs), axis=0))
    means = anywhere.means(rows.in_space[own], rows.pool.weights[own], parts.astype(np.int32))
    means = np.vstack([means, weights @ means / weights.sum()])
    shares = np.append(weights, weights.sum()) / rows.pool.weights.sum()
    recorded = max(rows.recorded_shares[place], _LEAST_SHARE / len(rows.ids))

    square, gap = recorded_distance(fitted) ** 2, squared_gap(rows.means, place)
    noise = 1 / (shares * rows.pool.n_units) + 1 / (recorded * rows.n_recorded)
    moves = np.maximum(pairwise(then, means)[0] - square * noise, 0)
    is_near = moves <= _NEAR**2 * gap
    scale = max(min(_NEAR**2 * gap, _NEAR_RADII**2 * square), 1e-300)
    strengths = np.minimum(shares, recorded) * (scale / (scale + np.minimum(moves, scale)))
    strengths *= is_near | is_near[-1]
    best = strengths[:-1].argmax()
    # New rows may be what moved an heir. The farther it went, the fewer count as the old cluster's.
    shares, went = shares[:-1], pairwise(then, heir_means[heirs])[0] - square * noise[:-1]
    shares = np.where(went > _NEAR**2 * gap, _SURELY_OWN * shares, shares)
    shares = np.where(went > _STAYED**2 * gap, np.minimum(shares, _SURELY_OWN * recorded), shares)
    near = np.bincount(heirs, shares * is_near[:-1], len(heir_means)).astype(np.float64)
    return _Claim(strengths[best], heirs[best], rows.ids[place], shares[best], near)


def succession(old: FittedModel, pool: Pool, labels: Labels, n_refitted: int) -> Ints:
    """For each id, its cluster in the refit, or `VACANT`.

    `labels` are the refit's, for the rows of `pool`, which are in the units of `old`.
    Each of its clusters goes to the strongest claim, unless it holds more rows that are near no
    old cluster. A retired id may claim one that is left. The rest get new ids, the largest first.
    """
    old = replace(old, model=replace(old.model, closed=()))
    every = np.arange(len(old.model.centers))
    live = np.setdiff1d(every, old.retired)
    sizes = np.bincount(labels, pool.weights, n_refitted)
    order = np.full(len(every), VACANT)
    for claimants, rivals in ((live, live), (old.retired, every)):
        rows = LabelledRows(old, pool, rivals)
        places = [i for i, j in enumerate(rivals) if j in claimants and len(rows.members[i])]
        anywhere = rows.distance(np.repeat(rows.points[:1], n_refitted, axis=0))
        heir_means = anywhere.means(rows.in_space, pool.weights, labels)
        claims = [_claim(rows, place, labels, heir_means) for place in places]
        strangers = sizes / sizes.sum() - np.sum([claim.near for claim in claims], axis=0)
        for strength, heir, j, share, near in sorted(claims, key=lambda claim: -claim.strength):
            is_parent = strength > 0 and share >= strangers[heir] + near[heir] - share
            if is_parent and heir not in order:
                order[j] = heir
    last = np.setdiff1d(np.arange(n_refitted), order)
    return np.append(order, last[np.argsort(-sizes[last], kind="stable")])
