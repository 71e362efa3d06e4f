"""One model from five sites' summaries, beside a default fit to all their rows.

A trial deals rows to sites of unequal size and mix. The second site lacks a cluster altogether.
Both fits have one seed, and are judged on rows that no site holds.
"""

import argparse
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from benchmarks.populations import package_file, population
from benchmarks.reporting import mean_with_interval, print_header, print_row, rate_with_interval
from benchmarks.steady import components
from samecluster import ReplicableKMeans, profile, summarize

FIRST_SEED = 7_000  # the method was tuned on seeds below 1,000
SITE_SHARES = np.array([0.4, 0.25, 0.17, 0.11, 0.07])
OTHER_ROWS = 20_000
# The population, k, and the rows of all sites together.
CASES: dict[str, tuple[Callable[[], Any], int, int]] = {
    "adults": (partial(population, "adults"), 4, 3_000),
    "flights": (partial(population, "flights"), 5, 20_000),
    "watch": (partial(population, "watch"), 6, 10_000),
    "components": (components, 10, 10_000),
}


@cache
def rows_of(name: str) -> Any:
    return CASES[name][0]()


def dealt(points: Any, k: int, rng: np.random.Generator) -> list[Any]:
    """The places of each site's rows. Each cluster is shared out in its own way."""
    labels = KMeans(k, n_init=1, random_state=rng.integers(2**31)).fit_predict(points)
    chances = SITE_SHARES * rng.uniform(0.4, 1.6, (k, len(SITE_SHARES)))
    chances[rng.integers(k), 1] = 0
    ends = np.cumsum(chances / chances.sum(axis=1, keepdims=True), axis=1)[labels, :-1]
    sites = (rng.random((len(points), 1)) >= ends).sum(axis=1)
    return [np.flatnonzero(sites == site) for site in range(len(SITE_SHARES))]


def gain_kept(model: Any, whole: Any, others: Any) -> float:
    """In the space of the fit to all rows, with each cluster's centre as `model` has it."""
    ours, theirs = (each.fitted_model_.model for each in (model, whole))
    in_space = theirs.space.apply(others)
    costs = [min_squared(in_space, theirs.space.place(each.centers)) for each in (ours, theirs)]
    variance = np.nansum(np.square(in_space - np.nanmean(in_space, axis=0)))
    return float((variance - costs[0]) / (variance - costs[1]))


def min_squared(points: Any, centers: Any) -> float:
    return float(np.min([np.nansum(np.square(points - c), axis=1) for c in centers], axis=0).sum())


def measure(name: str, seed: int) -> dict[str, float]:
    rng, (_, k, n) = np.random.default_rng(seed), CASES[name]
    drawn = rows_of(name)[rng.permutation(len(rows_of(name)))[: n + OTHER_ROWS]]
    rows, others = drawn[:n], drawn[n:]
    sites = [rows[own] for own in dealt(rows, k, rng)]
    summaries = [summarize(site) for site in sites]
    pooled, whole = (ReplicableKMeans(k, random_state=seed).fit(X) for X in (summaries, rows))
    estimated = list(profile(pooled, summaries, min_count=1).file_shares.values())  # by name
    true = [np.bincount(pooled.predict(site), minlength=k) / len(site) for site in sites]
    errors = np.abs(np.subtract(estimated, true))
    assert not np.isnan(errors).any()
    return {
        "gain": gain_kept(pooled, whole, others),
        "same": np.mean(pooled.predict(others) == whole.predict(others)),
        "own": whole.same_id_,
        "within": np.mean(errors <= 0.03),
        "worst": errors.max(),
        "far": pooled.is_far(others).mean(),
        "cost": pooled.inertia_ / -pooled.score(rows),
    }


def print_cases(seeds: range) -> None:
    print_header(
        "Case", "k", "Rows", "Gain kept", "Same id", "The whole fit's `same_id_`",
        "Shares within 3 points", "Worst share, mean", "Far rows", "`inertia_` over true",
    )  # fmt: skip
    for name, (_, k, n) in CASES.items():
        found = pd.DataFrame([measure(name, seed) for seed in seeds])
        mean = found.mean()
        print_row([
            name, k, f"{n:,}", mean_with_interval(found.gain), f"{mean.same:.0%}",
            f"{mean.own:.0%}", f"{mean.within:.1%}", f"{100 * mean.worst:.1f} points",
            f"{mean.far:.1%}", f"{mean.cost:.3f}",
        ])  # fmt: skip


def small_group(seed: int) -> tuple[bool, bool, bool]:
    """Whether 15 rows a site, 10 deviations out, are found: pooled, by all rows, and by a site."""
    rng = np.random.default_rng(seed)
    adults = rng.permutation(rows_of("adults"))
    direction = rng.normal(size=adults.shape[1])
    rare = rng.normal(10 * direction / np.linalg.norm(direction), 1, (5, 15, len(direction)))
    sites = [
        np.vstack([adults[own], few]) for own, few in zip(dealt(adults, 4, rng), rare, strict=True)
    ]
    rows = np.vstack(sites)

    def finds(X: Any) -> bool:
        model = ReplicableKMeans(5, random_state=seed).fit(X)
        own, every = (np.bincount(model.predict(x), minlength=5) for x in (np.vstack(rare), rows))
        return bool(((own > own.sum() / 2) & (own > 0.4 * every)).any())

    return finds([summarize(site) for site in sites]), finds(rows), finds(sites[0])


