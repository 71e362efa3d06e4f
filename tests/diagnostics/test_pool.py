import pickle

import numpy as np
import pytest
from scipy import sparse

from samecluster import InputError
from samecluster.diagnostics.resampling.gathering import gather_pool, streamed_halves
from samecluster.model.settings import Options
from samecluster.passes.survey import survey
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import Chunk, PartSource


def chunked(rows, size, n_jobs=1):
    chunks = [Chunk(rows[start : start + size]) for start in range(0, len(rows), size)]
    return PartSource([lambda: chunks], rows.shape[1], n_jobs)


def test_counts_copies_order_and_chunking_give_one_pool():
    rng = np.random.default_rng(0)
    rows, counts = rng.normal(size=(300, 2)), rng.integers(0, 9, 300)
    copies = rng.permutation(np.repeat(rows, counts, axis=0))
    weighted = gather_pool(ArraySource(rows, counts.astype(float)), Options(weight_kind="auto"))
    repeated = gather_pool(chunked(copies, 70, n_jobs=3), Options(weight_kind="auto"), max_rows=300)
    assert repeated.is_complete
    assert weighted.source_rows == repeated.source_rows == counts.sum()
    np.testing.assert_array_equal(weighted.rows, repeated.rows)
    np.testing.assert_array_equal(weighted.counts, repeated.counts)


def test_a_large_source_is_sampled_evenly_and_keeps_its_true_size():
    rows = np.random.default_rng(0).normal(size=(40_000, 1))
    rows[::2] = 0
    pool, threaded = (
        gather_pool(chunked(rows, 500, jobs), Options(), max_rows=2000) for jobs in (1, 3)
    )
    assert not pool.is_complete
    assert pool.source_draws == 40_000
    assert pool.draws == pytest.approx(2000, rel=0.1)
    assert pool.counts.max() / pool.draws == pytest.approx(0.5, abs=0.05)
    np.testing.assert_array_equal(pool.rows, threaded.rows)


def test_importance_weights_stay_with_their_rows():
    source = ArraySource(np.arange(4.0)[:, None], np.array([0.5, 0.5, 3.0, 0.0]))
    pool = gather_pool(source, Options(weight_kind="auto"))
    assert pool.source_draws == 3
    assert pool.source_rows == pytest.approx(16 / 9.5)
    assert np.average(pool.rows[:, 0], weights=pool.weights) == pytest.approx(6.5 / 4)


def test_parts_are_disjoint_and_divide_the_copies_of_a_row():
    pool = gather_pool(
        ArraySource(np.eye(2), np.array([1000.0, 500.0])), Options(weight_kind="auto")
    )
    parts = pool.split(5, np.random.default_rng(0))
    np.testing.assert_array_equal(sum(parts), pool.counts)
    assert all(part.sum() == 300 and part.min() > 50 for part in parts)


def test_streamed_halves_are_disjoint_and_the_same_on_every_pass():
    rows = np.random.default_rng(0).integers(0, 2, (20_000, 1)).astype(float)
    first, second = streamed_halves(ArraySource(rows), True, key=1)
    again = pickle.loads(pickle.dumps(first))
    assert survey(first).weight == survey(again).weight == pytest.approx(10_000, abs=300)
    assert survey(first).weight + survey(second).weight == 20_000


def test_counts_too_large_to_resample_are_refused():
    with pytest.raises(InputError, match="weight_kind='importance'"):
        gather_pool(ArraySource(np.eye(2), np.array([1e30, 1e30])), Options(weight_kind="auto"))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_pool_keeps_its_form_and_tells_equal_rows_of_two_subjects_apart(form):
    rows = form(np.eye(40)[[0, 0, 0, 1]])
    source = ArraySource(rows, groups=np.array([0.0, 0.0, 5.0, 5.0]))
    pool = gather_pool(source, Options(grouped=True))
    assert type(pool.rows) is type(rows)
    assert sorted(zip(pool.groups, pool.counts, strict=True)) == [(0, 2), (5, 1), (5, 1)]
