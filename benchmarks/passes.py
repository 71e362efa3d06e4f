"""How many passes a fit makes, and how large a state each one sends back."""

import pickle
import warnings
from typing import Any

from sklearn.datasets import make_blobs

from benchmarks.reporting import print_header, print_row
from samecluster.fitting.fit import fit_source
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource

CORESET, KCENTERS = {"method": "coreset"}, {"objective": "kcenters", "outlier_fraction": 0.01}
CASES: list[tuple[str, int, int, int, dict[str, Any]]] = [
    ("k-means", 300_000, 2, 8, {}),
    ("k-means", 1_000_000, 4, 8, {}),
    ("k-means", 300_000, 16, 8, {}),
    ("k-means", 200_000, 100, 32, {}),
    ('`scale="std"`', 300_000, 4, 8, {"scale": "std"}),
    ('`missing="impute"`', 300_000, 4, 8, {"missing": "impute"}),
    ("`n_components=4`", 300_000, 16, 8, {"n_components": 4}),
    ("steady", 300_000, 4, 8, {"method": "steady"}),
    ("steady", 200_000, 100, 32, {"method": "steady"}),
    ("k-medians", 300_000, 4, 8, {"power": 1}),
    ("coreset", 1_000_000, 4, 8, CORESET),
    ("coreset", 300_000, 16, 8, CORESET),
    ("k-centers", 1_000_000, 4, 8, KCENTERS),
]


class Recording(ArraySource):
    sizes: list[int]

    def reduce(self, kernel: Any) -> Any:
        state = super().reduce(kernel)
        self.sizes.append(len(pickle.dumps(state)))
        return state


def main() -> None:
    warnings.simplefilter("ignore")
    print_header("Fit", "Rows", "d", "k", "Passes", "Largest state", "All states")
    for name, n, d, k, settings in CASES:
        source = Recording(make_blobs(n, d, centers=k, random_state=0)[0])
        source.sizes = sizes = []
        fit_source(source, Settings(k, **settings), Options())
        megabytes = (f"{size / 1e6:.2f} MB" for size in (max(sizes), sum(sizes)))
        print_row([name, f"{n:,}", d, k, len(sizes), *megabytes])


if __name__ == "__main__":
    main()
