"""column_weights multiplies a column's share of the squared distance, after scaling."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from samecluster import InputError, ReplicableKCenters, ReplicableKMeans, ReplicableKMedians, load
from tests.mixed import PREPARED, customers

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (ReplicableKMeans, {}),
        (ReplicableKMeans, {"metric": "cosine"}),
        (ReplicableKMeans, {"n_components": 2}),
        (ReplicableKMeans, {"method": "coreset"}),
        (ReplicableKMedians, {}),
        (ReplicableKCenters, {}),
    ],
    ids=["k-means", "cosine", "projected", "coreset", "k-medians", "k-centers"],
)
def test_a_weight_of_four_is_a_scale_of_a_half(blobs, kind, parameters):
    weighed = kind(3, column_weights={1: 4}, rho=1, **parameters).fit(blobs)
    # An absent code takes both fits down the same path.
    scaled = kind(3, scale=[1, 0.5, 1], missing_values=[1e9], rho=1, **parameters).fit(blobs)
    assert (weighed.cluster_centers_ == scaled.cluster_centers_).all()
    assert (weighed.transform(blobs) == scaled.transform(blobs)).all()
    np.testing.assert_allclose(weighed.cluster_means_, scaled.cluster_means_, atol=1e-8)
    assert weighed.scale_ is None


def test_weights_follow_the_scales_and_apply_to_categories(tmp_path):
    table = customers(500, 0, blanks=0)
    weights = {"plan": 3, "visits": 0.5}
    model = ReplicableKMeans(3, categorical=["plan"], scale="std", column_weights=weights, rho=1)
    table = table[["visits", "plan"]]
    model.fit(table).save(tmp_path / "model.json")
    names = [name.removeprefix("plan=") for name in model.center_names_[1:]]
    rows = np.column_stack([table["visits"], table["plan"].to_numpy()[:, None] == names])
    offsets = (rows[:, None] - model.cluster_centers_) / model.scale_
    expected = np.square(offsets) @ ([0.5] + [3] * len(names))
    np.testing.assert_allclose(load(tmp_path / "model.json").transform(table) ** 2, expected)
    assert model.scale_[0] == pytest.approx(table["visits"].std(), rel=0.25)
    assert model.rounding_cost_ < 1.3


@pytest.mark.parametrize("missing", ["impute", "skip"])
def test_a_column_of_weight_zero_plays_no_part(missing):
    table, other = customers(400, 1), customers(400, 2)
    changed = table.assign(spend=-other["spend"], plan=other["plan"])
    parameters = {**PREPARED, "missing": missing, "column_weights": {"spend": 0, "plan": 0}}
    model = ReplicableKMeans(3, rho=1, **parameters).fit(table)
    assert model.fingerprint_ == ReplicableKMeans(3, rho=1, **parameters).fit(changed).fingerprint_
    assert (model.transform(changed) == model.transform(table)).all()
    counted = table[["visits", "member"]].notna().any(axis=1) | (missing == "impute")
    means = table["spend"][counted].groupby(model.labels_[counted]).mean()
    np.testing.assert_allclose(model.cluster_means_[:, 0], means)


def test_sparse_rows_are_weighed_like_dense_ones(blobs):
    rows = np.where(blobs > 1, blobs, 0)
    model = ReplicableKMeans(3, column_weights=pd.Series({0: 0, 2: 9}), rho=1)
    assert model.fit(rows).fingerprint_ == model.fit(sparse.csr_array(rows)).fingerprint_


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ({"z": 2}, "names the column 'z'"),
        ({0: -1}, "column_weights for 0 must be"),
        ({0: np.nan}, "column_weights for 0 must be"),
        ([1, 2, 3], "must be {column: weight}"),
        ({0: 2, -3: 3}, "two weights"),
        ({0: 0, 1: 0, 2: 0}, "leaves none"),
    ],
    ids=range(6),
)
def test_bad_weights_are_refused(blobs, weights, cause):
    with pytest.raises(InputError, match=cause):
        ReplicableKMeans(3, column_weights=weights).fit(blobs)


def test_a_scale_for_a_category_is_refused_unless_it_is_one():
    table = customers(100, 0, blanks=0)[["spend", "plan"]]
    model = ReplicableKMeans(2, categorical=["plan"], rho=1)
    with pytest.raises(InputError, match=r"0\.01 to column 'plan'.*column_weights"):
        model.set_params(scale=[300, 0.01]).fit(table)
    expected = model.set_params(scale=300).fit(table).fingerprint_
    assert model.set_params(scale=[300, 1]).fit(table).fingerprint_ == expected
