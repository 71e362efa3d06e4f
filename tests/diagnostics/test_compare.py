from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, confusion_matrix

from samecluster import InputError, ReplicableKMeans, compare
from samecluster.model.ordering import match_centers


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


def test_a_column_that_only_one_model_reads_as_categories_is_named_as_the_cause(blobs):
    rows = np.column_stack([blobs(300, 0), np.arange(300) % 2])
    a, b = (ReplicableKMeans(3, categorical=given).fit(rows) for given in (None, [2]))
    assert "are categories" in compare(a, b).reasons[0]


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


@pytest.mark.parametrize(
    ("later", "advice"),
    [
        ({}, "To mend that, fit both with protocol=1."),
        ({"missing": "impute"}, "equal settings and protocol=4."),
        ({"column_weights": {0: 2}, "method": "direct"}, "equal settings and protocol=3."),
    ],
)
def test_the_protocol_advised_takes_both_models_settings(blobs, later, advice):
    a, b = (ReplicableKMeans(3, **more).fit(blobs(300, 0)) for more in ({"protocol": 1}, later))
    assert compare(a, b).reasons[-1].endswith(advice)
    assert compare(b, a).reasons[-1].endswith(advice)


def test_steady_models_are_judged_by_their_ids(blobs):
    a, b = (ReplicableKMeans(3, method="steady").fit(blobs(900, seed)) for seed in (0, 1))
    result = compare(a, b, blobs(900, 2))
    assert (result.identical, result.bits_expected_to_differ, result.stage) == (False, True, None)
    assert "same id" in result.reasons[0]
    assert result.same_id == 1
    other_seed = ReplicableKMeans(3, method="steady", random_state=1).fit(blobs(900, 1))
    assert not compare(a, other_seed).bits_expected_to_differ


def test_what_is_no_replication_is_said(blobs, model):
    assert "very same rows" in compare(model, model).remarks[0]
    near = ReplicableKMeans(3).fit(blobs(3000, 0) + 1e-6)
    assert (compare(model, near).identical, compare(model, near).remarks) == (True, ())
    started = ReplicableKMeans(3, init=blobs.centers).fit(blobs(300, 0))
    assert "B grew from given centres" in compare(model, started).lineage


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_rows_with_no_known_value_are_not_counted_as_agreeing(blobs):
    a, b = (ReplicableKMeans(3, missing="skip").fit(blobs(300, seed)) for seed in (0, 1))
    rows = np.concatenate([blobs(100, 2), np.full((50, 2), np.nan)])
    assert compare(a, b, rows).migration.sum() == 100


@pytest.mark.parametrize(("other", "cause"), [(ReplicableKMeans(), "not fitted"), (3, "got int")])
def test_what_is_not_a_model_is_refused(model, other, cause):
    with pytest.raises(InputError, match=cause):
        compare(model, other)
