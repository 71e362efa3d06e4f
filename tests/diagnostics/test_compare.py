from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, confusion_matrix

from samecluster import InputError, ReplicableKMeans, compare
from samecluster.diagnostics.measures.agreement import match_centers


def test_a_model_is_identical_to_its_file(model, tmp_path):
    model.save(tmp_path / "model.json")
    result = compare(model, tmp_path / "model.json")
    assert result.identical
    assert result.reasons == ()
    assert result.migration is None


def test_a_different_setting_is_named(model, blobs):
    result = compare(model, ReplicableKMeans(4, random_state=5).fit(blobs(500, 0)), blobs(99, 1))
    assert not result.identical
    assert result.different_settings == {"n_clusters": (3, 4), "seed": (0, 5)}
    assert len(result.matches) == 3
    assert result.migration.shape == (3, 4)


def test_clusters_are_matched_across_ids_and_their_moves_measured(model, blobs):
    fitted = model.fitted_model_
    other = fitted.model.reordered(np.array([2, 0, 1]))
    other = replace(other, centers=other.centers + np.array([0.3, -0.4]))
    result = compare(model, replace(fitted, model=other), blobs(1000, 1))
    assert [(match.a, match.b) for match in result.matches] == [(0, 1), (1, 2), (2, 0)]
    assert [match.distance for match in result.matches] == pytest.approx([0.5] * 3)
    np.testing.assert_allclose(result.matches[0].shift, [0.3, -0.4])
    assert (result.same_id, result.same_cluster, result.ari) == pytest.approx((0, 1, 1))


def test_migration_agrees_with_scikit_learn_and_counts_weights():
    rng = np.random.default_rng(0)
    rows, counts = rng.normal(size=(3000, 2)), rng.integers(0, 4, 3000)
    a, b = (ReplicableKMeans(4, random_state=seed).fit(rows) for seed in (1, 2))
    labels = np.repeat(a.labels_, counts), np.repeat(b.labels_, counts)
    result = compare(a, b, rows, counts)
    np.testing.assert_array_equal(result.migration, confusion_matrix(*labels))
    assert result.ari == pytest.approx(adjusted_rand_score(*labels), abs=0.002)


def test_equal_bits_under_other_column_names_are_not_identical(model):
    result = compare(model, replace(model.fitted_model_, columns=("x", "z")))
    assert not result.identical
    assert "columns differ" in result.reasons[0]


def test_columns_in_another_order_are_lined_up(blobs):
    centers = np.array([[0.0, 0, 50], [20, 0, 0], [0, 30, 0]])
    frame = pd.DataFrame(blobs(1000, 0, centers), columns=["x", "y", "z"])
    a, b = (ReplicableKMeans(3).fit(rows) for rows in (frame, frame[["y", "z", "x"]]))
    result = compare(a, b, frame)
    assert "another order" in result.reasons[0]
    assert result.same_cluster == 1
    assert max(match.distance for match in result.matches) < 2


def test_one_far_move_does_not_pass_ids_down_a_chain():
    before = np.array([[0.0, 0], [5, 1], [10, 0]])
    after = np.array([[15.0, 1], [5, 1], [10, 0]])
    assert match_centers(before, after)[1].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("other", "cause"), [(ReplicableKMeans(), "not fitted"), (3, "got int")])
def test_what_is_not_a_model_is_refused(model, other, cause):
    with pytest.raises(InputError, match=cause):
        compare(model, other)
