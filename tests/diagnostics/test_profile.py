import csv
import json
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import samecluster as sc
from samecluster.diagnostics.resampling import gathering
from samecluster.numerals import to_spread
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
    result = sc.profile(model, X, min_count=1)
    assert result.columns == ("spend", "plan", "visits", "member", "age", "region")
    parts = [*(rows for _, rows in table.groupby(model.labels_)), table]
    for each, rows in zip([*result.clusters, result.overall], parts, strict=True):
        numbers = rows[["spend", "visits", "age"]]
        assert each.size == each.n == len(rows)
        assert each.standard_deviations == pytest.approx(numbers.std().to_dict(), rel=1e-6)
        quartiles = np.nanquantile(numbers, [0.25, 0.75], axis=0, method="averaged_inverted_cdf")
        np.testing.assert_allclose(list(each.quartiles.values()), quartiles.T, rtol=1e-15)
        assert each.blanks == rows[list(result.columns)].isna().sum().to_dict()
        assert each.category_counts["region"] == rows.region.value_counts().to_dict()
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
        assert (one.n, one.medians, one.quartiles) == (other.n, other.medians, other.quartiles)
        assert one.standard_deviations == pytest.approx(other.standard_deviations)
        assert one.means == pytest.approx(other.means)


def test_the_command_drops_or_refuses_blanks_in_clustered_columns_only(run, blobs):
    table = pd.DataFrame(blobs(300, 0), columns=["x", "y"]).assign(extra=[None, 1.5] * 150)
    table.loc[0, "x"] = None
    table.to_csv("blank.csv", index=False)
    assert "column 'x'" in run("profile model.json blank.csv").stderr
    printed = run("profile model.json blank.csv --missing drop").stdout
    assert "extra *" in printed
    assert "1.5 [1.5, 1.5]" in printed


SMALL = pd.DataFrame(
    {
        "x": [1.0, 2, 3, 4, 101, 103],
        "=a;b": [-5, -7, None, -9, None, None],
        "plan": ["@p", "@p", "007", None, "007", "007"],
    }
)


def small_model(**settings):
    start = pd.DataFrame({"x": [0.0, 100]})
    return sc.ReplicableKMeans(2, init=start, **settings).fit(SMALL[["x"]])


def test_table_one_and_its_csv(run):
    expected = [
        ["Characteristic", "Cluster 0 =low", "Cluster 1 größe", "Overall"],
        ["n (%)", "4 (66.7%)", "2 (33.3%)", "6 (100.0%)"],
        ["x, mean (SD)", "2.5 (1.3)", "102.0 (1.4)", "35.7 (51.4)"],
        ["x, median [Q1, Q3]", "2.5 [1.5, 3.5]", "102.0 [101.0, 103.0]", "3.5 [2.0, 101.0]"],
        ["=a;b, mean (SD)", "-7.00 (2.00)", "–", "-7.00 (2.00)"],
        ["=a;b, median [Q1, Q3]", "-7.00 [-9.00, -5.00]", "–", "-7.00 [-9.00, -5.00]"],
        ["=a;b, blanks", "1", "2", "3"],
        ["plan = 007, n (%)", "1 (25.0%)", "2 (100.0%)", "3 (50.0%)"],
        ["plan = @p, n (%)", "2 (50.0%)", "0 (0.0%)", "2 (33.3%)"],
        ["plan, blanks, n (%)", "1 (25.0%)", "0 (0.0%)", "1 (16.7%)"],
    ]
    for line, smd in zip(
        expected, ["SMD", "", "73.49", *[""] * 4, "2.45", "1.41", "0.82"], strict=True
    ):
        line.append(smd)
    model = small_model().set_cluster_names(["=low", "größe"])
    frame = sc.profile(model, SMALL, min_count=1).to_frame().reset_index()
    assert [list(frame), *frame.to_numpy().tolist()] == expected
    model.save("small.json")
    SMALL.to_parquet("small.parquet")
    assert run("profile small.json small.parquet --min-count 1 -o table.csv").exit_code == 0
    for line in expected[4:7]:
        line[0] = f"'{line[0]}"
    assert list(csv.reader(Path("table.csv").read_text("utf-8-sig").splitlines())) == expected
    piped = run("profile small.json small.parquet --min-count 1 -o -").stdout_bytes
    assert piped == Path("table.csv").read_bytes()


@pytest.mark.parametrize("as_sparse", [False, True])
def test_a_column_of_0_and_1_is_counted_and_differences_are_standardised(as_sparse):
    x = np.repeat([0.0, 100, 200], 20) + np.tile([0, 2], 30)
    flag = np.concatenate([np.arange(20) < n for n in (4, 10, 16)])
    rows = np.column_stack([x, flag])
    centers = np.array([[1, 0.5], [101, 0.5], [201, 0.5]])
    result = sc.profile(centers, sparse.csr_array(rows) if as_sparse else rows)
    frame = result.to_frame()
    assert list(frame.index[3:]) == ["column_2 = 1, n (%)"]
    assert list(frame.iloc[3]) == ["4 (20.0%)", "10 (50.0%)", "16 (80.0%)", "30 (50.0%)", "0.94"]
    expected = 400 / 3 / np.std([0, 2] * 10, ddof=1), (2 * 0.3 / 0.205**0.5 + 0.6 / 0.4) / 3
    assert list(result.to_dict()["smd"].values()) == pytest.approx(expected)
    rows[:3, 1] = 0
    assert list(sc.profile(centers, rows).to_frame().iloc[3]) == [
        "withheld", "10 (50.0%)", "16 (80.0%)", "withheld", "0.66"
    ]  # fmt: skip


