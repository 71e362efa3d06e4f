import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import samecluster
from samecluster import InputError, ReplicableClustering, ReplicableKMeans


def test_sample_state_describes_the_rows(blobs):
    weights = np.random.default_rng(0).uniform(0, 2, len(blobs))
    fit = ReplicableKMeans(3, scale=[1, 2, 4]).fit(blobs, sample_weight=weights)
    distances = cdist(blobs / [1, 2, 4], fit.cluster_centers_ / [1, 2, 4])
    means = [np.average(blobs, 0, weights * (fit.labels_ == j)) for j in range(3)]
    np.testing.assert_allclose(fit.transform(blobs), distances)
    np.testing.assert_array_equal(fit.labels_, distances.argmin(axis=1))
    np.testing.assert_allclose(fit.cluster_sizes_, np.bincount(fit.labels_, weights))
    np.testing.assert_allclose(fit.cluster_means_, means, atol=1e-9)
    assert fit.inertia_ == pytest.approx(weights @ distances.min(axis=1) ** 2)
    assert fit.score(blobs, sample_weight=weights) == pytest.approx(-fit.inertia_)
    assert 1 == fit.rounding_cost_ < fit.rounded().rounding_cost_ < 1.2


def test_pipeline_and_grid_search(blobs):
    pipeline = make_pipeline(FunctionTransformer(np.negative), ReplicableKMeans())
    search = GridSearchCV(pipeline, {"replicablekmeans__n_clusters": [1, 3]}, cv=2).fit(blobs)
    assert search.best_estimator_[-1].fingerprint_ == ReplicableKMeans(3).fit(-blobs).fingerprint_


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_matched_by_name(blobs, library):
    frame = library.DataFrame(dict(zip("abc", blobs.T, strict=True)))
    fit = ReplicableKMeans(3).fit(frame)
    other = library.DataFrame(
        {"C ": blobs[:, 2], "name": ["x"] * 600, "a": blobs[:, 0], "b": blobs[:, 1]}
    )
    assert fit.feature_names_in_.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(fit.predict(other), fit.labels_)
    with pytest.raises(InputError, match="Missing columns: 'b'"):
        fit.predict(frame[["a", "c"]])
    assert not hasattr(fit.fit(blobs), "feature_names_in_")


def test_pandas_output(blobs):
    out = ReplicableKMeans(2).set_output(transform="pandas").fit_transform(pd.DataFrame(blobs))
    assert out.columns.tolist() == ["replicablekmeans0", "replicablekmeans1"]


def test_sparse_input_is_never_dense_as_a_whole():
    rows = sparse.random_array((60_000, 200), density=0.005, format="csr", random_state=0)
    estimator = ReplicableKMeans(3, n_components=4, n_jobs=1).fit(rows[:100])
    tracemalloc.start()
    estimator.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000 * 200 * 8 / 3


def test_a_drawn_seed_is_recorded(blobs):
    first, second = (ReplicableKMeans(3, random_state=None).fit(blobs) for _ in range(2))
    assert first.random_state is None
    assert first.seed_ != second.seed_
    assert (
        ReplicableKMeans(3, random_state=first.seed_).fit(blobs).fingerprint_ == first.fingerprint_
    )


def test_the_fingerprint_covers_settings_even_when_centres_are_equal():
    rows = np.eye(3)
    changes = [
        {},
        {"random_state": 1},
        {"epsilon": 0.1},
        {"power": 1},
        {"scale": 1},
        {"bounds": (0, 1)},
    ]
    assert len({ReplicableClustering(3, **each).fit(rows).fingerprint_ for each in changes}) == 6
    spellings = [(0, 1), [0.0, [1, 1, 1]], np.array([[-0.0] * 3, [1] * 3])]
    assert (
        len(
            {ReplicableKMeans(np.int8(3), bounds=each).fit(rows).fingerprint_ for each in spellings}
        )
        == 1
    )


