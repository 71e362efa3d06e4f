"""Embeddings and sparse text: the same bits from the same rows, whatever BLAS does."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

from samecluster import DataWarning, InputError, ReplicableKMeans, confirm, load, verify
from samecluster.fitting import constants

TEXT = sparse.random(1200, 500, 0.02, "csr", random_state=0)
TEXT.data = np.ceil(5 * TEXT.data)


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"metric": "cosine"},
        {"scale": "std", "transforms": "log1p", "bounds": (0, 3)},
        {"n_components": 6},
        {"missing": "impute"},
    ],
    ids=str,
)
def test_sparse_rows_give_their_dense_twins_bits(parameters, monkeypatch):
    monkeypatch.setattr(constants, "SUBSAMPLE_ROWS", 400)
    counts = np.random.default_rng(0).integers(3, size=1200)
    copies = np.random.default_rng(1).permutation(np.repeat(TEXT.toarray(), counts, axis=0))
    own = ReplicableKMeans(5, n_jobs=1, **parameters).fit(TEXT, sample_weight=counts)
    twin = ReplicableKMeans(5, n_jobs=3, **parameters).fit(copies)
    assert (own.centers_fingerprint_, own.inertia_) == (twin.centers_fingerprint_, twin.inertia_)
    np.testing.assert_array_equal(own.labels_, twin.predict(TEXT.toarray()))
    np.testing.assert_allclose(own.transform(TEXT), twin.transform(TEXT.toarray()), atol=1e-6)


def test_repeated_and_unsorted_entries_count_as_their_sum():
    halves = sparse.hstack([TEXT[:, ::-1], TEXT], "csr") / 2
    halves = sparse.csr_array(
        (halves.data, np.abs(halves.indices - 499.5).astype(int), halves.indptr), TEXT.shape
    )
    plain, other = (ReplicableKMeans(5).fit(rows) for rows in (TEXT, halves))
    assert other.fingerprint_ == plain.fingerprint_
    np.testing.assert_array_equal(other.labels_, plain.labels_)
    assert other.score(halves) == pytest.approx(plain.score(TEXT))
    assert not halves.has_canonical_format  # the user's matrix is left alone


def test_blas_threads_change_nothing():
    rows, found = np.random.default_rng(0).normal(size=(3000, 120)).astype(np.float32), set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            fit = ReplicableKMeans(20, n_jobs=1).fit(rows)
        found.add((fit.fingerprint_, fit.labels_.tobytes()))
    assert len(found) == 1


def test_sparse_rows_are_never_made_dense():
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(4000), 8), rng.integers(60_000, size=32_000)
    rows = sparse.csr_array((rng.random(32_000), places), shape=(4000, 60_000))  # 1.9 GB if dense
    tracemalloc.start()
    fit = ReplicableKMeans(2, metric="cosine").fit(rows)
    assert verify(fit, rows).holds
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6


@pytest.mark.parametrize(
    ("rows", "k", "cause"),
    [
        (sparse.csr_array((5, 262_145)), 2, "from 1 to 262,144"),
        (np.zeros((5, 20_001)), 2, "20,000, unless it is sparse"),
        (sparse.csr_array((50, 262_144)), 16, "exceeds the limit of 4,000,000"),
    ],
)
def test_past_a_limit_is_refused(rows, k, cause):
    with pytest.raises(InputError, match=cause):
        ReplicableKMeans(k).fit(rows)


@pytest.mark.parametrize("d", [5, 300])
def test_cosine_has_unit_centres_and_ignores_length(d):
    rows = make_blobs(900, d, centers=4, random_state=0)[0]
    fit = ReplicableKMeans(4, metric="cosine").fit(rows)
    np.testing.assert_allclose(np.linalg.norm(fit.cluster_centers_, axis=1), 1)
    np.testing.assert_array_equal(fit.labels_, (rows @ fit.cluster_centers_.T).argmax(axis=1))
    assert 1 <= fit.rounding_cost_ < 1.2
    stretched = np.vstack([rows * 2.0 ** (np.arange(900) % 9)[:, None], np.zeros((3, d))])
    other = ReplicableKMeans(4, metric="cosine").fit(stretched)
    assert other.fingerprint_ == fit.fingerprint_
    assert other.labels_[-3:].tolist() == [0, 0, 0]
    assert other.cluster_sizes_.sum() == 900


def test_tight_clusters_beside_a_far_outlier_are_still_found():
    rows, truth = make_blobs(600, 200, centers=5, random_state=0)
    rows[0, 0] = 1e13
    labels = ReplicableKMeans(6).fit(rows).labels_
    assert len(set(zip(labels[1:], truth[1:], strict=True))) == len(set(labels[1:])) == 5


def test_separate_wide_clusters_match_on_enough_rows():
    rows, matches = make_blobs(2000, 250, centers=5, random_state=0)[0], 0
    for seed in range(4):
        draws = np.random.default_rng(seed).multinomial(10**10, np.full(2000, 1 / 2000), size=2)
        a, b = (ReplicableKMeans(5, random_state=seed).fit(rows, sample_weight=w) for w in draws)
        matches += a.fingerprint_ == b.fingerprint_
        assert a.rho_ < 0.2
    assert matches >= 3


def test_lifted_centres_look_like_rows_and_have_their_own_fingerprint(tmp_path):
    first, second = np.split(make_blobs(6000, 150, centers=3, random_state=0)[0], 2)
    unrounded = ReplicableKMeans(3, n_components=4).fit(first)
    np.testing.assert_allclose(unrounded.cluster_centers_, unrounded.cluster_means_, atol=1e-6)
    fit = unrounded.rounded()
    cost = np.square(first - fit.cluster_centers_[unrounded.labels_]).sum()
    assert cost / np.square(first - fit.cluster_means_[unrounded.labels_]).sum() < 1.06
    assert fit.partition_cost_ == pytest.approx(1, abs=0.01)
    found = confirm(fit, second).model
    assert found.fingerprint_ == fit.fingerprint_
    assert found.centers_fingerprint_ != fit.centers_fingerprint_
    fit.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").centers_fingerprint_ == fit.centers_fingerprint_


def test_a_projection_that_loses_the_gain_draws_a_warning():
    rows = make_blobs(2000, 200, centers=5, center_box=(-0.5, 0.5), random_state=0)[0]
    with pytest.warns(DataWarning, match="Projecting keeps at most"):
        assert ReplicableKMeans(5, n_components=4).fit(rows).partition_cost_ > 1.02
