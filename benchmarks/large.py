"""Wall time and peak memory of a fit to Parquet files that are never loaded whole.

Run `python -m benchmarks.large`. The default size needs about 3.3 GB of disk. Linux and macOS only.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

N_COLUMNS = 4
N_CLUSTERS = 8
GROUP_ROWS = 1_000_000
FILE_ROWS = 10 * GROUP_ROWS

FIT_ESTIMATOR = """
import json, sys
from samecluster import ReplicableKMeans
model = ReplicableKMeans(int(sys.argv[2]), method="direct").fit(sys.argv[1])
print(json.dumps({"fingerprint": model.fingerprint_, "n_rows": len(model.labels_)}))
"""
DIRECT = ["--method", "direct"]


def write_mixture(folder: Path, n_rows: int) -> None:
    """Draw from a Gaussian mixture, one row group at a time."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    centers = random.normal(scale=4, size=(N_COLUMNS, N_CLUSTERS))
    schema = pa.schema([(f"x{column}", pa.float64()) for column in range(N_COLUMNS)])
    folder.mkdir()
    for first in range(0, n_rows, FILE_ROWS):
        path, stop = folder / f"part-{first // FILE_ROWS}.parquet", min(first + FILE_ROWS, n_rows)
        with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
            for start in range(first, stop, GROUP_ROWS):
                size = min(GROUP_ROWS, stop - start)
                columns = random.normal(centers[:, random.integers(N_CLUSTERS, size=size)])
                writer.write_table(pa.table(list(columns), schema=schema))


def write_in_subprocess(folder: Path, n_rows: int) -> None:
    # A child's peak memory starts from its parent's, so this process has to stay small.
    writer = multiprocessing.Process(target=write_mixture, args=(folder, n_rows))
    writer.start()
    writer.join()
    if writer.exitcode:
        sys.exit(f"Could not write {folder}.")


def measure(command: list[str]) -> tuple[dict, float, int]:
    """The command's JSON output, wall seconds and peak resident bytes, by the kernel's count."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return json.loads(output), seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def commands(data: Path) -> dict[str, list[str]]:
    path, k = str(data), str(N_CLUSTERS)
    return {
        "`samecluster fit`": [
            sys.executable,
            "-m",
            "samecluster",
            "fit",
            path,
            "-k",
            k,
            *DIRECT,
            "--json",
        ],
        "`ReplicableKMeans.fit`, with `labels_`": [sys.executable, "-c", FIT_ESTIMATOR, path, k],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--folder", help="Where to write the data. Default: TMPDIR.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        small, data = Path(folder, "small"), Path(folder, "data")
        write_in_subprocess(small, GROUP_ROWS)
        measure(next(iter(commands(small).values())))  # compiles the kernels, if that is still due
        write_in_subprocess(data, arguments.rows)
        size = sum(file.stat().st_size for file in data.iterdir())
        print(
            f"{arguments.rows:,} rows × {N_COLUMNS} columns, {size / 1e6:,.0f} MB of Parquet, "
            f"k = {N_CLUSTERS}, {os.cpu_count()} cores.\n"
        )
        print("| Run | Rows | Wall time | Peak memory | Fingerprint |\n|---|---|---|---|---|")
        for name, command in commands(data).items():
            result, seconds, peak = measure(command)
            print(
                f"| {name} | {result['n_rows']:,} | {seconds:.1f} s | {peak / 1e6:.0f} MB "
                f"| {result['fingerprint'][:12]} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
