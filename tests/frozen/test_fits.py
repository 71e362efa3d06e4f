"""Whole fits on overlapping clusters, where small changes show: every stage, on many seeds."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy import sparse

from samecluster.exact.elementary import exp2
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.fit import fit_source
from samecluster.model.protocols import PROTOCOLS
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource
from tests.frozen.recording import bits, pinned

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")


@dataclass(frozen=True)
class Case:
    k: int
    shape: tuple
    seeds: int
    settings: dict = field(default_factory=dict)
    kind: str = "plain"

    def sample(self, seed):
        """The rows come from hashes, since NumPy's generators may change."""
        random, (n, d) = SharedRandom(seed, "pins"), self.shape
        rows = random.normal(self.shape) + random.at("means").normal((7, d))[np.arange(n) % 7]
        if self.kind == "skewed":
            rows = np.ldexp(rows * rows * np.abs(rows), 3 * np.arange(d, dtype=np.int32))
        elif self.kind == "tied":
            rows = np.rint(rows)
        elif self.kind == "nested":
            rows *= np.array([1.0, 1.0, 1.0, 0.01, 30.0])[np.arange(n) % 5, None]
            rows[:2] += [[1e3], [-1e7]]
        elif self.kind == "table":  # money, a count, a share, then categories with rare values
            rows[:, 0] = exp2(rows[:, 0]) + 0.01
            rows[:, 1] = np.floor(np.abs(rows[:, 1]))
            rows[:, 2] = np.clip(rows[:, 2] / 2, 0, 1)
            rows[:, 3:] = np.floor(np.minimum(np.square(rows[:, 3:]), 18))
            if "missing" in self.settings:
                rows[random.at("blanks").uniform(self.shape) < 0.06] = np.nan
        elif self.kind == "sparse":
            rows = sparse.csr_array(np.maximum(rows - 2.5, 0))
        elif self.kind == "apart":
            places = random.at("places").normal((self.k, d))
            rows = 0.5 * random.normal(self.shape) + 9 * places[np.arange(n) % self.k]
        elif self.kind == "hidden":  # two clusters in one column, as wide as the others' noise
            rows = random.normal(self.shape)
            rows[:, 0] = rows[:, 0] / 4 + 2 * (np.arange(n) % 2)
        elif self.kind == "blanks":
            rows[random.at("blanks").uniform(self.shape) < 0.2] = np.nan
        elif self.kind == "tight":
            rows = 1e-3 * rows + 1e4 * random.at("apart").normal((5, d))[np.arange(n) % 5]
        return rows, 3 * random.at("weights").uniform(n) if self.kind == "weighted" else None

    def outcome(self, seed, protocol):
        settings = Settings(self.k, seed=seed, protocol=protocol, **self.settings)
        start = SharedRandom(seed, "start").normal((self.k, self.shape[1]))
        options = Options(estimate_rho=False, start=start if settings.init else None)
        fit = fit_source(ArraySource(*self.sample(seed)), settings, options)
        twin = {} if fit.twin is None else {"twin": fit.twin.model.centers_fingerprint[:16]}
        return twin | {
            "fingerprint": fit.model.centers_fingerprint[:16],
            "unrounded": bits(fit.unrounded.points),
            "trace": " ".join(f"{stage}:{value[:6]}" for stage, value in fit.sample.trace.items()),
        }


