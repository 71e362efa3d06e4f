"""Run the scikit-learn face and the file readers, which `selftest` does not load."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from samecluster import ReplicableKMeans
from samecluster.cli.goldens import GOLDENS, check

golden = GOLDENS[0]
rows = golden.sample()[0]
table = pa.table({"x": rows[:, 0], "y": rows[:, 1]})
with tempfile.TemporaryDirectory() as folder:
    pyarrow.csv.write_csv(table, text := Path(folder, "rows.csv"))
    pyarrow.parquet.write_table(table, binary := Path(folder, "rows.parquet"))
    settings = {"random_state": 1, "rho": 1, "protocol": 1}
    fits = [ReplicableKMeans(3, **settings).fit(data) for data in (rows, text, binary)]
expected = check(golden).expected
for fit in fits:
    assert fit.fingerprint_ == expected
    np.testing.assert_array_equal(fit.predict(rows), fit.labels_)
print("The estimator gives the golden fingerprint from an array, a CSV file and a Parquet file.")
