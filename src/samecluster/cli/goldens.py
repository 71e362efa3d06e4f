"""Known fits whose fingerprints pin each protocol. A released fingerprint never changes."""

import json
import platform
from dataclasses import dataclass, field, replace
from importlib import metadata, resources
from typing import Any

import numpy as np
from scipy import sparse

from samecluster.arrays import Floats, Matrix
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting.fit import fit_quietly
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource


@dataclass(frozen=True)
class Golden:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    kind: str = "plain"
    shape: tuple[int, int] = (120, 2)
    protocol: int = 1

    def sample(self) -> tuple[Matrix, Floats | None]:
        """Three clusters. NumPy's generators may change, so the rows come from hashes too."""
        random, (n, d) = SharedRandom(0, "golden", self.name), self.shape
        rows = random.normal(self.shape) + 3 * random.at("centres").normal((3, d))[np.arange(n) % 3]
        if self.kind == "tied":
            rows = np.rint(rows)
        elif self.kind == "repeated":
            rows = rows[np.arange(n) % 3]
        elif self.kind == "mixed":
            rows[:, 2] = np.rint(rows[:, 2] / 2)
            rows[random.at("blanks").uniform(self.shape) < 0.1] = np.nan
        elif self.kind == "sparse":
            return sparse.csr_array(np.maximum(rows - 4, 0)), None
        elif self.kind == "awkward":
            rows[:, 0] += 1e9
            rows[:, 1] = 0.1
            rows[0, 2] = 1e12
        return rows, 3 * random.at("weights").uniform(n) if self.kind == "weighted" else None

    def fingerprint(self) -> str:
        settings = replace(Settings(3, seed=1, protocol=self.protocol), **self.settings)
        source = ArraySource(*self.sample())
        return fit_quietly(source, settings, Options(estimate_rho=False)).model.fingerprint


_CORESET = {"method": "coreset", "epsilon": 0.15}
_PROVED = {"method": "coreset", "epsilon": 0.5, "rounding": "grid", "bounds": (-10, 10)}
_TABLE = {"scale": "std", "transforms": {0: "asinh"}, "categorical": [2], "missing": "impute"}
_SKIPPING = _TABLE | {"missing": "skip", "column_weights": {2: 3}}
_STEADY = {"method": "steady"}
GOLDENS = (
    Golden("k-means"),
    Golden("k-medians", {"power": 1}),
    Golden("power 3.5", {"power": 3.5}),
    Golden("small epsilon, one column", {"epsilon": 0.01}, shape=(60, 1)),
    Golden("many clusters", {"n_clusters": 18}, shape=(40, 1)),
    Golden("tied rows", kind="tied"),
    Golden("k distinct rows", kind="repeated"),
    Golden("offset, constant and outlier", kind="awkward", shape=(60, 3)),
    Golden("weights, scale and bounds", {"scale": "std", "bounds": (-5, 5)}, "weighted"),
    Golden("projection", {"n_components": 3}, shape=(60, 8)),
    Golden("14 columns", {"n_clusters": 2}, shape=(30, 14)),
    Golden("trellis", shape=(12, 140)),
    Golden("coreset k-means", _CORESET),
    Golden("coreset k-medians", _CORESET | {"power": 1}),
    Golden("coreset power 3.5", _CORESET | {"power": 3.5}, "weighted"),
    Golden("proved coreset", _PROVED | {"opt": 2.0}),
    Golden("proved coreset, estimated OPT", _PROVED, shape=(60, 1)),
    Golden("k-centers", {"objective": "kcenters", "outlier_fraction": 0.05}),
    Golden("k-means", protocol=2),
    Golden("table", _TABLE, "mixed", (120, 3), 2),
    Golden("table, projected", _TABLE | {"n_components": 2}, "mixed", (120, 3), 2),
    Golden("breathing", {"n_clusters": 12, "n_init": 2}, shape=(40, 1), protocol=2),
    Golden("wide cosine", {"metric": "cosine"}, shape=(12, 350), protocol=2),
    Golden("sparse", kind="sparse", shape=(12, 350), protocol=2),
    Golden("k-medians, open bounds", {"power": 1, "bounds": (0, None)}, protocol=2),
    Golden("weights, unrounded", {"scale": "std", "epsilon": 0}, "weighted", protocol=2),
    Golden("offset, constant and outlier", kind="awkward", shape=(60, 3), protocol=2),
    Golden("table, coreset", _TABLE | _CORESET, "mixed", (120, 3), 2),
    Golden("steady", _STEADY, protocol=3),
    Golden("steady, overlapping", _STEADY | {"n_clusters": 7}, "weighted", (100, 11), 3),
    Golden("steady, sparse cosine", _STEADY | {"metric": "cosine"}, "sparse", (20, 90), 3),
    Golden("steady, offset and outlier", _STEADY | {"bounds": (None, 2e9)}, "awkward", (60, 3), 3),
    Golden("steady, skipping", _STEADY | _SKIPPING, "mixed", (80, 3), 3),
    Golden("skipping", _SKIPPING, "mixed", (80, 3), 3),
    Golden("coded blanks", _TABLE | {"missing_values": {2: 0}}, "mixed", (80, 3), 3),
    Golden("k-means", protocol=4),
    Golden("rounded", {"epsilon": 2.0, "scale": "std"}, "weighted", protocol=4),
    Golden("table", _TABLE, "mixed", (80, 3), 4),
    Golden("offset, constant and outlier", kind="awkward", shape=(60, 3), protocol=4),
    Golden("sparse cosine", {"metric": "cosine"}, "sparse", (20, 300), 4),
)


@dataclass(frozen=True)
class Check:
    name: str
    protocol: int
    expected: str
    found: str
    passed: bool


def check(golden: Golden) -> Check:
    pinned = json.loads(resources.files(__package__).joinpath("goldens.json").read_bytes())
    expected, found = pinned[str(golden.protocol)][golden.name], golden.fingerprint()
    return Check(golden.name, golden.protocol, expected, found, expected == found)


def environment() -> dict[str, str]:
    """What to quote when a check fails."""
    versions = {name: metadata.version(name) for name in ("samecluster", "numpy", "numba", "scipy")}
    return versions | {"python": platform.python_version(), "machine": platform.machine()}
