"""Each rule that decides what `confirm` says, from both sides of its threshold."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import samecluster as sc
from samecluster import DataWarning, ReplicableKMeans, confirm
from samecluster.diagnostics.confirmation import search
from samecluster.diagnostics.confirmation.candidates import Candidates
from samecluster.diagnostics.measures import forecasts
from samecluster.fitting.report.outliers import OutlierRisk, tiny_clusters
from samecluster.fitting.results import Shortlist
from samecluster.model.claim import Claim, ClaimSummary
from samecluster.model.replicable import Model
from samecluster.model.sample import Risk
from samecluster.model.settings import Settings

TOO_FEW = "too few rows to tell"
TWO = Model(Settings(2).for_columns(1), np.array([[0.0], [10.0]]))


def around(*places):
    """Rows at distance 1 from each (place, rows), so that an ordinary fit's mean cost is 1."""
    return np.concatenate([x + np.resize([-1.0, 1.0], rows) for x, rows in places])[:, None]


@pytest.fixture
def judge(monkeypatch):
    """Runs `confirm` with a list that has `model` at `rank`, or lacks it and has this coverage."""
    monkeypatch.setattr(forecasts, "N_SEEDS", 1)

    def run(rows, model=TWO, rank=2, coverage=1.0, groups=None, effort=1, **claimed):
        class Listed(Candidates):
            def __iter__(self):
                self.n_refits = 1
                for each in [self.own.model] * (rank != 1) + [model] * (rank is not None):
                    yield self._hashed(Shortlist(each))

        Listed.coverage = coverage
        monkeypatch.setattr(search, "Candidates", Listed)
        claim = Claim(model.settings, None, model.n_columns, len(rows), model.fingerprint)
        return confirm(replace(claim, **claimed), rows, groups=groups, effort=effort, n_jobs=1)

    return run


