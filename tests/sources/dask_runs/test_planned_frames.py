"""Dask plans each expression apart, and may divide or order the same rows differently."""

import numpy as np
import pandas as pd
import pytest

from samecluster import ReplicableKMeans

dd = pytest.importorskip("dask.dataframe")

STEPS = {
    "plain": lambda frame: frame,
    "filter": lambda frame: frame[frame.z > -1],
    "set_index": lambda frame: frame.set_index("k"),
    "sort_values": lambda frame: frame.sort_values("k"),
    "merge": lambda frame: frame.merge(frame[["k", "z"]], on="k"),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("parts")
    table = pd.DataFrame(random.normal(size=(1200, 9)), columns=list("abzcdefgh"))
    table = table.assign(k=random.integers(400, size=1200), w=1 + 9 * (table.a > 0))
    for part in range(12):
        table[100 * part : 100 * part + 100].to_parquet(folder / f"{part:02}.parquet")
    return table, folder


@pytest.mark.parametrize("step", STEPS)
def test_weights_stay_with_their_rows(files, step):
    table, frame = STEPS[step](files[0]), STEPS[step](dd.read_parquet(files[1]))
    expected = ReplicableKMeans(2).fit(table[["a", "b"]], sample_weight=table.w)
    found = ReplicableKMeans(2).fit(frame[["a", "b"]], sample_weight=frame.w)
    assert found.fingerprint_ == expected.fingerprint_
    np.testing.assert_array_equal(found.cluster_means_, expected.cluster_means_)


@pytest.mark.parametrize("step", ["filter", "sort_values"])
def test_labels_stay_with_their_rows(files, step):
    model = ReplicableKMeans(2).fit(files[0][["a", "b"]])
    frame = STEPS[step](dd.read_parquet(files[1]))

    def labelled(part):
        return part.assign(cluster=model.predict(part) if len(part) else np.int32(0))

    held = frame.persist()
    for lazy in (
        frame.map_partitions(labelled, meta=labelled(frame.head(0))),
        held.assign(cluster=model.predict(held)),
    ):
        result = lazy.compute()
        assert len(result) == len(STEPS[step](files[0]))
        np.testing.assert_array_equal(result.cluster, model.predict(result))
