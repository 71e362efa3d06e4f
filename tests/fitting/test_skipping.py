"""missing="skip" and missing_values: only known values count, from fit to predict."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from samecluster import DataWarning, InputError, ReplicableKMeans, ReplicableKMedians, confirm, load
from samecluster.model.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore:.*no known value")
CENTERS = 6 * np.arange(4)[:, None] + np.random.default_rng(0).normal(0, 3, (4, 6))


def with_blanks(n, seed, share=0.3):
    rng = np.random.default_rng(seed)
    members = rng.integers(4, size=n)
    rows = CENTERS[members] + rng.normal(size=(n, 6))
    rows[:, 1:][rng.random((n, 5)) < rng.uniform(0, 2 * share, (n, 1))] = np.nan
    return rows, members


def skipping(k=4, **parameters):
    return ReplicableKMeans(k, **{"missing": "skip", "rho": 1, **parameters})


def known_means(rows, labels, k=4):
    return np.array([np.nanmean(rows[labels == j], axis=0) for j in range(k)])


@pytest.mark.filterwarnings("ignore:The clusters follow")
@pytest.mark.parametrize("copies", [1, 50], ids=["narrow", "wide"])
def test_skipping_finds_the_clusters_that_filling_loses(copies):
    rows, members = with_blanks(600, 1, 0.45)
    rows = np.tile(rows, copies)
    assert adjusted_rand_score(members, skipping().fit(rows).labels_) > 0.9
    assert adjusted_rand_score(members, skipping(missing="impute").fit(rows).labels_) < 0.7


def test_filling_many_blanks_draws_a_warning():
    with pytest.warns(DataWarning, match="nearer another centre.*missing='skip'"):
        skipping(missing="impute").fit(with_blanks(600, 1, 0.45)[0])


def test_distances_means_and_scales_use_the_known_values():
    rows, _ = with_blanks(500, 2)
    model = skipping(scale="std", epsilon=0).fit(rows)
    np.testing.assert_allclose(model.scale_, np.nanstd(rows, axis=0), rtol=1e-8)
    squared = np.nansum(((rows[:, None] - model.cluster_centers_) / model.scale_) ** 2, axis=2)
    np.testing.assert_allclose(model.transform(rows) ** 2, squared)
    assert (model.predict(rows) == squared.argmin(axis=1)).all()
    assert model.inertia_ == pytest.approx(squared.min(axis=1).sum())
    assert model.score(rows) == pytest.approx(-model.inertia_)
    np.testing.assert_allclose(model.cluster_means_, known_means(rows, model.labels_), atol=1e-8)
    np.testing.assert_allclose(model.cluster_centers_, model.cluster_means_, atol=1e-8)


def test_equal_rows_give_equal_bits_in_any_container(tmp_path):
    rows, _ = with_blanks(400, 3)
    rows[::7, 0] = -99
    counts = np.random.default_rng(0).integers(3, size=400)
    copies = np.random.default_rng(0).permutation(np.repeat(rows, counts, axis=0))
    pd.DataFrame(copies, columns=list("abcdef")).to_csv(tmp_path / "rows.csv", index=False)
    model = skipping(scale="std", missing_values=[-99], column_weights={1: 2})
    expected = model.fit(rows, sample_weight=counts).fingerprint_
    for data in (copies, sparse.csr_array(copies), da.from_array(copies, (150, 6))):
        assert model.fit(data).fingerprint_ == expected
    assert model.fit(tmp_path / "rows.csv").fingerprint_ == expected
    model.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").predict(tmp_path / "rows.csv") == model.labels_).all()
    assert model.set_params(random_state=1).fit(copies).fingerprint_ != expected


def test_another_sample_confirms_the_model_and_a_shifted_one_does_not():
    ours, theirs = (with_blanks(4000, seed, 0.18)[0] for seed in (4, 5))
    model = skipping().fit(ours)
    assert confirm(model.claim(), theirs).confirmed
    assert not confirm(model.claim(), theirs + 1, effort=0.01).confirmed


def test_a_row_with_no_known_value_is_left_out_and_labelled_zero():
    rows, _ = with_blanks(300, 6)
    padded = np.vstack([rows, np.full((5, 6), np.nan)])
    with pytest.warns(DataWarning, match="5 of the 305 rows have no known value"):
        model = skipping().fit(padded)
    assert model.fingerprint_ == skipping().fit(rows).fingerprint_
    assert (model.cluster_sizes_.sum(), model.n_empty_rows_) == (300, 5)
    assert not model.predict(padded[-5:]).any()
    assert not model.transform(padded[-5:]).any()


def test_blank_categories_are_skipped_too():
    rng = np.random.default_rng(7)
    members = rng.integers(2, size=400)
    answers = np.array(["no", "yes"], object)[members[:, None] ^ (rng.random((400, 8)) < 0.03)]
    answers[:160, 3:] = None  # they stopped early
    frame = pd.DataFrame(answers, columns=list("abcdefgh"))
    model = skipping(2, categorical="auto").fit(frame)
    assert adjusted_rand_score(members, model.labels_) > 0.95
    assert "h=(blank)" not in model.center_names_
    np.testing.assert_allclose(model.cluster_means_.sum(axis=1), 8)


@pytest.mark.parametrize(
    "rows",
    [
        [[0, np.nan], [0, 1], [5, 1], [np.nan, 1]],
        [[0, np.nan], [0, 1], [5, np.nan], [5, 3], [np.nan, 3]],
        [[1, 2], [np.nan, 2], [1, np.nan]],
    ],
)
@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_few_distinct_rows_are_fitted_at_no_cost(rows):
    assert skipping(2).fit(np.tile(rows, (5, 1))).inertia_ < 1e-6


@pytest.mark.parametrize("missing", ["impute", "skip"])
@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_a_code_is_a_blank(missing):
    rows, _ = with_blanks(300, 8, 0.1)
    rows = np.abs(rows).astype(np.float32)
    codes = np.array([0, -9.9, -9.9, -9.9, 99, 99], np.float32)
    coded = np.where(np.isnan(rows), codes, rows)
    common = {"missing": missing, "transforms": "sqrt", "bounds": (0, 20), "protocol": 3}
    plain = skipping(**common).fit(rows)
    model = skipping(**common, missing_values={None: -9.9, 4: [99], 5: "99"}).fit(coded)
    assert (model.cluster_centers_ == plain.cluster_centers_).all()
    assert (model.predict(coded) == plain.labels_).all()
    np.testing.assert_allclose(model.cluster_means_, plain.cluster_means_)
    assert model.fingerprint_ != plain.fingerprint_


def test_a_category_may_be_a_code():
    frame = pd.DataFrame({"x": np.arange(60.0), "q": ["a", "b", "refused"] * 20})
    model = skipping(2, categorical=["q"], missing_values={"q": "refused"}, scale="std").fit(frame)
    assert list(model.center_names_[1:3]) in (["q=a", "q=b"], ["q=b", "q=a"])
    assert "q=refused" not in model.center_names_


def test_equal_requests_give_equal_settings():
    names = ["a", "b"]
    ways = [[-99, 7], ["7", -99.0, None], {"a": [7, -99], 1: (-99, 7)}, [[None, [-99, 7]]]]
    assert len({Settings(2, missing_values=way).for_columns(2, names) for way in ways}) == 1
    assert Settings(2, missing_values=[], column_weights={}) == Settings(2)


def test_a_code_is_refused_like_a_blank():
    frame = pd.DataFrame({"a": np.arange(9.0), "b": np.arange(9.0)})
    model = ReplicableKMeans(2, missing_values=[-99], rho=1).fit(frame)
    frame.loc[3, "b"] = -99
    for use in (model.predict, model.fit):
        with pytest.raises(InputError, match=r"-99, which missing_values.*column 'b'"):
            use(frame)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (ReplicableKMedians(2, missing="skip"), "needs k-means"),
        (skipping(metric="cosine"), "needs k-means"),
        (skipping(n_components=2), "needs k-means"),
        (skipping(method="coreset"), "needs k-means"),
        (skipping(protocol=2), "Use protocol=3"),
        (skipping(missing_values={"z": 9}), "missing_values names the column 'z'"),
        (skipping(missing_values=[np.inf]), "finite numbers or text"),
    ],
    ids=range(7),
)
def test_what_cannot_be_skipped_is_refused(model, cause):
    with pytest.raises(InputError, match=cause):
        model.fit(with_blanks(50, 9)[0])


def test_rows_without_values_are_refused():
    rows = with_blanks(50, 9)[0]
    with pytest.raises(InputError, match="No row has a known value"):
        skipping().fit(rows * np.nan)
    with pytest.raises(InputError, match="infinity"):
        skipping().fit(rows).predict(rows * np.inf)
    rows[:, 2] = np.nan
    with pytest.raises(InputError, match=r"Every value is missing in.* 2"):
        skipping().fit(rows)


@pytest.mark.parametrize("missing", ["impute", "skip"])
@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_a_mostly_blank_column_raises_rho(missing):
    rng = np.random.default_rng(10)
    rows = rng.normal(size=(6000, 3)) + 8 * np.eye(3)[rng.integers(2, size=6000)]
    match = 1 - skipping(2, missing=missing).fit(rows).rho_
    rows[rng.random(6000) < 0.85, 2] = np.nan
    assert 1 - skipping(2, missing=missing).fit(rows).rho_ < match**2


@pytest.mark.parametrize("method", ["direct", "steady"])
@pytest.mark.parametrize("missing", ["impute", "skip"])
@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_a_model_lives_on_when_a_column_goes_blank(missing, method):
    rows, _ = with_blanks(400, 11, 0.02)
    first = skipping(missing=missing, method=method, scale="std").fit(rows)
    rows[:, 2] = np.nan
    second = skipping(missing=missing, method=method, init=first).fit(rows)
    kept = first.cluster_centers_[:, 2] if missing == "skip" else first.fitted_model_.model.fills[2]
    np.testing.assert_allclose(second.cluster_centers_[:, 2], kept, atol=1)
    assert second.inertia_ == pytest.approx(-second.score(rows))
    assert (second.labels_ == first.labels_).mean() > 0.97