CORESET = {"method": "coreset", "epsilon": 0.15}
PROVED = {"method": "coreset", "epsilon": 0.5, "rounding": "grid", "bounds": (-8, 8)}
KCENTERS = {"objective": "kcenters", "outlier_fraction": 0.02}
CASES = {
    "one column": Case(4, (3000, 1), 6),
    "two columns": Case(5, (6000, 2), 10),
    "three columns": Case(8, (5000, 3), 6),
    "eight columns": Case(6, (20_000, 8), 3),
    "thirty columns": Case(4, (1500, 30), 2),
    "wide": Case(5, (500, 200), 2),
    "large k": Case(60, (4000, 2), 2),
    "large k, trellis": Case(140, (1500, 3), 1),
    "skewed": Case(6, (1500, 4), 8, kind="skewed"),
    "skewed, trellis": Case(30, (600, 14), 2, kind="skewed"),
    "nested": Case(6, (1000, 2), 8, kind="nested"),
    "tied": Case(5, (1000, 3), 4, kind="tied"),
    "weights": Case(4, (1500, 3), 4, kind="weighted"),
    "standardised": Case(4, (1500, 4), 4, {"scale": "std"}, "skewed"),
    "given scale and bounds": Case(4, (800, 2), 3, {"scale": (1, 3), "bounds": (-2, 3)}),
    "projection": Case(4, (800, 40), 2, {"n_components": "auto"}),
    "small epsilon": Case(4, (800, 2), 3, {"epsilon": 0.004}),
    "large epsilon": Case(4, (800, 2), 3, {"epsilon": 0.6}),
    "k-medians": Case(5, (1500, 3), 4, {"power": 1}),
    "power 6": Case(4, (800, 3), 3, {"power": 6}),
    "coreset": Case(5, (3000, 3), 8, CORESET),
    "coreset, skewed": Case(4, (1500, 3), 4, CORESET, "skewed"),
    "coreset, wide": Case(3, (1500, 20), 2, CORESET),
    "coreset k-medians": Case(4, (1500, 2), 3, CORESET | {"power": 1}, "weighted"),
    "coreset power 12": Case(3, (800, 2), 3, CORESET | {"power": 12}),
    "coreset on a grid": Case(4, (1500, 2), 3, CORESET | {"rounding": "grid", "opt": 1.5}),
    "proved": Case(3, (3000, 2), 4, PROVED),
    "proved, twelve columns": Case(3, (3000, 12), 2, PROVED | {"opt": 12.0}),
    "k-centers": Case(4, (3000, 2), 8, KCENTERS),
    "k-centers, skewed": Case(3, (1500, 3), 4, KCENTERS | {"outlier_fraction": 0.01}, "skewed"),
}

STD = {"scale": "std"}
TABLE = STD | {"transforms": {0: "log", 1: "sqrt"}, "categorical": [3, 4], "missing": "impute"}
COSINE = {"metric": "cosine"}
# Protocol 2 runs the cases of the direct method above, and these.
CASES |= {
    "table": Case(5, (2000, 5), 10, TABLE, "table"),
    "table, unscaled": Case(
        4, (900, 5), 4, TABLE | {"scale": None, "transforms": "log1p"}, "table"
    ),
    "table, asinh": Case(2, (900, 5), 4, TABLE | {"transforms": ("asinh", 5)}, "table"),
    "table, large k": Case(30, (1500, 5), 3, TABLE, "table"),
    "table, projected": Case(4, (900, 5), 4, TABLE | {"n_components": 6}, "table"),
    "table, k-medians": Case(4, (900, 5), 3, TABLE | {"power": 1}, "table"),
    "table, coreset": Case(3, (1500, 5), 3, TABLE | CORESET, "table"),
    "table, k-centers": Case(3, (1500, 5), 3, TABLE | KCENTERS, "table"),
    "table, unrounded": Case(4, (900, 5), 2, TABLE | {"epsilon": 0}, "table"),
    "signs and shares": Case(6, (900, 4), 6, kind="table"),
    "open bounds": Case(4, (800, 2), 3, {"bounds": ((0, None), (None, 1))}),
    "starts and steps": Case(5, (800, 3), 3, {"n_init": 3, "max_iter": 4}),
    "breathing": Case(11, (1200, 2), 8, kind="nested"),
    "breathing, eleven": Case(11, (800, 3), 12, kind="skewed"),
    "cosine": Case(5, (900, 6), 4, COSINE),
    "cosine, scaled": Case(4, (900, 5), 2, COSINE | TABLE, "table"),
    "subsample": Case(10, (600, 110), 4),
    "subsample, large k": Case(90, (1500, 12), 2),
    "subsample, many values": Case(3, (6000, 400), 1),
    "subsample, many rows": Case(35, (70_000, 30), 1),
    "subsample, weights": Case(8, (500, 150), 2, STD | {"n_init": 2}, "weighted"),
    "subsample, small epsilon": Case(8, (500, 150), 2, {"epsilon": 0.004}),
    "subsample, large epsilon": Case(8, (500, 150), 2, {"epsilon": 0.6}),
    "subsample, tight": Case(5, (300, 210), 1, kind="tight"),
    "sparse": Case(7, (700, 300), 3, kind="sparse"),
    "sparse cosine": Case(7, (700, 300), 3, COSINE, "sparse"),
}

