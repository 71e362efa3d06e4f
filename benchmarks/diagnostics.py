"""Calibration of `plan` and `verify`: python -m benchmarks.diagnostics [plan] [verify]."""

import argparse
from collections import Counter

import numpy as np
from scipy.optimize import brentq
from sklearn.cluster import KMeans

from benchmarks.cases import CASES, Case, reference_cost
from benchmarks.reporting import mean_with_interval, print_header, print_row, rate_with_interval
from samecluster import plan, verify
from samecluster.arrays import Floats
from samecluster.fitting.fit import fit_source
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource

PILOT_ROWS = 50_000
FRESH_ROWS = 5_000
EXCESS = 0.25
PARTS = ["plan", "verify"]


def fit_sample(case: Case, n: int, seed: int, site: int, jobs: int | None) -> FittedModel:
    source = ArraySource(*case.sample(n, seed, site), jobs)
    settings = Settings(case.k, seed=seed, method="direct", **case.parameters)
    fit = fit_source(source, settings, Options(n_jobs=jobs, estimate_rho=False))
    return FittedModel(fit.model, fit.sample)


def cost_on(rows: Floats, fitted: FittedModel) -> float:
    return float(fitted.model.nearest(rows)[1].sum())


def plan_table(names: list[str], n_pairs: int, jobs: int | None) -> None:
    print(f"\n`plan` for ρ = 0.1 from a pilot of {PILOT_ROWS:,} rows; {n_pairs} pairs a case.\n")
    print_header("Case", "Rows planned", "Measured mismatch (95%)", "Cost", "Cost planned")
    for name in names:
        case = CASES[name]
        pilot, counts = case.sample(PILOT_ROWS, 0, 2)
        planned = plan(pilot, case.k, sample_weight=counts, rho=0.1, n_jobs=jobs)
        best, misses, costs = reference_cost(case.rows, case.k), 0, []
        for seed in range(1000, 1000 + n_pairs):  # other seeds than the plan has seen
            a, b = (fit_sample(case, planned.rows_needed, seed, site, jobs) for site in (0, 1))
            misses += a.model.fingerprint != b.model.fingerprint
            costs.append(cost_on(case.rows, a) / best)
        measured = rate_with_interval(misses, n_pairs), mean_with_interval(costs)
        print_row([name, f"{planned.rows_needed:,}", *measured, f"{planned.cost:.3f}"])


def shift_for_excess(rows: Floats, best: float, fitted: FittedModel, direction: Floats) -> Floats:
    """A move of the population that puts the model's true ratio `EXCESS` above the recorded one.

    A translation leaves the best cost as it was, so the truth is known without any refit.
    """
    target = (fitted.sample.rounding_cost + EXCESS) * best
    unit = direction / np.linalg.norm(direction) * np.sqrt(best / len(rows))
    if cost_on(rows, fitted) >= target:
        return 0 * unit
    return unit * brentq(lambda t: cost_on(rows + t * unit, fitted) - target, 0, 1e3, rtol=1e-3)


def verify_table(names: list[str], n_trials: int, jobs: int | None) -> None:
    print(
        f"\n`verify` on {FRESH_ROWS:,} fresh rows; {n_trials} models a line, each with its seed.\n"
    )
    print_header(
        "Case", "Rows fitted", "Holds", "Too few", "Wrongly rejected (95%)", "Wrongly flagged",
        f"Rejected at +{EXCESS} (95%)",
    )  # fmt: skip
    for name in names:
        case = CASES[name]
        rows = case.rows[np.random.default_rng(0).permutation(len(case.rows))[:50_000]]
        # The optimum of the whole population, priced on a subset that is quick to move.
        best = -KMeans(case.k, n_init=10, random_state=0).fit(case.rows).score(rows)
        for n_fitted in (FRESH_ROWS, case.n):
            verdicts, flagged, rejected = Counter[str](), 0, 0
            for seed in range(n_trials):
                fitted = fit_sample(case, n_fitted, seed, 0, jobs)
                fresh, counts = case.sample(FRESH_ROWS, seed, 1)
                unchanged = verify(fitted, fresh, counts, n_jobs=jobs)
                verdicts[unchanged.verdict] += 1
                flagged += unchanged.population_changed
                direction = np.random.default_rng(seed).normal(size=rows.shape[1])
                moved = fresh + shift_for_excess(rows, best, fitted, direction)
                rejected += verify(fitted, moved, counts, n_jobs=jobs).verdict == "does not hold"
            shares = (f"{verdicts[v] / n_trials:.0%}" for v in ("holds", "too few rows to tell"))
            wrong = rate_with_interval(verdicts["does not hold"], n_trials)
            power = rate_with_interval(rejected, n_trials)
            print_row([name, f"{n_fitted:,}", *shares, wrong, f"{flagged / n_trials:.0%}", power])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="plan, verify or both (the default)")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["china", "cities", "flights"])
    parser.add_argument("--pairs", type=int, default=100, help="pairs that check each plan")
    parser.add_argument("--trials", type=int, default=50, help="models that each line verifies")
    parser.add_argument("--jobs", type=int, help="threads; all cores by default")
    arguments = parser.parse_args()
    parts = arguments.parts or PARTS
    if set(parts) - set(PARTS):
        parser.error(f"choose parts from {PARTS}")
    if "plan" in parts:
        plan_table(arguments.cases, arguments.pairs, arguments.jobs)
    if "verify" in parts:
        verify_table(arguments.cases, arguments.trials, arguments.jobs)


if __name__ == "__main__":
    main()
