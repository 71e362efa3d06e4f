"""Transforms, categories, blanks and exact scales: stored in the model, and replicable."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.cluster import KMeans

import samecluster as sc
from samecluster import InputError, ReplicableKMeans
from samecluster.exact.transforms import transform_named
from samecluster.fitting.fit import fit_source
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest
from samecluster.model.settings import Options
from samecluster.sources.base import Chunk, PartSource
from tests.mixed import PREPARED, customers

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")

TABLE = customers(1500, 0)


@pytest.fixture(scope="module")
def model():
    return ReplicableKMeans(3, **PREPARED).fit(TABLE)


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("log", np.log),
        ("log1p", np.log1p),
        ("sqrt", np.sqrt),
        ("asinh:5.0", lambda x: np.arcsinh(x / 5)),
    ],
)
def test_transforms_and_their_inverses_are_accurate(name, exact):
    values, transform = np.geomspace(1e-30, 1e90, 500), transform_named(name)
    np.testing.assert_allclose(transform.forward(values), exact(values), rtol=1e-14)
    np.testing.assert_allclose(transform.inverse(exact(values)), values, rtol=1e-12)


def test_centres_are_in_the_users_units(model):
    centers = pd.DataFrame(model.cluster_centers_, columns=model.center_names_)
    np.testing.assert_allclose(np.log1p(np.sort(centers["spend"])), [2.2, 4, 5.9], atol=0.45)
    plans = centers.filter(like="plan=")
    assert sorted(plans.idxmax(axis=1)) == ["plan=basic", "plan=family", "plan=plus"]
    np.testing.assert_allclose(plans.sum(axis=1), 1)
    assert {"member=true", "member=false", "plan=(blank)", "plan=(other)"} <= set(centers)
    true_means = TABLE.groupby(model.labels_)["spend"].mean()
    np.testing.assert_allclose(model.cluster_means_[:, 0], true_means, rtol=1e-8)


def saved(suffix, write):
    def as_file(table, folder):
        write(table, folder / f"rows.{suffix}")
        return folder / f"rows.{suffix}"

    return as_file


TWINS = {
    "csv": saved("csv", lambda table, path: table.to_csv(path, index=False)),
    "csv from R": saved(
        "csv",
        lambda table, path: table.assign(
            member=table.member.map({True: "TRUE", False: "FALSE"})
        ).to_csv(path, index=False, na_rep="NA"),
    ),
    "parquet": saved("parquet", pd.DataFrame.to_parquet),
    "parquet categories": saved(
        "parquet", lambda t, path: t.astype({"plan": "category"}).to_parquet(path)
    ),
    "categories in another order": lambda t, _: t.astype(
        {"plan": pd.CategoricalDtype(["plus", "unused", "family", "basic"])}
    ),
    "objects": lambda table, _: table.astype({"plan": object, "member": object}),
    "polars": lambda table, _: pl.from_pandas(table),
    "dask": lambda table, _: dd.from_pandas(table, npartitions=4),
}


@pytest.mark.parametrize("categorical", [["member", "plan"], "auto"])
@pytest.mark.parametrize("twin", TWINS)
def test_every_twin_gives_the_model_and_its_labels(model, twin, categorical, tmp_path):
    X = TWINS[twin](TABLE, tmp_path)
    other = ReplicableKMeans(3, **PREPARED | {"categorical": categorical}).fit(X)
    assert (other.fingerprint_, other.center_names_) == (model.fingerprint_, model.center_names_)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_an_array_of_objects_takes_columns_by_index(model):
    by_index = PREPARED | {"transforms": {0: "log1p"}, "categorical": [1, -1]}
    array = TABLE.astype(object).where(TABLE.notna(), np.nan).to_numpy()
    assert ReplicableKMeans(3, **by_index).fit(array).fingerprint_ == model.fingerprint_


def outcome(estimator, table, weights=None, size=10**9, threads=1):
    with open_rows(table, weights, 1, ColumnRequest.of(estimator.settings())) as rows:
        (whole,), asked = rows.source.chunks(), rows.settle(estimator.settings())
    chunks = [
        Chunk(*(None if part is None else part[start : start + size] for part in whole))
        for start in range(0, len(table), size)
    ]
    fit = fit_source(PartSource([lambda: chunks], 4, threads), asked, Options(estimate_rho=False))
    return fit.model.centers_fingerprint, fit.unrounded.centers.tobytes()


@settings(max_examples=30)
@given(
    st.integers(0, 999),
    st.sampled_from(
        [
            {},
            {"epsilon": 0},
            {"metric": "cosine"},
            {"n_components": 3},
            {"method": "coreset"},
            {"n_clusters": 12},
            {"n_clusters": 100},
        ]
    ),
    st.sampled_from(["log", "sqrt", ("asinh", 5)]),
)
def test_order_chunks_threads_and_weights_never_change_a_bit(seed, change, transform):
    table, rng = customers(200, seed), np.random.default_rng(seed)
    asked = {"n_clusters": 3, **PREPARED, "transforms": {"spend": transform}, **change}
    estimator, counts = ReplicableKMeans(random_state=seed, **asked), rng.integers(1, 4, len(table))
    counts[:9] = 0
    copies = table.loc[table.index.repeat(counts)].sample(frac=1, random_state=seed)
    assert outcome(estimator, table, counts, 37, 2) == outcome(estimator, copies)


def test_independent_samples_usually_match_and_other_seeds_do_not():
    population, matches, by_seed = customers(4000, 1), 0, set()
    for seed in range(8):
        draws = np.random.default_rng(seed).multinomial(10**7, np.full(4000, 1 / 4000), size=2)
        estimator = ReplicableKMeans(3, random_state=seed, **PREPARED)
        a, b = (clone(estimator).fit(population, sample_weight=w) for w in draws)
        matches += a.fingerprint_ == b.fingerprint_
        by_seed.add(a.scale_.tobytes())
    assert matches >= 7
    assert len(by_seed) == 8


def test_a_value_that_one_sample_lacks_changes_nothing_but_noise(model):
    estimator, weights = clone(model), np.full(len(TABLE), 1e6)
    extra = pd.concat([TABLE, TABLE[:1].assign(plan="trial")], ignore_index=True)
    plain = estimator.fit(TABLE, sample_weight=weights).fingerprint_
    assert estimator.fit(extra, sample_weight=np.r_[weights, 1]).fingerprint_ == plain


def test_blanks_and_unseen_categories_are_scored(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = sc.load(tmp_path / "model.json")
    rows = pd.DataFrame(
        {"member": None, "plan": ["new", "newer", None], "spend": [400, 400, None], "visits": 4}
    )
    distances = loaded.transform(rows)
    assert np.isfinite(distances).all()
    np.testing.assert_array_equal(distances[0], distances[1])
    assert loaded.predict(rows)[0] == model.cluster_centers_[:, 0].argmax()
    assert loaded.center_names_ == model.center_names_
    assert clone(loaded).fit(TABLE).fingerprint_ == model.fingerprint_


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"transforms": "log"}, "log needs values above 0, but there is 0 in column 'visits'"),
        ({"transforms": {"plan": "log"}}, "'plan' is categorical"),
        ({"transforms": {"price": "log"}}, "names the column 'price'"),
        ({"transforms": "cube"}, "must be one of"),
        ({"transforms": ("asinh", -1)}, "cofactor above 0"),
        (
            {"categorical": ["plan", "spend"], "transforms": None},
            "in column 'spend', so it is an id",
        ),
        ({"categorical": None}, "Column 'plan' holds values that are not numbers"),
        ({"missing": "error"}, "NaN in column '"),
        ({"protocol": 1}, "Protocol 1 does not have categorical or missing or transforms"),
    ],
)
def test_a_mistake_names_its_column_or_parameter(change, cause):
    with pytest.raises(InputError, match=cause):
        ReplicableKMeans(3, **PREPARED | change).fit(TABLE)


def test_auto_leaves_out_an_id_and_says_so(model):
    with_id = TABLE.assign(customer=[f"c{i}" for i in range(len(TABLE))])
    with pytest.warns(sc.DataWarning, match="Left out 'customer'"):
        fit = ReplicableKMeans(3, **PREPARED | {"categorical": "auto"}).fit(with_id)
    assert fit.fingerprint_ == model.fingerprint_


def test_every_diagnostic_takes_raw_rows(model):
    new = customers(1500, 5)[["visits", "member", "spend", "plan"]]
    assert sc.confirm(model, new).confirmed
    assert sc.verify(model, new).holds
    assert sc.audit(new, model, n_trials=2).cost < 1.2
    assert sc.plan(new, model, n_seeds=1, sweep=[3]).sweep[0].explained > 0.4
    richer = new.assign(spend=new.spend * 20, plan=new.plan.replace("plus", "premium"))
    result = sc.refresh(model, richer)
    assert not result.kept
    assert "plan=premium" in result.model.center_names_
    assert len(sc.compare(model, result.model, new).matches) == 3


def test_std_solves_the_standardised_problem():
    """Which columns get split depends on small differences of scale here."""
    rng = np.random.default_rng(0)
    rows = (
        rng.normal(size=(4000, 4)) @ (np.eye(4) + 0.3 * rng.normal(size=(4, 4))) * [1, 30, 900, 5]
    )
    deviations = rows.std(axis=0)
    best, costs = KMeans(5, n_init=10, random_state=0).fit(rows / deviations).inertia_, []
    for seed in range(12):
        fit = ReplicableKMeans(5, scale="std", random_state=seed).fit(rows)
        np.testing.assert_allclose(fit.scale_, deviations, rtol=0.25)
        costs.append(
            np.square((rows - fit.cluster_centers_[fit.labels_]) / deviations).sum() / best
        )
    assert np.mean(costs) < 1.06


def test_the_methods_that_did_not_change_keep_protocol_1(blobs):
    assert ReplicableKMeans(method="coreset").settings().protocol == 1
    assert sc.ReplicableKCenters(method="coreset").settings().protocol == 1
    assert ReplicableKMeans(method="direct").settings().protocol == 2
    prepared = sc.ReplicableKCenters(3, method="coreset", **PREPARED).fit(TABLE)
    assert prepared.fitted_model_.model.settings.protocol == 2
    assert len(set(prepared.labels_)) == 3
