"""Look for good centres on the cells. Every step is smooth, or a choice under shared noise."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import LN2, exp2, log
from samecluster.exact.linalg import dot, total
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.search.restarts.seeding import Seeding
from samecluster.fitting.search.restarts.soft import CellCost
from samecluster.model.settings import Settings

_WORTH_THREADS = 400_000  # cells × clusters × columns; below it Python's own work dominates


@dataclass(frozen=True)
class Restart:
    centers: Floats
    log_cost: float
    splits: list[int]  # the cluster split at each step


def steps_on_cells(settings: Settings) -> int:
    shortened = min(max(1.0, settings.power / 2), 8.0)  # high powers take short steps
    usual = DIRECT.steps * shortened / float(np.sqrt(DIRECT.epsilon_share(settings.epsilon)))
    return settings.max_iter or round(usual)


def _excess(starts: list[Restart]) -> Floats:
    log_costs = np.array([start.log_cost for start in starts])
    return np.asarray(log_costs - log_costs.min())


@dataclass(frozen=True)
class CellSearch:
    """One seed's search, which can be run on any cells."""

    settings: Settings
    random: SharedRandom
    threads: int = 1
    warm: Floats | None = None  # earlier centres, tried as one more start
    keeps_ids: ClassVar[bool] = False  # or else centres are numbered by where they lie

    @property
    def epsilon_share(self) -> float:
        return DIRECT.epsilon_share(self.settings.epsilon)

    @property
    def n_starts(self) -> int:
        return self.settings.n_init or DIRECT.starts

    @property
    def softness(self) -> float:
        # Under a high power, even a small share of a far cell pulls hard.
        sharper = np.sqrt(self.epsilon_share) * min(1.0, 2 / self.settings.power)
        return DIRECT.softness * float(np.sqrt(sharper))

    @property
    def steps(self) -> int:
        return steps_on_cells(self.settings)

    def start(self, cell_cost: CellCost, index: int) -> Restart:
        splits: list[int] = []
        if index == self.n_starts and self.warm is not None:
            centers = self.warm
        else:
            seeding = Seeding(cell_cost, self.softness)
            centers, splits = seeding.seeds(
                self.settings.n_clusters, self.random.at("start", index)
            )
        previous = centers
        for step in range(self.steps):
            ahead = centers + DIRECT.momentum * (centers - previous) if step > 1 else centers
            previous, centers = centers, cell_cost.step(ahead, self.softness)
        return Restart(
            centers, float(log(cell_cost.mean_square(centers))) * cell_cost.exponent / 2, splits
        )

    def starts(self, cell_cost: CellCost) -> list[Restart]:
        indices = range(self.n_starts + (self.warm is not None))
        work = cell_cost.cells.points.size * self.settings.n_clusters
        if self.threads == 1 or work < _WORTH_THREADS:
            return [self.start(cell_cost, index) for index in indices]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(lambda index: self.start(cell_cost, index), indices))

    def penalties(self, starts: list[Restart]) -> Floats:
        """What counts against each start, beside a standard Gumbel variable."""
        scale = min(max(self.settings.epsilon / DIRECT.base_epsilon, 1e-9), 4)
        return np.square(_excess(starts) / (DIRECT.choice_tolerance * scale))

    def odds(self, starts: list[Restart]) -> Floats:
        """The chance, over the shared noise, that each start is chosen."""
        weights = exp2(-self.penalties(starts) / LN2)
        return weights / total(weights)

    def expected_excess(self, starts: list[Restart]) -> float:
        """The share of cost that the noisy choice gives up on average."""
        return dot(self.odds(starts), _excess(starts))

    def nudges(self, random: SharedRandom, shape: tuple[int, ...]) -> Floats:
        """Standard normal values for the centres, by which the seed settles ties among rows."""
        return random.normal(shape)

    def other_ends(self, cell_cost: CellCost, rows: float, count: int) -> list[Floats]:
        """For a search that keeps its ids: where other samples' decisions would have led it."""
        return []

    def choose(self, starts: list[Restart]) -> int:
        noise = self.random.at("choice").gumbel(len(starts))
        return int(np.argmax(noise - self.penalties(starts)))
