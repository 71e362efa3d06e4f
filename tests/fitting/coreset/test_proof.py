from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.paper import PROVED, simulate_bound
from samecluster import InputError, ReplicableClustering, ReplicableKMeans, load
from samecluster.coreset import samples_for_bound, samples_for_theorem

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
ROWS = np.random.default_rng(0).random((500, 2))


def cost(points, weights, centers, power):
    return weights @ cdist(points, centers).min(axis=1) ** power


def exact_means(points, weights, k, seed):
    """The best centres, by trying every partition."""
    candidates = [
        [np.average(points[labels == j], axis=0, weights=weights[labels == j]) for j in range(k)]
        for labels in map(np.array, product([0], *[range(k)] * (len(points) - 1)))
        if len(set(labels)) == k
    ]
    return min(candidates, key=lambda centers: cost(points, weights, centers, 2))


def exact_medians(points, weights, k, seed):
    """On a line, some best centres are among the points."""
    return min(combinations(points, k), key=lambda centers: cost(points, weights, centers, 1))


def counting(atoms, masses, seed):
    rng = np.random.default_rng(seed)
    return lambda n: (atoms, rng.multinomial(n, masses))


@pytest.mark.parametrize("knows_opt", [True, False])
@pytest.mark.parametrize(("power", "d", "oracle"), [(2, 2, exact_means), (1, 1, exact_medians)])
def test_with_an_exact_oracle_the_cost_is_within_epsilon_of_opt(power, d, oracle, knows_opt):
    epsilon, delta, ratios = 0.2, 0.05, []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        atoms, masses = rng.random((6, d)), rng.dirichlet(np.full(6, 3))
        opt = cost(atoms, masses, oracle(atoms, masses, 2, 0), power)
        model = ReplicableClustering(
            2, power=power, oracle=oracle, opt=opt if knows_opt else None, random_state=seed,
            **PROVED | {"epsilon": epsilon},
        ).fit(atoms, sample_weight=rng.multinomial(10**9, masses))  # fmt: skip
        ratios.append(cost(atoms, masses, model.cluster_centers_, power) / opt)
    assert min(ratios) >= 1 - 1e-9
    assert np.mean(np.array(ratios) <= 1 + epsilon) >= 1 - delta


@pytest.mark.parametrize(
    ("name", "n"),
    [("masses at thresholds, opt given", 2 * 10**10), ("even square, opt given", 10**9)],
)
def test_mismatch_stays_under_a_bound_below_a_tenth(name, n):
    misses, bound, models = simulate_bound(name, n, range(30))
    assert misses / 30 <= bound < 0.1
    assert len({model.cluster_centers_.tobytes() for model in models}) > 5


def test_masses_at_the_thresholds_do_cause_misses_on_few_rows():
    misses, bound, _ = simulate_bound("masses at thresholds, opt given", 10_000, range(10))
    assert misses >= 3
    assert bound == 1


@pytest.mark.parametrize(
    ("change", "weights"),
    [
        ({"bounds": None}, None),
        ({"rounding": "lattice"}, None),
        ({"scale": "std"}, None),
        ({"weight_kind": "importance"}, np.full(500, 2)),
        ({}, np.full(500, 0.5)),
        ({}, np.full(500, 1e9)),  # whole, but nobody has said that they are counts
    ],
)
def test_an_unproved_step_leaves_no_bound(change, weights):
    model = ReplicableKMeans(2, **PROVED | change).fit(ROWS, sample_weight=weights)
    assert model.rho_bound_ is None


@pytest.mark.parametrize("change", [{}, {"scale": [1, 2]}, {"n_components": 1}])
def test_the_bound_depends_on_the_row_count_alone(change, tmp_path):
    estimator = ReplicableKMeans(2, opt=0.05, weight_kind="counts", **PROVED | change)
    bound = estimator.fit(ROWS, sample_weight=np.full(500, 4e7)).rho_bound_
    assert estimator.fit(ROWS**3, sample_weight=np.full(500, 1e7)).rho_bound_ == 2 * bound < 1
    estimator.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").rho_bound_ == 2 * bound


