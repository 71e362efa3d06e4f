"""Time and memory, as ratios against scikit-learn and faiss in the same run.

Run it with nothing else on the machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from sklearn.cluster import KMeans

from benchmarks.cases import MAIN, MILLION
from benchmarks.reporting import print_header, print_row
from samecluster import ReplicabilityWarning, ReplicableKMeans
from samecluster.arrays import Floats

SPEED_CASES = ["china", "cities", "flights", "watch", "blobs", "patches"]

# Runs in a process of its own. Writing 5 to clear_refs resets Linux's record of peak memory.
MEMORY_PROBE = """
import re, sys, warnings
from pathlib import Path
import numpy as np
from scipy.sparse import load_npz
from samecluster import ReplicableKMeans
def status(name):
    return 1024 * int(re.search(name + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
warnings.simplefilter("ignore")
rows = (load_npz if sys.argv[1].endswith("z") else np.load)(sys.argv[1])
method = sys.argv[3] if sys.argv[3:] else "direct"
ReplicableKMeans(3, method=method).fit(rows[:200])
Path("/proc/self/clear_refs").write_text("5")
before = status("VmRSS")
model = ReplicableKMeans(int(sys.argv[2]), method=method).fit(rows)
print((status("VmHWM") - before - model.labels_.nbytes) / 1e6)
"""


def distinct_rows(name: str, n: int) -> Floats:
    """A sample with a little noise added, so that no method gains from repeated rows."""
    population, rng = MAIN[name].rows, np.random.default_rng(0)
    rows = population[rng.integers(len(population), size=n)]
    for part in np.array_split(rows, 1 + n // 100_000):
        part += rng.normal(0, 0.01, part.shape) * population.std(axis=0)
    return rows


def seconds(work: Callable[[int], object], repeats: int) -> float:
    """The median time over seeds 0, 1, ..."""
    times = []
    for seed in range(repeats):
        time.sleep(0.2)  # lets the last library's threads stop spinning
        start = time.perf_counter()
        work(seed)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def ours(rows: Floats, k: int, seed: int, method: str = "auto") -> ReplicableKMeans:
    return ReplicableKMeans(k, method=method, random_state=seed).fit(rows)


def ordinary(rows: Floats, k: int, n_init: int, seed: int) -> KMeans:
    return KMeans(k, n_init=n_init, random_state=seed).fit(rows)


def with_faiss(rows: Floats, k: int, seed: int) -> None:
    peer = faiss.Kmeans(rows.shape[1], k, niter=25, seed=seed, max_points_per_centroid=len(rows))
    peer.train(rows.astype(np.float32, copy=False))


def against(peer: float, own: float) -> str:
    return f"{peer:.3g} s ({peer / own:.1f}×)"


def time_case(name: str) -> None:
    rows, k = distinct_rows(name, MILLION), MAIN[name].k
    models = ours(rows, k, 0), ordinary(rows, k, 1, 0)
    own = seconds(partial(ours, rows, k), 5)
    peers = [
        seconds(partial(ordinary, rows, k, 10), 1),
        seconds(partial(ordinary, rows, k, 1), 5),
        seconds(partial(with_faiss, rows, k), 3),
    ]
    predict, peer_predict = (seconds(lambda _, m=m: m.predict(rows), 7) for m in models)
    cells = [against(peer, own) for peer in peers]
    print_row([name, f"{own:.2f} s", *cells, f"{predict:.3f} s", against(peer_predict, predict)])


def fits(names: list[str]) -> None:
    peers = ["`KMeans(n_init=10)`", "`KMeans()`", "faiss"]
    print_header("Case", "`fit`", *peers, "`predict`", "`KMeans.predict`")
    for name in names:
        time_case(name)


def growth(names: list[str]) -> None:
    print_header("Case", "Time at 10M rows over 1M", "Memory beyond input and labels at 10M")
    for name in names:
        rows, k = distinct_rows(name, 10 * MILLION), MAIN[name].k
        small, large = (seconds(partial(ours, part, k), 3) for part in (rows[:MILLION], rows))
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder, "rows.npy"), rows)
            used = subprocess.check_output([sys.executable, "-c", MEMORY_PROBE, path, str(k)])
        print_row([name, f"{large / small:.1f}×", f"{float(used):.0f} MB"])


def many_clusters(_: list[str]) -> None:
    rows, found = distinct_rows("china", MILLION), {}
    own = seconds(lambda seed: found.update(own=ours(rows, 256, seed)), 1)
    peer = seconds(lambda seed: found.update(peer=ordinary(rows, 256, 10, seed)), 1)
    cost = found["own"].inertia_ / found["peer"].inertia_
    print(f"k = 256 on china: {own:.1f} s, cost {cost:.3f}; KMeans(n_init=10) {against(peer, own)}")


def start_up(_: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "rows.csv")
        np.savetxt(table, distinct_rows("china", 2000), delimiter=",", header="r,g,b", comments="")

        def run(*arguments: object) -> Callable[[int], object]:
            command = [sys.executable, "-m", "samecluster", *map(str, arguments)]
            # The kernel cache starts empty. Bytecode is kept, as it is in an installed package.
            env = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONDONTWRITEBYTECODE": ""}
            return lambda _: subprocess.run(command, env=env, capture_output=True, check=True)

        fit = run("fit", table, "-k", 5, "-o", Path(folder, "model.json"))
        print_header("`--help`", "First `fit` of 2,000 rows", "Later `fit`")
        print_row(f"{seconds(*job):.2f} s" for job in ((run("--help"), 5), (fit, 1), (fit, 9)))


PARTS = {"fits": fits, "growth": growth, "many-clusters": many_clusters, "start-up": start_up}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--cases", nargs="+", choices=SPEED_CASES, default=SPEED_CASES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ReplicabilityWarning)
    for part in arguments.parts:
        PARTS[part](arguments.cases)
        print()


if __name__ == "__main__":
    main()
