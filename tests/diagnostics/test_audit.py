from dataclasses import replace

import numpy as np
import pytest

from samecluster import InputError, ReplicableKMeans, audit, plan
from samecluster.diagnostics.replication.stages import parting_stage
from samecluster.diagnostics.resampling import gathering
from samecluster.fitting.fit import fit_source
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource


def test_the_summary_follows_from_the_trials(blobs):
    result = audit(blobs(600, 0), n_clusters=3, n_trials=12, random_state=5, method="direct")
    assert [trial.seed for trial in result.trials] == list(range(5, 17))
    assert 0 < result.n_matches == sum(trial.match for trial in result.trials) < 12
    assert result.interval[0] < result.match_rate < result.interval[1]
    assert sum(result.stages.values()) == 12 - result.n_matches
    assert all((trial.stage is None) == trial.match for trial in result.trials)
    assert 1 < result.cost < 1.15
    assert result.ari > 0.99
    assert result.jaccard == pytest.approx([1, 1, 1], abs=0.01)


def test_counts_are_resampled_as_counts(blobs):
    rows, weights = blobs(100, 0), np.full(100, 10**7)
    many = audit(ReplicableKMeans(3), rows, sample_weight=weights, n_trials=8)
    few = audit(rows, 3, sample_weight=weights, n_trials=8, weight_kind="importance")
    assert (many.n_rows, few.n_rows) == pytest.approx((10**9, 100))
    assert many.n_matches == 8
    assert few.n_matches <= 4


@pytest.mark.parametrize("limit", [500, 5000])
@pytest.mark.parametrize(("scheme", "size"), [("bootstrap", 4000), ("halves", 2000)])
def test_samples_have_the_size_that_is_reported(blobs, monkeypatch, scheme, size, limit):
    monkeypatch.setattr(gathering, "MAX_ROWS", limit)
    result = audit(blobs(4000, 0), 3, n_trials=1, scheme=scheme)
    assert result.n_rows == size
    assert f"{size:,}" in result.note
    assert [fit.sample.effective_rows for fit in result.example] == pytest.approx(
        [size] * 2, rel=0.06
    )


def test_a_choice_is_blamed_only_if_it_moved_the_centres(blobs):
    fit = fit_source(
        ArraySource(blobs(3000, 0)), Settings(3, method="direct"), Options(estimate_rho=False)
    )
    other = replace(fit, model=replace(fit.model, centers=fit.model.centers + 0.1))
    restarted = replace(other, sample=replace(fit.sample, trace=fit.sample.trace | {"start": "0"}))
    far = replace(fit.unrounded, centers=fit.unrounded.centers + 3)
    renamed = fit.unrounded.reordered(np.array([1, 0, 2]))
    assert parting_stage(fit, fit) is None
    assert parting_stage(fit, restarted) == "rounding"
    assert parting_stage(fit, replace(restarted, unrounded=far)) == "start"
    assert parting_stage(fit, replace(other, unrounded=far)) == "drift"
    assert parting_stage(fit, replace(other, unrounded=renamed)) == "order"


def test_the_planned_rows_give_about_the_planned_mismatch(blobs):
    rows = blobs(2000, 0)
    planned = plan(rows, 3, rho=0.3, n_seeds=6)
    counts = np.full(2000, planned.rows_needed / 2000)
    measured = audit(rows, 3, sample_weight=counts, weight_kind="counts", n_trials=50)
    assert 0.12 <= 1 - measured.match_rate <= 0.6
    cost = plan(rows, 3, n_rows=planned.rows_needed, n_seeds=6).cost
    assert cost == pytest.approx(measured.cost, abs=0.04)


def test_fewer_rows_at_hand_call_for_a_larger_epsilon(blobs):
    rows = blobs(2000, 0)
    few, more = (plan(rows, 3, n_rows=n, n_seeds=2) for n in (10, 20_000))
    assert few.smallest_epsilon is None
    assert few.rows_needed == more.rows_needed
    assert more.alternative.match_rate == pytest.approx(0.9, abs=0.05)
    assert (more.smallest_epsilon > 0.05) == (more.rows_needed > 20_000)


def test_the_sweep_gives_cost_beside_match_rate(blobs):
    result = plan(blobs(1000, 0), ReplicableKMeans(3), sweep=[1, 2, 3], n_seeds=2)
    costs = [forecast.mean_cost for forecast in result.sweep]
    assert costs == sorted(costs, reverse=True)
    assert costs[2] == pytest.approx(2, rel=0.2)
    assert "true k" in result.note


@pytest.mark.parametrize(
    ("function", "parameters", "cause"),
    [
        (audit, {}, "Give n_clusters"),
        (audit, {"n_clusters": 3, "n_trials": 0}, "n_trials"),
        (audit, {"n_clusters": 3, "scheme": "thirds"}, "scheme"),
        (audit, {"n_clusters": 15, "scheme": "halves"}, "10 rows"),
        (audit, {"n_clusters": 3, "epsilom": 1}, "Unknown parameter 'epsilom'"),
        (plan, {"n_clusters": 3, "rho": 0}, "rho"),
        (plan, {"n_clusters": 3, "n_rows": 0}, "n_rows"),
        (plan, {"n_clusters": 3, "sweep": [21]}, "pilot's 20 rows"),
    ],
)
def test_bad_parameters_are_refused_by_name(blobs, function, parameters, cause):
    with pytest.raises(InputError, match=cause):
        function(blobs(20, 0), **parameters)


def test_no_number_of_rows_is_given_where_none_would_do(blobs, run):
    rows = blobs(300, 0)
    planned = plan(rows, 3, epsilon=0, method="direct", n_seeds=1)
    assert (planned.rows_needed, planned.rows_to_confirm) == (None, None)
    assert audit(rows, 3, epsilon=0, method="direct", n_trials=1).rows_to_confirm is None
    said = run("plan same.csv -k 3 --method direct --epsilon 0 --seeds 1 --plot plan.png").stdout
    assert "out of reach at each site to match" in said
