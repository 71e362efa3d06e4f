"""A subsample depends on the rows and its limits, and not on what was asked for before."""

import numpy as np
import pytest

from samecluster.exact.sparse import dense
from samecluster.passes.subsample import subsample
from samecluster.sources.arrays import ArraySource
from samecluster.sources.views import WatchedSource

ROWS = np.random.default_rng(0).integers(6, size=(3000, 4)).astype(np.float32)


@pytest.mark.parametrize(
    ("first", "second", "n_passes"),
    [
        ((500, 9000, 0), (100, 9000, 0), 1),
        ((500, 9000, 0), (900, 700, 0), 1),
        ((2000, 9000, 0), (5000, 99_000, 0), 1),
        ((100, 9000, 0), (500, 9000, 0), 2),
        ((900, 700, 0), (500, 9000, 0), 2),
        ((500, 9000, 1), (100, 9000, 0), 2),
        ((500, 9000, 0), (100, 9000, 1), 2),
    ],
)
def test_an_earlier_subsample_spares_a_pass_only_if_it_holds_the_later(first, second, n_passes):
    passes = []
    source = WatchedSource(ArraySource(ROWS), lambda: passes.append(None))
    subsample(source, *first, as_stored=True)
    found, fresh = subsample(source, *second), subsample(ArraySource(dense(ROWS)), *second)
    assert (len(passes), found.rows.dtype) == (n_passes, np.float64)
    np.testing.assert_array_equal(found.rows, fresh.rows)
    np.testing.assert_array_equal(found.weights, fresh.weights)
