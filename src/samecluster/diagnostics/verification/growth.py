"""The search for clusters that a model lacks: groups that arrived, and clusters that parted."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.labelled_rows import LabelledRows, best_cut
from samecluster.diagnostics.verification.novelty import Arrival, has_parted
from samecluster.fitting.report.recording.widths import along_widest

_SEEDS = 8  # among the far or the outermost rows
_CUT_STEPS = 6
_OUTERMOST = 0.2  # of the rows


def _seeds(rows: LabelledRows, is_thorough: bool) -> list[Floats]:
    """Where to look: among the far rows, or else among the outermost and in each cluster."""
    limit = np.quantile(rows.remoteness, 1 - _OUTERMOST) if is_thorough else 1
    parts = rows.pieces([np.flatnonzero(rows.remoteness > limit)], _SEEDS)
    parts.sort(key=len, reverse=True)
    if is_thorough:
        parts += [half for own in rows.members for half in rows.pieces([own], 2)[1:]]
    return [rows.center_of(own) for own in parts if len(own)]


def _with_arrivals(rows: LabelledRows, finding: Pool, judging: Pool, most: int) -> LabelledRows:
    """The centres that one pool suggests and another confirms, settled on all `rows`."""
    is_held_out, finder, judge = finding is not judging, rows.of(finding), rows.of(judging)
    for seed in _seeds(finder, is_held_out):
        found = Arrival(judge, finder.settled(seed))
        if len(rows.ids) < most and found.is_new_cluster(is_held_out):
            found = Arrival(rows, rows.settled(found.point))
            rows = found.joined() if found.is_large() else rows
            finder, judge = rows.of(finding), rows.of(judging)
    return rows


def _halves(rows: LabelledRows, cluster: int) -> list[Floats]:
    """The centres of a cluster's two peaks. Rows that stayed between them join the larger.

    The cheapest cut would give those to the smaller, and the id with them.
    """
    own = rows.members[cluster]
    in_space, weights = rows.whole[own], rows.pool.weights[own]
    line = (weights * along_widest(in_space, weights)) @ in_space
    along = in_space @ line - rows.means[cluster] @ line
    along *= np.sign(weights @ along) or 1  # the larger peak pulls the mean its way
    is_above = best_cut(along, weights)[1]
    cut = -np.average(along, weights=weights * is_above) / 2
    for _ in range(_CUT_STEPS):
        is_above = along > cut if along.min() <= cut < along.max() else is_above
        cut = sum(np.average(along, weights=weights * side) for side in (is_above, ~is_above)) / 2
    return [rows.center_of(own[side]) for side in (is_above, ~is_above)]


def with_new_clusters(rows: LabelledRows, most: int) -> LabelledRows:
    """Up to `most` centres. A new one may lie between several groups, so the search goes on."""
    pool, count = rows.pool, 0
    first, second = map(pool.with_counts, pool.split(2, np.random.default_rng(0)))
    while count < len(rows.ids) < most:
        count = len(rows.ids)
        for finding, judging in ((pool, pool), (first, second), (second, first)):
            rows = _with_arrivals(rows, finding, judging, most)
        parted = [j for j in range(len(rows.ids)) if has_parted(rows, j)][: most - len(rows.ids)]
        rows = rows.changed(parted, [half for j in parted for half in _halves(rows, j)])
    return rows
