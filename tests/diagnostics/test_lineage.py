"""Starting from a model, renumbering one, and what it records of its rows."""

import json
import pickle
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer

from samecluster import InputError, ReplicableKCenters, ReplicableKMeans, load
from samecluster.tables import ReadOptions, open_table

FORMAT_2 = Path(__file__).parents[1] / "fixtures" / "format-2.json"


@pytest.fixture
def frame(blobs):
    return pd.DataFrame(blobs(600, 1), columns=["x", "y"])


@pytest.mark.parametrize("method", ["direct", "steady"])
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_cluster_j_grows_from_centre_j(blobs, method, order):
    fit = ReplicableKMeans(3, method=method, init=blobs.centers[order] + 1, rho=1).fit(
        blobs(600, 1)
    )
    assert fit.predict(blobs.centers[order]).tolist() == [0, 1, 2]


def test_every_form_of_a_start_gives_one_model(model, frame, run):
    centers = pd.DataFrame(model.cluster_centers_, columns=["x", "y"])
    centers.to_csv("centres.csv", index=False)
    starts = model, "model.json", Path("model.json"), centers, "centres.csv"
    swapped = frame[["y", "x"]].assign(other=1.0)
    fits = [ReplicableKMeans(3, init=start, rho=1).fit(swapped) for start in starts[:3]]
    fits += [ReplicableKMeans(3, init=start, rho=1).fit(frame) for start in starts[3:]]
    fits.append(ReplicableKMeans(3, init=centers.to_numpy().tolist(), rho=1).fit(frame))
    swapped.to_csv("rows.csv", index=False)
    shown = json.loads(run("fit rows.csv --init model.json --json").stdout)
    assert {fit.fingerprint_ for fit in fits} == {shown["fingerprint"]}
    assert [len(fit.ancestors_) for fit in fits] == [1, 1, 1, 0, 0, 0]
    assert shown["ancestors"] == [model.fingerprint_]


def test_a_table_of_centres_leaves_the_columns_in_the_order_of_the_data(blobs, frame, run):
    def fingerprint(start, rows):
        return ReplicableKMeans(3, init=start, scale=[1, 2], rho=1).fit(rows).fingerprint_

    expected = fingerprint(blobs.centers, frame)
    swapped = pd.DataFrame(blobs.centers[:, ::-1], columns=["y", "x"])
    swapped.to_csv("centres.csv", index=False)
    wider = frame.assign(other=1.0)
    wider.to_csv("rows.csv", index=False)
    with open_table("rows.csv", ReadOptions(columns=["x", "y"])) as table:
        holders = wider, dd.from_pandas(wider, npartitions=2), "rows.csv", table
        assert {fingerprint(swapped, rows) for rows in holders} == {expected}
    for flags in ("", "--columns x,y"):
        shown = json.loads(
            run(f"fit rows.csv --init centres.csv --scale 1,2 --json {flags}").stdout
        )
        assert (shown["columns"], shown["fingerprint"]) == (["x", "y"], expected)


def test_scikit_learns_names_mean_the_own_start(frame):
    fits = (ReplicableKMeans(3, init=x, rho=1).fit(frame) for x in (None, "k-means++", "random"))
    assert len({fit.fingerprint_ for fit in fits}) == 1


def test_a_model_in_init_survives_cloning_and_saving(model, frame, tmp_path):
    warm = ReplicableKMeans(3, init=model, rho=1)
    assert warm.get_params()["init"] is model
    copies = clone(warm), pickle.loads(pickle.dumps(warm))
    assert {each.fit(frame).fingerprint_ for each in copies} == {warm.fit(frame).fingerprint_}
    warm.save(tmp_path / "warm.json")
    again = clone(load(tmp_path / "warm.json")).fit(frame)
    assert again.ancestors_ == (model.fingerprint_, warm.fingerprint_)
    np.testing.assert_array_equal(again.labels_, warm.labels_)


