import itertools

import numpy as np
import pytest

from benchmarks.rounding import measure, on_grid, on_tree, on_trellis
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding.grid import round_to_grid
from samecluster.exact.rounding.ladder import round_outlying_logs, round_to_ladder
from samecluster.exact.rounding.tree import rms_error, round_to_tree
from samecluster.exact.rounding.trellis import (
    PARITY_CHECKS,
    nearest_lattice_point,
    round_to_trellis,
)


def passes_parity_check(residues, states):
    """The lattice's definition, written out with no trellis."""
    low, high = PARITY_CHECKS[states]
    return all(
        sum(
            (low >> lag & residues[i - lag]) + (high >> lag & residues[i - lag] >> 1) & 1
            for lag in range(i + 1)
        )
        % 2
        == 0
        for i in range(len(residues))
    )


@pytest.mark.parametrize("states", PARITY_CHECKS)
@pytest.mark.parametrize("size", [1, 2, 4, 7])
def test_trellis_decoder_agrees_with_brute_force(states, size):
    words = itertools.product(range(4), repeat=size)
    cosets = np.array([word for word in words if passes_parity_check(word, states)])
    assert len(cosets) == 2**size
    rng = np.random.default_rng(size)
    for _ in range(50):
        target, scale = rng.uniform(-20, 20, size), rng.uniform(0.5, 2, size)
        points = cosets + 4 * np.rint((target - cosets) / 4)
        best = points[np.square((points - target) / scale).sum(axis=1).argmin()]
        np.testing.assert_array_equal(nearest_lattice_point(target, states, scale), best)


@pytest.mark.parametrize(("size", "expected"), [(6, 0.44), (24, 0.54), (80, 0.67), (400, 0.91)])
def test_trellis_rate(size, expected):
    rate, _, error = measure(on_trellis, size, 2500, 0.25)
    assert 0.3 < rate < 1.15 * expected
    assert error == pytest.approx(1, abs=0.1)


def test_tree_code_misses_far_less_than_the_grid_at_equal_error():
    rate, _, error = measure(on_tree, 24, 600, 0.3)
    assert error == pytest.approx(1, abs=0.04)
    assert 0.3 < rate < 0.6 * measure(on_grid, 24, 2000, 0.1)[0]


def test_tree_code_error_takes_the_shape_of_its_metric():
    factor = np.linalg.cholesky(np.kron(np.eye(6), [[1, 0.9], [0.9, 1]]))
    steps = np.full(12, np.prod(np.diag(factor)) ** (1 / 12) / rms_error(12))
    errors = [
        round_to_tree(np.zeros(12), steps, factor, SharedRandom(s), beam=256) for s in range(300)
    ]
    pairs = np.reshape(errors, (-1, 2))
    np.testing.assert_allclose(pairs.T @ pairs / len(pairs), [[1, 0.9], [0.9, 1]], atol=0.12)


def test_limits_are_kept():
    values, limit = np.linspace(-3, 3, 30), np.full(30, 1.0)
    for seed in range(30):
        random = SharedRandom(seed)
        by_tree = round_to_tree(
            values, np.full(30, 1.5), np.eye(30) / 2, random, beam=256, limit=limit
        )
        assert np.abs(by_tree - values).max() <= 1
        assert np.abs(round_to_trellis(values, 1.0, random, limit=limit) - values).max() <= 1


def test_grid_misses_as_often_as_proved_wherever_the_values_lie():
    for start in (0.0, 0.45, 1e6):
        a, b = (
            round_to_grid(np.full(20_000, start + gap), 1.0, SharedRandom(0)) for gap in (0, 0.1)
        )
        assert np.abs(a - start).max() <= 0.5
        assert np.mean(a != b) == pytest.approx(0.1, abs=0.01)


def test_ladder_misses_as_often_as_proved():
    rungs = np.array(
        [round_to_ladder([3e-40, 3e-40 * 2**0.2], 2, SharedRandom(s)) for s in range(1500)]
    )
    assert np.abs(np.log2(rungs[:, 0] / 3e-40)).max() <= 0.5
    assert np.mean(rungs[:, 0] != rungs[:, 1]) == pytest.approx(0.2, abs=0.03)


def test_only_outlying_logs_get_a_rung():
    for seed in range(20):
        rungs = round_outlying_logs(np.array([-1.0, 0.9, 9.0, -9.0]), 2.0, 1.0, SharedRandom(seed))
        assert rungs[:2].tolist() == [0, 0]
        assert rungs[2] == -rungs[3] == pytest.approx(9, abs=2.5)
