"""Rows among a model's centres, and the moves that change how many centres there are."""

import heapq
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats, Ints, Mask
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.exact.distances import pairwise
from samecluster.fitting.report.recording.columns import rounded
from samecluster.fitting.report.recording.widths import along_widest
from samecluster.model.distance import Distance
from samecluster.model.sample import FittedModel

NEW = -1
_LLOYD_STEPS = 4
_SLIGHT = 0.05  # of a cluster's cost


class LabelledRows:
    """A pool's rows, each with the nearest of some `points` in the space of a model.

    For each point, `ids` has the model's cluster whose centre it is, or `NEW`.
    """

    def __init__(
        self, fitted: FittedModel, pool: Pool, ids: Ints, points: Floats | None = None
    ) -> None:
        self.fitted, self.pool, self.ids = fitted, pool, ids
        self.points = fitted.model.points[ids] if points is None else points
        self.in_space = fitted.model.space.apply(pool.rows)
        self.labels, self.squared = self.distance(self.points).nearest(self.in_space)
        self.whole = self.distance(self.points).completed(self.in_space, self.labels)  # no blanks
        self.recorded_shares = np.where(ids == NEW, 0.0, fitted.sample.shares[ids])
        self.n_recorded = fitted.sample.independent_rows

    def of(self, pool: Pool) -> "LabelledRows":
        return LabelledRows(self.fitted, pool, self.ids, self.points)

    def changed(self, dropped: Ints | list[int], added: list[Floats]) -> "LabelledRows":
        points = np.vstack([np.delete(self.points, dropped, axis=0), *added])
        ids = np.append(np.delete(self.ids, dropped), np.full(len(added), NEW))
        return LabelledRows(self.fitted, self.pool, ids, points)

    def distance(self, points: Floats) -> Distance:
        return Distance(self.fitted.model.space, points)

    @cached_property
    def members(self) -> list[Ints]:
        return [np.flatnonzero(self.labels == j) for j in range(len(self.points))]

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.labels, values, len(self.points)).astype(np.float64)

    def recorded(self, by_cluster: Floats) -> Floats:
        """A number of the model's for each point. A new one takes their upper quartile."""
        return np.where(self.ids == NEW, np.quantile(by_cluster, 0.75), by_cluster[self.ids])

    @cached_property
    def means(self) -> Floats:
        """As recorded, or else of these rows."""
        now = self.distance(self.points).means(self.in_space, self.pool.weights, self.labels)
        return np.where(self.ids[:, None] == NEW, now, self.fitted.mean_points[self.ids])

    @cached_property
    def remoteness(self) -> Floats:
        """Each row's distance, over that at which it would be far."""
        limits = self.recorded(self.fitted.required_record().far_distances)
        return np.asarray(np.sqrt(self.squared) / np.maximum(limits, 1e-150)[self.labels])

    def squared_to(self, point: Floats) -> Floats:
        return self.distance(point[None]).to_all(self.in_space)[:, 0]

    def center_of(self, rows: Ints) -> Floats:
        """Their mean, rounded so that the last bits of a sum never reach a fingerprint."""
        near = self.distance(self.points[self.labels[rows[:1]]])  # fills a column of blanks
        own = self.in_space[rows], self.pool.weights[rows], np.zeros(len(rows), np.int32)
        return rounded(near.to_means(*own).points[0], float(np.sqrt(self.squared.mean())))

    def settled(self, point: Floats) -> Floats:
        """Lloyd steps for one more centre, while the others stay."""
        for _ in range(_LLOYD_STEPS):
            taken = np.flatnonzero(self.squared_to(point) < self.squared)
            point = self.center_of(taken) if len(taken) else point
        return point

    def pieces(self, parts: list[Ints], count: int) -> list[Ints]:
        """`parts`, with the most rewarding cut in two until there are `count`, or no more can be.

        A larger side keeps its place in the list.
        """
        parts, uncut = list(parts), list(range(len(parts)))
        cuts: list[tuple[float, int, Mask]] = []
        while len(parts) < count:
            for j in (j for j in uncut if len(parts[j]) > 1):
                weights = self.pool.weights[parts[j]]
                saving, above = best_cut(along_widest(self.whole[parts[j]], weights), weights)
                if above.any():
                    is_larger = above == (weights @ above > weights.sum() / 2)
                    heapq.heappush(cuts, (-saving, j, is_larger))
            if not cuts:
                break
            _, j, is_larger = heapq.heappop(cuts)
            uncut = [j, len(parts)]
            parts.append(parts[j][~is_larger])
            parts[j] = parts[j][is_larger]
        return parts

    def split_to(self, count: int) -> "LabelledRows":
        """With more centres, if the rows allow. A cluster that is not cut keeps its own."""
        pieces = self.pieces(self.members, count)
        cut = [j for j, own in enumerate(self.members) if len(pieces[j]) < len(own)]
        added = [self.center_of(pieces[j]) for j in (*cut, *range(len(self.ids), len(pieces)))]
        for i, j in enumerate(cut):
            # A centre that moves trades rows with its neighbours, so for little it goes part way.
            move = np.square(added[i] - self.points[j]).sum()
            if move < _SLIGHT * self.squared[pieces[j]].mean():
                added[i] = self.center_of(np.append(pieces[j], self.members[j]))
        return self.changed(cut, added)

    def cut_to(self, count: int) -> "LabelledRows":
        """Without the centres whose rows lose least by joining a neighbour."""
        sizes, gaps = self.totals(self.pool.weights), pairwise(self.points, self.points)
        np.fill_diagonal(gaps, np.inf)
        kept, nearest = np.arange(len(sizes)), gaps.argmin(axis=1)
        while len(kept) > count:
            j = kept[(sizes[kept] * gaps[kept, nearest[kept]]).argmin()]
            sizes[nearest[j]] += sizes[j]
            kept, gaps[:, j] = kept[kept != j], np.inf
            nearest[nearest == j] = gaps[nearest == j].argmin(axis=1)
        return LabelledRows(self.fitted, self.pool, self.ids[kept], self.points[kept])


def best_cut(values: Floats, weights: Floats) -> tuple[float, Mask]:
    """The most that two means would save of their sum of squares, and which lie above that cut."""
    order = np.argsort(values, kind="stable")
    offsets = values - np.average(values, weights=weights)
    below, above = np.cumsum(weights[order])[:-1], np.cumsum(weights[order][::-1])[-2::-1]
    savings = np.square(np.cumsum((weights * offsets)[order])[:-1]) * (1 / below + 1 / above)
    return float(savings.max()), values > values[order[savings.argmax()]]
