from itertools import product

import numpy as np
import pytest

from samecluster import InputError, ReplicableKMeans, ReplicableKMedians, certify
from samecluster.diagnostics.certification import certify as certification
from samecluster.diagnostics.certification.certify import least_mean
from samecluster.diagnostics.resampling import gathering


def optimum(rows, weights, k):
    """By trying every partition."""
    members = (
        np.eye(k)[np.array(list(product([0], *[range(k)] * (len(rows) - 1))))] * weights[:, None]
    )
    sums = np.einsum("prk,rd->pkd", members, rows)
    between = (np.square(sums).sum(axis=2) / np.maximum(members.sum(axis=1), 1e-300)).sum(axis=1)
    return (weights @ np.square(rows).sum(axis=1) - between.max()) / weights.sum()


@pytest.mark.parametrize("cells", [128, 6])
def test_the_bound_is_true_and_near_by_brute_force(cells, monkeypatch):
    monkeypatch.setattr(certification, "_CELLS", cells)
    monkeypatch.setattr(certification, "_CELLS_PER_CLUSTER", 1)
    shares = []
    for seed in range(20):
        rng, k = np.random.default_rng(seed), 2 + seed % 2
        rows, weights = rng.standard_t(3, (9, 1 + seed % 3)), rng.uniform(0.2, 3, 9)
        model = ReplicableKMeans(k).fit(rows, sample_weight=weights)
        found = certify(model, rows, weights, confidence=0.999, n_draws=20)
        assert found.cost == pytest.approx(
            -model.score(rows, sample_weight=weights) / weights.sum()
        )
        shares.append(found.optimum_bound / optimum(rows, weights, k))
    assert max(shares) <= 1
    assert np.median(shares) > (0.9 if cells > 9 else 0.5)


def test_the_confidence_holds_at_its_worst():
    """Values that are 0 or 2 come near Markov's limit."""
    draws = 2.0 * np.random.default_rng(0).integers(2, size=(4000, 3))
    assert 0.05 < np.mean([least_mean(each, 0.15) > 1 for each in draws]) <= 0.15
    assert least_mean(np.r_[0.0, np.ones(99)], 0.05) > 0.9


@pytest.mark.parametrize("most_rows", [400_000, 500])
def test_a_good_model_gets_a_close_bound_and_a_poor_one_does_not(
    blobs, model, most_rows, monkeypatch
):
    monkeypatch.setattr(gathering, "MAX_ROWS", most_rows)
    rows = blobs(3000, 1)
    assert 1 < certify(model, rows, n_draws=12).ratio_bound < 1.5
    assert certify(blobs.centers + 2, rows, n_draws=2).ratio_bound > 4.5


def test_other_objectives_are_refused(blobs):
    with pytest.raises(InputError, match="k-means only"):
        certify(ReplicableKMedians(3).fit(blobs(99, 0)), blobs(99, 0))