def test_each_clusters_share_of_each_file(run, model):
    pd.read_csv("same.csv").query("y < 6").to_parquet("=low.parquet")
    files = ["=low.parquet", "same.csv"]
    found = json.loads(
        run(f"profile model.json {' '.join(files)} --file-column from --json").stdout
    )
    run(f"predict model.json {' '.join(files)} --file-column from -o out.parquet")
    labelled = pd.read_parquet("out.parquet")
    shares = pd.crosstab(labelled["from"], labelled.cluster, normalize="index")
    assert list(found["file_shares"]) == list(shares.index) == files
    np.testing.assert_allclose(list(found["file_shares"].values()), shares)
    line = sc.profile(model, files, file_column="from").to_frame().iloc[-1]
    assert line.name == "from = same.csv, n (% of the file)"
    assert line["Cluster 0"].endswith(f"({shares.iloc[1, 0]:.1%})")
    words = f"predict model.json {' '.join(files)} --file-column from"
    assert run(words).stdout.splitlines()[1].endswith(",'=low.parquet")
    assert json.loads(run(f"{words} --json").stdout)["files"] == labelled["from"].tolist()
    for X, name in (labelled, "file"), (files, "x"):
        with pytest.raises(sc.InputError, match="file_column"):
            sc.profile(model, X, file_column=name)


def test_importance_weights_count_rows_and_weigh_the_rest():
    weights = np.array([0.5, 0.5, 1.5, 1.5, 3, 3])
    for scaled, kind in ((weights, "auto"), (weights * 1000, "importance")):
        result = sc.profile(small_model(weight_kind=kind), SMALL, scaled, min_count=1)
        low = result.clusters[0]
        assert (low.n, low.share, low.means["x"], low.blanks["plan"]) == (4, 0.4, 3, 1)
        assert low.standard_deviations["x"] == pytest.approx((4 / 3) ** 0.5)
        assert result.to_frame().loc["plan = @p, n (%)", "Cluster 0"] == "2 (25.0%)"
        assert "Counts are of rows" in " ".join(result.notes)


def test_quartiles_of_a_sample_say_so(segmented, monkeypatch):
    assert "sample" not in str((whole := sc.profile(*segmented)).notes) + str(whole.table())
    monkeypatch.setattr(gathering, "MAX_ROWS", 300)
    result = sc.profile(*segmented)
    assert "random sample" in " ".join(result.notes)
    assert "age, median [Q1, Q3] of a sample" in result.to_frame().index
    assert result.overall.standard_deviations == pytest.approx(whole.overall.standard_deviations)


@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_an_infinite_value_outside_the_clustered_columns_is_a_blank(form, tmp_path):
    table = SMALL.assign(ratio=[1, np.inf, 3, -np.inf, 1e200, 5])
    table.to_csv(tmp_path / "rows.csv", index=False)
    table.to_parquet(tmp_path / "rows.parquet")
    with pytest.warns(sc.DataWarning, match="'ratio' is infinite.* 3 of its rows"):
        X = table if form == "frame" else tmp_path / f"rows.{form}"
        result = sc.profile(small_model(), X, min_count=1)
    assert (result.means["ratio"], result.overall.blanks["ratio"]) == (3, 3)
    with pytest.raises(sc.InputError, match="'x'"):
        sc.profile(small_model(), table.assign(x=table.ratio))


@pytest.mark.parametrize("missing", ["skip", "impute"])
def test_coded_blanks_are_blanks(blobs, missing):
    blank = pd.DataFrame(blobs(300, 0), columns=["x", "y"]).assign(other=np.arange(300.0))
    blank.loc[:19, "x"] = blank.loc[15:29, ["y", "other"]] = np.nan
    coded = blank.fillna(-99)
    model = sc.ReplicableKMeans(3, missing=missing, missing_values=[-99]).fit(coded[["x", "y"]])
    result = sc.profile(model, coded, min_count=1)
    kept = blank.dropna(subset=["x", "y"], how="all") if missing == "skip" else blank
    assert result.overall.blanks == kept.isna().sum().to_dict()
    for each, (_, rows) in zip(result.clusters, kept.groupby(model.predict(kept)), strict=True):
        assert each.means == pytest.approx(rows.mean().to_dict())


def test_digits_suit_the_spread(blobs):
    rows = blobs(300, 0)
    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    result = sc.profile(sc.ReplicableKMeans(3).fit(standard), standard)
    assert "(all 0.00)" in result.clusters[0].summary
    assert result.to_frame()["Overall"].iloc[1] == "0.00 (1.00)"
    cases = (1e9 + 0.126, 1), (-1e-14, 30), (1234567.8, 5e4), (3.21987e-12, 1e-12), (0.1, 0)
    shown = ["1000000000.13", "0.0", "1234568", "3.22e-12", "0.1"]
    assert [to_spread(*case) for case in cases] == shown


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
