"""The share of ids that a direct fit keeps when it starts from another site's model."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from benchmarks import wide_data
from benchmarks.populations import population
from benchmarks.reporting import mean_with_interval, print_header, print_row
from samecluster import DataWarning, ReplicableKMeans
from samecluster.arrays import Matrix

FIRST_SEED = 20_000  # the descent was tuned on seeds below 1,000


def components() -> Matrix:
    return PCA(50, random_state=0).fit_transform(wide_data.images()).astype(np.float64)


CASES: dict[str, tuple[Callable[[], Matrix], int, int]] = {
    "adults": (partial(population, "adults"), 4, 2_000),
    "watch": (partial(population, "watch"), 6, 3_000),
    "components": (components, 25, 20_000),
    "images": (wide_data.images, 10, 20_000),
    "embeddings": (wide_data.embeddings, 10, 16_000),
    "tf-idf": (wide_data.tf_idf, 10, 16_000),
}


def one_pair(rows: Matrix, k: int, n: int, seed: int) -> list[float]:
    order = np.random.default_rng(seed).permutation(rows.shape[0])
    ours, theirs, others = (
        rows[order[start : start + size]] for start, size in ((0, n), (n, n), (2 * n, 8_000))
    )
    first = ReplicableKMeans(k, random_state=seed, rho=1).fit(ours)
    second = ReplicableKMeans(k, init=first, random_state=seed, rho=1).fit(theirs)
    ordinary = KMeans(k, init=first.cluster_centers_, n_init=1).fit(theirs)
    labels = first.predict(others)
    kept = [np.mean(model.predict(others) == labels) for model in (second, ordinary)]
    return [*kept, second.score(others) / ordinary.score(others)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--pairs", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.pairs)
    print_header("Case", "k", "Pairs", "Same id", "With `KMeans(init=...)`", "Cost over that")
    for name in arguments.cases:
        load, k, n = CASES[name]
        rows = load()
        found = np.transpose([one_pair(rows, k, n, seed) for seed in seeds])
        print_row([name, k, len(seeds), *map(mean_with_interval, found)])


if __name__ == "__main__":
    main()