def test_projection_labels_in_the_projected_space():
    rows, truth = make_blobs(500, 200, centers=4, random_state=0)
    fit = ReplicableKMeans(4, n_components="auto").fit(rows)
    assert fit.components_.shape == (24, 200)
    assert adjusted_rand_score(truth, fit.labels_) == 1
    np.testing.assert_array_equal(cdist(rows, fit.cluster_centers_).argmin(axis=1), fit.labels_)
    np.testing.assert_allclose(
        fit.cluster_means_[2], rows[fit.labels_ == 2].mean(axis=0), atol=1e-9
    )


def test_pickle_and_clone(blobs):
    fit = ReplicableKMeans(3).fit(blobs)
    assert pickle.loads(pickle.dumps(fit)).fingerprint_ == clone(fit).fit(blobs).fingerprint_


def test_every_public_name_resolves():
    assert all(getattr(samecluster, name) is not None for name in samecluster.__all__)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 2.5}, "n_clusters"),
        ({"n_clusters": True}, "n_clusters"),
        ({"n_clusters": 10**6}, "n_clusters.* 4096"),
        ({"n_clusters": 601}, "more than the number of rows"),
        ({"epsilon": -1}, "epsilon"),
        ({"epsilon": 0, "protocol": 1}, "Protocol 1 does not have epsilon=0"),
        ({"epsilon": 0, "method": "coreset"}, "epsilon=0"),
        ({"epsilon": np.nan}, "epsilon"),
        ({"epsilon": "0.1"}, "epsilon"),
        ({"power": 0.5}, "power"),
        ({"power": np.inf}, "power"),
        ({"random_state": -1}, "random_state"),
        ({"random_state": 1.5}, "random_state"),
        ({"method": "lloyd"}, "method"),
        ({"scale": "minmax"}, "scale"),
        ({"scale": [1, 0, 1]}, "scale"),
        ({"scale": [1, 2]}, "scale has 2 values"),
        ({"bounds": (1, 0)}, "bounds"),
        ({"bounds": (0, np.inf), "protocol": 1}, "open bounds"),
        ({"bounds": (np.inf, None)}, "bounds"),
        ({"bounds": 5}, "bounds"),
        ({"bounds": ([0, 0], [1, 1])}, "bounds has 2 values"),
        ({"n_components": 4}, "n_components"),
        ({"n_components": "all"}, "n_components"),
        ({"protocol": 99}, "protocol 99 is newer"),
        ({"rho": 0}, "rho"),
        ({"weight_kind": "mass"}, "weight_kind"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"oracle": print}, "oracle"),
    ],
)
def test_bad_parameters_are_named(blobs, parameters, cause):
    with pytest.raises(InputError, match=cause):
        ReplicableClustering(**parameters).fit(blobs)


ROWS = np.arange(12.0).reshape(6, 2)


@pytest.mark.parametrize(
    ("rows", "weights", "cause"),
    [
        (np.where(ROWS == 5, np.nan, ROWS), None, "NaN in the column at index 1"),
        (np.where(ROWS == 4, -np.inf, ROWS), None, "infinity in the column at index 0"),
        (np.where(ROWS == 0, np.nan, ROWS), [1, 0, 1, 1, 1, 1], "NaN"),
        (np.ma.masked_equal(ROWS, 3), None, "masked"),
        (ROWS[:0], None, "no rows"),
        (ROWS[:, :0], None, "0 feature"),
        (ROWS[0], None, "2D array"),
        (ROWS.astype("datetime64[D]"), None, "real numbers"),
        (ROWS * 1e200, None, "too large to square"),
        (ROWS * 1e-200, None, "too little to square"),
        (ROWS, [0, 0, 0, 0, 0, 2], "more than the number of rows, counting weights as copies"),
        (ROWS, [0] * 6, "zero"),
        (ROWS, [1, 1, 1, 1, 1, -1], "negative"),
        (ROWS, [1, 1, 1, 1, 1, np.nan], "sample_weight contains NaN"),
        (ROWS, [1, 1, 1, 1, 1, np.inf], "sample_weight contains infinity"),
        (ROWS, [1, 1], "sample_weight has shape"),
        (ROWS, list("abcdef"), "sample_weight must be real"),
    ],
)
def test_bad_data_is_named(rows, weights, cause):
    with pytest.raises(ValueError, match=cause):
        ReplicableKMeans(3).fit(rows, sample_weight=weights)