@pytest.mark.parametrize(
    ("n_rows", "cost", "verdict"),
    [
        (20_000, 1.165, "confirmed"),  # the limit is 1 + 3.5 × 0.05 + 12 × 2 / rows
        (20_000, 1.19, "not confirmed"),
        (100, 1.40, "confirmed"),
        (100, 1.43, "not confirmed"),
    ],
)
def test_a_listed_model_must_not_be_poor(judge, n_rows, cost, verdict):
    result = judge(around((0, n_rows // 2), (10, n_rows // 2)) + np.sqrt(cost - 1))
    assert result.cost == pytest.approx(cost, abs=0.003)
    assert (result.verdict, result.rank) == (verdict, 2)
    assert (result.model is None) == ("far more than epsilon" in result.reason)


def test_the_smaller_site_sets_the_allowance_for_noise_and_a_plain_match_needs_none(judge):
    rows = around((0, 1000), (10, 1000)) + np.sqrt(0.4)
    assert not judge(rows).confirmed
    assert judge(rows, n_rows=100).confirmed
    assert judge(rows, groups=np.arange(2000) // 20).confirmed
    assert judge(rows, rank=1).confirmed


def test_a_listed_model_must_have_no_empty_cluster_but_a_repeated_one(judge):
    rows = around((0, 100), (10, 100))
    far, repeated = (
        Model(Settings(3).for_columns(1), np.array([[0.0], [10.0], [x]])) for x in (99.0, 10.0)
    )
    assert "cluster 2 holds none" in judge(rows, far, rank=1).reason
    assert judge(rows, repeated, rank=1).confirmed


@pytest.mark.parametrize(("coverage", "verdict"), [(0.91, "not confirmed"), (0.89, TOO_FEW)])
def test_a_miss_counts_only_if_the_list_held_most_resamples(judge, coverage, verdict):
    result = judge(around((0, 100), (10, 100)), rank=None, coverage=coverage)
    assert (result.verdict, result.coverage) == (verdict, coverage)
    assert (result.rows_needed is None) == (verdict != TOO_FEW)


@pytest.mark.parametrize(
    ("here", "there", "verdict"), [(20, 20, "not confirmed"), (19, 99, TOO_FEW), (99, 19, TOO_FEW)]
)
def test_a_miss_counts_only_with_ten_rows_a_cluster(judge, here, there, verdict):
    assert judge(around((0, 10), (10, here - 10)), rank=None, n_rows=there).verdict == verdict


@pytest.mark.parametrize("rank", [1, None])
@pytest.mark.parametrize(("here", "there"), [(10, 10), (9, 50), (50, 9), (1, None)])
def test_it_takes_ten_groups_at_each_site(judge, here, there, rank):
    rows = around((0, 100), (10, 100))
    result = judge(rows, rank=rank, groups=np.arange(200) % here, n_groups=there)
    is_few = (here, there) != (10, 10)
    assert (result.verdict == TOO_FEW) == ("too few groups" in result.reason) == is_few
    assert result.confirmed == (result.model is not None) == (rank == 1 and not is_few)


def test_one_group_is_too_few_without_a_long_search(blobs, model):
    result = confirm(model, blobs(300, 1), groups=np.zeros(300))
    assert (result.verdict, result.n_refits, result.rows_needed) == (TOO_FEW, 0, None)


def test_without_rounding_no_number_of_rows_is_promised(blobs):
    result = confirm(ReplicableKMeans(3, epsilon=0).fit(blobs(300, 0)), blobs(300, 1))
    assert (result.verdict, result.n_refits, result.rows_needed) == (TOO_FEW, 0, None)
    assert "epsilon=0" in result.reason


def test_the_rows_needed_are_those_of_plan():
    first, second = np.random.default_rng(0).gamma(3, size=(2, 60, 4))
    model = ReplicableKMeans(3, random_state=4, n_jobs=1).fit(first)
    needed = confirm(model, second, effort=0, n_jobs=1).rows_needed
    assert needed == sc.plan(second, model).rows_to_confirm > 120


def test_the_rows_needed_exceed_those_that_failed(judge):
    assert judge(around((0, 1000), (10, 1000)), rank=None, coverage=0).rows_needed == 4000
    assert judge(around((0, 2), (10, 2)), rank=None).rows_needed >= 20


@pytest.mark.parametrize(
    ("claimed", "here", "n_rows", "changed"),
    [
        (0.50, 0.56, 20_000, True),  # five points matter
        (0.50, 0.54, 20_000, False),
        (0.04, 0.025, 20_000, True),  # and so does a factor of 1.5
        (0.04, 0.028, 20_000, False),
        (0.50, 0.60, 500, True),  # if it is beyond the noise of both sites
        (0.50, 0.60, 400, False),
    ],
)
def test_a_share_changes_if_that_is_large_and_beyond_noise(judge, claimed, here, n_rows, changed):
    count = round(here * n_rows)
    rows = around((0, count), (10, n_rows - count))
    result = judge(rows, summary=ClaimSummary((claimed, 1 - claimed), None))
    assert (result.verdict, result.population_changed) == ("confirmed", changed)
    assert (f"cluster 0 went from {claimed:.0%} to {here:.1%}" in result.remarks[0]) == changed


def test_shares_are_noisier_in_groups_and_at_a_small_first_site(judge):
    rows = around((0, 1200), (10, 800))
    summary = ClaimSummary((0.5, 0.5), None)
    assert judge(rows, summary=summary).population_changed
    assert judge(rows, summary=summary, n_rows=100).population_changed is False
    assert judge(rows, summary=summary, groups=np.arange(2000) // 40).population_changed is False


@pytest.mark.parametrize(
    ("odds", "n_claimed", "changed"),
    [(1.2, 10**6, True), (1 / 1.2, 10**6, True), (1.1, 10**6, False), (1.2, 200, False)],
)
def test_the_variance_explained_changes_likewise(judge, odds, n_claimed, changed):
    noise = np.random.default_rng(0).normal(size=(10_000, 1))
    rows = np.concatenate([noise, 10 - noise])
    within = np.mean(noise**2) / rows.var()
    claimed = 1 / (1 + within / (1 - within) / odds)
    result = judge(rows, summary=ClaimSummary((0.5, 0.5), claimed), n_rows=n_claimed)
    assert result.population_changed is changed


@pytest.mark.parametrize("kind", ["overfitted", "far rows"])
def test_neither_optimism_nor_a_few_far_rows_are_a_change(judge, kind):
    first, second = np.random.default_rng(0).normal(size=(2, 300, 10))
    if kind == "far rows":
        first, second = (around((0, 1000), (10, 1000), (-20, far)) for far in (10, 1))
    model = ReplicableKMeans(4 if kind == "overfitted" else 2, n_jobs=1).fit(first)
    result = judge(second, model.fitted_model_.model, 1, summary=model.claim(summary=True).summary)
    assert result.population_changed is False


def test_the_population_is_unknown_without_a_summary_or_the_model(judge):
    rows = around((0, 20), (10, 180))
    plain = judge(rows)
    assert (plain.confirmed, plain.population_changed) == (True, None)
    assert "the centres, not the population" in plain.remarks[0]
    assert judge(rows, rank=None, summary=ClaimSummary((0.5, 0.5), 0.9)).population_changed is None


@pytest.mark.parametrize(
    ("shares", "outliers", "said"),
    [
        (None, 0, "The cause may be another population, or a first model"),
        ((0.998, 0.002), 0, "cluster 1 holds only about 4 of its rows"),
        ((0.5, 0.5), 2, "a fit to these rows has a cluster of a few outliers"),
        ((0.5, 0.5), 0, "evidence that the populations differ"),
    ],
)
def test_a_miss_is_evidence_only_once_outliers_are_ruled_out(judge, shares, outliers, said):
    rows = around((0, 1000), (10, 1000), (1e4, outliers))
    result = judge(rows, rank=None, summary=shares and ClaimSummary(shares, None))
    assert result.verdict == "not confirmed"
    assert said in result.remarks[0]
    assert ("evidence" in " ".join(result.remarks)) == ("evidence" in said)


def test_a_miss_after_a_short_search_is_no_evidence(judge):
    rows = around((0, 100), (10, 100))
    result = judge(rows, rank=None, effort=0.9, summary=ClaimSummary((0.5, 0.5), None))
    assert "the short search" in result.remarks[0]


def test_a_cluster_is_tiny_with_few_rows_and_a_small_share():
    assert tiny_clusters(np.array([0.9941, 0.0031, 0.0028, 0.0]), 10_000) == [2]
    assert tiny_clusters(np.array([0.953, 0.014, 0.011, 0.022]), 1000) == [2]
    assert tiny_clusters(np.array([0.932, 0.027, 0.023, 0.018]), 300) == [3, 2]


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_scattered_outliers_lower_the_forecast_and_a_tight_small_cluster_does_not(blobs):
    def fit(far, weights=None):
        rows = np.concatenate([blobs(3000, 0), 100 + np.array(far, float)])
        return ReplicableKMeans(4, method="direct", rho=0.1).fit(rows, sample_weight=weights)

    close = np.random.default_rng(0).normal(size=(8, 2))
    with pytest.warns(sc.ReplicabilityWarning, match="^Another sample"):
        assert fit([[0, 0]]).confirmation_rate_ < 0.1
    assert fit(8 * close).confirmation_rate_ < 0.1
    assert 0.3 < fit(3.5 * close).confirmation_rate_ < 0.7
    assert fit(close).confirmation_rate_ > 0.9
    assert fit(close, np.repeat([1.0, 0.1], [3000, 8])).confirmation_rate_ > 0.8


def test_the_forecast_and_the_rows_needed_agree():
    risk = OutlierRisk(**vars(Risk(1000, 0.01)), mean_error=6.0)
    assert risk.confirmation_rate(risk.rows_to_confirm(0.9)) == pytest.approx(0.9, abs=0.001)


@pytest.mark.parametrize(("slope", "is_low"), [(0.25, False), (0.4, True)])
def test_agreement_with_an_ordinary_fit_is_reported_and_flagged_when_low(judge, slope, is_low):
    rows = np.random.default_rng(0).normal(size=(4000, 2)) * [1.15, 1]
    ordinary = KMeans(2, n_init=10, random_state=0).fit(rows)
    way = ordinary.cluster_centers_[0] @ [[1, slope], [-slope, 1]] / np.hypot(1, slope)
    result = judge(rows, Model(Settings(2).for_columns(2), np.array([way, -way])))
    expected = adjusted_rand_score(ordinary.labels_, result.model.predict(rows))
    assert result.ari == pytest.approx(expected, abs=0.04)
    assert result.low_agreement is is_low
    assert any("quite differently" in remark for remark in result.remarks) == is_low


def test_the_very_rows_of_the_fit_are_pointed_out(blobs, tmp_path):
    rows = blobs(500, 0)
    model = ReplicableKMeans(3).fit(rows)
    model.save(tmp_path / "model.json")
    for given in (model, tmp_path / "model.json"):
        with pytest.warns(DataWarning, match="the very rows"):
            assert confirm(given, rows[::-1]).confirmed
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        assert confirm(model, rows + 1e-6).rank == 1
        assert "site's own rows" in confirm(model.claim(summary=True), rows).remarks[-1]
        assert "site's own rows" not in confirm(model.claim(), np.tile(rows, (2, 1))).remarks[-1]


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_a_projection_confirms_only_the_labelling(blobs):
    model = ReplicableKMeans(3, n_components=1).fit(blobs(900, 0))
    assert any("only the labelling" in remark for remark in confirm(model, blobs(900, 1)).remarks)
