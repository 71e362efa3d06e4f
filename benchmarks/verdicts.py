"""Cases in which `confirm` or `separated` could say more than the rows show, and false alarms."""

import warnings
from collections.abc import Callable
from itertools import count, islice

import numpy as np

from benchmarks.cases import CASES
from benchmarks.confirmation import EIGHT
from benchmarks.reporting import print_header, print_row, rate_with_interval
from benchmarks.tables import direct, run_parts
from samecluster import Confirmation, DataWarning, confirm, verify
from samecluster.arrays import Floats

ROWS = 5_000
THREE = np.array([[0.0, 0.0], [6.0, 0.0], [3.0, 12.0]])
Draw = Callable[[np.random.Generator], Floats]


def mixture(*shares: float) -> Draw:
    return lambda rng: THREE[rng.choice(3, ROWS, p=shares)] + rng.normal(size=(ROWS, 2))


def melted(rng: np.random.Generator) -> Floats:
    """The two close clusters as one Gaussian, whose halves have the same means as they had."""
    rows = EQUAL(rng)
    close = rows[:, 1] < 6
    rows[close, 0] = rng.normal(3, 3 * np.sqrt(np.pi / 2), close.sum())
    return rows


EQUAL = mixture(1 / 3, 1 / 3, 1 / 3)
CHANGES = {
    "A cluster falls from 33% to 1%": (EQUAL, mixture(0.495, 0.495, 0.01)),
    "Shares of 50, 30 and 20% are reversed": (mixture(0.5, 0.3, 0.2), mixture(0.2, 0.3, 0.5)),
    "Two clusters become one Gaussian": (EQUAL, melted),
    "No change": (EQUAL, EQUAL),
}


def print_confirmations(name: str, results: list[Confirmation]) -> None:
    flagged = [each.population_changed or each.verdict == "not confirmed" for each in results]
    counts = (
        sum(each.confirmed for each in results),
        sum(bool(each.population_changed) for each in results),
        sum(flagged),
        sum(bool(each.low_agreement) for each in results),
    )
    print_row([name, len(results), *(rate_with_interval(each, len(results)) for each in counts)])


def print_confirmation_header() -> None:
    print_header(
        "Case", "Pairs", "Confirmed", "`population_changed`", "That, or not confirmed",
        "`low_agreement`",
    )  # fmt: skip


def changes(seeds: range) -> None:
    print_confirmation_header()
    for name, (first, second) in CHANGES.items():
        results = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            model = direct(3, random_state=seed, n_jobs=1).fit(first(rng))
            results.append(confirm(model.claim(summary=True), second(rng), n_jobs=1))
        print_confirmations(name, results)


def unchanged(seeds: range) -> None:
    """The eight main cases, at a tenth of the effort."""
    print_confirmation_header()
    everything = []
    for name in EIGHT:
        case = CASES[name]
        for seed in seeds:
            (ours, our_counts), theirs = (case.sample(ROWS, seed, site) for site in (0, 1))
            model = direct(case.k, random_state=seed, n_jobs=1).fit(ours, None, our_counts)
            everything.append(confirm(model.claim(summary=True), *theirs, effort=0.1, n_jobs=1))
        print_confirmations(name, everything[-len(seeds) :])
    print_confirmations("all", everything)


def outliers(seeds: range) -> None:
    """Student's t₃, in as many pairs as `seeds` whose first model has a cluster under 10 rows."""

    def pair(seed: int) -> tuple:
        first, second = np.random.default_rng(seed).standard_t(3, (2, ROWS, 2))
        return direct(6, random_state=seed, n_jobs=1).fit(first), second

    pairs = (each for each in map(pair, count(seeds[0])) if each[0].cluster_sizes_.min() < 10)
    forecasts = []
    results = []
    for model, second in islice(pairs, len(seeds)):
        forecasts.append(model.confirmation_rate_)
        results.append(confirm(model.claim(summary=True), second, n_jobs=1))
    counts = (
        sum(each.confirmed for each in results),
        sum(each.verdict == "not confirmed" for each in results),
        sum("evidence" in " ".join(each.remarks) for each in results),
    )
    print_header("Pairs", "Forecast", "Confirmed", "Not confirmed", "Called evidence")
    rates = (rate_with_interval(each, len(seeds)) for each in counts)
    print_row([len(seeds), f"{np.mean(forecasts):.0%}", *rates])


def arc(rng: np.random.Generator, turns: float, seed: int) -> Floats:
    angles = rng.uniform(0, 2 * np.pi * turns, ROWS)
    noise = rng.normal(0, (0.02, 0.05, 0.1, 0.2)[seed % 4], (ROWS, 2))
    return np.column_stack([np.cos(angles), np.sin(angles)]) + noise


def gaussian(rng: np.random.Generator, seed: int) -> Floats:
    return rng.normal(size=(ROWS, (2, 3, 5, 10)[seed % 4]))


def unequal(rng: np.random.Generator, seed: int) -> Floats:
    rows = gaussian(rng, seed)
    rows[:, 0] += 5 * (rng.random(ROWS) < 0.1)
    return rows


def shapes(seeds: range) -> None:
    kinds = {
        "Ring": (lambda rng, seed: arc(rng, 1, seed), {}),
        "Half arc": (lambda rng, seed: arc(rng, 0.5, seed), {}),
        "Gaussian, under cosine": (gaussian, {"metric": "cosine"}),
        "90% and 10%, 5 deviations apart, k = 2": (unequal, {"n_clusters": 2}),
    }
    print_header("Population", "Models", "Clusters", "Separated", "Cannot tell")
    for name, (draw, given) in kinds.items():
        answers = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            model = direct(**{"n_clusters": 2 + seed % 5} | given, random_state=seed, n_jobs=1)
            check = verify(model.fit(draw(rng, seed)), draw(rng, seed))
            answers += [each.separated for each in check.clusters]
        rate = rate_with_interval(answers.count(True), len(answers))
        print_row(
            [name, len(seeds), len(answers), rate, f"{answers.count(None) / len(answers):.0%}"]
        )


PARTS = {"changes": changes, "unchanged": unchanged, "outliers": outliers, "shapes": shapes}


if __name__ == "__main__":
    warnings.simplefilter("ignore", DataWarning)
    run_parts(PARTS, __doc__)