STEADY = {"method": "steady"}
GIVEN = {"init": "given"}
SKIP = {"missing": "skip"}
WEIGHED = {"column_weights": {1: 0, 2: 0.5, 3: 4}, "missing_values": {1: 2}}
# Protocol 3 runs these alone.
THIRD = {
    "steady": Case(5, (1500, 3), 8, STEADY),
    "steady, one column": Case(4, (800, 1), 3, STEADY),
    "steady, twenty columns": Case(12, (900, 20), 3, STEADY, "weighted"),
    "steady, wide": Case(30, (600, 200), 2, STEADY),
    "steady, large k": Case(150, (1500, 60), 1, STEADY),
    "steady, skewed": Case(14, (1200, 4), 10, STEADY, "skewed"),
    "steady, nested": Case(9, (1000, 2), 8, STEADY, "nested"),
    "steady, apart": Case(30, (1500, 2), 8, STEADY, "apart"),
    "steady, apart and wide": Case(12, (600, 40), 3, STEADY, "apart"),
    "steady, hidden": Case(2, (5500, 4), 4, STEADY, "hidden"),
    "steady, tight": Case(9, (300, 30), 2, STEADY, "tight"),
    "steady, tied": Case(12, (500, 2), 4, STEADY, "tied"),
    "steady, sparse cosine": Case(7, (700, 300), 2, STEADY | COSINE, "sparse"),
    "steady, table": Case(5, (900, 5), 3, STEADY | TABLE | WEIGHED, "table"),
    "steady, projected": Case(4, (800, 40), 2, STEADY | {"n_components": 6}),
    "steady, skipping": Case(6, (800, 6), 3, STEADY | SKIP | STD, "blanks"),
    "steady, given": Case(5, (800, 3), 3, STEADY | GIVEN),
    "steady, no epsilon": Case(6, (800, 3), 3, STEADY | {"epsilon": 0}, "skewed"),
    "steady, small epsilon": Case(6, (800, 3), 3, STEADY | {"epsilon": 0.01}, "skewed"),
    "steady, large epsilon": Case(6, (800, 3), 3, STEADY | {"epsilon": 0.4}, "skewed"),
    "given": Case(5, (800, 3), 3, GIVEN),
    "given, wide": Case(8, (400, 150), 2, GIVEN),
    "skipping": Case(5, (800, 4), 3, SKIP | STD, "blanks"),
    "skipping, wide": Case(8, (300, 140), 1, SKIP, "blanks"),
    "skipping, table": Case(4, (900, 5), 2, TABLE | SKIP | WEIGHED, "table"),
    "weighed table": Case(4, (900, 5), 3, TABLE | WEIGHED, "table"),
}
CASES |= THIRD
# Protocol 4 runs these, and some of the cases above that name no method.
CASES |= {
    "rounded": Case(3, (4000, 2), 4),
    "rounded, on cells": Case(4, (40_000, 3), 2, STD),
    "apart": Case(20, (1500, 2), 4, kind="apart"),
    "hidden": Case(2, (2000, 4), 4, kind="hidden"),
    "hidden, many columns": Case(2, (1200, 40), 3, kind="hidden"),
    "hidden, wide": Case(2, (3000, 130), 2, kind="hidden"),
    "rare categories": Case(5, (40, 5), 4, TABLE, "table"),
}


def outcomes(name, protocol):
    return [CASES[name].outcome(seed, protocol) for seed in range(CASES[name].seeds)]


@pytest.mark.parametrize(
    ("protocol", "name"), [(p, name) for p in PROTOCOLS for name in pinned(f"protocol-{p}-fits")]
)
def test_a_protocol_keeps_every_stage(protocol, name):
    assert outcomes(name, protocol) == pinned(f"protocol-{protocol}-fits")[name]
