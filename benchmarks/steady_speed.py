"""The steady method's time and memory, beside faiss and scikit-learn in the same run.

Run it with nothing else on the machine.
"""

import argparse
import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.reporting import print_header, print_row
from benchmarks.speed import against, distinct_rows, ordinary, seconds, with_faiss
from benchmarks.steady import steady
from benchmarks.wide import alone
from benchmarks.wide_data import embeddings, images, tf_idf, variance

CASES = {
    "images": (images, 10),
    "images-100": (images, 100),
    "embeddings-100": (embeddings, 100),
    "embeddings-512": (embeddings, 512),
    "tf-idf": (tf_idf, 10),
    "flights": (partial(distinct_rows, "flights", 1_000_000), 5),
}


def fitted(rows: Any, k: int, seed: int) -> Any:
    return steady(k, seed).fit(rows)


def time_case(name: str, repeats: int) -> None:
    rows, k = CASES[name][0](), CASES[name][1]
    model = fitted(rows, k, 0)  # loads the kernels
    own = seconds(partial(fitted, rows, k), repeats)
    peer = "" if sparse.issparse(rows) else seconds(partial(with_faiss, rows, k), repeats)
    fits = []
    once = seconds(lambda seed: fits.append(ordinary(rows, k, 1, seed)), 9 if peer == "" else 1)
    # In turns, so that a slow spell of the machine falls on both.
    turns = [
        [seconds(lambda _, m=m: m.predict(rows), 1) for m in (model, fits[0])] for _ in range(15)
    ]
    predict, theirs = np.median(turns, axis=0)
    whole = variance(rows)
    gain = (whole - model.inertia_) / (whole - fits[0].inertia_)
    print_row(
        [
            *(name, k, f"{own:.2f} s", peer and against(peer, own), against(once, own)),
            *(f"{predict / theirs:.2f}×", f"{gain:.2f}"),
        ]
    )


def print_growth() -> None:
    rows = np.tile(embeddings(), (10, 1))
    rows += 0.005 * np.random.default_rng(0).standard_normal(rows.shape, np.float32)
    print_header("Embeddings, k = 100", "`fit`", "Memory")
    for part in (rows[:40_000], rows):
        used = alone(part, 100, "steady")[1]
        print_row(
            [f"{len(part):,}", f"{seconds(partial(fitted, part, 100), 3):.2f} s", f"{used:.0f} MB"]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-growth", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header("Case", "k", "`fit`", "faiss", "`KMeans()`", "`predict`, over theirs", "Gain kept")
    for name in arguments.cases:
        time_case(name, arguments.repeats)
    if not arguments.no_growth:
        print()
        print_growth()


if __name__ == "__main__":
    main()
