"""The replication cases, and how samples are drawn from them."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.populations import REACH_SIZES, population
from samecluster.arrays import Floats

MILLION = 1_000_000
cached_population = cache(population)


@dataclass(frozen=True)
class Case:
    population: str
    k: int
    n: int
    parameters: dict[str, Any] = field(default_factory=dict)
    second_site: int = 1  # how many times more rows the second sample has

    @property
    def rows(self) -> Floats:
        return cached_population(self.population)

    def counts(self, n: int, *key: int) -> Floats:
        """A sample of `n` rows drawn with replacement, as the number of copies of each row."""
        size = len(self.rows)
        rng = np.random.default_rng([n, *key])
        if n <= 10 * size:
            return np.bincount(rng.integers(size, size=n), minlength=size).astype(np.float64)
        return rng.multinomial(n, np.full(size, 1 / size)).astype(np.float64)

    def sample(self, n: int, *key: int) -> tuple[Floats, Floats]:
        """The rows that a sample holds, and their counts."""
        counts = self.counts(n, *key)
        return self.rows.compress(counts > 0, axis=0), counts[counts > 0]


def reference_cost(rows: Floats, k: int) -> float:
    """The total cost of a well-restarted ordinary k-means on the whole population."""
    return float(KMeans(k, n_init=10, random_state=0).fit(rows).inertia_)


# The method's constants were tuned on these.
MAIN = {
    "moons": Case("moons", 3, 140_000),
    "four": Case("four", 3, 140_000),
    "gauss": Case("gauss", 5, MILLION),
    "blobs": Case("blobs", 8, MILLION),
    "china": Case("china", 8, MILLION),
    "cities": Case("cities", 8, MILLION),
    "flights": Case("flights", 5, MILLION),
    "watch": Case("watch", 6, MILLION),
    "patches": Case("patches", 8, 10 * MILLION),
}
OTHER = {
    "diamonds": Case("diamonds", 5, MILLION),
    "raw flights, std": Case("raw flights", 5, MILLION, {"scale": "std"}),
    "txhousing, std": Case("txhousing", 5, MILLION, {"scale": "std"}),
    "four diamonds columns, std": Case("four diamonds columns", 5, MILLION, {"scale": "std"}),
    "flower": Case("flower", 8, MILLION),
    "heavy tails": Case("heavy tails", 5, MILLION),
    "duplicates": Case("duplicates", 5, MILLION),
    "ring": Case("ring", 6, MILLION),
    "unequal": Case("unequal", 6, MILLION),
    "china, k=2": Case("china", 2, 100_000),
    "cities, k=20": Case("cities", 20, 10 * MILLION),
    "flights, n and 3n": Case("flights", 5, MILLION, second_site=3),
}
# Clusters 6 deviations apart, by the count of numbers in their centres.
REACH = {f"{k}x{d}": Case(f"{k}x{d}", k, MILLION) for k, d in REACH_SIZES}
CASES = MAIN | OTHER | REACH
