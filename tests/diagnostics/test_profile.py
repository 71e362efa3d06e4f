import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import samecluster as sc
from tests.mixed import PREPARED, customers

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")


@pytest.fixture(scope="module")
def segmented():
    table = customers(900, 0)
    model = sc.ReplicableKMeans(3, **PREPARED).fit(table).set_cluster_names(["a", "b", "c"])
    rng = np.random.default_rng(1)
    age = pd.Series(1e9 + rng.normal(size=900) + 9 * (model.labels_ == 1)).mask(
        rng.random(900) < 0.1
    )
    region = np.where(model.labels_ == 2, "north", rng.choice(["south", "east"], 900))
    return model, table.assign(note=[f"n{i}" for i in range(900)], age=age, region=region)


@pytest.mark.parametrize("form", ["frame", "dask", "csv", "parquet"])
def test_a_profile_equals_a_group_by(segmented, form, tmp_path):
    model, table = segmented
    table.to_csv(tmp_path / "rows.csv", index=False)
    table.to_parquet(tmp_path / "rows.parquet")
    X = {"frame": table, "dask": dd.from_pandas(table, npartitions=3)}.get(
        form, tmp_path / f"rows.{form}"
    )
    result = sc.profile(model, X)
    assert result.columns == ("spend", "plan", "visits", "member", "age", "region")
    for each, (_, rows) in zip(result.clusters, table.groupby(model.labels_), strict=True):
        numbers = rows[["spend", "visits", "age"]]
        assert each.size == len(rows)
        assert each.means == pytest.approx(numbers.mean().to_dict(), rel=1e-12)
        assert each.medians == numbers.median().to_dict()
        shares = rows.plan.fillna("(blank)").value_counts(normalize=True)
        assert each.categories["plan"] == pytest.approx(shares.to_dict())
    assert ("age", None, False) in [
        (t.column, t.category, t.clustered) for t in result.clusters[1].distinctive
    ]
    assert "region=north 100%" in " ".join(map(str, result.clusters[2].distinctive))


def test_sparse_rows_and_weights(blobs):
    rows, counts = np.maximum(blobs(300, 0) - 1, 0), np.arange(300) % 3
    model = sc.ReplicableKMeans(3).fit(rows)
    ours, copies = (
        sc.profile(model, sparse.csr_array(rows), counts),
        sc.profile(model, np.repeat(rows, counts, 0)),
    )
    for one, other in zip(ours.clusters, copies.clusters, strict=True):
        assert (one.size, one.medians) == (other.size, other.medians)
        assert one.means == pytest.approx(other.means)


def test_the_command_drops_or_refuses_blanks_in_clustered_columns_only(run, blobs):
    table = pd.DataFrame(blobs(300, 0), columns=["x", "y"]).assign(extra=[None, 1.5] * 150)
    table.loc[0, "x"] = None
    table.to_csv("blank.csv", index=False)
    assert "column 'x'" in run("profile model.json blank.csv").stderr
    printed = run("profile model.json blank.csv --missing drop").stdout
    assert "extra *" in printed
    assert "1.5 (1.5)" in printed


def test_names_lie_outside_the_fingerprint_and_outlive_a_refresh(blobs, tmp_path):
    model = sc.ReplicableKMeans(3).fit(blobs(900, 0))
    before, names = model.fingerprint_, {2: "far", 0: "=near", 1: "größe"}
    model.set_cluster_names(names).save(tmp_path / "model.json")
    refreshed = sc.refresh(tmp_path / "model.json", blobs(900, 1) + 2)
    assert (refreshed.kept, refreshed.previous_fingerprint) == (False, before)
    expected = [names[j] for j in model.predict(blobs.centers)]
    assert refreshed.model.predict_names(blobs.centers + 2).tolist() == expected
    for wrong in (["a", "b"], ["a", "a", "b"], "abc", [1, 2, 3]):
        with pytest.raises(sc.InputError, match="name"):
            model.set_cluster_names(wrong)