@pytest.mark.parametrize("bounds", [None, (0, 20)])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_predict_refuses_bad_values(bounds, value, cause):
    with pytest.raises(InputError, match=cause):
        ReplicableKMeans(2, bounds=bounds).fit(ROWS).predict([[1, 2], [value, 0]])


@pytest.mark.parametrize("weight", [1 / 600, 1e-200, 1e200])
def test_the_size_of_weights_does_not_matter(blobs, weight):
    fit = ReplicableKMeans(3).fit(blobs, sample_weight=np.full(len(blobs), weight))
    plain = ReplicableKMeans(3).fit(blobs)
    assert fit.rounded().fingerprint_ == plain.rounded().fingerprint_


def test_weights_count_as_rows_for_k():
    with pytest.warns(samecluster.DataWarning):
        fit = ReplicableKMeans(3).fit(ROWS[:2], sample_weight=[2, 1])
    assert fit.cluster_sizes_.tolist() == [2, 1, 0]


def test_a_row_of_no_weight_may_lie_anywhere(blobs):
    rows, weights = np.vstack([blobs, [1e160] * 3]), np.r_[np.ones(600), 0]
    fit = ReplicableKMeans(3).fit(rows, sample_weight=weights)
    plain = ReplicableKMeans(3).fit(blobs)
    assert fit.rounded().fingerprint_ == plain.rounded().fingerprint_


def test_empty_clusters_draw_a_warning(blobs):
    with pytest.warns(samecluster.DataWarning, match="2 of the 3 clusters hold no rows"):
        ReplicableKMeans(3).fit(blobs, sample_weight=np.r_[1e20, np.ones(599)])


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("values", [list("abcdef"), np.arange(6).astype("datetime64[ms]")])
def test_a_column_that_is_not_numeric_is_named(library, values):
    with pytest.raises(InputError, match="Column 'when'"):
        ReplicableKMeans(2).fit(library.DataFrame({"x": ROWS[:, 0], "when": values}))


def test_one_column_never_stands_for_two():
    frame = pd.DataFrame(ROWS, columns=["x", "X"])
    with pytest.raises(InputError, match="Missing columns: 'X'"):
        ReplicableKMeans(2).fit(frame).predict(frame[["x"]])


def test_labelled_values_must_follow_the_columns():
    frame, high = pd.DataFrame(ROWS, columns=["a", "b"]), pd.Series({"b": 100.0, "a": 1.0})
    for parameters in ({"scale": high}, {"bounds": (0, high)}):
        with pytest.raises(InputError, match="in the columns' order"):
            ReplicableKMeans(2, **parameters).fit(frame)
    assert ReplicableKMeans(2, scale=high[["a", "b"]]).fit(frame).scale_.tolist() == [1, 100]


def test_an_absurdly_small_rho_still_gets_advice(blobs):
    with pytest.warns(samecluster.ReplicabilityWarning, match="no epsilon"):
        ReplicableKMeans(3, method="direct", rho=1e-300).fit(blobs)


def test_centres_cannot_be_assigned(blobs):
    fit = ReplicableKMeans(3).fit(blobs)
    with pytest.raises(AttributeError, match="cannot be assigned"):
        fit.cluster_centers_ = blobs[:3]
    assert not hasattr(ReplicableKMeans(), "cluster_centers_")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: ReplicableKMeans(algorithm="elkan"),
        lambda: ReplicableKMeans().fit(ROWS, tol=1),
        lambda: ReplicableKMeans().transform(),
        lambda: ReplicableKMeans.load(),
    ],
)
def test_no_error_names_an_internal_class(mistake):
    with pytest.raises(TypeError) as caught:
        mistake()
    assert "Estimator" not in str(caught.value)