@pytest.mark.parametrize("rare", [[0.5, 0.3], [0.2, 0.9]])
def test_one_rare_row_triggers_no_short_cut(rare):
    """Without it a column is constant and there are only k distinct rows."""
    rows, estimator = np.array([[0.2, 0.3], [0.8, 0.3], rare]), ReplicableKMeans(2, **PROVED)
    without = estimator.fit(rows, sample_weight=[1e12, 1e12, 0]).fingerprint_
    assert estimator.fit(rows, sample_weight=[1e12, 1e12, 1]).fingerprint_ == without


def test_a_sampler_is_streamed_until_the_bound_reaches_rho():
    rng, batches = np.random.default_rng(0), []

    def draw(n):
        batches.append(rng.beta(0.5, 0.5, (n, 1)))
        return batches[-1]

    asked = {"opt": 0.1, "epsilon": 0.5, "rho": 0.3}
    model = ReplicableKMeans(2, **PROVED | asked).fit_sampler(draw)
    rows = np.concatenate(batches[1:])
    assert len(rows) == samples_for_bound(2, 1, bounds=(0, 1), **asked) > max(map(len, batches))
    assert 0.299 < model.rho_bound_ <= 0.3
    assert model.fingerprint_ == ReplicableKMeans(2, **PROVED | asked).fit(rows).fingerprint_


def test_counts_make_a_huge_sample_cheap():
    first, second = (
        ReplicableKMeans(2, **PROVED).fit_sampler(
            counting(ROWS, np.full(500, 1 / 500), site), max_samples=1e15
        )
        for site in range(2)
    )
    assert first.rho_bound_ <= 0.1
    assert first.fingerprint_ == second.fingerprint_


def test_a_fixed_number_of_draws_suits_any_method():
    model = ReplicableKMeans(2).fit_sampler(lambda n: ROWS[:n], n_samples=200)
    assert model.fingerprint_ == ReplicableKMeans(2).fit(ROWS[:200]).fingerprint_
    assert model.rho_bound_ is None


def test_too_long_a_draw_is_refused_before_it_starts():
    sizes, needed = [], samples_for_bound(2, 2, bounds=(0, 1), epsilon=0.5)
    with pytest.raises(InputError, match=f"{needed:,} samples"):
        ReplicableKMeans(2, **PROVED).fit_sampler(lambda n: sizes.append(n) or ROWS[:n])
    assert sum(sizes) < 10


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (np.zeros, r"shape \(8,\)"),
        (lambda n: ROWS[:5], "returned 5"),
        (lambda n: np.zeros((n, 1 if n < 10 else 2)), r"not \(n, 1\)"),
        (lambda n: np.full((n, 1), np.nan), "NaN"),
        (lambda n: (ROWS[:2], [n + 1, -1]), "none negative"),
        (lambda n: (ROWS[:2], [n]), "counts of shape"),
        (ROWS, "function of n"),
    ],
)
def test_a_broken_sampler_is_named(draw, cause):
    with pytest.raises(InputError, match=cause):
        ReplicableKMeans(2, opt=0.1, **PROVED).fit_sampler(draw)


def test_a_sampler_without_a_proof_says_what_to_set():
    with pytest.raises(InputError, match=r"rounding='grid'.*n_samples"):
        ReplicableKMeans(2, method="coreset").fit_sampler(lambda n: ROWS[:n])


def test_the_theorem_asks_for_far_more_than_the_bound():
    asked = {"bounds": (0, 1), "opt": 0.1, "epsilon": 0.5}
    assert 1e9 * samples_for_bound(3, 2, **asked) < samples_for_theorem(3, 2, **asked) < np.inf
    assert samples_for_theorem(3, 2, bounds=(0, 10), opt=10, epsilon=0.5) == pytest.approx(
        samples_for_theorem(3, 2, **asked)
    )
    assert samples_for_theorem(3, 500, **asked) == np.inf


def test_the_theorems_count_is_continuous_in_the_power():
    case = {"n_clusters": 3, "n_features": 2, "bounds": (0, 1), "opt": 0.02, "epsilon": 0.5}
    below, at, above = (samples_for_theorem(power=p, **case) for p in (1.9999, 2, 2.0001))
    assert below == pytest.approx(at, rel=0.05) == above
