import io
import re
from html import escape

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import samecluster as sc
from samecluster import InputError, ReplicableKMeans, audit, plan, plots
from samecluster.model.settings import Settings
from samecluster.reports.centers import centers_table
from samecluster.reports.replication_page import model_sentences
from tests.mixed import PREPARED, customers

NAMES = ["<script>alert(1)</script>", r"$\broken{$ & 价格"]


def test_the_report_is_self_contained_and_keeps_names_as_text(blobs, tmp_path):
    result = audit(pd.DataFrame(blobs(300, 0), columns=NAMES), 3, n_trials=3)
    result.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert all(escape(name) in page for name in NAMES)
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:", "data:"]
    assert result.fingerprint in page


def test_two_fits_show_their_centres_in_the_columns_asked_for(model, blobs):
    figure = plots.plot_fits(model, model, blobs(200, 1), columns=["y", "x"])
    assert figure.axes[0].get_xlabel() == "y"
    drawn = figure.axes[1].collections[1].get_offsets()
    np.testing.assert_array_equal(drawn, model.cluster_centers_[:, ::-1])
    with pytest.raises(InputError, match="columns"):
        plots.plot_fits(model, model, blobs(200, 1), columns=["x", "z"])


def test_the_coreset_is_drawn_over_cuts_that_part_its_points(model, blobs):
    rows = blobs(2000, 0)
    fitted = ReplicableKMeans(3, method="coreset").fit(rows)
    axes = plots.plot_coreset(fitted, rows, min_count=1).axes[0]
    np.testing.assert_array_equal(axes.collections[1].get_offsets(), fitted.coreset_.points)
    assert len(axes.lines) >= len(fitted.coreset_) - 1
    with pytest.raises(InputError, match="no coreset_"):
        plots.plot_coreset(model, rows)


def test_one_column_can_be_drawn(blobs):
    rows = blobs(200, 0)[:, :1]
    line = ReplicableKMeans(2).fit(rows)
    figure = plots.plot_fits(line, line, rows)
    figure.savefig(io.BytesIO())
    bins = np.array([path.vertices for path in figure.axes[0].collections[0].get_paths()])
    assert (bins[..., 0].min() < 0, bins[..., 0].max() > 10, np.ptp(bins[..., 1])) == (
        True,
        True,
        1,
    )


def test_the_curves_are_those_of_the_plan(blobs):
    result = plan(blobs(500, 0), 3, method="direct", sweep=[3, 2], n_seeds=1)
    rows, rates = plots.plot_match_rate(result).axes[0].lines[0].get_data()
    assert np.interp(result.rows_needed, rows, rates) == pytest.approx(0.9, abs=0.01)
    ks, rates = plots.plot_sweep(result).axes[0].lines[0].get_data()
    assert (list(ks), rates[1]) == ([2, 3], result.match_rate)


@pytest.mark.parametrize("kind", ["confirm", "not confirmed", "verify", "compare", "profile"])
def test_every_page_is_self_contained_and_keeps_text_as_text(kind, tmp_path):
    names = {"spend": NAMES[0], "visits": NAMES[1]}
    first, second = (
        customers(900, seed).rename(columns=names).replace("plus", "<i>plus") for seed in (0, 1)
    )
    model = ReplicableKMeans(3, **PREPARED | {"transforms": {0: "log"}}).fit(first)
    model.set_cluster_names(["<b>one", "$\\two{$", "three"])
    result = {
        "confirm": lambda: sc.confirm(model, second),
        "not confirmed": lambda: sc.confirm(model, second[second.plan == "basic"], effort=0),
        "verify": lambda: sc.verify(model, second),
        "compare": lambda: sc.compare(model, clone(model).fit(second), second),
        "profile": lambda: sc.profile(model, second),
    }[kind]()
    result.save_report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert not re.search(r"<script|<i>|<b>one|\bnan\b", re.sub(r"base64,[^\"]*", "", page))
    assert escape(NAMES[0]) in page
    assert (model.rounded() if "confirm" in kind else model).fingerprint_ in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == (set() if "not" in kind else {"data:"})


def test_a_skewed_column_gets_a_logarithmic_axis():
    rows = np.random.default_rng(0).normal(size=(900, 2))
    rows[:, 0] = np.exp(2 * rows[:, 0])
    model = ReplicableKMeans(3, scale="std").fit(rows)
    axes = plots.plot_fits(model, model, rows).axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "linear")


def test_columns_that_are_nearly_all_zero_can_be_drawn():
    rows = np.zeros((1000, 2))
    rows[:10, 0] = rows[10:20, 1] = np.linspace(1e-4, 1e-3, 10)
    model = ReplicableKMeans(3).fit(rows)
    assert plots.plot_fits(model, model, rows).axes[0].get_xlim()[1] < 0.01


def test_a_coded_blank_is_not_drawn(blobs):
    rows = blobs(300, 0)
    rows[:9, 0] = -99
    model = ReplicableKMeans(3, missing="skip", missing_values=-99).fit(rows)
    assert plots.plot_fits(model, model, rows).axes[0].get_xlim()[0] > -10


def test_true_means_stand_beside_rounded_centres(blobs):
    rows = pd.DataFrame(blobs(600, 0), columns=["x", "y"])
    model = ReplicableKMeans(3, epsilon=1).fit(rows)
    table = centers_table(model.fitted_model_, 3)
    means = rows.x.groupby(model.labels_).mean()
    assert abs(means - model.cluster_centers_[:, 0]).max() > 0.1
    for heading, expected in (("centre", model.cluster_centers_[:, 0]), ("true mean", means)):
        cells = re.search(f"x, {heading}(.*)", table)[1]
        shown = [float(cell) for cell in re.findall(r">([-\d.]+)<", cells)]
        assert shown == pytest.approx(list(expected), abs=0.005)
    steady = ReplicableKMeans(3, method="steady").fit(rows)
    assert not re.search("true mean|rounded", centers_table(steady.fitted_model_, 3))


@pytest.mark.parametrize(
    ("given", "said", "unsaid"),
    [
        ({}, "by replicable k-means", "In preparation"),
        ({"method": "steady"}, "rounds nothing", "replicable"),
        ({"missing": "impute"}, "took their column's mean", "skipped"),
        ({"missing": "skip"}, "known values only", "column's mean"),
        ({"missing_values": {"<b>": [-99, "<i>"]}}, "-99, &#x27;&lt;i&gt;&#x27; in &lt;b&gt;", "<"),
        ({"column_weights": {"<b>": 3}}, "by 3 for &lt;b&gt;", "<"),
        ({"init": "given"}, "no independent replication", "In preparation"),
    ],
)
def test_the_methods_paragraph_follows_the_settings(given, said, unsaid):
    names = ("a", "<b>")
    text = model_sentences(Settings(2, **given).for_columns(2, names), names, "method" not in given)
    assert (said in text, unsaid in text) == (True, False)
