"""Look for good centres on the cells. Every step is smooth, or a choice under shared noise."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import LN2, exp2, log
from samecluster.exact.linalg import dot, total
from samecluster.exact.randomness import SharedRandom
from samecluster.model.settings import Settings
from samecluster.protocols.v1.constants.direct import DirectConstants
from samecluster.protocols.v1.direct.seeding import Seeding
from samecluster.protocols.v1.direct.soft import CellCost

_WORTH_THREADS = 400_000  # cells × clusters × columns; below it Python's own work dominates


@dataclass(frozen=True)
class Start:
    centers: Floats
    log_cost: float
    splits: list[int]  # the cluster split at each step


def _excess(starts: list[Start]) -> Floats:
    log_costs = np.array([start.log_cost for start in starts])
    return np.asarray(log_costs - log_costs.min())


@dataclass(frozen=True)
class Search:
    """One seed's search, which can be run on any cells."""

    settings: Settings
    random: SharedRandom
    threads: int = 1
    warm: Floats | None = None  # earlier centres, tried as one more start
    keeps_ids: ClassVar[bool] = False  # or else centres are numbered by where they lie

    @property
    def constants(self) -> DirectConstants:
        return self.settings.constants.direct

    @property
    def tightness(self) -> float:
        """How much of the usual extra cost the search may spend. A small ε buys a longer one."""
        return min(max(self.settings.epsilon / self.constants.base_epsilon, 0.02), 1.0)

    @property
    def softness(self) -> float:
        # Under a high power, even a small share of a far cell pulls hard.
        sharper = np.sqrt(self.tightness) * min(1.0, 2 / self.settings.power)
        return self.constants.softness * float(np.sqrt(sharper))

    @property
    def steps(self) -> int:
        shortened = min(max(1.0, self.settings.power / 2), 8.0)  # high powers take short steps
        return round(self.constants.steps * shortened / float(np.sqrt(self.tightness)))

    def start(self, cell_cost: CellCost, index: int) -> Start:
        splits: list[int] = []
        if index == self.constants.starts and self.warm is not None:
            centers = self.warm
        else:
            seeding = Seeding(cell_cost, self.constants, self.softness)
            centers, splits = seeding.seeds(
                self.settings.n_clusters, self.random.at("start", index)
            )
        previous = centers
        for step in range(self.steps):
            ahead = (
                centers + self.constants.momentum * (centers - previous) if step > 1 else centers
            )
            previous, centers = centers, cell_cost.step(ahead, self.softness)
        return Start(
            centers, float(log(cell_cost.typical_square(centers))) * cell_cost.exponent / 2, splits
        )

    def starts(self, cell_cost: CellCost) -> list[Start]:
        indices = range(self.constants.starts + (self.warm is not None))
        if (
            self.threads == 1
            or cell_cost.cells.points.size * self.settings.n_clusters < _WORTH_THREADS
        ):
            return [self.start(cell_cost, index) for index in indices]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(lambda index: self.start(cell_cost, index), indices))

    def penalties(self, starts: list[Start]) -> Floats:
        """What counts against each start, beside a standard Gumbel variable."""
        scale = min(max(self.settings.epsilon / self.constants.base_epsilon, 1e-9), 4)
        return np.square(_excess(starts) / (self.constants.choice_tolerance * scale))

    def odds(self, starts: list[Start]) -> Floats:
        """The chance, over the shared noise, that each start is chosen."""
        weights = exp2(-self.penalties(starts) / LN2)
        return weights / total(weights)

    def expected_excess(self, starts: list[Start]) -> float:
        """The share of cost that the noisy choice gives up on average."""
        return dot(self.odds(starts), _excess(starts))

    def choose(self, starts: list[Start]) -> int:
        noise = self.random.at("choice").gumbel(len(starts))
        return int(np.argmax(noise - self.penalties(starts)))
