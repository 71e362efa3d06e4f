import json
import pickle
from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pytest

import samecluster as sc
from samecluster import Claim, InputError, ModelFileError, ReplicableKMeans, confirm
from samecluster.diagnostics.confirmation import search
from samecluster.diagnostics.confirmation.candidates import Candidates
from samecluster.diagnostics.measures import forecasts
from samecluster.diagnostics.resampling import gathering
from samecluster.fitting.search.auto.search import AutoSearch
from samecluster.model.claim import ClaimSummary


def skewed(n, seed, d=3):
    return np.random.default_rng(seed).gamma(3, size=(n, d))


@pytest.mark.parametrize("protocol", [1, 2])
def test_most_pairs_that_differ_are_confirmed(protocol):
    plain = confirmed = 0
    for seed in range(12):
        first = ReplicableKMeans(4, random_state=seed, protocol=protocol).fit(skewed(4000, seed))
        result = confirm(first.claim(), skewed(4000, 100 + seed), effort=0.1)
        plain, confirmed = plain + (result.rank == 1), confirmed + result.confirmed
        if result.confirmed:
            assert result.model.cluster_centers_.tobytes() == first.cluster_centers_.tobytes()
    assert plain <= 6
    assert confirmed >= 11


KINDS = {
    "medians": lambda **more: sc.ReplicableKMedians(3, **more),
    "cubes": lambda **more: sc.ReplicableClustering(3, power=3, **more),
    "std and bounds": lambda **more: ReplicableKMeans(3, scale="std", bounds=(-1, 11), **more),
    "projection": lambda **more: ReplicableKMeans(3, n_components=1, **more),
    "coreset": lambda **more: ReplicableKMeans(3, method="coreset", epsilon=0.2, **more),
    "k-centers": lambda **more: sc.ReplicableKCenters(3, outlier_fraction=0.1, **more),
}


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
@pytest.mark.parametrize("protocol", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_is_found_by_search(blobs, kind, protocol):
    """Seeds are tried until the plain fits differ, and that pair must be confirmed."""
    weights = np.random.default_rng(0).uniform(0.5, 2, 900)
    for seed in range(30):
        first = KINDS[kind](random_state=seed, protocol=protocol).fit(
            blobs(900, seed), None, weights
        )
        result = confirm(first, blobs(900, 100 + seed), weights, effort=0.3)
        assert result.confirmed
        if result.rank > 1:
            break
    assert result.rank > 1
    assert result.model.fingerprint_ == first.fingerprint_


@pytest.fixture(scope="module")
def searched(blobs):
    """A model, and rows whose own fit differs from it."""
    first = ReplicableKMeans(3).fit(blobs(400, 0)).rounded()
    samples = (blobs(400, seed) for seed in range(1, 30))
    return first, next(
        x
        for x in samples
        if ReplicableKMeans(3).fit(x).rounded().fingerprint_ != first.fingerprint_
    )


def test_the_found_model_has_this_sites_report_and_says_that_it_was_found(searched, tmp_path):
    first, rows = searched
    result = confirm(first, rows)
    result.model.save(tmp_path / "found.json")
    found = sc.load(tmp_path / "found.json")
    np.testing.assert_array_equal(found.cluster_sizes_, np.bincount(first.predict(rows)))
    assert found.found_at_ == result.rank > 1
    assert result.cost == pytest.approx(
        first.score(rows) / ReplicableKMeans(3, epsilon=0).fit(rows).score(rows), rel=0.01
    )
    assert "no plain match" in sc.compare(first, found).lineage
    assert result.to_dict() == confirm(first, rows[::-1], n_jobs=1).to_dict()


def test_only_the_claim_reaches_the_search_and_its_fingerprint_never_steers_it(
    searched, monkeypatch
):
    first, rows = searched
    calls = []

    def spy(source, *arguments):
        calls.append(pickle.dumps(arguments))
        return Candidates(source, *arguments)

    monkeypatch.setattr(search, "Candidates", spy)
    other = ReplicableKMeans(3).fit(3 * rows + 50)
    results = [confirm(each, rows, effort=0.05) for each in (first, first.claim(), other)]
    assert calls[0] == calls[1] == calls[2]
    assert [each.confirmed for each in results] == [True, True, False]


def test_a_claim_holds_nothing_else_of_the_rows(searched):
    ours, theirs = (
        ReplicableKMeans(3, scale="std").fit(x).claim().to_dict()
        for x in (searched[1], skewed(400, 0, 2))
    )
    assert [key for key in ours if ours[key] != theirs[key]] == ["fingerprint"]


def test_a_moved_population_is_not_confirmed(blobs):
    for seed in range(5):
        first = ReplicableKMeans(3, random_state=seed).fit(blobs(5000, seed))
        result = confirm(first, blobs(5000, 50 + seed) + np.array([0.5, -0.5]), effort=0.05)
        assert (result.verdict, result.model, result.rows_needed) == ("not confirmed", None, None)


def test_a_refit_makes_few_searches_beyond_those_that_its_work_counts(blobs, monkeypatch):
    first = ReplicableKMeans(3).fit(blobs(5000, 0))
    run, searches = AutoSearch.run, []
    monkeypatch.setattr(AutoSearch, "run", lambda *given: searches.append(1) or run(*given))
    result = confirm(first, blobs(5000, 50) + np.array([0.5, -0.5]), effort=0.02)
    assert 10 < result.n_refits < len(searches) < 50 + 6 * result.n_refits


def test_too_few_rows_are_no_evidence_and_say_how_many_would_do(monkeypatch):
    monkeypatch.setattr(forecasts, "N_SEEDS", 2)
    first = ReplicableKMeans(6).fit(skewed(200, 0, 10))
    result = confirm(first, skewed(200, 1, 10), effort=0.05)
    assert result.verdict == "too few rows to tell"
    assert result.rows_needed > 1000


def test_a_summary_shows_a_cluster_that_shrank_around_its_centre(blobs, model):
    same, shrunk = (
        confirm(model.claim(summary=True), blobs(3000, 1, shares=shares), effort=0.1)
        for shares in (None, [0.45, 0.45, 0.1])
    )
    assert (same.confirmed, same.population_changed, same.low_agreement) == (True, False, False)
    assert (shrunk.confirmed, shrunk.population_changed) == (True, True)


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_skipped_blanks_and_column_weights_are_honoured(blobs):
    def site(seed):
        rng = np.random.default_rng(seed)
        rows = np.column_stack([blobs(2000, seed), 1000 * rng.normal(size=2000)])
        return np.where(rng.random(rows.shape) < 0.1, -99, rows)

    parameters = {"missing": "skip", "missing_values": [-99], "column_weights": {2: 0}}
    first = ReplicableKMeans(3, **parameters).fit(site(0))
    result = confirm(first.claim(summary=True), site(1), effort=0.2)
    assert (result.confirmed, result.population_changed) == (True, False)
    assert result.ari > 0.9
    assert result.n_rows == (site(1)[:, :2] != -99).any(axis=1).sum()


def test_data_too_large_to_hold_is_resampled_as_it_streams(searched, monkeypatch):
    first, rows = searched
    monkeypatch.setattr(gathering, "MAX_ROWS", 100)
    monkeypatch.setattr(forecasts, "N_SEEDS", 2)
    lazy = da.from_array(rows, (150, 2))
    assert confirm(first, lazy).confirmed
    steps = []
    missed = confirm(first, lazy + 3, effort=0.02, progress=steps.append)
    assert missed.n_refits > 0
    assert missed.coverage > 0.5
    assert steps == sorted(steps)
    assert steps[-1] == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:150], "truncated"),
        (lambda text: text.replace('"seed": 0', '"seed": 1'), "edited"),
        (lambda text: text.replace('"n_rows": 3000', '"n_rows": 30'), "edited"),
        (lambda text: text.replace('"format_version": 3', '"format_version": 99'), "newer version"),
        (lambda text: text.replace('"protocol": 4', '"protocol": 99'), "newer version"),
        (lambda text: "x,y\n1,2\n", "not a samecluster claim"),
    ],
)
def test_a_bad_claim_says_what_is_wrong(model, change, cause, tmp_path):
    model.claim().save(path := tmp_path / "claim.json")
    assert Claim.load(path) == model.claim()
    assert json.loads(path.read_bytes())["format"] == "samecluster-claim"
    with pytest.raises(
        ModelFileError, match="not a samecluster model file, but a samecluster-claim"
    ):
        sc.load(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(ModelFileError, match=cause):
        confirm(path, np.zeros((9, 2)))


def test_a_summary_is_optional_and_rounded(blobs, run):
    assert run("claim model.json -o plain.json").exit_code == 0
    assert "Shares" in run("claim model.json --summary -o full.json").stdout
    plain, full = (json.loads(Path(name).read_bytes()) for name in ("plain.json", "full.json"))
    assert (plain["format_version"], full["format_version"]) == (3, 3)
    assert full.keys() - plain.keys() == {"summary"}
    model, rows = sc.load("model.json"), blobs(3000, 0)
    assert Claim.load("full.json") == model.claim(summary=True)
    assert full["summary"]["shares"] == (model.cluster_sizes_ / 3000).round(2).tolist()
    explained = 1 - model.inertia_ / (3000 * rows.var(axis=0).sum())
    assert full["summary"]["explained"] == round(explained, 4)
    assert "without a summary" in run("claim plain.json --summary").stderr
    assert "Population   no clear change" in run("confirm full.json same.csv").stdout


@pytest.mark.parametrize(
    "summary",
    [
        ClaimSummary((0.5, 0.5), 0.5),
        ClaimSummary((0.1, 0.1, 0.1), 0.5),
        ClaimSummary((0.33,) * 3, 2.0),
    ],
)
def test_an_impossible_summary_is_refused(model, summary, tmp_path):
    replace(model.claim(), summary=summary).save(tmp_path / "claim.json")
    with pytest.raises(ModelFileError, match=r"shares should|explained must"):
        Claim.load(tmp_path / "claim.json")


@pytest.mark.parametrize("origin", ["refresh", "reordering", "init", "steady"])
def test_a_model_that_no_site_could_find_cannot_be_claimed(blobs, model, origin, run):
    rows = blobs(900, 1)
    other = {
        "refresh": lambda: sc.refresh(model, rows + 3).model,
        "reordering": lambda: model.reordered([2, 0, 1]),
        "init": lambda: ReplicableKMeans(3, init=blobs.centers).fit(rows),
        "steady": lambda: ReplicableKMeans(3, method="steady").fit(rows),
    }[origin]()
    for call in (other.claim, lambda: confirm(other, rows)):
        with pytest.raises(InputError, match=rf"{origin}.*verify"):
            call()
    other.save("other.json")
    assert run("claim other.json").exit_code == run("confirm other.json same.csv").exit_code == 2


def test_audit_plan_and_the_warning_tell_of_confirming():
    rows = skewed(4000, 0)
    audited, planned = sc.audit(rows, 4, n_trials=6), sc.plan(rows, 4, n_seeds=3)
    assert audited.match_rate < audited.confirmation_rate
    assert planned.match_rate + 0.3 < planned.confirmation_rate
    assert max(planned.rows_to_confirm, audited.rows_to_confirm) < planned.rows_needed / 50
    with pytest.warns(sc.ReplicabilityWarning, match="^Use confirm"):
        ReplicableKMeans(4, method="direct", rho=0.1).fit(rows)
    with pytest.warns(sc.ReplicabilityWarning, match=r"^Another sample.*confirm\(\) would find"):
        ReplicableKMeans(6, method="direct", rho=0.1).fit(skewed(150, 0, 10))


@pytest.mark.parametrize("scale", [None, "std"])
def test_rows_with_skipped_blanks_are_searched_like_any_others(scale):
    """Featureless rows have near ties, whose rivals must be worked out on completed rows."""
    first, second = np.random.default_rng(0).normal(size=(2, 1000, 3))
    first[::10, 0] = second[::10, 0] = np.nan
    model = ReplicableKMeans(3, method="direct", missing="skip", scale=scale, rho=1).fit(first)
    found = confirm(model.claim(), second + 1, effort=0.05)
    assert found.n_refits > 0
    assert not found.confirmed
