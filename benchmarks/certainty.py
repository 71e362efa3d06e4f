"""How often one peak passes for clusters, and how often real clusters are shown."""

import warnings
from collections.abc import Callable

import numpy as np

from benchmarks.reporting import print_header, print_row, rate_with_interval
from benchmarks.tables import run_parts
from samecluster import DataWarning, ReplicableKMeans, plan, verify
from samecluster.arrays import Floats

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
            model = ReplicableKMeans(n_clusters, rho=1, random_state=seed, n_jobs=1).fit(first)
            found.append((k != 1, k == peaks, verify(model, second).beats_null))
        counts = np.sum(found, axis=0)
        print_row([name, peaks, *(rate_with_interval(count, len(seeds)) for count in counts)])


PARTS = {"evidence": evidence}


if __name__ == "__main__":
    warnings.simplefilter("ignore", DataWarning)
    run_parts(PARTS, __doc__)
