"""Estimators on a real cluster of two worker processes."""

import os
import signal
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import samecluster
from samecluster import InputError, ReplicableKMeans, ReplicableKMedians

ESTIMATORS = {
    "default": lambda: ReplicableKMeans(3),
    "direct": lambda: ReplicableKMeans(3, method="direct"),
    "coreset": lambda: ReplicableKMeans(3, method="coreset"),
    "kcenters": lambda: samecluster.ReplicableKCenters(3),
    "scaled and projected": lambda: ReplicableKMedians(3, scale="std", n_components=2),
}


def filtered_frame(rows):
    """Shuffled rows among others that a filter removes, which leaves two partitions empty."""
    shuffled = np.random.default_rng(1).permutation(rows)
    table = dd.from_pandas(pd.DataFrame(np.vstack([-rows, shuffled]), columns=list("abc")), 4)
    return table[table["a"] > 0]


PARTITIONINGS = {
    "one block": lambda rows: da.from_array(rows, -1),
    "uneven": lambda rows: da.from_array(rows, ((0, 1, 999, 0, 0, 17, 983, 3000, 1000, 0), 3)),
    "filtered frame": filtered_frame,
}


@pytest.mark.parametrize("partitioning", PARTITIONINGS)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_partitioning_gives_the_in_memory_fingerprint(
    client, gathered, rows, name, partitioning
):
    expected = ESTIMATORS[name]().fit(rows)
    fitted = ESTIMATORS[name]().fit(PARTITIONINGS[partitioning](rows).persist())
    assert gathered, "the passes did not run on the cluster"
    assert fitted.fingerprint_ == expected.fingerprint_
    # Unrounded values show a difference that rounding would hide.
    np.testing.assert_array_equal(fitted.cluster_means_, expected.cluster_means_)


@pytest.mark.parametrize(
    ("name", "share"), [("direct", 16), ("coreset", 16), ("default", 8), ("kcenters", 8)]
)
def test_only_small_states_reach_the_client_and_labels_stay_lazy(client, gathered, name, share):
    """A default fit also gathers a subsample, whose size has a fixed limit."""
    X = da.random.default_rng(0).normal(size=(4_000_000, 1), chunks=(2_000_000, 1)).persist()
    fitted = ESTIMATORS[name]().fit(X)
    results = fitted.labels_, fitted.predict(X), fitted.transform(X)
    assert fitted.score(X) < 0
    assert all(isinstance(result, da.Array) for result in results)
    assert 0 < max(gathered) < X.nbytes / share  # a partition's labels would be X.nbytes / 4
    labels = fitted.labels_.compute()
    assert max(gathered) >= X.nbytes / 4  # so the measure does see rows when they come
    np.testing.assert_array_equal(labels[-999:], fitted.predict(X[-999:].compute()))


def test_an_input_error_on_a_worker_arrives_as_itself(client, rows):
    spoiled = rows.copy()
    spoiled[4321, 2] = np.nan
    with pytest.raises(InputError, match="NaN in the column at index 2") as caught:
        ReplicableKMeans(3).fit(da.from_array(spoiled, (1000, 3)))
    assert caught.type is InputError


def die_on_third_read(folder, block, block_id=None):
    """Kill this worker as it reads the last block in the third pass, with sums in its memory."""
    if block_id[0] == 5:
        with (folder / "reads").open("a") as log:
            log.write(f"{os.getpid()}\n")
        if len((folder / "reads").read_text().split()) == 3:
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    return block


@pytest.mark.parametrize("name", ["direct", "coreset"])
def test_a_worker_killed_mid_fit_changes_nothing(client, rows, tmp_path, name):
    before = set(client.run(os.getpid).values())
    X = da.from_array(rows, (1000, 3))
    X = X.map_blocks(partial(die_on_third_read, tmp_path), meta=np.empty((0, 0)))
    fitted, expected = ESTIMATORS[name]().fit(X), ESTIMATORS[name]().fit(rows)

    readers = [int(pid) for pid in (tmp_path / "reads").read_text().split()]
    assert readers[2] in before
    assert readers[2] not in readers[3:]
    client.wait_for_workers(2, timeout=120)
    assert readers[2] not in client.run(os.getpid).values()
    assert fitted.fingerprint_ == expected.fingerprint_
    np.testing.assert_array_equal(fitted.cluster_sizes_, expected.cluster_sizes_)
    np.testing.assert_array_equal(fitted.cluster_means_, expected.cluster_means_)
