"""Skipping blanks against filling them, and how well `rho_` allows for them."""

import argparse
import warnings

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.reporting import mean_with_interval, print_header, print_row, rate_with_interval
from samecluster import DataWarning, ReplicableKMeans, confirm
from samecluster.arrays import Floats, Ints

FIRST_SEED = 20_000  # the search was tuned on seeds below 1,000
K, COLUMNS = 5, 12


def true_centers(seed: int) -> Floats:
    return 6 * np.arange(K)[:, None] + np.random.default_rng(seed).normal(0, 3, (K, COLUMNS))


def sample(seed: int, site: int, n_rows: int, blank_share: float) -> tuple[Floats, Ints]:
    """Unit Gaussians. Each row's own rate of blanks is uniform from 0 to twice `blank_share`."""
    rng = np.random.default_rng([seed, site])
    members = rng.integers(K, size=n_rows)
    rows = true_centers(seed)[members] + rng.normal(size=(n_rows, COLUMNS))
    rows[rng.random(rows.shape) < rng.uniform(0, 2 * blank_share, (n_rows, 1))] = np.nan
    return rows, members


def known_squares(rows: Floats, centers: Floats) -> Floats:
    return np.nansum(np.square(rows[:, None] - centers), axis=2)


def fit(rows: Floats, seed: int, k: int = K, **parameters: object) -> ReplicableKMeans:
    parameters = {"method": "direct"} | parameters
    return ReplicableKMeans(k, random_state=seed, rho=1, n_jobs=1, **parameters).fit(rows)


def recovery(seeds: range, methods: list[str]) -> None:
    print_header(
        "Blank cells", "Samples", "impute", *(f"skip, {m}" for m in methods), "True centres"
    )
    for share in (0.18, 0.45):
        scores = []
        for seed in seeds:
            rows, members = sample(seed, 0, 2_000, share)
            labellings = [
                fit(rows, seed, missing="impute").labels_,
                *(fit(rows, seed, missing="skip", method=method).labels_ for method in methods),
                known_squares(rows, true_centers(seed)).argmin(axis=1),
            ]
            scores.append([adjusted_rand_score(members, labels) for labels in labellings])
        print_row([f"{share:.0%}", len(seeds), *map(mean_with_interval, np.transpose(scores))])


def confirmation(seeds: range) -> None:
    """The cost is on the second site's known values, over that of the true centres."""
    print_header("Blank cells", "Pairs", "Match", "Forecast", "Confirmed", "Forecast", "Cost")
    for share in (0.18, 0.45):
        found = []
        for seed in seeds:
            ours, theirs = (sample(seed, site, 5_000, share)[0] for site in (1, 2))
            model = fit(ours, seed, missing="skip")
            result = confirm(model.claim(), theirs, n_jobs=1)
            cost = (
                -model.score(theirs) / known_squares(theirs, true_centers(seed)).min(axis=1).sum()
            )
            found.append(
                [result.rank == 1, 1 - model.rho_, result.confirmed, model.confirmation_rate_, cost]
            )
        matched, match_forecast, confirmed, forecast, costs = np.transpose(found)
        print_row(
            [
                *(f"{share:.0%}", len(seeds)),
                *(rate_with_interval(matched.sum(), len(seeds)), f"{match_forecast.mean():.0%}"),
                *(rate_with_interval(confirmed.sum(), len(seeds)), f"{forecast.mean():.0%}"),
                f"{costs.mean():.3f}",
            ]
        )


def mostly_blank(seed: int, site: int, n_rows: int) -> Floats:
    """Three unit Gaussians in three columns, of which the last is 85% blank."""
    rng = np.random.default_rng([seed, site])
    centers = np.array([[0, 0, 0], [8, 0, 1], [0, 8, 2]])
    rows = centers[rng.integers(3, size=n_rows)] + rng.normal(size=(n_rows, 3))
    rows[rng.random(n_rows) < 0.85, 2] = np.nan
    return rows


def calibration(seeds: range) -> None:
    print_header("Blanks", "Scale", "Pairs", "Other model", "rho_", "Cost")
    for missing in ("impute", "skip"):
        for scale in (None, "std"):
            found = []
            for seed in seeds:
                ours, theirs = (
                    fit(mostly_blank(seed, site, 20_000), seed, 3, missing=missing, scale=scale)
                    for site in (1, 2)
                )
                differs = ours.fingerprint_ != theirs.fingerprint_
                found.append([differs, ours.rho_, ours.rounding_cost_])
            differed, rhos, costs = np.transpose(found)
            measured = rate_with_interval(differed.sum(), len(seeds))
            print_row(
                [missing, scale, len(seeds), measured, f"{rhos.mean():.0%}", f"{costs.mean():.3f}"]
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = ["recovery", "confirmation", "calibration"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--methods", nargs="+", default=["direct", "steady"])
    parser.add_argument("--pairs", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.pairs)
    warnings.simplefilter("ignore", DataWarning)
    if "recovery" in arguments.tables:
        recovery(seeds, arguments.methods)
    if "confirmation" in arguments.tables:
        confirmation(seeds)
    if "calibration" in arguments.tables:
        calibration(seeds)


if __name__ == "__main__":
    main()
