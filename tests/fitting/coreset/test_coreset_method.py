import json
import subprocess
import sys
import warnings

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_moons
from sklearn.utils.estimator_checks import parametrize_with_checks

from examples import paper_experiments
from samecluster import DataWarning, ReplicableClustering, ReplicableKMeans, load
from samecluster.coreset import build_coreset
from samecluster.fitting.fit import fit_source
from samecluster.model.settings import Options, Settings
from samecluster.sources.base import Chunk, PartSource

pytestmark = pytest.mark.filterwarnings("error::samecluster.DataWarning")
MOONS = make_moons(3000, noise=0.05, random_state=0)[0]


def fitted(rows, k=3, weights=None, **parameters):
    estimator = ReplicableClustering(k, method="coreset", n_jobs=1, **parameters)
    return estimator.fit(rows, sample_weight=weights)


def counts(n, *key):
    return np.random.default_rng(key).multinomial(n, np.full(len(MOONS), 1 / len(MOONS)))


@parametrize_with_checks([ReplicableKMeans(3, method="coreset")])
def test_scikit_learn_checks(estimator, check):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        check(estimator)


@pytest.mark.parametrize(
    "asked",
    [
        {"method": "coreset"},
        {"method": "coreset", "power": 1.5, "scale": "std"},
        {"method": "coreset", "rounding": "grid", "bounds": (-3, 3)},
        {"objective": "kcenters", "outlier_fraction": 0.02},
    ],
    ids=["default", "power", "proved", "kcenters"],
)
def test_order_chunks_threads_and_copies_change_no_bit(asked):
    rng, settings = np.random.default_rng(0), Settings(3, **asked)
    weights = rng.integers(4, size=len(MOONS))
    rows = np.where(weights[:, None] > 0, MOONS, 1e200)
    pieces = np.array_split(rng.permutation(np.repeat(rows, weights, axis=0)), 7)
    whole = PartSource([lambda: [Chunk(rows, weights * 1.0)]], 2, n_jobs=1)
    scattered = PartSource([lambda: map(Chunk, pieces)], 2, n_jobs=3)
    first = fit_source(whole, settings, Options())
    second = fit_source(scattered, settings, Options(rho=0.5, estimate_rho=False))
    assert first.model.fingerprint == second.model.fingerprint
    assert first.coreset == second.coreset
    assert first.sample.trace == second.sample.trace
    assert first.sample.inertia == second.sample.inertia


def test_independent_samples_match_about_as_often_as_estimated():
    pairs = [
        [fitted(MOONS, 3, counts(30_000, seed, site), epsilon=0.15, random_state=seed)
         for site in range(2)]
        for seed in range(40)
    ]  # fmt: skip
    missed = np.mean([first.fingerprint_ != second.fingerprint_ for first, second in pairs])
    assert missed <= 0.45
    assert missed / 2 <= np.mean([first.rho_ for first, _ in pairs]) <= 2 * missed + 0.05
    for first, second in pairs:
        assert (first.coreset_ == second.coreset_) == (first.fingerprint_ == second.fingerprint_)
    best = KMeans(3, n_init=10, random_state=0).fit(MOONS).inertia_
    assert np.mean([-first.score(MOONS) for first, _ in pairs]) <= 1.15 * best


def test_a_stray_row_that_widens_the_box_leaves_the_coreset_alone():
    rows, weights = np.vstack([MOONS, [[40.0, -70.0]]]), np.append(np.full(len(MOONS), 1e9), 1)
    for seed in range(3):
        narrow = build_coreset(MOONS, 3, random_state=seed)
        assert build_coreset(rows, 3, sample_weight=weights, random_state=seed) == narrow


@pytest.mark.parametrize("power", [1, 2])
def test_a_coreset_tracks_the_cost_of_any_centers_more_closely_as_epsilon_shrinks(power):
    center_sets = np.random.default_rng(0).uniform(-1, 2, (50, 3, 2))

    def costs(points, weights):
        return np.array(
            [weights @ cdist(points, each).min(axis=1) ** power for each in center_sets]
        )

    true = costs(MOONS, np.full(len(MOONS), 1 / len(MOONS)))
    errors = []
    for epsilon in (0.2, 0.02, 0.002):
        found = [build_coreset(MOONS, 3, epsilon=epsilon, power=power, random_state=seed)
                 for seed in range(3)]  # fmt: skip
        errors.append(np.mean([np.abs(costs(c.points, c.weights) / true - 1) for c in found]))
        assert errors[-1] <= np.sqrt(epsilon) / 2
    assert errors[0] > 2 * errors[1] > 4 * errors[2]


