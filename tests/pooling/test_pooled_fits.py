"""One model from many summaries: how good it is, and what it says of itself."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import samecluster as sc
from samecluster import DataWarning, InputError, ModelFileError, ReplicableKMeans, summarize
from samecluster.model.formats.envelope import checksum
from samecluster.pooling import sites as about_sites
from samecluster.pooling.stand_ins import stand_ins
from samecluster.pooling.summary import SUMMARY_FILE
from tests.frozen.recording import bits

pytestmark = pytest.mark.filterwarnings("error::samecluster.DataWarning")

CENTERS = np.array([[70, 120], [95, 120], [70, 160], [110, 170]])
# Only the south has the last cluster, and it lacks the first.
MIXES = {"north": [500, 300, 200, 0], "east": [60, 200, 40, 0], "south": [0, 50, 100, 150]}
PATHS = [f"{name}.json" for name in MIXES]
FIXTURE = Path(__file__).parents[1] / "fixtures/summary-1.json"


def site(name, seed=0):
    rng = np.random.default_rng([seed, *name.encode()])
    rows = CENTERS.repeat(MIXES[name], axis=0)
    return pd.DataFrame(rows + rng.normal(0, 3, rows.shape), columns=["weight", "pressure"])


def everyone(seed=0):
    return pd.concat([site(name, seed) for name in MIXES])


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in MIXES:
        summarize(site(name)).save(f"{name}.json")
    return ReplicableKMeans(4, scale="std").fit(PATHS)


def test_the_model_is_that_of_all_rows(model):
    rows = everyone()
    whole = ReplicableKMeans(4, scale="std").fit(rows)
    np.testing.assert_allclose(model.scale_, rows.std(ddof=0), rtol=1e-3)
    np.testing.assert_allclose(model.cluster_centers_, whole.cluster_centers_, atol=0.1)
    np.testing.assert_array_equal(model.cluster_sizes_, whole.cluster_sizes_)
    assert model.inertia_ == pytest.approx(whole.inertia_, rel=0.02)
    assert model.fitted_model_.sample.n_rows == len(rows)
    assert not hasattr(model, "labels_")
    assert not hasattr(whole.fit(PATHS), "labels_")


def test_the_order_of_the_files_changes_no_bit(model, command):
    assert ReplicableKMeans(4, scale="std").fit("*.json").fingerprint_ == model.fingerprint_
    model.save("first.json")
    ReplicableKMeans(4, scale="std").fit(PATHS[::-1]).save("second.json")
    result = command("fit", *np.roll(PATHS, 1), "-k", 4, "--scale", "std", "-o", "third.json")
    assert len({Path(f"{x}.json").read_bytes() for x in ("first", "second", "third")}) == 1
    assert "ids that hold without it" in result.stdout
    assert "identical to the --like" in command("fit", *PATHS, "--like", "first.json").stdout
    held = [summarize(site(name)) for name in MIXES]
    assert ReplicableKMeans(4, scale="std").fit(held).fingerprint_ == model.fingerprint_
    assert sc.load("first.json").same_id_without_ == model.same_id_without_


def test_new_rows_are_judged_as_by_a_fit_to_rows(model):
    fresh = everyone(1)
    found = sc.verify(model, fresh)
    assert (found.holds, found.population_changed) == (True, False)
    assert found.drift.cost_change == pytest.approx(1, abs=0.1)
    assert 0 < model.is_far(fresh).mean() < 0.02
    assert sc.verify(model, fresh * [2.2, 1]).columns[0].kind == "unit"


def test_it_says_which_site_the_model_depends_on(model, monkeypatch):
    rows, shares = everyone(), model.same_id_without_
    assert shares["east"] > 0.99 > 0.92 > shares["south"]
    without = ReplicableKMeans(4, scale="std").fit(PATHS[:2])
    assert shares["south"] == pytest.approx(
        np.mean(without.predict(rows) == model.predict(rows)), abs=0.03
    )
    monkeypatch.setattr(about_sites, "_REFITS", (1, 1))
    assert model.fit(PATHS).same_id_without_ == {
        "east": None,
        "north": None,
        "south": shares["south"],
    }
    assert model.fit(PATHS[0]).same_id_without_ == {"north": None}


@pytest.mark.parametrize("others", [["north"], ["north", "south"]])
@pytest.mark.parametrize(("factor", "transforms"), [(2.2, None), (0.001, "log")])
def test_it_names_a_site_in_another_unit(others, factor, transforms):
    tables = [site("east") * [factor, 1], *map(site, others)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ReplicableKMeans(3, scale="std").fit([summarize(x, transforms=transforms) for x in tables])
    (text,) = [str(each.message) for each in caught if "another unit" in str(each.message)]
    assert text.startswith("Column 'weight' may be in another unit at 'site #1'")
    assert float(text.split("about ")[1].split()[0]) == pytest.approx(factor, rel=0.15)


@pytest.mark.parametrize("missing", ["impute", "skip"])
def test_the_preparation_comes_from_the_pooled_sums(missing):
    rng, tables = np.random.default_rng(0), []
    for name, kinds in zip(MIXES, ("ab", "bc", "cd"), strict=True):
        table = site(name).assign(kind=lambda x, own=kinds: np.where(x.weight > 80, *own))
        table.loc[rng.random(len(table)) < 0.1, "pressure"] = -99
        tables.append(table.assign(w=rng.uniform(1, 2, len(table))))
    steps = {
        "categorical": ["kind"],
        "transforms": {"weight": "log"},
        "missing_values": [-99],
        "missing": missing,
    }
    summaries = [summarize(table, sample_weight="w", **steps) for table in tables]
    pooled, rows = ReplicableKMeans(4, scale="std").fit(summaries), pd.concat(tables)
    whole = ReplicableKMeans(4, scale="std", **steps).fit(rows, sample_weight="w")
    assert pooled.fitted_model_.model.settings == whole.fitted_model_.model.settings
    assert pooled.center_names_ == whole.center_names_
    np.testing.assert_allclose(pooled.scale_, whole.scale_, rtol=0.005)
    if missing == "impute":
        np.testing.assert_allclose(*(x.fitted_model_.model.fills for x in (pooled, whole)), 0.002)
    assert pooled.cluster_sizes_.sum() == pytest.approx(rows.w.sum())
    assert pooled.score(rows) == pytest.approx(whole.score(rows), rel=0.03)
    repeated = ReplicableKMeans(4, scale="std", **steps).fit(summaries)
    assert repeated.fingerprint_ == pooled.fingerprint_
    assert sc.profile(pooled, summaries).overall.n == pytest.approx(len(rows))


def test_a_site_may_lack_a_column_or_a_category():
    tables = [site(name).assign(kind="common") for name in MIXES]
    tables[1]["pressure"] = np.nan
    for table in tables:  # each has too few to list, and together they are many
        table.loc[:79, "kind"] = [f"rare {i % 8}" for i in range(80)]
    summaries = [summarize(x, categorical=["kind"], missing="skip") for x in tables]
    pooled = ReplicableKMeans(3, scale="std").fit(summaries)
    assert pooled.center_names_[2:] == ("kind=common", "kind=(other)")
    assert pooled.cluster_sizes_ @ pooled.cluster_means_[:, 3] == pytest.approx(240)
    assert pooled.fitted_model_.model.layout.levels(2).size == 2


def test_a_group_too_small_for_any_site_is_found():
    rng = np.random.default_rng(0)
    few = rng.normal([12, 0, 0, 0], size=(5, 15, 4))
    sites = [np.vstack([rng.normal(size=(800, 4)), own]) for own in few]
    pooled = ReplicableKMeans(3).fit([summarize(rows) for rows in sites])
    (cluster,) = set(pooled.predict(np.vstack(few)))
    assert pooled.cluster_sizes_[cluster] == 75


def test_subjects_lower_the_estimate_of_same_ids():
    rng, people = np.random.default_rng(0), np.arange(3_000) // 30
    sites = rng.normal(size=(2, 100, 6))[:, people] + rng.normal(0, 0.7, (2, 3_000, 6))
    plain, grouped = (
        ReplicableKMeans(4).fit([summarize(rows, groups=groups) for rows in sites])
        for groups in (None, people)
    )
    assert grouped.fitted_model_.sample.n_groups == 200
    assert grouped.same_id_ < plain.same_id_


def test_a_profile_gives_site_by_cluster(model, command):
    found = sc.profile(model, PATHS)
    ids = model.predict(CENTERS)
    assert found.estimated
    for name, mix in MIXES.items():
        np.testing.assert_allclose(
            np.array(found.file_shares[name])[ids], np.divide(mix, sum(mix)), atol=0.003
        )
    np.testing.assert_allclose(
        [found.clusters[j].means["weight"] for j in ids], CENTERS[:, 0], atol=0.6
    )
    assert np.isnan(found.overall.medians["weight"])
    model.save("model.json")
    command("profile", "model.json", *PATHS, "--min-count", 45, "-o", "t.csv", "--report", "t.html")
    table = pd.read_csv("t.csv", index_col=0)
    assert table.loc["n (%), estimated", "Overall"] == "1,600 (100.0%)"
    east = table.loc["site = east, n (% of the file)"]
    assert east.iloc[ids[2]] == "withheld"
    assert (east == "withheld").sum() >= 2
    page = Path("t.html").read_text("utf-8")
    assert all(words in page for words in ("site = east", "withheld", "are estimates"))


def test_min_count_1_shows_an_estimate_of_under_one_row(model):
    light = summarize(site("east"), sample_weight=np.full(300, 0.004))
    found = sc.profile(model, [PATHS[0], light], min_count=1)
    shares = np.array(found.file_shares["site #2"])[model.predict(CENTERS)]
    np.testing.assert_allclose(shares, np.divide(MIXES["east"], 300), atol=0.003)


def edited(change, is_signed=False):
    document = json.loads(Path("east.json").read_bytes())
    change(document)
    if is_signed:
        del document["checksum"]
        document["checksum"] = checksum(document)
    Path("east.json").write_text(json.dumps(document, sort_keys=True))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda: Path("east.json").write_bytes(Path("east.json").read_bytes()[:900]), "truncated"),
        (lambda: Path("east.json").write_bytes(b""), "truncated"),
        (lambda: Path("east.json").write_text("a,b\n1,2\n"), "not a samecluster summary"),
        (lambda: edited(lambda x: x["counts"].reverse()), "checksum"),
        (lambda: edited(lambda x: x.update(format_version=2)), "newer version"),
        (lambda: edited(lambda x: x["means"].pop(), True), "means should be"),
        (lambda: edited(lambda x: x.update(min_count=99), True), "a count must"),
        (lambda: edited(lambda x: x["weights"].__setitem__(0, -1.0), True), "out of range"),
    ],
)
def test_a_damaged_file_is_named(model, damage, words):
    damage()
    with pytest.raises(ModelFileError, match=f"^east.json .*{words}"):
        model.fit(PATHS)


def test_a_file_may_be_laid_out_anew(model):
    before = model.fit(["east.json"]).fingerprint_
    edited(lambda _: None)
    assert model.fit("east.json").fingerprint_ == before


def test_summaries_that_cannot_be_pooled_are_refused(model, command):
    east, fit = site("east"), ReplicableKMeans(3).fit
    Path("copy.json").write_bytes(Path("east.json").read_bytes())
    blanks = [summarize(site(x), missing=way) for x, way in (("east", "skip"), ("north", "impute"))]
    refused = {
        "given twice, as 'east' and as 'copy'": lambda: fit([*PATHS, "copy.json"]),
        "given twice, as 'east.json'": lambda: fit([*PATHS, "east.json"]),
        "no rows to label": lambda: ReplicableKMeans(3).fit_predict(PATHS),
        "disagree on `columns`": lambda: fit([PATHS[0], summarize(east[["weight"]])]),
        "on `columns`.*same order": lambda: fit([PATHS[0], summarize(east.iloc[:, ::-1])]),
        "on `transforms`": lambda: fit([PATHS[0], summarize(east, transforms="log")]),
        "on `bounds`": lambda: fit([PATHS[0], summarize(east, bounds=(0, 200))]),
        "on `missing`": lambda: fit(blanks),
        "the fit disagree on `transforms`": lambda: ReplicableKMeans(transforms="log").fit(PATHS),
        "the model disagree": lambda: sc.profile(model, [summarize(east, transforms="log")]),
        "Item 2 of the list": lambda: fit([PATHS[0], east]),
        "given to summarize": lambda: fit(PATHS, sample_weight=[1, 2, 3]),
        "k-centers": lambda: sc.ReplicableKCenters(2).fit(PATHS),
        "A summary has no rows": lambda: model.predict(PATHS),
        "Only fit and profile": lambda: sc.verify(model, PATHS[0]),
    }
    for words, attempt in refused.items():
        with pytest.raises(InputError, match=words):
            attempt()
    result = command("fit", *PATHS, "-k", 3, "--columns", "weight")
    assert (result.exit_code, "at each site" in result.stderr) == (2, True)
    assert ReplicableKMeans(3, missing="skip").fit(blanks).fitted_model_.model.space.skips_blanks


def test_a_miscased_category_at_one_site_draws_a_warning():
    tables = [site(name).assign(sex=word) for name, word in (("east", "male"), ("north", "Male"))]
    with pytest.warns(DataWarning, match="'Male' and 'male'"):
        ReplicableKMeans(3, scale="std").fit([summarize(x, categorical=["sex"]) for x in tables])


def test_a_file_of_format_1_opens_whole_and_keeps_its_stand_ins(tmp_path):
    summary = SUMMARY_FILE.read(FIXTURE)
    assert summary.to_dict().items() <= json.loads(FIXTURE.read_bytes()).items()
    chunks = [stand_ins(summary, most) for most in (4, 128)]
    assert (
        bits([(np.nan_to_num(each.rows, nan=-1), each.weights) for each in chunks])
        == "67c2f7ef62750419"
    )
