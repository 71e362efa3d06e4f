"""Match rate and partition cost against the number of projected dimensions."""

import argparse

import numpy as np
from scipy import sparse

from benchmarks.cases import MILLION, Case, reference_cost
from benchmarks.replication import FIRST_SEED, fit_pair
from benchmarks.reporting import mean_with_interval, print_header, print_row, rate_with_interval
from samecluster.arrays import Floats, Labels

CASES = {
    "patches": (Case("patches", 8, MILLION), [2, 4, 8, 16, None]),
    "mixture": (Case("wide", 8, MILLION), [4, 16, 32, 48, None]),
}


def partition_cost(rows: Floats, labels: Labels) -> float:
    """The cost in the original columns when each part has its own mean as centre."""
    members = sparse.csr_array((np.ones(len(rows)), (labels, np.arange(len(rows)))))
    between = np.square(members @ rows).sum(axis=1) / np.maximum(np.bincount(labels), 1)
    return float(np.vdot(rows, rows) - between.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=20)
    pairs = parser.parse_args().pairs
    print_header("Case", "`n_components`", "Pairs", "Match", "Partition cost")
    for name, (case, sizes) in CASES.items():
        best = reference_cost(case.rows, case.k)
        for size in sizes:
            matches, costs = 0, []
            for seed in range(FIRST_SEED, FIRST_SEED + pairs):
                a, b = (
                    fit.model
                    for fit in fit_pair(case, case.n, seed, n_components=size, method="direct")
                )
                matches += a.fingerprint == b.fingerprint
                costs.append(partition_cost(case.rows, a.label(case.rows)) / best)
            shown = size or f"none ({case.rows.shape[1]})"
            rate = rate_with_interval(matches, pairs)
            print_row([name, shown, pairs, rate, mean_with_interval(costs)])


if __name__ == "__main__":
    main()
