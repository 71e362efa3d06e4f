"""The default rounds only where the rows suffice, and otherwise keeps a rounded twin."""

import json
import warnings

import numpy as np
import pytest
from sklearn.base import clone

import samecluster as sc
from samecluster import InputError, ReplicabilityWarning, ReplicableKMeans

CENTERS = np.array([[0.0, 0.0], [8.0, 0.0], [3.0, 9.0]])
ENOUGH = 2520  # 7 k² d / ε


def sample(n, seed):
    rng = np.random.default_rng(seed)
    return CENTERS[rng.integers(3, size=n)] + rng.normal(size=(n, 2))


def warnings_of(estimator, rows):
    with warnings.catch_warnings(record=True, action="always") as caught:
        estimator.fit(rows)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("kind", [ReplicableKMeans, sc.ReplicableKMedians, sc.ReplicableKCenters])
def test_every_objective_rounds_from_the_same_size(kind):
    small, large = (kind(3).fit(sample(n, 0)) for n in (ENOUGH - 1, ENOUGH))
    assert (small.rounded_, large.rounded_) == (False, True)
    assert small.settings().protocol == 4
    assert small.rho_ == 1 > large.rho_
    assert min(small.same_id_, large.same_id_) > 0.6
    assert np.mean(small.rounded().predict(sample(500, 1)) == small.predict(sample(500, 1))) > 0.95


def test_the_size_counts_whole_weights_as_copies_and_other_rows_once():
    rows, ones = sample(ENOUGH // 2, 0), np.ones(ENOUGH // 2)

    def is_rounded(weights, **settings):
        return ReplicableKMeans(3, **settings).fit(rows, sample_weight=weights).rounded_

    assert is_rounded(2 * ones)
    assert not is_rounded(2.5 * ones)
    assert not is_rounded(2 * ones, weight_kind="importance")
    assert is_rounded(np.append(ENOUGH, 0.5 * ones[1:]))
    assert not is_rounded(100 * ones, epsilon=0)


def test_rho_and_groups_never_change_the_model():
    rows = sample(ENOUGH, 0)
    plain = ReplicableKMeans(3).fit(rows)
    other = ReplicableKMeans(3, rho=0.01).fit(rows, groups=np.arange(ENOUGH) // 50)
    assert plain.fingerprint_ == other.fingerprint_


@pytest.mark.parametrize("settings", [{}, {"scale": "std"}])
def test_a_small_sites_twin_is_often_a_large_sites_model(settings):
    matches = 0
    for seed in range(10):
        estimator = ReplicableKMeans(3, random_state=seed, **settings)
        small, large = (clone(estimator).fit(sample(n, [seed, n])) for n in (2500, 30_000))
        assert large.rounded().fingerprint_ == large.fingerprint_
        matches += small.rounded().fingerprint_ == large.fingerprint_
    assert matches >= 3


def test_a_loaded_model_has_its_twin_and_the_twin_no_sums_of_its_own(tmp_path):
    model = ReplicableKMeans(3, scale="std").fit(sample(900, 0)).set_cluster_names([*"abc"])
    model.save(path := tmp_path / "model.json")
    loaded = sc.load(path)
    twin = loaded.rounded()
    assert (loaded.rounded_, twin.rounded_) == (False, True)
    assert twin.fingerprint_ == model.rounded().fingerprint_ == loaded.claim().fingerprint
    assert twin.fingerprint_ != model.fingerprint_
    assert twin.cluster_names_ == ("a", "b", "c")
    assert 1 < twin.rounding_cost_ < 1.3
    assert not {"cluster_means", "cluster_sizes"} & json.loads(path.read_bytes())["twin"].keys()
    turned = loaded.reordered([2, 0, 1]).rounded().cluster_centers_
    np.testing.assert_array_equal(turned, twin.cluster_centers_[[2, 0, 1]])


def test_fit_claim_and_confirm_need_no_flag_and_say_which_model():
    model = ReplicableKMeans(3).fit(sample(1000, 0))
    found = sc.confirm(model.claim(), sample(1000, 1))
    assert found.model.fingerprint_ == model.rounded().fingerprint_
    assert "rounded twin" in " ".join(found.remarks)
    large = ReplicableKMeans(3).fit(sample(5000, 0))
    assert "twin" not in " ".join(sc.confirm(large.claim(), sample(1000, 1)).remarks)


def test_out_of_reach_there_is_no_twin_and_the_error_says_why():
    model = ReplicableKMeans(8).fit(np.random.default_rng(0).normal(size=(200, 30)))
    for ask in (model.rounded, model.claim):
        with pytest.raises(InputError, match="Under 3,687 rows"):
            ask()
    with pytest.raises(InputError, match="epsilon=0"):
        ReplicableKMeans(3, epsilon=0).fit(sample(300, 0)).rounded()


def test_a_model_from_given_centres_is_never_rounded():
    model = ReplicableKMeans(3, init=CENTERS).fit(sample(2 * ENOUGH, 0))
    assert not model.rounded_
    np.testing.assert_allclose(model.cluster_centers_, CENTERS, atol=0.1)


@pytest.mark.parametrize("protocol", [1, 2, 3])
def test_with_an_earlier_protocol_the_default_is_the_direct_method(protocol):
    default, direct = (
        ReplicableKMeans(3, protocol=protocol, **method).fit(sample(200, 0))
        for method in ({}, {"method": "direct"})
    )
    assert default.fingerprint_ == direct.fingerprint_


def test_a_plain_fit_is_silent_unless_asked_for_too_much_or_most_ids_would_change():
    assert warnings_of(ReplicableKMeans(3), sample(300, 0)) == []
    assert "confirm()" in warnings_of(ReplicableKMeans(3, rho=0.1), sample(300, 0))[0]
    noise = np.random.default_rng(0).normal(size=(400, 30))
    with pytest.warns(ReplicabilityWarning, match="out of reach"):
        ReplicableKMeans(20, rho=0.1).fit(noise)
    with pytest.warns(ReplicabilityWarning, match="of the rows the same id"):
        ReplicableKMeans(20).fit(noise)


def test_the_command_says_what_a_second_site_would_get(command, tmp_path):
    for n, words in ((300, "use claim and confirm."), (ENOUGH, "bit for bit, about")):
        np.save(path := tmp_path / "rows.npy", sample(n, 0))
        result = command("fit", path, "-k", 3)
        assert words in " ".join(result.stdout.split())
        assert "Warning" not in result.stderr
        assert json.loads(command("fit", path, "-k", 3, "--json").stdout)["rounded"] == (n > 300)
