"""How long DuckDB takes over the exported SQL of wide models: python -m benchmarks.sql."""

import time
import warnings

import duckdb
import numpy as np
import pandas as pd

from samecluster import ReplicableKMeans

ROWS = 1_000
TRIALS = 3


def main():
    warnings.simplefilter("ignore")
    database = duckdb.connect(config={"threads": 1})
    print("| Columns | k | CPU seconds | Ids equal to `predict`'s |\n|---|---|---|---|")
    for width, k in [(900, 3), (900, 20)]:
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, width))).add_prefix("c")
        model = ReplicableKMeans(k, n_init=1).fit(table[:100])
        database.register("points", table)
        seconds = []
        for _ in range(TRIALS):
            start = time.process_time()
            found = database.sql(f"SELECT {model.to_sql('duckdb')} AS id FROM points").fetchnumpy()
            seconds.append(time.process_time() - start)
        equal = np.mean(found["id"] == model.predict(table))
        print(f"| {width} | {k} | {np.median(seconds):.1f} | {equal:.0%} |")


if __name__ == "__main__":
    main()
