"""Dask arrays and data frames in every shape, on Dask's local schedulers."""

import pickle
import subprocess
import sys
from decimal import Decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from samecluster import InputError, ReplicableKMeans
from samecluster.inputs.opening import open_rows
from samecluster.sources.base import chunk_rows
from samecluster.sources.dask.source import FAN_IN

NAMES = ["a", "b", "c"]


def fit(X, sample_weight=None):
    return ReplicableKMeans(3).fit(X, sample_weight=sample_weight)


def frame(rows, n_partitions=3):
    return dd.from_pandas(pd.DataFrame(rows, columns=NAMES), n_partitions)


def of_unknown_length(array):
    unknown = (np.nan,) * array.numblocks[0]
    return array.map_blocks(np.copy, chunks=(unknown, *array.chunks[1:]))


@pytest.fixture(scope="module")
def model(rows):
    return fit(pd.DataFrame(rows, columns=NAMES))


FORMS = {
    "one block": lambda rows: da.from_array(rows, -1),
    "empty blocks": lambda rows: da.from_array(rows, ((0, 1, 0, 5999, 0), 3)),
    "column chunks": lambda rows: da.from_array(rows, ((2500, 0, 3500), (1, 2))),
    "unknown lengths": lambda rows: of_unknown_length(da.from_array(rows, (2500, 2))),
    "fortran order": lambda rows: da.from_array(np.asfortranarray(rows), (2500, 3)),
    "objects": lambda rows: da.from_array(rows.astype(object), (2500, 3)),
    "sparse blocks": lambda rows: da.from_array(rows, (2500, 3)).map_blocks(sparse.coo_matrix),
    "frame": frame,
    "nullable": lambda rows: frame(rows).astype("Float64"),
    "arrow": lambda rows: frame(rows).astype("float64[pyarrow]"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_in_memory_model_and_labels(rows, model, form):
    lazy = fit(FORMS[form](rows))
    assert lazy.fingerprint_ == model.fingerprint_
    assert lazy.inertia_ == model.inertia_
    np.testing.assert_array_equal(lazy.labels_.compute(), model.labels_, strict=True)


def test_mixed_column_types_are_read_as_in_memory(rows):
    table = pd.DataFrame(
        {
            "whole": pd.array(rows[:, 0].round(), "Int64"),
            "single": rows[:, 1].astype(np.float32),
            "flag": pd.array(rows[:, 2] > 1e6, "bool[pyarrow]"),
            "decimal": [Decimal(f"{value:.2f}") for value in rows[:, 2]],
        }
    )
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_pandas(table, 4)
    assert fit(lazy).fingerprint_ == fit(table.astype(float)).fingerprint_


WEIGHTS = {
    "numpy": lambda weights: weights,
    "other chunks": lambda weights: da.from_array(weights, ((7, 0, 5993),)),
    "unknown lengths": lambda weights: of_unknown_length(da.from_array(weights, 1700)),
    "series": lambda weights: dd.from_pandas(pd.Series(weights, dtype="Float64"), 4),
}


@pytest.mark.parametrize("form", ["empty blocks", "frame"])
@pytest.mark.parametrize("kind", WEIGHTS)
def test_weights_follow_their_rows_however_each_is_cut(rows, form, kind):
    weights = np.random.default_rng(0).integers(0, 9, len(rows)) / 4
    lazy, expected = fit(FORMS[form](rows), WEIGHTS[kind](weights)), fit(rows, weights)
    assert lazy.fingerprint_ == expected.fingerprint_
    np.testing.assert_array_equal(lazy.cluster_sizes_, expected.cluster_sizes_)


def test_a_frame_is_matched_by_name_and_nothing_runs_until_asked(rows, model):
    seen = []

    def watched(partition):
        seen.append(len(partition))
        return partition

    table = frame(rows).assign(note="text")[["c", "note", "a", "b"]].rename(columns={"a": " A"})
    table = table.map_partitions(watched, meta=table._meta)
    labels, distances = model.predict(table), model.transform(table)
    assert not seen
    np.testing.assert_array_equal(labels.compute(scheduler="sync"), model.labels_)
    np.testing.assert_array_equal(distances.compute(), model.transform(rows))
    np.testing.assert_array_equal(table.assign(cluster=labels).compute()["cluster"], model.labels_)
    assert model.score(table) == pytest.approx(model.score(rows), rel=1e-12)
    assert list(fit(frame(rows)).feature_names_in_) == NAMES
    with pytest.raises(InputError, match="Missing columns: 'b'"):
        model.predict(table.drop(columns="b"))


class Collect:
    """A kernel that describes its chunks, and whose merge spoils both arguments."""

    def start(self):
        return []

    def add(self, state, chunk):
        return [*state, (len(chunk.rows), chunk.rows.dtype, chunk.rows.flags.c_contiguous)]

    def merge(self, left, right):
        left.extend(right)
        right.clear()
        return left


def test_a_partition_reaches_the_kernel_in_contiguous_float_chunks():
    size = chunk_rows(2)
    with open_rows(da.ones((2, 2 * size + 5), np.int8, chunks=-1).T) as opened:
        chunks = opened.source.reduce(Collect())
    third = -(-(2 * size + 5) // 3)  # chunks are of even length
    assert chunks == [
        (length, np.float64, True) for length in (third, third, 2 * size + 5 - 2 * third)
    ]


def test_running_every_task_twice_counts_nothing_twice():
    n_blocks = FAN_IN**2 + 3  # three levels of merges
    with open_rows(da.ones((n_blocks, 1), chunks=1)) as opened:
        graph = opened.source.graph(Collect())
    results = {}
    for key, task in graph.dask.layers[graph.__dask_layers__()[0]].items():
        assert len(task.dependencies) <= FAN_IN
        values = {name: results.get(name, np.ones((1, 1))) for name in task.dependencies}
        task(values)
        results[key] = task(values)
    assert len(pickle.loads(results[graph.key])) == n_blocks


ONES = da.ones((8, 2), chunks=(3, 2))
TABLE = dd.from_pandas(pd.DataFrame({"x": pd.array([1, 2, None, 4], "Int64")}), 2)


@pytest.mark.parametrize(
    ("X", "weights", "message"),
    [
        (ONES[:, 0], None, r"shape \(rows, columns\)"),
        (TABLE["x"], None, "to_frame"),
        (dask.delayed(np.ones)((8, 2)), None, "Dask array or data frame"),
        (ONES[:0], None, "no rows"),
        (TABLE[TABLE["x"] > 9], None, "no rows"),
        (TABLE[TABLE["x"] > 9], [], "no rows"),
        (ONES[:, :0], None, "no columns"),
        (ONES[:, ONES[0] > 0], None, "unknown number of columns"),
        (ONES * 1j, None, "complex"),
        (TABLE.assign(when=pd.Timestamp(0)), None, "column 'when'"),
        (TABLE.assign(name="x").astype({"name": "string"}), None, "column 'name'"),
        (TABLE, None, "NaN"),
        (da.ma.masked_equal(ONES, 1), None, "masked"),
        (ONES.map_blocks(lambda block: block[:, :1]), None, r"a partition has shape \(\d, 1\)"),
        (ONES.map_blocks(lambda block: block[:1]), np.ones(8), "has 1 rows, but its sample_weight"),
        (ONES, np.ones(7), "X has 8 rows"),
        (ONES, da.ones(9), "X has 8 rows"),
        (ONES, ONES, "one column"),
        (ONES, -da.ones(8), "negative"),
    ],
)
def test_bad_input_is_named(X, weights, message):
    with pytest.raises(InputError, match=message):
        fit(X, weights)


def test_other_input_does_not_import_dask():
    code = (
        "import sys; import samecluster.cli; from samecluster.inputs.opening import open_rows\n"
        "with open_rows([[1.0], [2.0]]): print({'dask', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