def test_a_model_brings_its_preparation(frame):
    table = frame.assign(plan=["a", "b"] * 300)
    first = ReplicableKMeans(3, scale="std", categorical="auto", transforms="asinh", rho=1).fit(
        table
    )
    later = table.assign(x=table.x * 1.5, plan="a")
    for same in ({}, {"scale": "std", "categorical": ["plan"], "transforms": "asinh"}):
        second = ReplicableKMeans(3, init=first, rho=1, **same).fit(later)
        assert second.scale_.tolist() == first.scale_.tolist()
        assert second.center_names_ == first.center_names_
    for other in ({"scale": [1, 2, 1]}, {"transforms": "sqrt"}, {"metric": "cosine"}):
        with pytest.raises(InputError, match="contradicts"):
            ReplicableKMeans(3, init=first, **other).fit(later)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"init": np.zeros((4, 2))}, "4 centres, but n_clusters is 3"),
        ({"init": np.zeros((3, 5))}, "init is expecting 5"),
        ({"init": np.zeros(3)}, "init must be"),
        ({"init": np.full((3, 2), np.nan)}, "init must be.*NaN"),
        ({"init": "kmeans++"}, "init must be"),
        ({"init": KMeans(3)}, "no cluster_centers_"),
        ({"init": ReplicableKMeans(3)}, "no cluster_centers_"),
        ({"init": pd.DataFrame(np.eye(3, 2), columns=["x", "z"])}, "Missing columns: 'z'"),
        ({"init": np.eye(3, 2), "categorical": ["x"]}, "must be a model"),
        ({"init": np.eye(3, 2), "protocol": 2}, "protocol=3"),
    ],
)
def test_a_wrong_start_is_refused_by_cause(frame, parameters, cause):
    with pytest.raises(InputError, match=cause):
        ReplicableKMeans(3, **parameters).fit(frame)


def test_reordering_moves_all_that_belongs_to_a_cluster(blobs):
    rows = blobs(900, 1, shares=[0.2, 0.5, 0.3])
    rows[rows[:, 1] > 6] *= [3, 1]
    fit = ReplicableKMeans(3, rho=1).fit(rows).set_cluster_names(["a", "b", "c"])
    before = fit.labels_.copy()
    new = fit.reordered([1, 2, 0])
    np.testing.assert_array_equal(fit.labels_, before)
    np.testing.assert_array_equal(new.labels_, (before + 2) % 3)
    np.testing.assert_array_equal(new.predict(rows), new.labels_)
    np.testing.assert_array_equal(new.predict_names(rows), fit.predict_names(rows))
    np.testing.assert_array_equal(new.is_far(1.3 * rows), fit.is_far(1.3 * rows))
    assert new.ancestors_ == (fit.fingerprint_,)
    assert np.all(np.diff(new.reordered("size").cluster_sizes_) < 0)
    assert new.reordered(fit).fingerprint_ == fit.fingerprint_
    for wrong in ([0, 1], [0, 1, 1], [0.0, 1.0, 2.0], "largest", None):
        with pytest.raises(InputError, match="order must be"):
            fit.reordered(wrong)


def test_lining_up_goes_by_column_name_and_puts_extra_clusters_last(model, blobs):
    centers = np.vstack([blobs.centers, [-20, 30]])
    rows = pd.DataFrame(blobs(900, 1, centers), columns=["x", "y"])[["y", "x"]]
    lined = ReplicableKMeans(4, rho=1).fit(rows).reordered(model)
    assert lined.predict(centers[:, ::-1]).tolist() == [*model.predict(blobs.centers), 3]
    with pytest.raises(InputError, match="other columns"):
        ReplicableKMeans(3, rho=1).fit(rows.rename(columns={"x": "z"})).reordered(model)


def test_the_name_command_renumbers_before_it_names(model, run):
    assert run("name model.json big middle small --order size -o sized.json").exit_code == 0
    assert load("sized.json").fingerprint_ == model.reordered("size").fingerprint_
    assert load("sized.json").cluster_names_ == ("big", "middle", "small")
    run("name sized.json --order 2,0,1")
    assert load("sized.json").cluster_names_ == ("small", "big", "middle")
    run("name sized.json --order model.json")
    assert load("sized.json").fingerprint_ == model.fingerprint_
    assert run("name model.json").exit_code == 2


def test_names_in_a_set_are_refused(model):
    with pytest.raises(InputError, match="no order"):
        model.set_cluster_names({"x", "y", "z"})


@pytest.mark.parametrize("kind", [ReplicableKMeans, ReplicableKCenters])
def test_far_is_measured_in_each_clusters_own_radius(kind):
    def draw(seed):
        noise = np.random.default_rng(seed).normal(size=(2, 1500, 2))
        return np.vstack([noise[0], 4 * noise[1] + [60, 0]])

    fit = kind(2, epsilon=0.001, rho=1).fit(draw(0))
    assert fit.is_far([[0, 8], [60, 8], [60, 25]]).tolist() == [True, False, True]
    assert 0.001 < fit.is_far(draw(1)).mean() < 0.012


def test_few_wide_rows_do_not_make_new_ones_far():
    old, new = np.split(np.random.default_rng(0).normal(size=(600, 400)), [60])
    assert ReplicableKMeans(6, epsilon=0, rho=1).fit(old).is_far(new).mean() < 0.05


def test_a_common_row_does_not_make_the_others_far():
    rows = np.random.default_rng(0).normal(size=(4000, 2))
    for place in range(3):
        weights = np.where(np.arange(4000) == place, 100_000, 1)
        assert (
            ReplicableKMeans(1, rho=1).fit(rows, sample_weight=weights).is_far(rows).mean() < 0.02
        )


