"""Twenty topics, week by week, with two more held back."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.wide_data import embeddings
from samecluster.arrays import Floats, Ints

N_TOPICS = 20
WEEKLY_ROWS = 5_000
_HELD_BACK = 2
_ARRIVING_SHARE = 0.065  # of a Gaussian topic that was held back
_FIRST_WEEK_TEXTS = 8_000  # later weeks draw from the others


class Gaussians:
    """Unit Gaussians, whose centres are typically `apart` deviations from each other."""

    def __init__(self, rng: np.random.Generator, n_columns: int, apart: float) -> None:
        self.rng = rng
        self.centers = rng.normal(
            0, apart / np.sqrt(2 * n_columns), (N_TOPICS + _HELD_BACK, n_columns)
        )
        shares = rng.dirichlet(np.full(N_TOPICS, 20)) * (1 - _HELD_BACK * _ARRIVING_SHARE)
        self.shares = np.append(shares, [_ARRIVING_SHARE] * _HELD_BACK)

    def week(self, topics: Ints, is_first: bool = False) -> tuple[Floats, Ints]:
        shares = self.shares[topics] / self.shares[topics].sum()
        own = self.rng.choice(topics, WEEKLY_ROWS, p=shares)
        return self.rng.normal(self.centers[own]), own

    def moved(self, rows: Floats, by: Floats) -> Floats:
        return rows + by


@cache
def _texts() -> tuple[Floats, Ints]:
    rows = embeddings()
    return rows, KMeans(N_TOPICS + _HELD_BACK, random_state=0).fit(rows[:20_000]).predict(rows)


class Embeddings:
    """Text embeddings. The topics are a fixed k-means partition, so they touch each other."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.rows, topics = _texts()
        self.topics = rng.permutation(N_TOPICS + _HELD_BACK)[topics]
        self.first, self.later = np.split(rng.permutation(len(topics)), [_FIRST_WEEK_TEXTS])

    def week(self, topics: Ints, is_first: bool = False) -> tuple[Floats, Ints]:
        texts = self.rng.permutation(self.first if is_first else self.later)
        texts = texts[np.isin(self.topics[texts], topics)][:WEEKLY_ROWS]
        return self.rows[texts].astype(np.float64), self.topics[texts]

    def moved(self, rows: Floats, by: Floats) -> Floats:
        return (rows + by) / np.linalg.norm(rows + by, axis=1, keepdims=True)


@dataclass(frozen=True)
class Kind:
    n_columns: int | None  # None for the embeddings
    apart: float  # the typical distance between two topics
    halves_apart: float  # and between the halves of one that splits
    n_arriving: int

    def topics(self, rng: np.random.Generator) -> Gaussians | Embeddings:
        if self.n_columns is None:
            return Embeddings(rng)
        return Gaussians(rng, self.n_columns, self.apart)


KINDS = {
    "Gaussians": Kind(64, 11, 8, 2),
    "Overlapping Gaussians": Kind(200, 6, 8, 2),
    "Embeddings": Kind(None, 0.52, 0.8, 1),
}
