"""Seed without picking rows: start from the mean and split clusters until there are k."""

from dataclasses import dataclass

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import log, power
from samecluster.exact.linalg import total
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.search.restarts.soft import CellCost, Membership

_MAX_APPROACHES = 16  # each gains about 15 digits


def _unit_rows(vectors: Floats) -> Floats:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-300)
    return np.asarray(vectors / np.maximum(np.sqrt(total(vectors * vectors, axis=1)), 1)[:, None])


@dataclass(frozen=True)
class Seeding:
    cell_cost: CellCost
    softness: float

    def _lloyd_moves(self, centers: Floats) -> tuple[Membership, Floats, Floats, Floats]:
        """The clusters, their entries' pulls, their total pulls, and the way to their means."""
        for _ in range(_MAX_APPROACHES):
            members = self.cell_cost.share(centers, self.softness)
            pulls = self.cell_cost.pulls(members)
            weights = np.maximum(members.sums(pulls), 1e-300)
            moves = members.offset_sums(pulls) / weights[:, None]
            # From a centre that an extreme outlier drew far away, a cluster looks like one point.
            moved = total(moves * moves, axis=1)
            around = members.sums(pulls * members.squared) / weights
            several = np.bincount(members.cluster, minlength=len(centers)) > 1
            if not (several & (around - moved < 1e-10 * moved)).any():
                break
            centers = centers + moves
        return members, pulls, weights, moves

    def _split(
        self, centers: Floats, noise: Floats, vector: Floats, count: int
    ) -> tuple[Floats, list[int]]:
        """Take a Lloyd step, and split the clusters that gain most along covariance × `vector`."""
        cell_cost = self.cell_cost
        members, pulls, weights, moves = self._lloyd_moves(centers)

        def along(directions: Floats) -> Floats:
            middles = total(moves * directions, axis=1)
            return members.offsets_along(directions) - middles[members.cluster]

        directions = _unit_rows(
            members.offset_sums(pulls * along(np.tile(vector, (len(moves), 1))))
        )
        offsets = along(directions)
        variances = members.sums(pulls * offsets * offsets) / weights
        deviations = np.sqrt(variances)
        standard = offsets / np.maximum(deviations, 1e-300)[members.cluster]
        skews = members.sums(pulls * standard * standard * standard) / weights

        relative = members.squared / max(float(members.squared.max()), 1e-300)
        costs = members.sums(cell_cost.masses(members) * power(relative, cell_cost.exponent / 2))
        squared = np.maximum(members.sums(pulls * members.squared) / weights, 1e-300)
        scores = log(costs * (variances / squared)) + DIRECT.split_noise * noise
        chosen = np.argsort(-np.where(variances > 0, scores, -np.inf), kind="stable")[:count]

        # The two points that match three moments: a long tail draws one of them far out.
        lean = skews[chosen, None] / 2
        apart = np.sqrt(1 + lean * lean)
        reach = DIRECT.split_reach * deviations[chosen, None] * directions[chosen]
        centers = members.centers + moves
        halves = centers[chosen] + (lean + apart) * reach
        centers[chosen] += (lean - apart) * reach
        return np.vstack([centers, halves]), chosen.tolist()

    def seeds(self, k: int, random: SharedRandom) -> tuple[Floats, list[int]]:
        """`k` centres, and the choices that led to them."""
        cells = self.cell_cost.cells
        origin = cells.points[0]
        centers = origin + total((cells.points - origin) * cells.masses[:, None])[None, :]
        counts, size = [], 1
        while size < k:
            counts.append(min(max(1, size // DIRECT.split_one_in), k - size))
            size += counts[-1]
        noise = random.at("noise").gumbel((len(counts), size))
        vectors = random.at("vectors").normal((len(counts), len(origin)))
        choices: list[int] = []
        for turn, count in enumerate(counts):
            centers, chosen = self._split(
                centers, noise[turn, : len(centers)], vectors[turn], count
            )
            choices += chosen
        return centers, choices
