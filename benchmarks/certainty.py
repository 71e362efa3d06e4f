"""Whether `certainty` is calibrated, and whether the evidence for clusters can be trusted."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from benchmarks.populations import standardised
from benchmarks.reporting import print_header, print_row, rate_with_interval
from benchmarks.steady import Case, fixed, named
from benchmarks.tables import run_parts
from samecluster import DataWarning, ReplicabilityWarning, ReplicableKMeans, plan, verify
from samecluster.arrays import Floats

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "certainty.png"
ROWS, COLUMNS, SWEEP = 2_000, 6, range(2, 7)
# `shape` decides the population, and `rng` the sample.
Population = Callable[[np.random.Generator, np.random.Generator], Floats]


def correlated(shape: np.random.Generator, rng: np.random.Generator) -> Floats:
    mixing = shape.normal(size=(COLUMNS, COLUMNS)) + shape.uniform(0, 1)
    return rng.normal(size=(ROWS, COLUMNS)) @ (mixing / np.linalg.norm(mixing, axis=0))


def with_flags(rows: Floats) -> Floats:
    rows[:, :2] = rows[:, :2] > np.quantile(rows[:, :2], [0.5, 0.8], axis=0).diagonal()
    return rows / rows.std(axis=0)


def rotated(shape: np.random.Generator, rows: Floats) -> Floats:
    return rows @ np.linalg.qr(shape.normal(size=(COLUMNS, COLUMNS)))[0]


def around(centers: Floats, rng: np.random.Generator) -> Floats:
    return centers[rng.integers(len(centers), size=ROWS)] + rng.normal(size=(ROWS, COLUMNS))


AXES = np.eye(COLUMNS)
POPULATIONS: dict[str, tuple[int, Population]] = {
    "A correlated Gaussian": (1, correlated),
    "Its exponential": (1, lambda shape, rng: np.exp(correlated(shape, rng))),
    "The Gaussian, two columns 0/1": (1, lambda shape, rng: with_flags(correlated(shape, rng))),
    "The exponential, two columns 0/1": (
        1, lambda shape, rng: with_flags(np.exp(correlated(shape, rng))),
    ),
    "A cube": (1, lambda shape, rng: rng.random((ROWS, shape.integers(2, COLUMNS + 1)))),
    "A cube, rotated": (1, lambda shape, rng: rotated(shape, rng.random((ROWS, COLUMNS)))),
    "Student's t₅": (
        1, lambda shape, rng: correlated(shape, rng) / np.sqrt(rng.chisquare(5, (ROWS, 1))),
    ),
    "Five-point ratings": (1, lambda shape, rng: np.rint(correlated(shape, rng)).clip(-2, 2)),
    "A one-hot category": (
        1, lambda shape, rng: np.c_[correlated(shape, rng), 3 * AXES[rng.choice(4, ROWS)]],
    ),
    "Two Gaussians, 4 apart in one column": (2, lambda _, rng: around(AXES[0] * [[0], [4]], rng)),
    "Four Gaussians, 4 apart, rotated": (
        4, lambda shape, rng: rotated(shape, around(AXES[:4] * 4 / np.sqrt(2), rng)),
    ),
}  # fmt: skip


def evidence(seeds: range) -> None:
    """Where there is one peak, `verify` gets a model of 2 to 6 clusters in turn."""
    print_header("Population", "Peaks", "`supported_k` above 1", "It is right", "`beats_null`")
    for name, (peaks, draw) in POPULATIONS.items():
        found = []
        for seed in seeds:
            first, second = (
                draw(np.random.default_rng(seed), np.random.default_rng([seed, site]))
                for site in (1, 2)
            )
            k = plan(first, 2, sweep=SWEEP, n_seeds=1, method="steady", n_jobs=1).supported_k
            n_clusters = peaks if peaks > 1 else SWEEP[seed % len(SWEEP)]
            model = ReplicableKMeans(n_clusters, random_state=seed, n_jobs=1).fit(first)
            found.append((k != 1, k == peaks, verify(model, second).beats_null))
        counts = np.sum(found, axis=0)
        print_row([name, peaks, *(rate_with_interval(count, len(seeds)) for count in counts)])


def minority(seed: int) -> Floats:
    rng = np.random.default_rng([seed, 1])
    rows = rng.normal(size=(12_000, 7)) + 0.8 * rng.normal(size=(12_000, 1))
    rows[:, 0] += 6.4 * (rng.random(len(rows)) < 0.06)
    return standardised(rows)


def far(seed: int) -> Floats:
    rng = np.random.default_rng([seed, 1])
    rows = rng.normal(size=(14_000, 4))
    rows[:, 0] += 12 * (rng.random(len(rows)) < 0.01)
    return rows


CASES = {
    "Adults, k = 4": Case(named("adults"), 4, 2_000),
    "Adults, k = 6": Case(named("adults"), 6, 2_000),
    "Minority": Case(minority, 4, 2_000),
    "Far": Case(far, 5, 3_000),
    "watch": Case(named("watch"), 6, 3_000),
    "china": Case(named("china"), 8, 3_000),
    "Digits": Case(fixed(lambda: load_digits().data), 10, 700),
}


def outcomes(case: Case, method: str, seed: int) -> Floats:
    """For rows that neither fit saw: each fit's certainty, and whether the other agrees."""
    *samples, others = case.split(seed)
    fits = [ReplicableKMeans(case.k, method=method, random_state=seed).fit(X) for X in samples]
    is_kept = fits[0].predict(others) == fits[1].predict(others)
    return np.hstack([[fit.certainty(others), is_kept] for fit in fits])


def binned(certainty: Floats, is_kept: Floats) -> tuple[Floats, Floats, Floats]:
    """For each tenth of the scale that has rows: their share, mean certainty and truth."""
    tenths = np.minimum(10 * certainty, 9).astype(int)
    rows, said, true = (np.bincount(tenths, each, 10) for each in (None, certainty, is_kept))
    used = rows > 0
    return rows[used] / rows.sum(), said[used] / rows[used], true[used] / rows[used]


def calibration(method: str, seeds: range, picture: Path | None = None) -> None:
    print_header("Case", "Pairs", "Same id", "Certainty ≥ 0.9", "Those keep their id", "Mean gap")
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    for name, case in CASES.items():
        certainty, is_kept = np.hstack([outcomes(case, method, seed) for seed in seeds])
        shares, said, true = binned(certainty, is_kept)
        is_sure = certainty >= 0.9
        rates = (f"{each.mean():.1%}" for each in (is_kept, is_sure, is_kept[is_sure]))
        print_row([name, len(seeds), *rates, f"{shares @ abs(said - true):.3f}"])
        axes.plot(said[shares > 0.005], true[shares > 0.005], "o-", markersize=4, label=name)
    axes.set(xlabel="certainty", ylabel="share that a second sample gave the same id")
    axes.set_title(f"{len(seeds)} pairs of samples a case")
    axes.legend(fontsize="small")
    if picture is not None:
        figure.savefig(picture, dpi=110)


PARTS = {
    "default": partial(calibration, "auto", picture=PICTURE),
    "steady": partial(calibration, "steady"),
    "evidence": evidence,
}


if __name__ == "__main__":
    warnings.simplefilter("ignore", DataWarning)
    warnings.simplefilter("ignore", ReplicabilityWarning)
    run_parts(PARTS, __doc__)
