import warnings

import numpy as np
import pytest
from scipy.stats import expon

from samecluster import DataWarning, InputError, stats

WORDS = np.array(["the", "of", "and", "to", "a", "in", "is", "it"])
SHARES = np.array([0.4, 0.21, 0.17, 0.15, 0.04, 0.01, 0.01, 0.01])
ATOMS = np.linspace(0, 1, 8)


def counting(values, shares, seed):
    rng = np.random.default_rng(seed)
    return lambda n: (values, rng.multinomial(n, shares))


def fine_line(seed):
    return counting(np.linspace(0, 1, 500), np.full(500, 1 / 500), seed)


SAMPLED = {
    "mean": lambda data, seed: stats.mean(
        counting(ATOMS[[0, -1]], [0.5, 0.5], data), 0.05, bounds=(0, 1), random_state=seed
    ),
    "quantile": lambda data, seed: stats.quantile(
        fine_line(data), 0.28, 0.05, bounds=(0, 1), random_state=seed
    ),
    "heavy hitters": lambda data, seed: stats.heavy_hitters(
        counting(WORDS, SHARES, data), 0.21, 0.08, random_state=seed
    ),
    "histogram": lambda data, seed: tuple(
        stats.histogram(counting(WORDS, SHARES, data), 0.05, categories=WORDS, random_state=seed)
    ),
}
TRUE_ENOUGH = {
    "mean": lambda found: abs(found - 0.5) <= 0.05,
    "quantile": lambda found: abs(found - 0.28) <= 0.05 + 1 / 500,
    "heavy hitters": lambda found: {"the", "of"} <= found <= {"the", "of", "and", "to"},
    "histogram": lambda found: np.abs(found - SHARES).max() <= 0.05,
}


@pytest.mark.parametrize("name", SAMPLED)
def test_a_sampler_is_drawn_from_until_the_guarantee_holds(name):
    # The mean's case is its worst, with a true mismatch of 0.08, so it takes many pairs to tell.
    seeds = range(2000 if name == "mean" else 100)
    pairs = [[SAMPLED[name]([seed, site], seed) for site in range(2)] for seed in seeds]
    assert np.mean([first != second for first, second in pairs]) <= 0.1
    assert np.mean([TRUE_ENOUGH[name](first) for first, _ in pairs]) >= 0.95
    assert len({first for first, _ in pairs}) > 1, "the seed must matter"


ON_DATA = {
    "mean": lambda data, **more: stats.mean(data, 0.1, **more),
    "quantile": lambda data, **more: stats.quantile(data, 0.9, 0.05, **more),
    "bounded quantile": lambda data, **more: stats.quantile(data, 0.5, 0.1, bounds=(0, 9), **more),
    "heavy hitters": lambda data, **more: stats.heavy_hitters(np.floor(data), 0.1, 0.09, **more),
    "histogram": lambda data, **more: tuple(stats.histogram(data, 0.1, edges=[0, 1, 9], **more)),
}


@pytest.mark.parametrize("name", ON_DATA)
def test_independent_samples_usually_agree(name):
    samples = np.random.default_rng(0).exponential(size=(30, 2, 20_000))
    matches = [
        ON_DATA[name](first, random_state=seed) == ON_DATA[name](second, random_state=seed)
        for seed, (first, second) in enumerate(samples)
    ]
    assert np.mean(matches) >= 0.7


@pytest.mark.parametrize("name", ON_DATA)
def test_weights_equal_copies_in_any_order(name):
    rng = np.random.default_rng(1)
    values, counts = rng.exponential(size=300), rng.integers(4, size=300)
    values[counts == 0] = 1e30
    copies = rng.permutation(np.repeat(values, counts))
    assert ON_DATA[name](values, sample_weight=counts) == ON_DATA[name](copies)
    assert ON_DATA[name](values, sample_weight=counts / 8) == ON_DATA[name](copies)


def test_a_vector_mean_is_within_half_the_tolerance_at_any_offset():
    rows = np.random.default_rng(0).normal([0, 1e9, -5], size=(1000, 3))
    assert np.abs(stats.mean(rows, 0.02) - rows.mean(axis=0)).max() <= 0.01 + 1e-5


