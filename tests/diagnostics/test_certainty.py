"""The chance that a row keeps its id in a fit to another sample."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from samecluster import (
    InputError,
    ModelFileError,
    ReplicableKCenters,
    ReplicableKMeans,
    load,
    profile,
)
from samecluster.model.formats import MODEL_FILE

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")


def cloud_and_group(seed, n=1200):
    """Four fifths of the rows are one round cloud, which any fit must cut somewhere."""
    rows = np.random.default_rng(seed).normal(size=(n, 3))
    rows[::5] = rows[::5] / 4 + [12, 0, 0]
    return rows


@pytest.fixture(scope="module")
def cut():
    return ReplicableKMeans(4).fit(cloud_and_group(0))


@pytest.mark.parametrize("method", ["auto", "steady"])
def test_it_is_calibrated_against_second_samples(method):
    new, found = cloud_and_group(999), []
    for seed in range(40):
        a, b = (
            ReplicableKMeans(4, method=method, random_state=seed).fit(cloud_and_group([seed, site]))
            for site in (1, 2)
        )
        found.append([a.certainty(new), a.predict(new) == b.predict(new)])
    certainty, is_kept = np.hstack(found)
    assert certainty.mean() == pytest.approx(is_kept.mean(), abs=0.1)
    assert (certainty >= 0.9).mean() > 0.15
    assert is_kept[certainty >= 0.9].mean() > 0.9 > 0.75 > is_kept[certainty < 0.7].mean()


def test_its_mean_is_the_same_id_share_rounded_or_not(cut):
    rows = cloud_and_group(0)
    rounded = ReplicableKMeans(4).fit(rows, sample_weight=np.full(len(rows), 10))
    assert (cut.rounded_, rounded.rounded_) == (False, True)
    for model in (cut, rounded):
        assert model.certainty(rows).mean() == pytest.approx(model.same_id_, abs=0.03)


def test_it_owes_nothing_to_order_form_file_or_ids(cut, tmp_path):
    new = cloud_and_group(1)
    expected = cut.certainty(new)
    cut.save(tmp_path / "model.json")
    backwards = ReplicableKMeans(4).fit(cloud_and_group(0)[::-1])
    for model in (load(tmp_path / "model.json"), backwards, cut.reordered([2, 0, 3, 1])):
        np.testing.assert_allclose(model.certainty(new), expected, atol=1e-12)
    np.testing.assert_allclose(cut.certainty(sparse.csr_array(new)), expected, atol=1e-6)


def test_the_file_grows_with_the_clusters_and_not_the_columns(tmp_path):
    ReplicableKMeans(3).fit(np.random.default_rng(0).random((300, 200))).save(tmp_path / "m.json")
    document = json.loads((tmp_path / "m.json").read_bytes())
    assert np.shape(document["sample"]["certainty"]) == (3, 12)


def test_a_curve_that_is_no_chance_is_refused(cut, tmp_path):
    cut.save(path := tmp_path / "model.json")
    document = json.loads(path.read_bytes())
    document["sample"]["certainty"][0][0] = 2
    body = {key: value for key, value in document.items() if key != "checksum"}
    MODEL_FILE.write(body, path, True)
    with pytest.raises(ModelFileError, match="certainty should be from 0 to 1"):
        load(path)


def test_other_objectives_few_rows_and_blank_rows():
    rows = cloud_and_group(0)
    covered = ReplicableKCenters(3).fit(rows).certainty(rows)
    assert covered[::5].mean() > covered[1::5].mean()
    assert ReplicableKMeans(1).fit(rows).certainty(rows).min() > 0.99
    assert ReplicableKMeans(2).fit([[0.0], [9.0]] * 50).certainty([[1.0]]) == [1]
    skipping = ReplicableKMeans(2, missing="skip").fit(rows)
    known, blank = skipping.certainty([[12, np.nan, 0], [np.nan] * 3])
    assert (known > 0.95, np.isnan(blank)) == (True, True)


def test_a_model_without_refits_cannot_tell():
    rows = cloud_and_group(0)
    direct = ReplicableKMeans(2, method="direct", rho=1).fit(rows)
    with pytest.raises(InputError, match="cannot tell"):
        direct.certainty(rows)
    assert np.isnan(profile(direct, rows).overall.certainty)
    older = load(Path(__file__).parents[1] / "fixtures" / "format-3.json")
    with pytest.raises(InputError, match="cannot tell"):
        older.fitted_model_.certainty(np.zeros((1, older.fitted_model_.n_columns)))


def test_a_profile_sets_a_firm_cluster_apart_from_a_cut(run):
    cut = ReplicableKMeans(4, method="steady").fit(cloud_and_group(0))
    rows = cloud_and_group(1)
    found = profile(cut, rows)
    means = [each.certainty for each in found.clusters]
    labels, certainty = cut.predict(rows), cut.certainty(rows)
    assert means == pytest.approx([certainty[labels == j].mean() for j in range(4)])
    assert np.argmax(means) == cut.predict([[12, 0, 0]])[0]
    cut.save("cut.json")
    np.save("rows.npy", rows)
    assert f"certainty of the id: {means[0]:.2f}" in run("profile cut.json rows.npy").stdout
    few = profile(cut, rows[(rows[:, 0] < 6) | (np.arange(len(rows)) == 0)])
    assert np.isnan(few.clusters[np.argmax(means)].certainty)


def test_predict_adds_it(cut, run):
    cut.save("cut.json")
    np.save("new.npy", new := cloud_and_group(1))
    assert run("predict cut.json new.npy --distances -o out.csv").exit_code == 0
    np.testing.assert_allclose(pd.read_csv("out.csv").certainty, cut.certainty(new), atol=5e-4)
