"""Same rows, same model: always, however the rows arrive."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from samecluster import ReplicableKMeans
from samecluster.fitting.fit import fit_source
from samecluster.model.settings import Options, Settings
from samecluster.sources.base import Chunk, PartSource

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")

KINDS = {
    "tied": lambda rng, shape: rng.integers(3, size=shape),
    "integers": lambda rng, shape: rng.integers(-50, 50, shape),
    "normal": lambda rng, shape: rng.normal(size=shape),
    "offset": lambda rng, shape: 1e9 + rng.normal(size=shape),
    "heavy": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
}


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, d = draw(st.sampled_from([6, 15, 60, 400])), draw(st.sampled_from([1, 2, 3, 5, 14]))
    rows = KINDS[draw(st.sampled_from(list(KINDS)))](rng, (n, d)).astype(float)
    asked = Settings(
        draw(st.integers(1, 5)),
        power=draw(st.sampled_from([2, 2, 1, 3.5])),
        seed=draw(st.integers(0, 1000)),
        scale=draw(st.sampled_from([None, None, "std"])),
        protocol=draw(st.sampled_from([1, 2])),
        n_components=draw(st.sampled_from([None, None, max(1, d // 2)])),
    )
    return rng, rows, asked


def outcome(asked, rows, weights=None, size=10**9, threads=1):
    """The fingerprint and the unrounded centres' bits, which rounding cannot paper over."""

    def chunks():
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            yield Chunk(
                np.ascontiguousarray(rows[part]), None if weights is None else weights[part]
            )

    source = PartSource([chunks], rows.shape[1], threads)
    fit = fit_source(source, asked, Options(n_jobs=threads, estimate_rho=False))
    return fit.model.fingerprint, fit.unrounded.centers.tobytes()


@settings(max_examples=60)
@given(problems(), st.sampled_from([1, 7, 64]), st.integers(1, 3))
def test_row_order_chunks_and_threads(problem, size, threads):
    rng, rows, asked = problem
    size = max(size, len(rows) // 40)
    assert outcome(asked, rng.permutation(rows), None, size, threads) == outcome(asked, rows)


@settings(max_examples=60)
@given(problems(), st.booleans())
def test_weights_are_copies_and_zero_is_absence(problem, with_fractions):
    rng, rows, asked = problem
    counts = rng.integers(4, size=len(rows))
    counts[:5] += 1
    shares = np.where(with_fractions & (counts == 1), rng.uniform(0.1, 1, len(rows)), 1.0)
    copies = np.repeat(rows, counts, axis=0), np.repeat(shares, counts) if with_fractions else None
    rows[counts == 0] = 1e80
    assert outcome(asked, rows, counts * shares, size=11, threads=2) == outcome(asked, *copies)


def test_huge_counts_in_any_chunks(blobs):
    counts = np.random.default_rng(0).integers(10**12, size=len(blobs)).astype(float)
    fit = partial(outcome, Settings(4))
    assert fit(blobs, counts) == fit(blobs[::-1], counts[::-1].copy(), size=17, threads=2)


def test_many_chunks_and_threads_through_the_estimator():
    rows = np.random.default_rng(0).normal(size=(150_000, 4))
    fits = [ReplicableKMeans(12, n_jobs=jobs).fit(rows[::step]) for jobs, step in [(1, 1), (3, -1)]]
    assert fits[0].fingerprint_ == fits[1].fingerprint_
    assert fits[0].inertia_ == fits[1].inertia_
    np.testing.assert_array_equal(fits[0].labels_, fits[1].labels_[::-1])


def read_only(rows, _):
    rows = rows.copy()
    rows.flags.writeable = False
    return rows


def memory_map(rows, folder):
    np.save(folder / "rows.npy", rows.astype(np.float32))
    return np.load(folder / "rows.npy", mmap_mode="r")


CONTAINERS = {
    "float32": lambda rows, _: rows.astype(np.float32),
    "int64": lambda rows, _: rows.astype(np.int64),
    "uint8": lambda rows, _: rows.astype(np.uint8),
    "big-endian": lambda rows, _: rows.astype(">f8"),
    "fortran": lambda rows, _: np.asfortranarray(rows),
    "negative zero": lambda rows, _: np.where(rows == 0, -0.0, rows),
    "lists": lambda rows, _: rows.tolist(),
    "pandas": lambda rows, _: pd.DataFrame(rows, columns=list("abc")).astype({"a": "Int32"}),
    "polars": lambda rows, _: pl.DataFrame(rows, schema=list("abc")),
    "sparse": lambda rows, _: sparse.coo_array(rows),
    "read-only": read_only,
    "memmap": memory_map,
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("levels", [2, 200])
def test_container_and_type(container, levels, tmp_path):
    rows = np.random.default_rng(0).integers(levels, size=(300, 3)).astype(float)
    given_as = CONTAINERS[container](rows, tmp_path)
    plain, other = ReplicableKMeans().fit(rows), ReplicableKMeans().fit(given_as)
    assert other.fingerprint_ == plain.fingerprint_
    np.testing.assert_array_equal(other.predict(given_as), plain.labels_)


def test_float32_equals_its_float64_values(blobs):
    single = blobs.astype(np.float32)
    assert (
        len({ReplicableKMeans(4).fit(x).fingerprint_ for x in (single, single.astype(float))}) == 1
    )


def test_options_never_change_the_model(blobs):
    options = [{}, {"rho": 0.9}, {"weight_kind": "importance"}, {"verbose": 1}, {"protocol": 4}]
    assert len({ReplicableKMeans(3, **each).fit(blobs).fingerprint_ for each in options}) == 1
    scaled_up = ReplicableKMeans(3).fit(blobs, sample_weight=np.full(len(blobs), 1000))
    assert scaled_up.fingerprint_ == ReplicableKMeans(3).fit(blobs).rounded().fingerprint_


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_row_of_weight_zero_may_hold_anything(blobs, container):
    spoiled, weights = np.vstack([[np.nan, np.inf, 0], blobs]), np.r_[0, np.ones(len(blobs))]
    fit = ReplicableKMeans(3).fit(container(spoiled), sample_weight=weights)
    assert fit.fingerprint_ == ReplicableKMeans(3).fit(blobs).fingerprint_
