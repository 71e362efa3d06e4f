"""Look for good centres on the cells. Every step is smooth, or a choice under shared noise."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats
from samecluster.methods.direct.soft import Landscape
from samecluster.model.protocols.direct import DirectConstants
from samecluster.model.settings import Settings
from samecluster.numerics.elementary import log, power
from samecluster.numerics.linalg import total
from samecluster.randomness import SharedRandom

_WORTH_THREADS = 400_000  # cells × clusters × columns; below it Python's own work dominates


@dataclass(frozen=True)
class Start:
    centers: Floats
    log_cost: float
    splits: list[int]  # the cluster split at each step


def _unit_rows(vectors: Floats) -> Floats:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-300)
    return np.asarray(vectors / np.maximum(np.sqrt(total(vectors * vectors, axis=1)), 1)[:, None])


@dataclass(frozen=True)
class Search:
    """One seed's search, which can be run on any cells."""

    settings: Settings
    random: SharedRandom
    threads: int = 1
    warm: Floats | None = None  # earlier centres, tried as one more start

    @property
    def constants(self) -> DirectConstants:
        return self.settings.constants.direct

    @property
    def tightness(self) -> float:
        """How much of the usual extra cost the search may spend. A small ε buys a longer one."""
        return min(max(self.settings.epsilon / self.constants.base_epsilon, 0.02), 1.0)

    @property
    def softness(self) -> float:
        return self.constants.softness * float(np.sqrt(np.sqrt(self.tightness)))

    @property
    def choice_noise(self) -> float:
        return self.constants.choice_noise * min(
            self.settings.epsilon / self.constants.base_epsilon, 4
        )

    @property
    def steps(self) -> int:
        shortened = min(max(1.0, self.settings.power / 3), 5.0)  # high powers take short steps
        return round(self.constants.steps * shortened / float(np.sqrt(self.tightness)))

    @cached_property
    def _split_counts(self) -> list[int]:
        counts, size = [], 1
        while size < self.settings.n_clusters:
            counts.append(
                min(max(1, size // self.constants.split_one_in), self.settings.n_clusters - size)
            )
            size += counts[-1]
        return counts

    def _split(
        self, land: Landscape, centers: Floats, noise: Floats, vectors: Floats, count: int
    ) -> tuple[Floats, list[int]]:
        """Take a Lloyd step, and split the costliest clusters along covariance × `vectors`."""
        members = land.share(centers, self.softness)
        pulls = land.pulls(members)
        weights = np.maximum(members.sums(pulls), 1e-300)
        moves = members.offset_sums(pulls) / weights[:, None]

        def centred_along(directions: Floats) -> Floats:
            return (
                members.offsets_along(directions)
                - total(moves * directions, axis=1)[members.cluster]
            )

        directions = _unit_rows(members.offset_sums(pulls * centred_along(vectors)))
        variances = members.sums(pulls * np.square(centred_along(directions))) / weights
        relative = members.squared / max(float(members.squared.max()), 1e-300)
        costs = members.sums(land.masses(members) * power(relative, land.exponent / 2))
        squared = np.maximum(members.sums(pulls * members.squared) / weights, 1e-300)
        gain = self.constants.split_by_gain
        scores = log(costs * power(variances / squared, gain)) + self.constants.split_noise * noise
        chosen = np.argsort(-np.where(variances > 0, scores, -np.inf), kind="stable")[:count]
        reach = (
            self.constants.split_reach * np.sqrt(variances[chosen])[:, None] * directions[chosen]
        )
        centers = centers + moves
        halves = centers[chosen] + reach
        centers[chosen] -= reach
        return np.vstack([centers, halves]), chosen.tolist()

    def start(self, land: Landscape, index: int) -> Start:
        splits: list[int] = []
        if index == self.constants.starts and self.warm is not None:
            centers = self.warm
        else:
            cells, k = land.cells, self.settings.n_clusters
            origin = cells.points[0]
            centers = origin + total((cells.points - origin) * cells.masses[:, None])[None, :]
            random = self.random.at("start", index)
            noise = random.at("noise").gumbel((len(self._split_counts), k))
            vectors = random.at("vectors").normal((len(self._split_counts), len(origin)))
            for turn, count in enumerate(self._split_counts):
                size = len(centers)
                shared = np.tile(vectors[turn], (size, 1))
                centers, chosen = self._split(land, centers, noise[turn, :size], shared, count)
                splits += chosen
        previous = centers
        for step in range(self.steps):
            ahead = (
                centers + self.constants.momentum * (centers - previous) if step > 1 else centers
            )
            previous, centers = centers, land.step(ahead, self.softness)
        return Start(centers, float(log(land.spread(centers))) * land.exponent / 2, splits)

    def starts(self, land: Landscape) -> list[Start]:
        indices = range(self.constants.starts + (self.warm is not None))
        if self.threads == 1 or land.cells.points.size * self.settings.n_clusters < _WORTH_THREADS:
            return [self.start(land, index) for index in indices]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(lambda index: self.start(land, index), indices))

    def choose(self, starts: list[Start]) -> int:
        noise = self.choice_noise * self.random.at("choice").gumbel(len(starts))
        return int(np.argmin(np.array([start.log_cost for start in starts]) - noise))
