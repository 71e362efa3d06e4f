"""Move centres from where a merge costs little to where a split gains much."""

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.exact.whole import WholeVectors
from samecluster.passes.sharing import Clusters


def _cheapest_merges(found: Clusters) -> tuple[Ints, Floats]:
    """For each cluster, its best partner and Ward's cost of merging with it."""
    masses, means = found.masses, found.means
    squared = WholeVectors.of(means, means[masses.argmax()], is_fine=True).squared_distances()
    np.fill_diagonal(squared, 0.0)
    costs = squared * (masses[:, None] * masses / np.maximum(masses[:, None] + masses, 1e-280))
    costs[:, masses == 0] = np.inf
    np.fill_diagonal(costs, np.inf)
    return costs.argmin(axis=1), costs.min(axis=1)


def repaired(found: Clusters, ratio: float, least_saving: float) -> tuple[Floats, list[int]]:
    """The centres after every move that clears the bar, and the ids that have new halves.

    The heavier of two merged clusters keeps its id, and so does the heavier half of a split one.
    """
    gains, masses = found.split_gains, found.masses
    if gains.max() <= least_saving and masses.all():
        return found.means, []
    partners, costs = _cheapest_merges(found)
    merges = np.argsort(costs, kind="stable").tolist()
    centers, used, halved = found.means.copy(), set[int](), list[int]()

    def members(cluster: int) -> set[int]:
        return {cluster, int(partners[cluster])} if masses[cluster] else {cluster}

    for split in np.argsort(-gains, kind="stable").tolist():
        if split in used:
            continue
        merge = next((j for j in merges if used.isdisjoint(m := members(j)) and split not in m), -1)
        if merge < 0 or gains[split] <= (masses[merge] and ratio * costs[merge] + least_saving):
            break
        freed, *heirs = sorted(members(merge), key=lambda j: (masses[j], j))
        for heir in heirs:
            part = masses[freed] / (masses[freed] + masses[heir])
            centers[heir] += part * (centers[freed] - centers[heir])
        share, span = found.upper_shares[split], found.spans[split]
        halves = centers[split] - share * span, centers[split] + (1 - share) * span
        centers[split], centers[freed] = halves[::-1] if share > 0.5 else halves
        used |= {split, freed, *heirs}
        halved += [split, freed]
    return centers, halved
