"""How often two independent samples give the same model, and at what cost.

Each pair has its own seed and its own two samples, drawn with replacement from the population.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from benchmarks.cases import CASES, MAIN, OTHER, Case, reference_cost
from benchmarks.reporting import mean_with_interval, print_header, print_row, rate_with_interval
from samecluster.arrays import Floats, Labels
from samecluster.fitting.fit import fit_source
from samecluster.fitting.results import Fit
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource

# Constants were tuned on seeds below this, so the reported pairs are fresh.
FIRST_SEED = 10_000
SIZES = {"full": lambda n: n, "tenth": lambda n: n // 10, "5000": lambda n: 5000}
GROUPS = {"main": list(MAIN), "other": list(OTHER)}


@dataclass(frozen=True)
class Pair:
    match: bool
    cost: float
    same_id: float
    relabelled: float  # the share labelled alike after the best renaming of clusters
    rho: float = np.nan


def measured_rows(case: Case) -> Floats:
    """The population in the units that its cost is judged in."""
    return case.rows / case.rows.std(axis=0) if case.parameters.get("scale") else case.rows


def judge(
    case: Case, match: bool, centers: list[Floats], labels: list[Labels], **rest: float
) -> Pair:
    units = case.rows.std(axis=0) if case.parameters.get("scale") else 1.0
    costs = [
        np.square((case.rows - own[ids]) / units).sum()
        for own, ids in zip(centers, labels, strict=True)
    ]
    table = np.bincount(labels[0] * case.k + labels[1], minlength=case.k**2).reshape(case.k, -1)
    shares = table / len(case.rows)
    best = shares[linear_sum_assignment(-shares)].sum()
    return Pair(match, float(np.mean(costs)), float(np.trace(shares)), float(best), **rest)


def fit_pair(case: Case, n: int, seed: int, with_rho: bool = False, **changes: Any) -> list[Fit]:
    """Fit two independent samples with one seed. Only the first estimates ρ, if asked to.

    Samples too small to be rounded are judged by their twins.
    """
    settings = Settings(case.k, seed=seed, **case.parameters, **changes)
    return [
        fit_source(
            ArraySource(*case.sample(n * factor, seed, site), n_jobs=1),
            settings,
            Options(n_jobs=1, estimate_rho=with_rho and site == 0, always_round=True),
        )
        for site, factor in enumerate((1, case.second_site))
    ]


def replicable_pair(case: Case, n: int, seed: int, protocol: int | None = None) -> Pair:
    first, second = fit_pair(case, n, seed, with_rho=True, protocol=protocol)
    models = [first.model, second.model]
    match = first.model.fingerprint == second.model.fingerprint
    labels = [model.label(case.rows) for model in models]
    return judge(case, match, [model.centers for model in models], labels, rho=first.sample.rho)


def ordinary_pair(case: Case, n: int, seed: int) -> Pair:
    with threadpool_limits(1):
        samples = [case.sample(n, seed, site) for site in (0, 1)]
        fits = [KMeans(case.k, random_state=seed).fit(x, sample_weight=w) for x, w in samples]
        centers = [fit.cluster_centers_ for fit in fits]
        return judge(
            case, np.array_equal(*centers), centers, [fit.predict(case.rows) for fit in fits]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=[*GROUPS, *CASES], default=["main"])
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--scikit-learn", action="store_true", help="measure seeded KMeans instead")
    parser.add_argument("--protocol", type=int)
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    one_pair = (
        ordinary_pair
        if arguments.scikit_learn
        else partial(replicable_pair, protocol=arguments.protocol)
    )
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.pairs)

    print_header(
        "Case", "k", "Rows", "Pairs", "Match", "Cost", "Same id", "Relabelled", "Mean `rho_`"
    )
    totals: Counter[str] = Counter()
    with ProcessPoolExecutor(arguments.processes, get_context("spawn")) as pool:
        for name in (name for chosen in arguments.cases for name in GROUPS.get(chosen, [chosen])):
            case = CASES[name]
            n, best = SIZES[arguments.size](case.n), reference_cost(measured_rows(case), case.k)
            pairs = list(pool.map(partial(one_pair, case, n), seeds))
            matches = sum(pair.match for pair in pairs)
            same_id, relabelled, rho = np.mean([(p.same_id, p.relabelled, p.rho) for p in pairs], 0)
            print_row(
                [
                    *(name, case.k, f"{n:,}", len(pairs), rate_with_interval(matches, len(pairs))),
                    mean_with_interval([pair.cost / best for pair in pairs]),
                    *(f"{same_id:.1%}", f"{relabelled:.1%}", "" if np.isnan(rho) else f"{rho:.0%}"),
                ]
            )
            if name in list(MAIN)[:8]:
                totals.update(matches=matches, pairs=len(pairs), same_id=same_id, cases=1)
    if totals["cases"] == 8:
        rate = rate_with_interval(totals["matches"], totals["pairs"])
        print(f"\nFirst eight cases: match {rate}, same id {totals['same_id'] / 8:.1%}.")


if __name__ == "__main__":
    main()
