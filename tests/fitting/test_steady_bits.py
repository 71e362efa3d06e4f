"""The steady method keeps the first promise: equal rows give equal bits, however they arrive."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from samecluster import InputError, ReplicableKMeans, load
from samecluster.exact.whole import WholeVectors
from samecluster.fitting.fit import fit_source
from samecluster.model.settings import Options, Settings
from samecluster.sources.base import Chunk, PartSource

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")

KINDS = {
    "tied": lambda rng, shape: rng.integers(3, size=shape),
    "normal": lambda rng, shape: rng.normal(size=shape),
    "offset": lambda rng, shape: 1e9 + rng.normal(size=shape),
    "heavy": lambda rng, shape: rng.standard_cauchy(shape),
    "mostly zero": lambda rng, shape: np.maximum(rng.normal(size=shape) - 0.5, 0),
    "tight": lambda rng, shape: rng.integers(2, size=shape) + 1e-4 * rng.normal(size=shape),
}
PREPARATIONS = [
    {},
    {"scale": "std"},
    {"metric": "cosine"},
    {"n_components": 1},
    {"missing": "skip"},
    {"missing": "impute", "column_weights": {0: 3}},
    {"epsilon": 0},
]


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, d = draw(st.sampled_from([15, 60, 300])), draw(st.sampled_from([2, 3, 11, 40]))
    rows = KINDS[draw(st.sampled_from(list(KINDS)))](rng, (n, d)).astype(float)
    preparation = draw(st.sampled_from(PREPARATIONS))
    if "missing" in preparation:
        rows[5:, 1:][rng.random((n - 5, d - 1)) < 0.2] = np.nan
    k, seed = draw(st.integers(1, 5)), draw(st.integers(0, 1000))
    return rng, rows, Settings(k, method="steady", seed=seed, **preparation)


def outcome(asked, rows, weights=None, size=10**9, threads=1, form=np.ascontiguousarray):
    def chunks():
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            yield Chunk(form(rows[part]), None if weights is None else weights[part])

    source = PartSource([chunks], rows.shape[1], threads)
    fit = fit_source(source, asked, Options(n_jobs=threads, estimate_rho=False))
    return fit.model.centers_fingerprint, fit.sample.trace


@settings(max_examples=60)
@given(problems(), st.integers(1, 3), st.sampled_from([np.ascontiguousarray, sparse.csr_array]))
def test_row_order_chunks_threads_and_sparsity(problem, threads, form):
    rng, rows, asked = problem
    shuffled = outcome(asked, rng.permutation(rows), None, 1 + len(rows) // 7, threads, form)
    assert shuffled == outcome(asked, rows)


@settings(max_examples=40)
@given(problems(), st.sampled_from([1, 10**11]))
def test_weights_are_copies_and_zero_is_absence(problem, factor):
    rng, rows, asked = problem
    counts = rng.integers(4, size=len(rows))
    counts[:5] += 1
    copies = np.repeat(rows, counts, axis=0)
    rows[counts == 0] = 1e80
    weighted = outcome(asked, rows, counts * float(factor), size=41, threads=2)
    assert weighted == outcome(asked, copies, np.full(len(copies), float(factor)))


@pytest.mark.parametrize("is_fine", [False, True])
def test_products_of_whole_rows_are_exact(is_fine):
    """Equal values round the same way, which lengthens a row the most."""
    rows = np.vstack([np.ones(262_144), np.random.default_rng(0).random((2, 262_144))])
    whole = WholeVectors.of(rows, np.zeros(rows.shape[1]), is_fine)
    exact = whole.values.astype(np.int64)
    np.testing.assert_array_equal(whole.whole_products(whole), exact @ exact.T)
    np.testing.assert_allclose(whole.products(whole), rows @ rows.T, rtol=1e-5 if is_fine else 0.2)


@pytest.mark.parametrize("missing", [None, "skip"])
def test_looking_ahead_on_a_few_rows_keeps_the_bits(missing, monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(7000, 4))
    rows[:, 0] = rows[:, 0] / 4 + 2 * (np.arange(len(rows)) % 2)
    if missing == "skip":
        rows[:, 1:][rng.random((len(rows), 3)) < 0.1] = np.nan
    other_blanks = np.where(np.isnan(rows), -np.nan, rows)
    asked = [Settings(2, method="steady", seed=seed, missing=missing) for seed in range(4)]
    found = [outcome(each, rows) for each in asked]
    shuffled = rng.permutation(other_blanks)
    assert found == [outcome(each, shuffled, None, 900, 2, sparse.csr_array) for each in asked]
    monkeypatch.setattr("samecluster.fitting.search.steady.constants.LOOKING_ROWS", 4000)
    assert found != [outcome(each, rows) for each in asked]  # so the rows kept did count


def test_every_container_gives_one_model_and_one_estimate(tmp_path):
    rng = np.random.default_rng(0)
    rows = np.maximum(rng.normal(size=(12_000, 48)), 0).astype(np.float32)
    frame = pd.DataFrame(rows.astype(float)).add_prefix("x")
    frame.to_parquet(tmp_path / "rows.parquet")
    given_as = [rows, rows[::-1], frame, sparse.csr_array(rows), tmp_path / "rows.parquet"]
    given_as.append(da.from_array(rows, chunks=(5000, 48)))
    fits = [
        ReplicableKMeans(6, method="steady", n_jobs=1 + place % 3).fit(each)
        for place, each in enumerate(given_as)
    ]
    assert len({(fit.fingerprint_, fit.same_id_, fit.n_iter_) for fit in fits}) == 1
    fits[0].save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert (again.fingerprint_, again.same_id_) == (fits[0].fingerprint_, fits[0].same_id_)
    np.testing.assert_array_equal(again.predict(rows), fits[0].labels_)


def test_neither_groups_nor_the_row_count_change_the_model(blobs):
    model = ReplicableKMeans(5, method="steady")
    plain = model.fit(blobs).fingerprint_
    assert model.fit(blobs, groups=np.arange(len(blobs)) // 9).fingerprint_ == plain
    assert model.fit(blobs, sample_weight=np.full(len(blobs), 1024)).fingerprint_ == plain
    assert model.fit(np.tile(blobs, (2, 1))).fingerprint_ == plain


def test_only_protocol_3_has_it(blobs):
    with pytest.raises(InputError, match=r"does not have method='steady'. Use protocol=3"):
        ReplicableKMeans(method="steady", protocol=2).fit(blobs)
    assert ReplicableKMeans(method="steady").settings().protocol == 3
    assert ReplicableKMeans(method="direct").settings().protocol == 2
