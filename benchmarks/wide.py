"""Wide rows and large codebooks, beside scikit-learn and faiss in the same run.

Run it with nothing else on the machine.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.reporting import print_header, print_row
from benchmarks.speed import MEMORY_PROBE, against, ordinary, ours, seconds, with_faiss
from benchmarks.wide_data import embeddings, images, tf_idf, variance
from samecluster import limits

direct = partial(ours, method="direct")


def normal(n: int, d: int) -> Any:
    return np.random.default_rng(0).normal(size=(n, d))


def scattered(n: int, d: int) -> Any:
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(n), 20), rng.integers(d, size=20 * n)
    return sparse.csr_array((rng.random(20 * n), places), shape=(n, d))


CASES: dict[str, tuple[Callable[[], Any], int]] = {
    "images": (images, 10),
    "embeddings": (embeddings, 10),
    "embeddings-100": (embeddings, 100),
    "embeddings-512": (embeddings, 512),
    "tf-idf": (tf_idf, 10),
    "300x2000": (partial(normal, 300, 2000), 200),
    "20000x2": (partial(normal, 20_000, 2), 4096),
}
AT_LIMITS = {
    "Columns, and clusters × columns": (partial(normal, 2000, limits.MAX_COLUMNS), 200),
    "Clusters, and clusters × columns": (partial(normal, 10_000, 976), limits.MAX_CLUSTERS),
    "Sparse columns, and clusters × columns": (
        partial(scattered, 100_000, limits.MAX_SPARSE_COLUMNS),
        15,
    ),
}


def alone(rows: Any, k: int, method: str = "direct") -> tuple[float, float]:
    """A fit's seconds, with start-up, and its megabytes beyond the input, in a new process."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.npz" if sparse.issparse(rows) else "rows.npy")
        (sparse.save_npz if sparse.issparse(rows) else np.save)(path, rows)
        start = time.perf_counter()
        used = subprocess.check_output([sys.executable, "-c", MEMORY_PROBE, path, str(k), method])
    return time.perf_counter() - start, float(used)


def time_case(name: str, restarts: int) -> None:
    rows, k = CASES[name][0](), CASES[name][1]
    direct(rows[:300], 40, 0)  # loads the kernels
    fits: dict[str, list[Any]] = {"own": [], "once": [], "best": []}
    repeats = 3 if k <= 200 else 1
    own = seconds(lambda seed: fits["own"].append(direct(rows, k, seed)), 3)
    once = seconds(lambda seed: fits["once"].append(ordinary(rows, k, 1, seed)), repeats)
    restarted = seconds(lambda seed: fits["best"].append(ordinary(rows, k, restarts, seed)), 1)
    has_faiss = name.startswith(("images", "embeddings"))
    peer = against(seconds(partial(with_faiss, rows, k), repeats), own) if has_faiss else ""
    predict, theirs = (seconds(lambda _, m=fits[m][0]: m.predict(rows), 7) for m in ("own", "once"))
    whole = variance(rows)
    kept = [(whole - fit.inertia_) / (whole - fits["best"][0].inertia_) for fit in fits["own"]]
    print_row(
        [
            *(name, k, f"{own:.2f} s", against(once, own), against(restarted, own), peer),
            *(f"{predict / theirs:.2f}×", f"{min(kept):.0%}–{max(kept):.0%}"),
            f"{alone(rows, k)[1]:.0f} MB",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument(
        "--parts", nargs="*", choices=["growth", "limits"], default=["growth", "limits"]
    )
    parser.add_argument("--restarts", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    peers = "`KMeans()`", f"`KMeans(n_init={arguments.restarts})`", "faiss"
    print_header("Case", "k", "`fit`", *peers, "`predict`, over theirs", "Gain kept", "Memory")
    for name in arguments.cases:
        time_case(name, arguments.restarts)
    if "growth" in arguments.parts:
        rows = np.tile(embeddings(), (10, 1))
        rows += 0.005 * np.random.default_rng(0).standard_normal(rows.shape, np.float32)
        small, large = (seconds(partial(direct, part, 10), 2) for part in (rows[:40_000], rows))
        print(f"\nTen times the embeddings take {large / small:.1f} times as long.\n")
    if "limits" in arguments.parts:
        print_header("At the limit of", "Rows × columns", "k", "Seconds", "Memory")
        for name, (make, k) in AT_LIMITS.items():
            wall, used = alone(rows := make(), k)
            print_row([name, "{:,} × {:,}".format(*rows.shape), k, f"{wall:.0f}", f"{used:.0f} MB"])


if __name__ == "__main__":
    main()
