"""Direct k-medians against a well-restarted ordinary k-medians."""

import argparse

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus

from benchmarks.cases import CASES, Case
from benchmarks.replication import FIRST_SEED, fit_pair
from benchmarks.reporting import mean_with_interval, print_header, print_row, rate_with_interval
from samecluster.arrays import Floats


def mean_distance(rows: Floats, centers: Floats) -> float:
    return float(cdist(rows, centers).min(axis=1).mean())


def weiszfeld(rows: Floats, centers: Floats, steps: int) -> Floats:
    for _ in range(steps):
        distances = cdist(rows, centers)
        labels, pulls = distances.argmin(axis=1), 1 / np.maximum(distances.min(axis=1), 1e-9)
        sums = [np.bincount(labels, pulls * column, len(centers)) for column in rows.T]
        centers = np.transpose(sums / np.maximum(np.bincount(labels, pulls, len(centers)), 1e-300))
    return centers


def ordinary_cost(case: Case) -> float:
    """The best of 30 starts on 20,000 rows, polished on the whole population."""
    some = np.random.default_rng(0).permutation(case.rows)[:20_000]
    seeds = (kmeans_plusplus(some, case.k, random_state=seed)[0] for seed in range(30))
    best = min((weiszfeld(some, c, 60) for c in seeds), key=lambda c: mean_distance(case.rows, c))
    return mean_distance(case.rows, weiszfeld(case.rows, best, 50))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100)
    pairs = parser.parse_args().pairs
    print_header("Case", "k", "Rows", "Pairs", "Match", "Cost")
    for name in ("moons", "cities", "flights"):
        case, matches, costs = CASES[name], 0, []
        best = ordinary_cost(case)
        for seed in range(FIRST_SEED, FIRST_SEED + pairs):
            a, b = (fit.model for fit in fit_pair(case, case.n, seed, power=1, method="direct"))
            matches += a.fingerprint == b.fingerprint
            costs.append(mean_distance(case.rows, a.centers) / best)
        rate = rate_with_interval(matches, pairs)
        print_row([name, case.k, f"{case.n:,}", pairs, rate, mean_with_interval(costs)])


if __name__ == "__main__":
    main()
