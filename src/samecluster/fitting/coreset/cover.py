"""K-centers with outliers on weighted points: farthest-first seeds, then moves that shrink."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.exact.distances import nearest, pairwise
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.constants.coreset import CORESET
from samecluster.fitting.coreset.pooling import group_sums
from samecluster.fitting.coreset.solver import pick
from samecluster.model.settings import Settings

_MEAN_STEPS = 3


@dataclass(frozen=True)
class Cover:
    """Points to cover, all but a `spare` share of them. Each may stand for a spread-out cell."""

    points: Floats
    masses: Floats
    variances: Floats
    spare: float

    def _needed(self, squared: Floats, spare: float) -> Ints:
        """The points that must be covered, farthest first."""
        order = np.argsort(-squared, kind="stable")
        dropped = np.searchsorted(np.add.accumulate(self.masses[order]), spare, side="right")
        return order[min(int(dropped), len(order) - 1) :]

    def seeds(self, uniforms: Floats, reach: float) -> Floats:
        """Farthest-first, but drawn from the farthest `reach` of the mass that must be covered."""
        chosen = [pick(self.masses, uniforms[:1])[0]]
        squared = pairwise(self.points, self.points[chosen])[:, 0]
        for uniform in uniforms[1:]:
            needed = self._needed(squared, self.spare)
            if squared[needed[0]] == 0:
                needed = self._needed(squared, 0.0)
            needed = needed[: max(1, np.count_nonzero(squared[needed]))]
            chosen.append(needed[pick(self.masses[needed], np.array([uniform * reach]))[0]])
            squared = np.minimum(squared, pairwise(self.points, self.points[chosen[-1:]])[:, 0])
        return self.points[chosen]

    def improve(self, centers: Floats, steps: int) -> tuple[float, Floats]:
        """The least squared radius met on the way, and its centres.

        A few steps to the clusters' means are followed by ever shorter steps towards each one's
        farthest point, which approach its smallest enclosing ball (Bădoiu and Clarkson).
        """
        best = (np.inf, centers)
        for step in range(steps + 1):
            labels, squared = nearest(self.points, centers)
            squared += self.variances
            needed = self._needed(squared, self.spare)
            if squared[needed[0]] < best[0]:
                best = float(squared[needed[0]]), centers
            owners, centers = labels[needed].astype(np.int64), centers.copy()
            if step < _MEAN_STEPS:
                offsets = self.points[needed] - centers[owners]
                terms = np.column_stack([offsets, np.ones(len(owners))])
                sums = group_sums(owners, terms * self.masses[needed, None], len(centers))
                centers += sums[:, :-1] / np.maximum(sums[:, -1:], 1e-300)
            else:
                owners, first = np.unique(owners, return_index=True)
                centers[owners] += (self.points[needed[first]] - centers[owners]) / (step + 1)
        return best

    def solve(self, settings: Settings) -> Floats:
        k, constants = settings.n_clusters, CORESET.kcenters
        if len(self.points) <= k:
            return self.points[np.arange(k) % len(self.points)]
        draws = SharedRandom(settings.seed, "solver").uniform((constants.starts, k))
        # The first start is plain farthest-first, which is within a factor 2 with no outliers.
        found = [
            self.improve(self.seeds(uniforms, start / (k * constants.starts)), constants.steps)
            for start, uniforms in enumerate(draws)
        ]
        centers = min(found, key=lambda result: result[0])[1]
        return self.improve(centers, 4 * constants.steps)[1]