def test_predict_writes_distances_and_far_rows(model, run):
    rows = pd.DataFrame({"x": [0, 50, None], "y": [0, 50, 1]})
    rows.to_csv("rows.csv", index=False)
    line = "predict model.json rows.csv --distances --missing drop"
    run(f"{line} -o out.csv")
    written = pd.read_csv("out.csv", float_precision="round_trip")
    found = json.loads(run(f"{line} --json").stdout)
    expected = model.transform(rows[:2]).min(axis=1).tolist()
    assert written.distance[:2].tolist() == found["distance"][:2] == pytest.approx(expected)
    assert found["far"] == [*written.far[:2], None] == [False, True, None]


def test_an_older_file_cannot_tell_which_rows_are_far(run):
    rows = pd.DataFrame({"spend": [1.0], "größe": ["S"], "visits": [1.0]})
    with pytest.raises(InputError, match="cannot tell"):
        load(FORMAT_2).is_far(rows)
    rows.to_csv("rows.csv", index=False)
    Path("old.json").write_bytes(FORMAT_2.read_bytes())
    result = run("predict old.json rows.csv --distances")
    assert "cannot tell" in result.stderr
    assert result.stdout.endswith(",\n")


def test_the_record_is_true_and_the_file_the_same_in_any_order(tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.exponential(size=(70_000, 3)).round(1) * (rng.random((70_000, 3)) < 0.3) + [
        0,
        0,
        1e9,
    ]
    order = rng.permutation(len(rows))
    forms = (rows, 1), (rows[order], 2), (sparse.csr_array(rows[:, :2]), 1), (rows[order, :2], 1)
    files = []
    for X, n_jobs in (*forms, (da.from_array(rows, (9_000, 3)), 1)):
        ReplicableKMeans(2, n_jobs=n_jobs, rho=1).fit(X).save(tmp_path / "model.json")
        files.append((tmp_path / "model.json").read_bytes())
    assert files[0] == files[1] == files[4] != files[2] == files[3]
    record = json.loads(files[0])["record"]
    np.testing.assert_allclose(record["means"], rows.mean(axis=0), rtol=0, atol=1e-3)
    np.testing.assert_allclose(record["deviations"], rows.std(axis=0), rtol=1e-3)
    np.testing.assert_allclose(record["kurtoses"], stats.kurtosis(rows) + 3, rtol=1e-3)


@pytest.mark.parametrize("method", ["direct", "steady"])
def test_the_file_is_the_same_whatever_the_bits_of_a_blank(method, tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(30_000, 4))
    is_blank = rng.random(rows.shape) < 0.1
    files = []
    for blank in (np.nan, -np.nan):
        model = ReplicableKMeans(3, method=method, missing="skip", rho=1)
        model.fit(np.where(is_blank, blank, rows)).save(tmp_path / "model.json")
        files.append((tmp_path / "model.json").read_bytes())
    assert files[0] == files[1]


def test_load_keeps_rho(frame, tmp_path):
    ReplicableKMeans(3, rho=1).fit(frame).save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").rho == 1


def test_columns_that_auto_leaves_out_still_count_as_features(frame, tmp_path):
    table = frame.assign(note=[f"row {i}" for i in range(600)])[["x", "note", "y"]]
    step = ReplicableKMeans(3, categorical="auto", rho=1)
    pipeline = ColumnTransformer([("clusters", step, list(table))]).set_output(transform="pandas")
    assert pipeline.fit_transform(table).shape == (600, 3)
    fit = pipeline.named_transformers_["clusters"]
    fit.save(tmp_path / "model.json")
    for each in (fit, load(tmp_path / "model.json")):
        assert (each.n_features_in_, each.feature_names_in_.tolist()) == (3, list(table))
    for X in (frame, table.to_numpy()):
        np.testing.assert_array_equal(fit.predict(X), fit.labels_)


@pytest.mark.parametrize("parameters", [{}, {"method": "steady"}, {"method": "direct", "rho": 1}])
def test_with_fewer_centres_than_clusters_the_fit_places_the_others(blobs, parameters):
    centers = np.vstack([blobs.centers, [[-9, -9], [25, 3]]])
    rows = blobs(1500, 1, centers)
    earlier = ReplicableKMeans(3, scale="std").fit(blobs(900, 0))
    for init, ids in (
        (centers[[2, 0]], [2, 0]),
        (earlier, np.argsort(earlier.predict(blobs.centers))),
    ):
        labels = ReplicableKMeans(5, init=init, **parameters).fit(rows).predict(centers)
        assert labels[ids].tolist() == list(range(len(ids)))
        assert sorted(labels) == list(range(5))
