import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

from samecluster.exact.distances import nearest
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding.tree import round_to_tree
from samecluster.exact.rounding.tree_walk import TreeWalk
from samecluster.exact.screening import Screen

FORMS = {"float32": lambda x: x.astype(np.float32), "float64": np.array, "sparse": sparse.csr_array}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("size", "offset"), [(1, 0), (1, 50), (1, 1e4), (1, 1e9), (1e-25, 0), (1e25, 0)]
)
@pytest.mark.parametrize("form", FORMS)
def test_labels_equal_the_exact_kernels_on_near_ties(form, size, offset, threads):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(7, 130))
    centers[5] = centers[1]
    pairs = rng.integers(7, size=(2, 3000))
    lean = 0.5 + rng.normal(size=(3000, 1)) * 10.0 ** rng.integers(-18, 0, (3000, 1))
    rows = FORMS[form]((lean * centers[pairs[0]] + (1 - lean) * centers[pairs[1]]) * size + offset)
    centers, plain = centers * size + offset, sparse.csr_array(rows).toarray().astype(float)
    with threadpool_limits(threads):
        labels = Screen(centers).nearest(rows)[0]
    np.testing.assert_array_equal(labels, nearest(plain, centers)[0])
    with np.errstate(all="ignore"):  # the product alone gets some of these wrong
        products = rows @ centers.T.astype(rows.dtype)
        assert (labels != (np.square(centers).sum(1) - 2 * products).argmin(1)).any()


@pytest.mark.parametrize("size", [1, 6, 40])
def test_the_walk_lists_the_point_that_a_nearby_value_rounds_to(size):
    rng, steps, factor = np.random.default_rng(size), np.ones(size), 0.27 * np.eye(size)
    for seed in range(10):
        values, code = 50 * rng.normal(size=size), SharedRandom(seed)
        moved = values + rng.normal(size=size) * 0.3 / np.sqrt(size)
        point = round_to_tree(moved, steps, factor, code, beam=2048)
        for random, expected in ((code, 1), (code.at("other"), 0)):
            walk = TreeWalk(values, steps, factor, 9 * steps, random, 20_000, 3.0)
            assert (
                sum((batch == point).all(axis=1).sum() for batch in walk.batches(999)) == expected
            )
