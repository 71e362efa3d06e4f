"""The coreset method, k-centers, and the proved bound against measured mismatch."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from benchmarks.cases import CASES, Case, reference_cost
from benchmarks.replication import FIRST_SEED
from benchmarks.reporting import mean_with_interval, print_header, print_row, rate_with_interval
from samecluster import DataWarning, ReplicabilityWarning
from samecluster.arrays import Floats
from samecluster.estimators import ReplicableKCenters, ReplicableKMeans
from samecluster.fitting.draws import required_schedule

CORESET_CASES = ["moons", "four", "china", "cities", "flights"]
OUTLIERS = 0.01
PROVED = {"method": "coreset", "rounding": "grid", "bounds": (0, 1), "epsilon": 0.5, "n_jobs": 1}
HEADER = ["Case", "k", "n", "ε", "Pairs", "Match", "Estimated", "Cost", "Points"]


def report_pairs(
    name: str, case: Case, make: Callable[..., Any], cost: Callable[[Any], float], seeds: range
) -> None:
    matches, estimates, costs, sizes = 0, [], [], []
    for seed in seeds:
        samples = (case.sample(case.n, seed, site) for site in range(2))
        first, second = (
            make(case.k, random_state=seed, n_jobs=1).fit(rows, sample_weight=counts)
            for rows, counts in samples
        )
        matches += first.fingerprint_ == second.fingerprint_
        estimates.append(1 - first.rho_)
        costs.append(cost(first))
        sizes.append(len(first.coreset_))
    print_row([
        name, case.k, f"{case.n:,}", first.epsilon, len(seeds),
        rate_with_interval(matches, len(seeds)), f"{np.mean(estimates):.0%}",
        f"{mean_with_interval(costs)}, at most {max(costs):.2f}", f"{np.median(sizes):.0f}",
    ])  # fmt: skip


def coreset_table(names: list[str], epsilons: list[float], seeds: range) -> None:
    print_header(*HEADER)
    for name in names:
        case = CASES[name]
        best = reference_cost(case.rows, case.k)

        def cost(model: Any, case: Case = case, best: float = best) -> float:
            return -model.score(case.rows) / best

        for epsilon in epsilons:
            make = partial(ReplicableKMeans, method="coreset", epsilon=epsilon, **case.parameters)
            report_pairs(name, case, make, cost, seeds)


def radius(rows: Floats, centers: Floats) -> float:
    distances = cdist(rows, centers.reshape(-1, rows.shape[1])).min(axis=1)
    return float(np.quantile(distances, 1 - OUTLIERS, method="inverted_cdf"))


def best_radius(rows: Floats, k: int) -> float:
    """The radius of k-means centres after a direct search on the radius itself."""
    start = KMeans(k, n_init=10, random_state=0).fit(rows).cluster_centers_.ravel()
    objective = partial(radius, rows)
    return float(minimize(objective, start, method="Nelder-Mead", options={"maxfev": 300}).fun)


def kcenters_table(seeds: range) -> None:
    print_header(*HEADER)
    case = Case("four", 4, CASES["four"].n)
    best = best_radius(case.rows, case.k)
    make = partial(ReplicableKCenters, outlier_fraction=OUTLIERS)
    report_pairs("four", case, make, lambda fit: -fit.score(case.rows) / best, seeds)


def masses_at_thresholds(estimator: ReplicableKMeans) -> tuple[Floats, Floats]:
    """Atoms on a line, so that at each depth one cell's mass is mid-way through its window."""
    schedule = required_schedule(estimator.settings(), 1)
    masses = 1.5 * schedule.thresholds(schedule.mean_squares[-1])[1:]
    masses = masses[np.cumsum(masses) < 1]
    atoms = 0.7 * 0.5 ** np.arange(len(masses) + 1)
    return atoms[:, None], np.append(masses, 1 - masses.sum())


def even_square(_: ReplicableKMeans) -> tuple[Floats, Floats]:
    """Equal atoms all over the square, which occupy as many cells as any distribution can."""
    ticks = (np.arange(24) + 0.5) / 24
    return np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2), np.full(576, 1 / 576)


BOUND_CASES = {
    "masses at thresholds, opt given": (masses_at_thresholds, {"opt": 0.003}),
    "even square, opt given": (even_square, {"opt": 0.1}),
    "even square, opt estimated": (even_square, {}),
}


def simulate_bound(name: str, n: int, seeds: range) -> tuple[int, float, list[Any]]:
    """The mismatches in one pair for each seed, the bound, and each pair's first model."""
    distribution, parameters = BOUND_CASES[name]
    atoms, masses = distribution(ReplicableKMeans(2, **PROVED, **parameters))
    misses, models = 0, []
    for seed in seeds:
        first, second = (
            ReplicableKMeans(
                2, random_state=seed, weight_kind="counts", **PROVED, **parameters
            ).fit(atoms, sample_weight=counts)
            for counts in np.random.default_rng([n, seed]).multinomial(n, masses, size=2)
        )
        misses += first.fingerprint_ != second.fingerprint_
        models.append(first)
    return misses, first.rho_bound_, models


def bound_table(seeds: range) -> None:
    print_header("Distribution", "n", "Pairs", "Bound", "Mismatch", "Estimated", "Cost")
    for name, (distribution, parameters) in BOUND_CASES.items():
        estimator = ReplicableKMeans(2, **PROVED, **parameters)
        columns = distribution(estimator)[0].shape[1]
        schedule = required_schedule(estimator.settings(), columns)
        for n in (100_000, schedule.rows_for(0.9), schedule.rows_for(0.05)):
            misses, bound, models = simulate_bound(name, n, seeds)
            print_row([
                name, f"{n:.2g}", len(seeds), f"{bound:.2g}",
                rate_with_interval(misses, len(seeds)),
                f"{np.mean([model.rho_ for model in models]):.1%}",
                f"{np.mean([model.rounding_cost_ for model in models]):.3f}",
            ])  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=["coreset", "kcenters", "bound"])
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=CORESET_CASES)
    parser.add_argument("--epsilon", nargs="+", type=float, default=[0.15, 0.05])
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.pairs)
    warnings.simplefilter("ignore", ReplicabilityWarning)
    warnings.simplefilter("ignore", DataWarning)  # the cost column says the same
    tables = {
        "coreset": partial(coreset_table, arguments.cases, arguments.epsilon),
        "kcenters": kcenters_table,
        "bound": bound_table,
    }
    for name in arguments.tables or tables:
        tables[name](seeds)
        print()


if __name__ == "__main__":
    main()