@pytest.mark.parametrize("q", [0.02, 0.5, 0.98])
@pytest.mark.parametrize("shift", [-1e6, -1.0, 0.0])
def test_a_quantile_has_the_right_rank_with_no_bounds(q, shift):
    values = expon.ppf(np.linspace(0, 1, 5000, endpoint=False)) + shift
    assert expon.cdf(stats.quantile(values, q, 0.01) - shift) == pytest.approx(q, abs=0.01)


def test_a_quantile_inside_an_atom_is_that_atom():
    assert stats.quantile([-7.0] + [-0.1] * 8 + [3.0], 0.5, 0.1) == -0.1


def test_heavy_hitters_can_be_anything_hashable():
    items = ["a"] * 4 + [(1, 2)] * 3 + [None] * 3 + [object()]
    assert stats.heavy_hitters(iter(items), 0.25, 0.1) == {"a", (1, 2), None}
    assert stats.heavy_hitters(np.array([[1, 2], [1, 2], [3, 4]]), 0.6, 0.1) == {(1, 2)}


def test_a_plain_sampler_is_asked_for_the_stated_number_in_batches():
    rng, sizes = np.random.default_rng(0), []

    def draw(n):
        sizes.append(n)
        return rng.random((n, 2))

    assert stats.mean(draw, 0.02, bounds=(0, 1)) == pytest.approx([0.5, 0.5], abs=0.02)
    assert sum(sizes[1:]) == stats.mean_samples(0.02, bounds=([0, 0], [1, 1])) > max(sizes)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: stats.mean([1, np.nan], 0.1), "NaN"),
        (lambda: stats.mean([], 0.1), "shape"),
        (lambda: stats.mean(["a"], 0.1), "real numbers"),
        (lambda: stats.mean([1], 0), "tolerance"),
        (lambda: stats.mean([0, 1e30], 0.1), "too fine"),
        (lambda: stats.mean([1], 0.1, sample_weight=[-1]), "negative"),
        (lambda: stats.mean(np.zeros, 0.1), "bounds"),
        (lambda: stats.mean(np.zeros, 1e-5, bounds=(0, 1)), r"needs [\d,]+ samples"),
        (lambda: stats.mean(lambda n: np.zeros(3), 0.1, bounds=(0, 1)), "returned 3"),
        (lambda: stats.mean(lambda n: ([0.0], [1]), 0.1, bounds=(0, 1)), "add up to"),
        (lambda: stats.quantile([1, 2], 0.99, 0.1), "at most 0.01"),
        (lambda: stats.quantile(np.zeros, 0.5, 0.1), "bounds"),
        (lambda: stats.heavy_hitters([[1]], 0.5, 0.1), "hashable"),
        (lambda: stats.heavy_hitters([np.nan], 0.5, 0.1), "NaN"),
        (lambda: stats.heavy_hitters([1], 0.1, 0.2), "at most the threshold"),
        (lambda: stats.histogram([1], 0.1), "edges or categories"),
        (lambda: stats.histogram([1], 0.1, edges=10), "increasing"),
        (lambda: stats.histogram([1], 0.1, categories={1, 2}), "sequence of distinct"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_bounds_too_wide_for_a_quantile_draw_a_warning():
    values = np.random.default_rng(0).exponential(size=5000)
    with pytest.warns(DataWarning, match="bounds are too wide"):
        stats.quantile(values, 0.5, 0.05, bounds=(0, 1e6))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert stats.quantile(values, 0.5, 0.05, bounds=(0, 100)) == pytest.approx(0.69, abs=0.12)
        assert stats.quantile(np.full(99, 5.0), 0.5, 0.05, bounds=(0, 10)) == pytest.approx(
            5, abs=0.01
        )


def test_a_mean_finer_than_floats_can_tell_is_refused():
    with pytest.raises(InputError, match="floats lie 256 apart"):
        stats.mean([1.7e18, 1.7e18 + 256], 25, bounds=(1.7e18, 1.7e18 + 256))
