"""A default model's file holds no single row and no rare category."""

import re

import numpy as np
import pandas as pd
import pytest

import samecluster as sc
from samecluster import DataWarning, ReplicableKMeans

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
LONE = np.array([9876.54321, 1234.56789, 555.4321])


def with_lone_row(n=300):
    rng = np.random.default_rng(0)
    return np.vstack(
        [LONE, 50 + 10 * np.eye(3)[np.arange(n - 1) % 3] + rng.normal(size=(n - 1, 3))]
    )


def saved_text(model, tmp_path):
    model.save(tmp_path / "model.json")
    return (tmp_path / "model.json").read_text("utf-8")


def holds_row(text):
    numbers = np.array(re.findall(r"\d+\.\d+", text), float)
    return np.isclose(numbers[:, None], LONE, rtol=1e-6).any()


@pytest.mark.parametrize(
    ("estimator", "weights"),
    [
        (ReplicableKMeans(4), None),
        (ReplicableKMeans(4), 1 + 999 * (np.arange(300) > 0)),
        (ReplicableKMeans(4), np.full(300, 2.5)),
        (ReplicableKMeans(4, weight_kind="importance"), np.full(300, 7)),
        (ReplicableKMeans(4, epsilon=0), None),
        (ReplicableKMeans(4, scale="std", missing="impute"), None),
        (ReplicableKMeans(4, transforms="sqrt", missing="skip"), None),
        (ReplicableKMeans(4, n_components=2), None),
        (ReplicableKMeans(2, init=[LONE + 1, [50, 50, 50]]), None),
        (ReplicableKMeans(4, method="steady", protocol=4), None),
        (sc.ReplicableKMedians(4), None),
        (sc.ReplicableKCenters(4, outlier_fraction=1e-4), None),
    ],
    ids=range(12),
)
def test_a_cluster_of_one_row_is_blurred_a_little(estimator, weights, tmp_path):
    rows = with_lone_row()
    model = estimator.fit(rows, sample_weight=weights)
    own = model.labels_[0]
    assert (model.labels_ == own).sum() == 1
    assert not holds_row(saved_text(model, tmp_path))
    np.testing.assert_array_equal(model.cluster_means_[own], model.cluster_centers_[own])
    near, next_nearest = np.sort(model.transform(rows[:1])[0])[:2]
    assert 0 < near < 0.2 * next_nearest


def test_nearby_rows_give_the_same_blurred_centre_so_the_seed_cannot_undo_it():
    rows, centers = with_lone_row(), []
    for shift in (0, 1):
        rows[0] += shift
        model = ReplicableKMeans(4).fit(rows)
        centers.append(model.cluster_centers_[model.labels_[0]])
    np.testing.assert_array_equal(*centers)


def test_the_row_does_not_follow_from_the_overall_means():
    rows, errors = with_lone_row(), []
    for _ in range(7):
        rows[0] *= 1.01
        model = ReplicableKMeans(4, missing="impute").fit(rows)
        fitted, others = model.fitted_model_, np.arange(4) != model.labels_[0]
        rest = model.cluster_sizes_[others] @ model.cluster_means_[others]
        guesses = 300 * np.array([fitted.model.fills, fitted.record.columns.means]) - rest
        errors.append(np.linalg.norm(guesses - rows[0], axis=1) / np.linalg.norm(rows[0]))
    assert np.median(errors, axis=0).min() > 0.005


def test_a_blur_counts_neither_as_rounding_nor_against_the_model():
    rows = with_lone_row(20_000)
    rows[0] = 1e9
    with pytest.warns(DataWarning) as caught:
        model = ReplicableKMeans(4).fit(rows)
    assert [str(each.message)[10:26] for each in caught] == ["holds only 1 row"]
    assert model.rounded_
    assert model.rounding_cost_ < 1.2


@pytest.mark.parametrize("transform", ["log", "log1p", "sqrt"])
def test_a_blurred_fill_stays_near_the_mean_of_a_transformed_column(transform):
    rows = with_lone_row()
    rows[0], rows[1, 0] = 1e9, np.nan
    settings = {"transforms": transform, "missing": "impute"}
    model = ReplicableKMeans(4, **settings).fit(rows).fitted_model_
    exact = ReplicableKMeans(4, method="steady", **settings).fit(rows).fitted_model_
    assert model.sample.n_hidden > 0
    np.testing.assert_allclose(model.model.fills, exact.model.fills, rtol=0.15)


def test_a_refit_hides_it_too(tmp_path):
    model = ReplicableKMeans(4).fit(with_lone_row())
    refitted = sc.refresh(model, with_lone_row(400), force=True).model
    assert not holds_row(saved_text(refitted, tmp_path))
    assert not holds_row(saved_text(sc.confirm(model.claim(), with_lone_row()).model, tmp_path))


def test_a_row_with_copies_and_a_table_under_twenty_rows_are_not_hidden(tmp_path):
    copied = ReplicableKMeans(4).fit(with_lone_row(), sample_weight=np.full(300, 2))
    assert holds_row(saved_text(copied, tmp_path))
    assert holds_row(saved_text(ReplicableKMeans(4).fit(with_lone_row(19)), tmp_path))
    assert not holds_row(saved_text(ReplicableKMeans(4).fit(with_lone_row(20)), tmp_path))


def contacts():
    kinds = ["once", "twice", "twice", *["thrice"] * 3, *["usual"] * 34]
    return pd.DataFrame({"x": np.arange(40.0) % 7, "contact": kinds})


@pytest.mark.parametrize("weights", [None, np.where(np.arange(40) < 3, 9.5, 1.5)], ids=[0, 1])
def test_categories_of_under_three_rows_are_pooled(weights, tmp_path):
    model = ReplicableKMeans(2, categorical=["contact"]).fit(contacts(), sample_weight=weights)
    assert set(model.center_names_) == {"x", "contact=thrice", "contact=usual", "contact=(other)"}
    assert not re.search("once|twice", saved_text(model, tmp_path))


def test_an_earlier_protocol_cannot_hide_them_and_says_so_on_saving(tmp_path):
    with pytest.warns(DataWarning, match="cluster of one row"):
        saved_text(ReplicableKMeans(4, method="direct").fit(with_lone_row()), tmp_path)
    model = ReplicableKMeans(2, method="steady", categorical=["contact"]).fit(contacts())
    with pytest.warns(DataWarning, match="category of one row"):
        saved_text(model, tmp_path)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_huge_fill_that_the_lone_centre_equals_stays_finite():
    rows = np.column_stack([with_lone_row(), np.full(300, 1e30)])
    rows[0, 0], rows[5:25, -1] = 1e14, np.nextafter(1e30, np.inf)
    model = ReplicableKMeans(3, missing="impute").fit(rows).fitted_model_
    assert model.sample.n_hidden > 0
    assert np.isfinite(model.model.fills).all()