def mixed_table(seed: int, missing: str) -> float:
    """Diamonds, dealt to subjects of three stones each."""
    rng = np.random.default_rng(seed)
    table = pd.read_csv(package_file("plotnine", "data/diamonds.csv"))
    table = table.sample(10_000 + OTHER_ROWS, random_state=seed)
    categorical = ["cut", "color", "clarity"]
    places = dealt(table[:10_000][["carat", "depth", "table"]], 5, rng)
    table = table.mask(rng.random(table.shape) < 0.1)
    steps: dict[str, Any] = {
        "categorical": categorical,
        "missing": missing,
        "transforms": {"price": "log"},
    }
    summaries = [
        summarize(table.iloc[own], groups=np.arange(len(own)) // 3, **steps) for own in places
    ]
    pooled, whole = (
        ReplicableKMeans(5, scale="std", random_state=seed, **steps).fit(X)
        for X in (summaries, table[:10_000])
    )
    one = ReplicableKMeans(1, scale="std", **steps).fit(table[:10_000])
    # The pooled model's centres, measured with the scales and fills of all rows.
    model = whole.fitted_model_
    centers = pd.DataFrame(pooled.cluster_centers_, columns=list(pooled.center_names_))
    centers = centers.reindex(columns=list(whole.center_names_), fill_value=0.0).to_numpy()
    same_space = replace(model, model=replace(model.model, centers=centers))
    ours, theirs, none = (
        x.score(table[10_000:]) for x in (whole.from_fitted(same_space), whole, one)
    )
    return float((ours - none) / (theirs - none))


def far_row_miss(seed: int) -> float:
    """The error of the best guess, over the row's distance. It knows the group, and the signs."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(rows_of("adults"))[: rng.choice([30, 300, 3_000])]
    direction = rng.normal(size=rows.shape[1]) ** rng.choice([1, 9])  # in all columns, or in few
    far = 50 * direction / np.linalg.norm(direction)
    summary = summarize(np.vstack([rows, far]))
    steps = np.sqrt(summary.counts - 1)[:, None] * summary.deviations
    return float(np.linalg.norm(summary.means + np.sign(far) * steps - far, axis=1).min() / 50)


def seconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def print_speed() -> None:
    rng = np.random.default_rng(FIRST_SEED)
    centers = rng.normal(0, 2, (8, 10))

    def blobs(n: int) -> Any:
        return centers[rng.integers(8, size=n)] + rng.normal(size=(n, 10))

    print_header("Work", "Result")
    for n in (1_000_000, 4_000_000):
        rows = blobs(n)
        own, fit = (
            seconds(partial(summarize, rows)),
            seconds(partial(ReplicableKMeans(8).fit, rows)),
        )
        tracemalloc.start()
        summary = summarize(rows)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        with tempfile.TemporaryDirectory() as folder:
            summary.save(path := Path(folder) / "site.json")
            size = path.stat().st_size
        print_row([
            f"`summarize` on {n:,} rows of 10 columns",
            f"{own:.1f} s, {own / fit:.1f} times a fit; {peak / 1e6:.0f} MB beyond the input; "
            f"a file of {size / 1e6:.2f} MB",
        ])  # fmt: skip
    summaries = [summarize(blobs(2_000)) for _ in range(100)]
    few, many = (seconds(partial(ReplicableKMeans(8).fit, summaries[:n])) for n in (5, 100))
    print_row(
        ["A fit to 100 sites of 2,000 rows", f"{many:.1f} s, {many / few:.1f} times that to 5"]
    )


def print_others(seeds: range) -> None:
    print_header("Work", "Result")
    found = np.sum([small_group(seed) for seed in seeds], axis=0)
    pooled, whole, alone = (rate_with_interval(count, len(seeds)) for count in found)
    print_row(
        [
            "A group of 15 rows at each site is found",
            f"{pooled}; from all rows, {whole}; by the largest site alone, {alone}",
        ]
    )
    for missing in ("impute", "skip"):
        gains = [mixed_table(seed, missing) for seed in seeds]
        print_row(
            [
                f"Diamonds with categories, `groups` and `{missing}`: gain kept",
                mean_with_interval(gains),
            ]
        )
    misses = [far_row_miss(seed) for seed in seeds]
    print_row([
        "One row 50 deviations out: the best guess is off by",
        f"{np.mean(misses):.0%} of its distance, and at least {min(misses):.0%}",
    ])  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cases", "others", "speed"])
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.trials)
    warnings.simplefilter("ignore")
    parts = {
        "cases": partial(print_cases, seeds),
        "others": partial(print_others, seeds),
        "speed": print_speed,
    }
    for part in arguments.parts:
        parts[part]()
        print()


if __name__ == "__main__":
    main()