@pytest.mark.parametrize(("n", "d"), [(50, 1), (50, 2), (50, 200), (3000, 30)])
def test_the_model_is_good_at_any_size_and_width(n, d):
    rows = make_blobs(n, d, centers=4, random_state=1)[0] + 1e9
    best = KMeans(4, n_init=10, random_state=0).fit(rows).inertia_
    assert (
        np.mean([fitted(rows, 4, random_state=seed).inertia_ for seed in range(3)]) <= 1.07 * best
    )


@pytest.mark.parametrize("power", [1, 1.5, 3, 10])
def test_every_power_is_as_good_as_under_the_direct_method(power):
    direct = ReplicableClustering(3, power=power, epsilon=0.005, n_jobs=1).fit(MOONS)
    assert fitted(MOONS, power=power).inertia_ <= 1.08 * direct.inertia_


def test_a_far_outlier_gets_a_center_and_hides_nothing():
    with (
        pytest.warns(DataWarning, match="decides the clusters alone"),
        pytest.warns(DataWarning, match="holds only 1 row"),
    ):
        model = fitted(np.vstack([MOONS, [[1e9, 0.0]]]), 4)
    assert model.inertia_ <= 1.1 * KMeans(3, n_init=10, random_state=0).fit(MOONS).inertia_


def test_narrow_columns_keep_sensible_centers():
    rows = np.random.default_rng(0).uniform(1, 2, (2000, 2)) * [1e4, 1e-2]
    with pytest.warns(DataWarning, match="decides the clusters alone"):
        model = fitted(rows)
    assert model.cluster_centers_[:, 1] == pytest.approx(0.015, abs=0.004)


def test_the_coreset_is_in_the_units_of_the_data():
    rows = np.column_stack([MOONS * [1, 1000], np.full(len(MOONS), 7.0)])
    coreset = fitted(rows, scale="std").coreset_
    assert coreset == build_coreset(rows, 3, scale="std")
    assert coreset.weights.sum() == pytest.approx(1)
    assert (np.abs(coreset.weights @ coreset.points - rows.mean(axis=0)) < [0.2, 200, 1e-9]).all()


def test_few_distinct_rows_are_their_own_coreset():
    coreset = build_coreset([[0.0], [1.0], [1.0], [1.0]], 2)
    assert coreset.points.tolist() == [[0.0], [1.0]]
    assert coreset.weights == pytest.approx([0.25, 0.75], abs=0.15)


def test_a_collapsed_tree_warns():
    with pytest.warns(DataWarning) as caught:
        fitted(MOONS, rounding="grid", bounds=(-10, 1e4), opt=1e8)
    assert "fewer than n_clusters=3" in str(caught[0].message)
    assert "times an ordinary fit" in str(caught[1].message)


def test_the_command_fits_without_scikit_learn_and_the_file_round_trips(tmp_path):
    np.save(tmp_path / "rows.npy", MOONS)
    script = """if True:
        import sys
        from samecluster.cli import main
        for name, flags in ("a", "--method coreset"), ("b", "--objective kcenters"):
            sys.argv[1:] = f"fit rows.npy -k 3 {flags} -o {name}.json".split()
            try:
                main()
            except SystemExit as stop:
                assert not stop.code
        assert "sklearn" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    assert load(tmp_path / "a.json").fingerprint_ == fitted(MOONS).fingerprint_
    assert type(load(tmp_path / "b.json")).__name__ == "ReplicableKCenters"
    for path in (tmp_path / "a.json", tmp_path / "b.json"):
        assert load(path).fit(MOONS).fingerprint_ == json.loads(path.read_text())["fingerprint"]


def test_the_example_draws_both_experiments(tmp_path, capsys):
    paper_experiments.main([str(tmp_path / "paper.png"), "--rows", "5000"])
    assert (tmp_path / "paper.png").read_bytes().startswith(b"\x89PNG")
    assert capsys.readouterr().out.count("replicable centres") == 2
