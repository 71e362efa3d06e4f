"""Grouped rows, absent clusters, the test for separation, and `certify`."""

import time
import warnings

import numpy as np

from benchmarks.cases import CASES
from benchmarks.populations import package_file, standardised
from benchmarks.reporting import print_header, print_row, rate_with_interval
from benchmarks.tables import direct, run_parts
from samecluster import DataWarning, certify, verify


def groups(seeds: range) -> None:
    data = np.load(package_file("seglearn", "data/watch_dataset.npy"), allow_pickle=True).item()
    rows = standardised(np.concatenate(data["X"])[:, :3])
    subjects = np.repeat(data["subject"], [len(series) for series in data["X"]])
    found = []
    for seed in seeds:
        first = np.isin(subjects, np.random.default_rng(seed).permutation(np.unique(subjects))[:5])
        a = direct(3, random_state=seed).fit(rows[first], groups=subjects[first])
        b = direct(3, random_state=seed).fit(rows[~first])
        check = verify(a, rows[~first], groups=subjects[~first])
        flags = check.verdict == "does not hold", check.population_changed, check.holds
        found.append((a.fingerprint_ != b.fingerprint_, *flags, a.rho_, b.rho_, a.rounding_cost_))
    *counts, grouped, plain, cost = np.sum(found, axis=0)
    print_header(
        "Splits", "Miss", "Does not hold", "Flagged", "Holds", "`rho_`", "Without groups", "Cost"
    )
    means = f"{grouped / len(seeds):.0%}", f"{plain / len(seeds):.0%}", f"{cost / len(seeds):.3f}"
    print_row([len(seeds), *(rate_with_interval(count, len(seeds)) for count in counts), *means])


def absent(seeds: range) -> None:
    centers, named = np.array([[0, 0], [8, 0], [0, 8], [16, 16]]), 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        first = centers[rng.choice(4, 20_000, p=[0.32, 0.32, 0.32, 0.04])]
        model = direct(4, random_state=seed).fit(first + rng.normal(size=first.shape))
        check = verify(model, centers[rng.choice(3, 20_000)] + rng.normal(size=(20_000, 2)))
        gone = [each.cluster for each in check.clusters if each.status == "absent"]
        named += check.verdict == "does not hold" and gone == model.predict(centers[3:]).tolist()
    print(f"A cluster of 4% that is gone is named in {named} of {len(seeds)} trials.")


def separation(seeds: range) -> None:
    kinds = {
        "Gaussian": lambda rng, k, d: rng.normal(size=(10_000, d)),
        "Uniform box": lambda rng, k, d: rng.random((10_000, d)),
        "Log-normal": lambda rng, k, d: rng.lognormal(size=(10_000, d)),
        "Poisson counts": lambda rng, k, d: rng.poisson(3, (10_000, d)),
        "Blobs 6 deviations apart": lambda rng, k, d: (
            6 * np.indices((3, 3, *[1] * (d - 2))).reshape(d, -1).T[rng.integers(k, size=10_000)]
            + rng.normal(size=(10_000, d))
        ),
    }
    print_header("Population", "Models", "Clusters", "Separated", "Cannot tell")
    for name, draw in kinds.items():
        answers = []
        for seed in seeds:
            k, d = 2 + seed % 5, (2, 3, 5, 10)[seed % 4]
            first, second = np.split(draw(np.random.default_rng(seed), k, d), 2)
            model = direct(k, random_state=seed).fit(first)
            answers += [each.separated for each in verify(model, second).clusters]
        rate, unknown = rate_with_interval(answers.count(True), len(answers)), answers.count(None)
        print_row([name, len(seeds), len(answers), rate, f"{unknown / len(answers):.0%}"])


def certificates(seeds: range) -> None:
    print_header("Case", "Rows", "Rounding cost", "`ratio_bound`", "Seconds")
    for name in ("china", "flights", "blobs", "moons", "watch"):
        rows = CASES[name].rows
        model, start = direct(CASES[name].k, random_state=seeds[0]).fit(rows), time.perf_counter()
        bound, seconds = certify(model, rows).ratio_bound, time.perf_counter() - start
        print_row(
            [
                name,
                f"{len(rows):,}",
                f"{model.rounding_cost_:.3f}",
                f"{bound:.3f}",
                f"{seconds:.0f}",
            ]
        )


PARTS = {"groups": groups, "absent": absent, "separation": separation, "certify": certificates}


if __name__ == "__main__":
    warnings.simplefilter("ignore", DataWarning)  # of the few groups
    run_parts(PARTS, __doc__)
