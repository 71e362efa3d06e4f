"""Repeated measures: the subject is the unit of sampling."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import samecluster as sc
from samecluster import DataWarning, InputError, ReplicableKMeans, confirm
from samecluster.diagnostics.resampling import gathering
from samecluster.model.settings import Options
from samecluster.sources.arrays import ArraySource


@pytest.fixture
def cohort(blobs):
    def draw(n_subjects, seed, repeats=100):
        noise = np.random.default_rng(seed).normal(0, 0.1, (n_subjects * repeats, 2))
        rows = np.repeat(blobs(n_subjects, seed), repeats, axis=0) + noise
        subjects = np.repeat([f"s{i}" for i in range(n_subjects)], repeats)
        return pd.DataFrame(rows, columns=["x", "y"]).assign(subject=subjects)

    return draw


def test_groups_change_rho_and_never_the_model(cohort, tmp_path):
    table = cohort(150, 0)
    table.to_csv(tmp_path / "rows.csv", index=False)
    plain = ReplicableKMeans(3).fit(table[["x", "y"]])
    forms = [
        (table, "subject"),
        (table[["x", "y"]].to_numpy(), 10**18 + np.arange(len(table)) // 100),
        (tmp_path / "rows.csv", "Subject"),
        (dd.from_pandas(table, npartitions=3), "subject"),
        (dd.from_pandas(table[["x", "y"]], npartitions=3), table.subject),
    ]
    for X, groups in forms:
        fit = ReplicableKMeans(3).fit(X, groups=groups)
        assert fit.fingerprint_ == plain.fingerprint_
        assert fit.fitted_model_.sample.n_groups == 150
        assert fit.fitted_model_.sample.design_effect == pytest.approx(100, rel=0.25)
        assert fit.rho_ > 0.7 > 0.3 > plain.rho_


def test_groups_of_independent_rows_change_little(blobs):
    fit = ReplicableKMeans(3).fit(blobs(9000, 0), groups=np.arange(9000) % 300)
    assert fit.fitted_model_.sample.design_effect < 1.3


def test_verify_allows_for_few_subjects(cohort):
    wrong = {"subject": 0, None: 0}
    for seed in range(6):
        model = ReplicableKMeans(3, random_state=seed).fit(cohort(24, seed)[["x", "y"]])
        new = cohort(24, 50 + seed)
        for groups in wrong:
            result = sc.verify(model, new, groups=groups)
            wrong[groups] += result.verdict == "does not hold" or result.population_changed
    assert wrong["subject"] <= 1
    assert wrong[None] >= 5


def test_audit_plan_confirm_and_refresh_resample_subjects(cohort, tmp_path):
    table = cohort(200, 0)
    model = ReplicableKMeans(3).fit(table, groups="subject")
    model.save(tmp_path / "model.json")
    grouped, plain = (
        sc.audit(table, tmp_path / "model.json", n_trials=8),
        sc.audit(table[["x", "y"]], 3, n_trials=8),
    )
    assert grouped.n_groups == 200
    assert grouped.n_matches + 3 <= plain.n_matches
    needed = [
        sc.plan(x, 3, n_seeds=2, groups=g).rows_needed
        for x, g in ((table, "subject"), (table[["x", "y"]], None))
    ]
    assert needed[0] > 30 * needed[1]
    assert sc.confirm(model, cohort(200, 1), groups="subject").confirmed
    assert sc.refresh(model, cohort(200, 1)).verification.n_groups == 200


def test_too_few_groups_are_said_plainly(cohort, model):
    few = cohort(3, 0)
    with pytest.warns(DataWarning, match="only 3 groups"):
        ReplicableKMeans(3).fit(few, groups="subject")
    assert "too few groups, 3," in sc.verify(model, few, groups="subject").reason
    assert sc.confirm(model, few, groups="subject", effort=0.02).verdict == "too few rows to tell"


@pytest.mark.parametrize("n_groups", [9, 10])
def test_forecasts_expect_no_confirmation_where_confirm_wants_more_groups(blobs, n_groups):
    rows, groups = blobs(900, 0), np.arange(900) % n_groups
    model = ReplicableKMeans(3).fit(rows, groups=groups)
    with pytest.warns(DataWarning, match=f"only {n_groups} groups.*the plan is only a rough"):
        plan = sc.plan(rows, 3, groups=groups, n_seeds=2)
    is_confirmed = confirm(model, blobs(900, 1), groups=groups).confirmed
    assert is_confirmed == (n_groups == 10)
    assert model.confirmation_rate_ == pytest.approx(float(is_confirmed), abs=0.1)
    assert plan.confirmation_rate == pytest.approx(float(is_confirmed), abs=0.1)
    assert plan.rows_to_confirm == 10 * 900 // n_groups


@pytest.mark.parametrize("method", ["direct", "steady"])
def test_one_group_gives_no_plan(cohort, method):
    with pytest.raises(InputError, match="one group"):
        sc.plan(cohort(1, 0), 3, groups="subject", method=method)


@pytest.mark.parametrize(
    ("groups", "cause"), [("nobody", "Missing columns"), ([1, 2], "shape"), ([None] * 300, "blank")]
)
def test_bad_groups_are_named(cohort, groups, cause):
    with pytest.raises(InputError, match=cause):
        ReplicableKMeans(3).fit(cohort(3, 0)[["x", "y"]], groups=groups)


def test_a_sampled_pool_keeps_many_small_groups_whole():
    source = ArraySource(np.arange(40_000.0)[:, None], groups=np.arange(40_000.0) // 4)
    pool = gathering.gather_pool(source, Options(grouped=True), max_rows=2000)
    assert pool.source_groups == 10_000
    assert len(pool) == 4 * pool.n_units == pytest.approx(2000, rel=0.15)


def visited(seed, n_subjects, visits):
    """One population, whose rows differ far more between subjects than within one."""
    rng = np.random.default_rng(seed)
    kinds = np.array([[0, 0, 0], [5, 0, 2], [0, 6, 1]])[rng.integers(3, size=n_subjects)]
    subjects = np.repeat(np.arange(n_subjects), visits)
    rows = (kinds + rng.normal(size=kinds.shape))[subjects]
    return rows + 0.2 * rng.normal(size=rows.shape), subjects


@pytest.mark.parametrize("second", [(200, 60, 30), (100, 900, 2)], ids=["alike", "larger"])
def test_few_subjects_at_the_first_site_are_no_other_population(second):
    rows, subjects = visited(0, 60, 30)
    claim = ReplicableKMeans(3, scale="std").fit(rows, groups=subjects).claim()
    rows, subjects = visited(*second)
    assert confirm(claim, rows, groups=subjects).confirmed


def test_a_claim_counts_its_groups_and_misses_them_here():
    rows, subjects = visited(0, 60, 5)
    claim = ReplicableKMeans(3).fit(rows, groups=subjects).claim()
    assert confirm(claim, rows, groups=subjects).model.claim().n_groups == claim.n_groups == 60
    with pytest.warns(DataWarning, match="60 subjects, but these count as independent"):
        confirm(claim, rows)
