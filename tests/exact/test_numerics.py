from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from samecluster.exact import elementary, linalg
from samecluster.exact.distances import nearest, pairwise
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.shares import SharedSums, Shares
from samecluster.exact.sums import UNIT, ExactSums, scaling_for


def test_elementary_functions_agree_with_libm():
    x = 10 ** np.random.default_rng(0).uniform(-300, 300, 2000)
    unit = np.linspace(0, 1, 1001)
    np.testing.assert_allclose(elementary.log2(x), np.log2(x), rtol=1e-15, atol=1e-15)
    np.testing.assert_allclose(elementary.exp2(np.log2(x)), np.exp2(np.log2(x)), rtol=1e-15)
    np.testing.assert_allclose(elementary.power(unit, 1.7), unit**1.7, rtol=1e-14)
    np.testing.assert_allclose(elementary.cos_of_half_turns(unit), np.cos(np.pi * unit), atol=1e-15)


def test_linear_algebra_agrees_with_lapack():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(13, 30)), rng.normal(size=(13, 5))
    square = a @ a.T
    lower, root, rows = (
        linalg.cholesky(square),
        linalg.matrix_root(square, 12),
        linalg.orthonormal_rows(a),
    )
    np.testing.assert_allclose(linalg.matmul(a.T, b), a.T @ b, atol=1e-12)
    np.testing.assert_allclose(lower, np.linalg.cholesky(square), atol=1e-12)
    np.testing.assert_allclose(lower @ linalg.solve_lower(lower, b), b, atol=1e-12)
    np.testing.assert_allclose(root @ root, square, rtol=1e-3, atol=0.01)
    np.testing.assert_allclose(rows @ rows.T, np.eye(13), atol=1e-12)


@pytest.mark.parametrize("columns", [1, 3, 4, 9, 150])
def test_distances_are_right_and_independent_of_a_rows_place(columns):
    rng = np.random.default_rng(columns)
    rows, centers = rng.normal(size=(700, columns)), rng.normal(size=(5, columns))
    expected = cdist(rows, centers, "sqeuclidean")
    labels, squared = nearest(rows, centers)
    np.testing.assert_allclose(pairwise(rows, centers), expected)
    np.testing.assert_array_equal(labels, expected.argmin(axis=1))
    np.testing.assert_array_equal(nearest(rows[:2:-1], centers)[1], squared[:2:-1])


def test_ties_go_to_the_lowest_index():
    assert nearest(np.zeros((1, 1)), np.array([[5.0], [1.0], [-1.0], [1.0]]))[0] == [1]


def test_shared_sums_round_each_term_to_the_nearest_whole_number():
    edges = [0.0, -0.0, 0.5, -0.5, 1.5, -2.5, np.nextafter(0.5, 1), UNIT, -UNIT, UNIT - 0.5]
    row = np.append(edges, np.random.default_rng(0).uniform(-UNIT, UNIT, 50))
    halved = Shares(np.array([0, 2]), np.array([0, 1], np.int32), np.array([1, 0.5]), np.zeros(1))
    sums = SharedSums(2, len(row))
    sums.add_shares(row[None], None, halved, np.zeros(len(row)), np.ones(len(row)))
    assert (sums.totals()[0] == np.rint([row, row / 2])).all()


@pytest.mark.parametrize("weights", [None, np.array([3.0])])
def test_exact_sums_round_each_value_and_square_to_the_nearest_whole_number(weights):
    row = np.append([0.0, -0.0, 0.5, -0.5, 1.5, -2.5, UNIT, -UNIT], np.linspace(-UNIT, UNIT, 99))
    sums, ones = ExactSums(1, len(row), squares=True), np.ones(len(row))
    sums.add_rows(row[None], weights, np.zeros(1, np.int32), 0 * ones, ones)
    _, means, squares = sums.averages(ones)
    assert (means == np.rint(row)).all()
    assert (squares == np.rint(row * row / UNIT) * UNIT).all()


def test_exact_sums_survive_overflow_of_64_bits():
    rng = np.random.default_rng(0)
    values = rng.integers(-(2**40), 2**40, (300, 1)).astype(float)
    weights = np.where(rng.random(300) < 0.5, rng.integers(2**44, size=300), 2**19).astype(float)
    scaling = scaling_for(np.full((1, 1), 2.0**40))
    halves = [ExactSums(1, 1, squares=False) for _ in range(2)]
    for i in range(300):
        one = slice(i, i + 1)
        halves[i % 2].add(
            values[one], weights[one], np.zeros(1, np.int32), np.zeros((1, 1)), scaling
        )
    weight, mean, _ = halves[0].merge(halves[1]).averages(scaling)
    exact = sum(
        int(value) * int(copies) for value, copies in zip(values[:, 0], weights, strict=True)
    )
    assert weight == [sum(map(int, weights))]
    assert mean[0, 0] == pytest.approx(float(Fraction(exact, int(weight[0]))), rel=1e-15)


@pytest.mark.parametrize(
    ("draw", "law"),
    [("uniform", stats.uniform), ("normal", stats.norm), ("gumbel", stats.gumbel_r)],
)
def test_shared_values_follow_their_distribution(draw, law):
    along = getattr(SharedRandom(1, "stage"), draw)(5000)
    across_seeds = [getattr(SharedRandom(seed), draw)(1)[0] for seed in range(500)]
    assert stats.kstest(along, law.cdf).pvalue > 0.001
    assert stats.kstest(across_seeds, law.cdf).pvalue > 0.001


def test_shared_values_depend_on_their_key_alone():
    random, items = SharedRandom(3).at("a", 1), np.array([[1, -2], [5, 7], [-2, 1]])
    np.testing.assert_array_equal(random.uniform(10)[:4], SharedRandom(3, "a", 1).uniform(4))
    np.testing.assert_array_equal(random.uniform_for(items)[::-1], random.uniform_for(items[::-1]))
    assert len(set(random.uniform_for(items))) == 3
    others = [SharedRandom(4, "a", 1), SharedRandom(3, "a", "1"), SharedRandom(3, "a1")]
    for other in others:
        assert abs(np.corrcoef(random.uniform(2000), other.uniform(2000))[0, 1]) < 0.1
