"""How often two sites give a row the same id, with only a seed shared, beside the gain kept.

A pair is two disjoint samples and one seed. Up to 8,000 other rows are labelled by both fits.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from benchmarks.populations import population
from benchmarks.reporting import print_header, print_row
from benchmarks.wide_data import embeddings, images, tf_idf, variance
from samecluster import ReplicableKMeans

LABELLED = 8_000
FIRST_SEED = 5_000  # the method was tuned on seeds below 2,000, and on other mixtures


def components() -> Any:
    return PCA(50, svd_solver="covariance_eigh").fit_transform(images())


def mixture(centers: Callable[[np.random.Generator], Any], seed: int) -> Any:
    """Unit Gaussians. Each pair has centres of its own."""
    rng = np.random.default_rng([seed, 1])
    found = centers(rng)
    return found[rng.integers(len(found), size=50_000)] + rng.normal(size=(50_000, found.shape[1]))


def among_noise(seed: int) -> Any:
    """Two Gaussians 8 deviations apart in one of five standardised columns."""
    rows = mixture(lambda rng: np.outer([0, 8], np.eye(5)[0]), seed)
    return rows / rows.std(axis=0)


def fixed(load: Callable[[], Any]) -> Callable[[int], Any]:
    loaded = cache(load)
    return lambda seed: loaded()


@dataclass(frozen=True)
class Case:
    rows: Callable[[int], Any]
    k: int
    n: int

    def split(self, seed: int) -> tuple[Any, Any, Any]:
        rows = self.rows(seed)
        size = min(rows.shape[0], 2 * self.n + LABELLED)
        order = np.random.default_rng(seed).choice(rows.shape[0], size, replace=False)
        first, second, others = np.split(order, [self.n, 2 * self.n])
        return rows[first], rows[second], rows[others]


def named(name: str) -> Callable[[int], Any]:
    return fixed(partial(population, name))


_COMPONENTS, _EMBEDDINGS = fixed(components), fixed(embeddings)
OVERLAPPING = {
    "images": Case(fixed(images), 10, 20_000),
    "components": Case(_COMPONENTS, 25, 20_000),
    "components-100": Case(_COMPONENTS, 100, 20_000),
    "embeddings": Case(_EMBEDDINGS, 10, 16_000),
    "embeddings-100": Case(_EMBEDDINGS, 100, 16_000),
    "tf-idf": Case(fixed(tf_idf), 10, 16_000),
    "adults": Case(named("adults"), 4, 2_000),
    "watch": Case(named("watch"), 6, 3_000),
    "one-gaussian": Case(partial(mixture, lambda rng: np.zeros((1, 10))), 5, 3_000),
}
_GRID = 10.0 * np.indices((10, 10)).reshape(2, -1).T
NARROW_OR_APART = {
    "china": Case(named("china"), 8, 3_000),
    "flights": Case(named("flights"), 5, 3_000),
    "50-in-2": Case(partial(mixture, lambda rng: rng.normal(0, 30, (50, 2))), 50, 10_000),
    "2-among-noise": Case(among_noise, 2, 2_000),
    "grid": Case(partial(mixture, lambda rng: _GRID), 100, 20_000),
    "16-in-128": Case(partial(mixture, lambda rng: rng.normal(size=(16, 128))), 16, 10_000),
}
CASES = OVERLAPPING | NARROW_OR_APART


def steady(k: int, seed: int, **parameters: Any) -> ReplicableKMeans:
    return ReplicableKMeans(k, method="steady", random_state=seed, **parameters)


def agreement(fits: list[Any], others: Any) -> tuple[float, float]:
    """The share labelled alike, as it is and after the best renaming."""
    first, second = (fit.predict(others) for fit in fits)
    k = fits[0].n_clusters
    table = np.bincount(first * k + second, minlength=k * k).reshape(k, k)
    return np.trace(table) / len(first), table[linear_sum_assignment(-table)].sum() / len(first)


def cost(fits: list[Any], others: Any) -> float:
    return -float(np.mean([fit.score(others) for fit in fits])) / others.shape[0]


def measure_pair(case: Case, seed: int, rivals: dict[str, Any], epsilon: float) -> dict[str, float]:
    *samples, others = case.split(seed)
    found = {"variance": variance(others) / others.shape[0]}
    for name, make in {"own": partial(steady, epsilon=epsilon), **rivals}.items():
        fits = [make(case.k, seed).fit(sample) for sample in samples]
        found[name], found[f"{name} paired"] = agreement(fits, others)
        found[f"{name} cost"] = cost(fits, others)
        if name == "own":
            found["estimate"] = np.mean([fit.same_id_ for fit in fits])
    return found


RIVALS = {
    "ordinary": lambda k, seed: KMeans(k, random_state=seed),
    "direct": lambda k, seed: ReplicableKMeans(
        k, method="direct", epsilon=0, rho=1, random_state=seed
    ),
}


def print_case(name: str, seeds: range, rival_pairs: int, epsilon: float) -> None:
    """The rivals are slow, so they fit the first pairs only. Gain and cost are from those."""
    case = CASES[name]
    rivals = {key: RIVALS[key] for key in RIVALS if key == "ordinary" or name in NARROW_OR_APART}
    pairs = [
        measure_pair(case, seed, rivals if place < rival_pairs else {}, epsilon)
        for place, seed in enumerate(seeds)
    ]
    own = [pair["own"] for pair in pairs]
    first = {key: np.mean([pair[key] for pair in pairs[:rival_pairs]]) for key in pairs[0]}
    gains = [first["variance"] - first[f"{each} cost"] for each in ("own", "ordinary")]
    print_row(
        [
            *(name, case.k, f"{case.n:,}", len(pairs)),
            f"{np.mean(own):.1%} ± {196 * np.std(own, ddof=1) / np.sqrt(len(own)):.1f}",
            f"{np.mean([pair['estimate'] for pair in pairs]):.0%}",
            f"{gains[0] / gains[1]:.3f}",
            f"{first['own cost'] / first['ordinary cost']:.3f}",
            f"{first['ordinary']:.0%}, {first['ordinary paired']:.0%}",
            f"{first['direct']:.0%}" if "direct" in first else "",
        ]
    )


def print_warm_start(name: str, seeds: range) -> None:
    """The second site starts from the first one's model, or scikit-learn from its centres."""
    case, found = CASES[name], []
    for seed in seeds:
        first, second, others = case.split(seed)
        model = steady(case.k, seed).fit(first)
        centers = model.cluster_centers_.astype(second.dtype)
        followers = [
            steady(case.k, seed, init=model),
            ReplicableKMeans(case.k, method="direct", init=model, random_state=seed),
            KMeans(case.k, init=centers),
        ]
        whole = variance(others) / others.shape[0]
        found.append(
            [
                (agreement([model, fit.fit(second)], others)[0], whole - cost([fit], others))
                for fit in followers
            ]
        )
    means = np.mean(found, axis=0)
    cells = (f"{same:.0%} ({gain / means[-1, 1]:.3f})" for same, gain in means)
    print_row([name, case.k, len(seeds), *cells])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--pairs", type=int, default=30)
    parser.add_argument("--rival-pairs", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--epsilon", type=float, default=0.05)
    parser.add_argument("--init", action="store_true", help="Start from the first site's model.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.pairs)
    if arguments.init:
        print_header("Case", "k", "Pairs", "Steady", "Direct", "`KMeans`")
        for name in arguments.cases:
            print_warm_start(name, seeds)
        return
    print_header(
        *("Case", "k", "Rows", "Pairs", "Same id", "`same_id_`", "Gain kept", "Cost"),
        *("`KMeans()`: same id, paired", "Direct, ε = 0"),
    )
    for name in arguments.cases:
        print_case(name, seeds, arguments.rival_pairs, arguments.epsilon)


if __name__ == "__main__":
    main()
