"""Protocol 2 on tables: exact scales, signs, a mixed table with blanks, and many clusters."""

import argparse
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from benchmarks.cases import CASES, MAIN, reference_cost
from benchmarks.populations import package_file, standardised
from benchmarks.replication import FIRST_SEED
from benchmarks.reporting import mean_with_interval, print_header, print_row, rate_with_interval
from samecluster import ReplicableKMeans, confirm
from samecluster.arrays import Floats, Labels

direct = partial(ReplicableKMeans, method="direct", rho=1)
MIXED = {
    "scale": "std",
    "transforms": {"carat": "log", "price": "log"},
    "categorical": ["cut", "color"],
    "missing": "impute",
}


def cost_of(rows: Floats, centers: Floats, labels: Labels) -> float:
    return float(np.square(rows - centers[labels]).sum())


def scales(seeds: range) -> None:
    print_header("Table", "Fits", "Cost", "Fits with a negative centre")
    for name in ("four diamonds columns, std", "txhousing, std", "raw flights, std"):
        rows, k = CASES[name].rows, CASES[name].k
        exact, costs, negative = standardised(rows), [], 0
        best = reference_cost(exact, k)
        for seed in seeds:
            model = direct(k, scale="std", random_state=seed).fit(rows)
            centers = (model.cluster_centers_ - rows.mean(axis=0)) / rows.std(axis=0)
            costs.append(cost_of(exact, centers, model.labels_) / best)
            negative += (model.cluster_centers_[:, rows.min(axis=0) >= 0] < 0).any()
        print_row([name.removesuffix(", std"), len(seeds), mean_with_interval(costs), negative])


def mixed(seeds: range) -> None:
    numbers = ["carat", "price", "depth", "table"]
    table = pd.read_csv(package_file("plotnine", "data/diamonds.csv"))[[*numbers, "cut", "color"]]
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.05)
    logged = make_pipeline(FunctionTransformer(np.log), SimpleImputer(), StandardScaler())
    encoder = OneHotEncoder(sparse_output=False)
    pipeline = make_column_transformer(
        (logged, numbers[:2]),
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers[2:]),
        (encoder, ["cut", "color"]),
    )
    exact = pipeline.fit_transform(table)
    known = pipeline.transformers_[2][1].get_feature_names_out()
    shares = [name.replace("_nan", "_(blank)").replace("_", "=", 1) for name in known]
    best, costs, outcomes = reference_cost(exact, 5), [], []
    for seed in seeds:
        shuffled = table.sample(frac=1, random_state=seed)
        model = direct(5, random_state=seed, **MIXED).fit(shuffled[::2])
        own = pd.DataFrame(model.cluster_centers_, columns=model.center_names_)
        in_space = pipeline.transform(own[numbers].assign(cut="Ideal", color="G"))[:, :4]
        costs.append(
            cost_of(exact, np.hstack([in_space, own[shares]]), model.predict(table)) / best
        )
        outcomes.append(confirm(model.claim(), shuffled[1::2]))
    print_header("Pairs", "Cost", "Plain match", "Confirmed", "Not confirmed")
    counts = (
        sum(each.rank == 1 for each in outcomes),
        sum(each.confirmed for each in outcomes),
        sum(each.verdict == "not confirmed" for each in outcomes),
    )
    rates = (rate_with_interval(count, len(seeds)) for count in counts)
    print_row([len(seeds), mean_with_interval(costs), *rates])


def many(seeds: range) -> None:
    print_header("Case", "Fits", "Cost", "`KMeans(n_init=10)`")
    truth, rng = 4.25 * np.indices((10, 10)).reshape(2, -1).T, np.random.default_rng(0)
    grid = np.repeat(truth, 300, axis=0) + rng.normal(size=(30_000, 2))
    one_hot = np.eye(100)[rng.integers(100, size=5000)]
    for name, rows, k in (("10 × 10 grid", grid, 100), ("one-hot", one_hot, 90)):
        peer = reference_cost(rows, k)
        best = KMeans(k, init=truth, n_init=1).fit(rows).inertia_ if rows is grid else peer
        costs = [direct(k, random_state=seed).fit(rows).inertia_ / best for seed in seeds]
        print_row([name, len(seeds), mean_with_interval(costs), f"{peer / best:.3f}"])


def unrounded(seeds: range) -> None:
    print_header("Case", "Fits", "Cost at ε = 0")
    for name, case in list(MAIN.items())[:8]:
        best = reference_cost(case.rows, case.k)
        fits = (direct(case.k, epsilon=0, random_state=seed).fit(case.rows) for seed in seeds)
        print_row([name, len(seeds), mean_with_interval([fit.inertia_ / best for fit in fits])])


PARTS = {"scales": scales, "mixed": mixed, "many": many, "unrounded": unrounded}


def run_parts(parts: Mapping[str, Callable[[range], None]], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](range(arguments.first_seed, arguments.first_seed + arguments.seeds))
        print()


if __name__ == "__main__":
    run_parts(PARTS, __doc__)
