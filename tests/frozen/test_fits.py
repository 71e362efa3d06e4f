"""Whole fits on overlapping clusters, where small changes show: every stage, on many seeds."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from samecluster.exact.randomness import SharedRandom
from samecluster.model.settings import Options, Settings
from samecluster.protocols.fitting import fit_source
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
        return rows, 3 * random.at("weights").uniform(n) if self.kind == "weighted" else None

    def outcome(self, seed, protocol):
        settings = Settings(self.k, seed=seed, protocol=protocol, **self.settings)
        fit = fit_source(ArraySource(*self.sample(seed)), settings, Options(estimate_rho=False))
        return {
            "fingerprint": fit.model.fingerprint[:16],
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


def outcomes(name, protocol):
    return [CASES[name].outcome(seed, protocol) for seed in range(CASES[name].seeds)]


@pytest.mark.parametrize("name", pinned("protocol-1-fits"))
def test_protocol_1_keeps_every_stage(name):
    assert outcomes(name, 1) == pinned("protocol-1-fits")[name]
