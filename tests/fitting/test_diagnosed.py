"""Every diagnostic measures a model by its own distance, with blanks skipped or columns weighed."""

import numpy as np
import pandas as pd
import pytest

import samecluster as sc
from samecluster import plots
from samecluster.diagnostics.certification import certify as certification
from samecluster.diagnostics.measures.costs import ordinary_fits
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
SETTINGS = {
    "skip": {"missing": "skip", "missing_values": [-99], "categorical": ["kind"]},
    # Unweighed, the noise in "c" and "d" would decide the clusters.
    "weighed": {"column_weights": {"c": 1e-4, "d": 0, "kind": 2}, "categorical": ["kind"]},
}


def table(name, seed, n=900):
    rng = np.random.default_rng(seed)
    members = rng.integers(3, size=n)
    values = (
        rng.normal(size=(n, 4)) + 9 * np.array([[0, 0, 0, 0], [1, 0, 1, 2], [0, 1, 2, 1]])[members]
    )
    if name == "weighed":
        values[:, 2:] = rng.normal(0, 100, (n, 2))
    else:
        values[rng.random(values.shape) < 0.06] = np.nan
        values[rng.random(values.shape) < 0.06] = -99
    found = pd.DataFrame(values, columns=list("abcd")).assign(kind=np.array(list("xyz"))[members])
    if name == "skip":
        found.loc[::9, "kind"] = None
        found.loc[::100] = None
    return found


@pytest.fixture(scope="module", params=SETTINGS)
def case(request):
    model = sc.ReplicableKMeans(3, rho=1, **SETTINGS[request.param]).fit(table(request.param, 0))
    return model, table(request.param, 1)


def test_verify_and_refresh(case, tmp_path):
    model, rows = case
    found = sc.verify(model, rows)
    assert found.verdict == "holds"
    assert 0.95 < found.ratio < 1.15
    assert all(cluster.status == "recurs" for cluster in found.clusters)
    found.save_report(tmp_path / "page.html")
    moved = rows.assign(a=rows["a"].mask(rows["a"] > -99, rows["a"] + 4))
    assert sc.verify(model, moved).verdict == "does not hold"
    renewed = sc.refresh(model, moved).model
    assert (renewed.predict(moved) == model.predict(rows)).mean() > 0.97


def test_confirm_and_compare(case, tmp_path):
    model, rows = case
    found = sc.confirm(model.claim(), rows)
    assert found.confirmed
    found.save_report(tmp_path / "page.html")
    other = sc.ReplicableKMeans(**model.get_params()).fit(rows)
    compared = sc.compare(model, other, rows)
    assert compared.same_cluster > 0.97
    compared.save_report(tmp_path / "page.html")


def test_audit_and_plan(case, tmp_path):
    model, rows = case
    found = sc.audit(rows, model, n_trials=2)
    assert 0.97 < found.cost < 1.2
    found.save_report(tmp_path / "page.html")
    planned = sc.plan(rows, model, n_seeds=1, sweep=[3])
    assert 0.97 < planned.cost < 1.3
    assert 0.85 < planned.sweep[0].explained < 1


def test_certify(case, monkeypatch):
    monkeypatch.setattr(certification, "_CELLS", 24)
    model, rows = case
    found = sc.certify(model, rows, n_draws=8)
    assert found.cost == pytest.approx(-model.score(rows) / found.n_rows)
    best = sc.ReplicableKMeans(**model.get_params()).set_params(epsilon=0).fit(rows)
    least = -best.score(rows) / found.n_rows
    assert 0.2 * least < found.optimum_bound < 1.02 * least


def test_rows_with_blanks_lower_the_certified_optimum():
    rows = np.array([[0, 0], [0, 2], [10, 0], [10, 2], *[[0, np.nan]] * 12])
    found = sc.certify(sc.ReplicableKMeans(2, missing="skip", rho=1).fit(rows), rows)
    assert 0.9 * 4 / 16 < found.optimum_bound <= 4 / 16


def test_the_ordinary_fit_that_costs_are_measured_against_is_weighed_too():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=400), rng.integers(2, size=400)])
    settings = Settings(2, scale="std", column_weights={0: 9}).for_columns(2)
    pool = gather_pool(ArraySource(rows), Options())
    (ordinary,) = ordinary_fits(pool, settings, Options()).candidates
    assert (np.ptp(ordinary.centers, axis=0) > 0.5).tolist() == [True, False]


def test_profile_and_pictures(case, tmp_path):
    model, rows = case
    sc.profile(model, rows).save_report(tmp_path / "page.html")
    assert "-99" not in (tmp_path / "page.html").read_text("utf-8").split("<svg")[0]
    low, high = plots.plot_fits(model, model, rows, columns=["a", "b"]).axes[0].get_xlim()
    assert -20 < low < high < 30
