"""A model that lives on: it grows, retires clusters, and never lends a name to other rows."""

import errno
import json
import os
import re
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from samecluster import (
    DataWarning,
    InputError,
    ReplicableKCenters,
    ReplicableKMeans,
    ReplicableKMedians,
    load,
    refresh,
    verify,
)
from samecluster.diagnostics.resampling import gathering

OLD = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])
FOUR = np.vstack([OLD, [-9.0, -9.0]])
ARRIVAL = [0.31, 0.31, 0.31, 0.07]
NAMES = ("corner", "east", "north")


def named(estimator, rows):
    """Fitted, with cluster j at `OLD[j]`."""
    model = estimator.fit(rows)
    return model.reordered(model.predict(OLD)).set_cluster_names(NAMES)


@pytest.fixture(scope="module")
def old(blobs):
    return named(ReplicableKMeans(3), blobs(1500, 0, OLD))


def changes(result):
    return result.added, result.retired


@pytest.mark.parametrize("n_clusters", ["auto", 4])
def test_a_new_cluster_comes_last_and_the_others_keep_their_ids(old, blobs, n_clusters, tmp_path):
    rows = blobs(1500, 1, FOUR, shares=ARRIVAL)
    result = refresh(old, rows, n_clusters=n_clusters)
    result.save(tmp_path / "new.json")
    new = load(tmp_path / "new.json")
    assert changes(result) == ((3,), ())
    assert new.predict_names(FOUR).tolist() == [*NAMES, "cluster 3"]
    assert new.cluster_centers_[:3].tolist() == old.cluster_centers_.tolist()
    assert new.ancestors_[-1] == old.fingerprint_
    assert result.migration.sum(axis=0).tolist() == new.cluster_sizes_.tolist()
    assert (result.came_from, result.went_to) == ({3: 0}, {0: 0, 1: 1, 2: 2})
    assert result.migration[0, 3] == new.cluster_sizes_[3] == pytest.approx(105, abs=25)
    assert new.is_far(rows).mean() < 0.02
    assert refresh(new, blobs(1500, 2, FOUR, shares=ARRIVAL), n_clusters=n_clusters).kept


def test_in_many_columns_a_new_cluster_is_added_although_the_model_holds(blobs):
    centers = np.random.default_rng(0).normal(size=(4, 64))
    model = ReplicableKMeans(3).fit(blobs(1500, 0, centers[:3]))
    rows = blobs(1500, 1, centers, shares=[0.32, 0.32, 0.32, 0.04])
    result = refresh(model, rows, n_clusters="auto")
    assert result.verification.holds
    assert result.verification.population_changed
    assert result.model.predict(centers).tolist() == [*model.predict(centers[:3]), 3]
    wider = refresh(model, blobs(1500, 1, centers[:3], spread=1.5), n_clusters="auto")
    assert (wider.verification.far_share > 0.9, wider.kept) == (True, True)


def topics(seed, shares, n=1200):
    """Counts of 30 words, half from a topic's own 40 and half from a common, long tail."""
    rng = np.random.default_rng(seed)
    own = 40 * rng.choice(len(shares), (n, 1), p=shares) + rng.integers(40, size=(n, 30))
    words = np.where(rng.random((n, 30)) < 0.5, own, 200 + rng.zipf(1.3, (n, 30)) % 1800)
    return sparse.csr_array((np.ones(30 * n), (np.arange(30 * n) // 30, words.ravel())), (n, 2000))


def test_a_new_topic_is_added_though_its_rows_are_not_far_and_an_old_one_is_not():
    model = ReplicableKMeans(3, metric="cosine").fit(topics(0, [1 / 3] * 3))
    result = refresh(model, topics(1, [0.28, 0.28, 0.28, 0.16]), n_clusters="auto")
    assert result.verification.far_share < 0.16 / 3
    assert 0 < result.verification.explained < result.verification.recorded_explained
    assert changes(result) == ((3,), ())
    assert (result.model.predict(topics(2, [0, 0, 0, 1], 50)) == 3).all()

    too_few = ReplicableKMeans(2, metric="cosine").fit(topics(0, [0.6, 0.2, 0.2]))
    result = refresh(too_few, topics(1, [0.4, 0.3, 0.3]), n_clusters="auto")
    assert (result.verification.population_changed, result.added) == (True, ())


def test_two_new_clusters_side_by_side_are_two(old, blobs):
    centers = np.vstack([OLD, [30, 30], [37, 23]])
    result = refresh(
        old, blobs(2000, 1, centers, shares=[0.28] * 3 + [0.1, 0.06]), n_clusters="auto"
    )
    assert result.model.predict(centers).tolist() == [0, 1, 2, 3, 4]


def test_far_rows_that_are_no_cluster_add_none(old, blobs):
    rng = np.random.default_rng(0)
    rows = blobs(3000, 1, OLD)
    tail = np.column_stack([-rng.exponential(4, 400), rng.normal(size=400)])
    cases = {
        "wider": blobs(3000, 1, OLD, spread=1.7),
        "a long tail": np.vstack([rows, tail]),
        "one moved a little": blobs(3000, 1, OLD + np.array([[0, 0], [1.2, 0], [0, 0]])),
        "under 1%": np.vstack([rows, blobs(27, 1, FOUR[3:], spread=0.3)]),
        "under ten rows": np.vstack([rows[:100], blobs(9, 1, FOUR[3:], spread=0.1)]),
    }
    assert {name for name, X in cases.items() if refresh(old, X, n_clusters="auto").added} == set()


def test_an_old_group_with_a_far_fringe_is_not_new(blobs):
    pair = np.array([[0.0, 0.0], [6.0, 0.0]])
    model = ReplicableKMeans(1, epsilon=0).fit(blobs(1500, 0, pair))
    result = refresh(model, blobs(1500, 1, pair) * [1, 2.2], n_clusters="auto")
    assert (result.verification.far_share > 0.03, result.added) == (True, ())


def test_a_refit_does_not_stay_stuck_at_the_old_centres(blobs):
    line = np.array([[0.0, 0], [30, 0], [40, 0]])
    stuck = ReplicableKMeans(3, init=[[-1, 0], [1, 0], [35, 0]]).fit(blobs(900, 0, line))
    assert len(set(stuck.predict(line))) == 2
    assert len(set(refresh(stuck, blobs(900, 1, line)).model.predict(line))) == 3


def test_a_few_subjects_are_no_cluster(old, blobs):
    rows = np.vstack([blobs(1500, 1, OLD), blobs(120, 1, FOUR[3:])])
    for n_subjects, added in ((3, ()), (12, (3,))):
        groups = np.concatenate([np.arange(1500) // 5, -1 - np.arange(120) % n_subjects])
        assert refresh(old, rows, groups=groups, n_clusters="auto").added == added


def test_a_retired_cluster_keeps_its_place_and_may_come_back(old, blobs, tmp_path):
    result = refresh(old, blobs(1500, 1, OLD[[0, 2]]), n_clusters="auto")
    result.save(tmp_path / "new.json")
    new = load(tmp_path / "new.json")
    assert changes(result) == ((), (1,))
    assert new.retired_ == (1,)
    assert new.cluster_centers_[1].tolist() == old.cluster_centers_[1].tolist()
    assert new.predict_names(OLD).tolist() == list(NAMES)

    still_gone = blobs(1500, 2, OLD[[0, 2]])
    check = verify(new, still_gone)
    assert (check.verdict, check.clusters[1].status) == ("holds", "retired")
    again = refresh(new, still_gone, force=True)
    assert (changes(again), again.model.retired_) == (((), ()), (1,))
    back = refresh(new, blobs(1500, 3, OLD), force=True)
    assert (changes(back), back.model.retired_) == (((), ()), ())
    assert back.model.predict_names(OLD).tolist() == list(NAMES)


def test_a_cluster_that_replaces_another_is_new(old, blobs):
    centers = np.array([OLD[0], [40, 5], OLD[2]])
    result = refresh(old, blobs(1500, 1, centers), n_clusters="auto")
    assert changes(result) == ((3,), (1,))
    assert result.model.predict(np.vstack([OLD, [40, 5]])).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("force", [False, True])
def test_a_name_never_passes_to_other_rows(old, blobs, force):
    """Two old clusters must share a centre. The larger keeps its id, and the new one gets none."""
    centers = np.vstack([OLD, [40, 40]])
    result = refresh(old, blobs(2000, 1, centers, shares=[0.2, 0.23, 0.32, 0.25]), force=force)
    assert changes(result) == ((3,), (0,))
    assert result.model.predict_names(centers).tolist() == ["east", "east", "north", "cluster 3"]


@pytest.mark.parametrize("n_clusters", ["auto", 4])
def test_a_large_new_cluster_does_not_take_the_id_of_the_one_that_labelled_it(
    old, blobs, n_clusters
):
    centers = np.vstack([OLD, [14.5, 0]])
    rows = blobs(3000, 1, centers, shares=[0.2, 0.2, 0.2, 0.4])
    result = refresh(old, rows, n_clusters=n_clusters, force=True)
    assert result.model.predict(centers).tolist() == [0, 1, 2, 3]
    assert (result.came_from, result.went_to[1]) == ({3: 1}, 3)


def test_a_cluster_that_is_mostly_new_rows_has_no_parent(old, blobs):
    centers = np.vstack([OLD, [17, 0]])
    result = refresh(old, blobs(3000, 1, centers, shares=[0.3, 0.1, 0.3, 0.3]), force=True)
    assert changes(result) == ((3,), (1,))


def wide(seed, centers, shares=None, n=2000):
    """Rows of one length, whose clusters touch, as embeddings are. Also each row's cluster."""
    rng = np.random.default_rng(seed)
    own = rng.choice(len(centers), n, p=shares)
    rows = rng.normal(centers[own])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True), own


TOPICS = 4 * np.eye(150)[:8]


@pytest.fixture(scope="module")
def six_topics():
    model = ReplicableKMeans(6).fit(wide(0, TOPICS[:6])[0])
    return model.reordered(model.predict(TOPICS[:6] / 13))


def usual_ids(model, rows, own):
    labels = model.predict(rows)
    return [np.bincount(labels[own == j]).argmax() for j in np.unique(own)]


def test_two_topics_arrive_together(six_topics):
    rows, own = wide(1, TOPICS, [0.13] * 6 + [0.13, 0.09])
    result = refresh(six_topics, rows, n_clusters="auto")
    assert usual_ids(result.model, rows, own) == list(range(8))
    assert changes(result) == ((6, 7), ())


@pytest.mark.parametrize("stay", [0, 0.04])
def test_the_larger_half_of_a_topic_keeps_its_id(six_topics, stay, tmp_path):
    six_topics.save(tmp_path / "model.json")
    way = 3.6 * np.eye(150)[20]
    centers = np.vstack([TOPICS[:5], TOPICS[5] + way, TOPICS[5] - way, TOPICS[5]])
    rows, own = wide(1, centers, [0.16] * 5 + [0.11 - stay / 2, 0.09 - stay / 2, stay], 3000)
    result = refresh(tmp_path / "model.json", rows, n_clusters="auto")
    assert usual_ids(result.model, rows, own)[:7] == list(range(7))
    assert (changes(result), result.came_from) == (((6,), ()), {6: 5})


def test_two_peaks_that_shared_a_cluster_at_the_fit_are_no_split():
    def rows(seed):
        return wide(
            seed, np.vstack([2 * TOPICS[:2], -2 * TOPICS[2], -2 * TOPICS[2] + 1.5 * TOPICS[3]])
        )[0]

    assert refresh(ReplicableKMeans(3).fit(rows(0)), rows(1), n_clusters="auto").kept


@pytest.mark.parametrize("drift", [0, 0.3])
def test_topics_that_only_drift_or_change_their_shares_stay(six_topics, drift):
    rows = wide(1, TOPICS[:6] + drift * TOPICS[7], [0.3, 0.06] + [0.16] * 4)[0]
    result = refresh(six_topics, rows, n_clusters="auto")
    assert changes(result) == ((), ())
    assert result.verification.clusters[1].status == "shrank"


def test_a_centre_that_draws_only_strays_is_retired_and_closed(blobs):
    line = np.array([[0.0], [2.2], [4.4]])
    model = ReplicableKMeans(3, init=line).fit(blobs(3000, 0, line, spread=0.8))
    rows = blobs(3000, 1, line[1:], spread=1.5, shares=[0.8, 0.2])
    rows = rows[rows[:, 0] > 0.2]
    result = refresh(model, rows, n_clusters="auto")
    first = result.verification.clusters[0]
    assert (first.status, first.share > first.recorded_share / 4) == ("absent", True)
    assert changes(result) == ((), (0,))
    assert set(result.model.predict(rows)) == {1, 2}


@pytest.mark.parametrize(
    ("setting", "value"), [({"missing": "skip"}, np.nan), ({"metric": "cosine"}, 0.0)]
)
def test_a_row_that_tells_nothing_gets_no_closed_id(blobs, setting, value):
    model = ReplicableKMeans(3, **setting).fit(blobs(300, 0, OLD + 1)).fitted_model_.model
    rows = np.full((1, 2), value)
    found = [replace(model, closed=closed).label(rows)[0] for closed in ((), (1,), (0,), (0, 1))]
    assert found == [0, 0, 1, 2]


@pytest.mark.parametrize("n_clusters", [None, "auto"])
def test_a_cluster_that_moved_keeps_its_name(old, blobs, n_clusters):
    centers = OLD + np.array([[0, 0], [0, -4.3], [0, 0]])
    result = refresh(old, blobs(1500, 1, centers), n_clusters=n_clusters)
    assert (changes(result), result.moved) == (((), ()), (1,))
    assert result.model.predict_names(centers).tolist() == list(NAMES)


@pytest.mark.parametrize(("factor", "offset"), [(100, 0), (0.01, 0), (1.8, 32), (1, 500)])
def test_clusters_survive_a_new_unit(blobs, factor, offset):
    model = named(ReplicableKMeans(3, scale="std"), blobs(1500, 0, OLD))
    result = refresh(model, blobs(1500, 1, OLD) * [factor, 1] + [offset, 0], n_clusters="auto")
    assert (result.kept, changes(result)) == (False, ((), ()))
    assert result.model.predict_names(OLD * [factor, 1] + [offset, 0]).tolist() == list(NAMES)


def test_a_new_cluster_is_not_taken_for_a_new_unit():
    """Squeezing the first two columns would fit these rows roughly into the old clusters."""

    def routes(seed, share):
        rng = np.random.default_rng(seed)
        is_new = rng.random(1500) < share
        length = np.where(is_new, rng.normal(5.5, 0.2, 1500), 3.5 * rng.random(1500))
        return np.column_stack([length, length + rng.normal(0, 0.2, 1500), 5 * rng.random(1500)])

    model = ReplicableKMeans(4).fit(routes(0, 0))
    result = refresh(model, routes(1, 0.25), n_clusters="auto")
    assert changes(result) == ((4,), ())
    assert result.model.cluster_centers_[:4].tolist() == model.cluster_centers_.tolist()


def test_a_number_splits_clusters_or_retires_those_that_are_gone(old, blobs):
    more = refresh(old, blobs(1500, 1, OLD), n_clusters=5)
    assert changes(more) == ((3, 4), ())
    assert np.linalg.norm(more.model.cluster_centers_[:3] - OLD, axis=1).max() < 2
    assert changes(refresh(old, blobs(1500, 1, OLD[1:]), n_clusters=2)) == ((), (0,))
    for wrong in ("more", 0, 2.5):
        with pytest.raises(InputError, match="n_clusters"):
            refresh(old, OLD, n_clusters=wrong)


def test_growing_retires_nothing(old, blobs):
    result = refresh(old, blobs(1500, 1, OLD[1:]), n_clusters=5)
    assert (changes(result), result.model.retired_) == (((3, 4), ()), ())
    assert result.model.predict_names(OLD[:1]).tolist() == ["corner"]

    first, second = np.random.default_rng(0).normal(size=(2, 2000, 20))
    result = refresh(ReplicableKMeans(8).fit(first), second, n_clusters=10)
    assert changes(result) == ((8, 9), ())
    untouched = np.flatnonzero(np.diag(result.migration) > 0.75 * result.migration.sum(axis=1))
    between = result.migration[np.ix_(untouched, untouched)]
    assert (len(untouched), between.sum() - np.trace(between)) == (6, 0)


@pytest.mark.parametrize("parameters", [{}, {"metric": "cosine"}, {"method": "direct", "rho": 1}])
def test_a_smaller_number_retires_what_matters_least(blobs, parameters, tmp_path):
    centers = np.array([[30.0, 6], [30, -3], [-20, 20], [-20, -30]])
    shares = [0.15, 0.4, 0.4, 0.05]  # the smallest is not the one to go
    model = ReplicableKMeans(4, **parameters).fit(blobs(2000, 0, centers, shares=shares))
    model = model.reordered(model.predict(centers)).set_cluster_names(list("abcd"))
    rows = pd.DataFrame(blobs(2000, 1, centers, shares=shares), columns=["column_1", "column_2"])
    result = refresh(model, rows.to_numpy(), n_clusters=3)
    result.save(tmp_path / "new.json")
    new = load(tmp_path / "new.json")
    assert (changes(result), result.went_to[0]) == (((), (0,)), 1)
    assert new.predict_names(centers).tolist() == list("bbcd")
    assert new.cluster_sizes_.tolist() == result.migration.sum(axis=0).tolist()
    assert new.cluster_sizes_[0] == 0
    assert new.reordered([1, 2, 3, 0]).predict(centers).tolist() == [0, 0, 1, 2]
    database = sqlite3.connect(":memory:")
    rows.to_sql("rows", database)
    labels = pd.read_sql(f"SELECT {new.to_sql('sqlite')} AS id FROM rows", database).id
    database.close()
    assert labels.tolist() == new.predict(rows.to_numpy()).tolist()

    later = blobs(2000, 2, centers, shares=shares)
    assert refresh(new, later, n_clusters="auto").kept
    assert refresh(new, later, force=True).model.predict(centers).tolist() == [1, 1, 2, 3]
    assert refresh(new, later, n_clusters=4).model.predict_names(centers).tolist() == list("abcd")


def test_an_impossible_number_is_refused_before_any_fit(old, blobs, monkeypatch):
    monkeypatch.setattr("samecluster.diagnostics.verification.refresh.verify_source", None)
    with pytest.raises(InputError, match="n_clusters=400 is more than the number of rows"):
        refresh(old, blobs(300, 1, OLD), n_clusters=400)


@pytest.mark.parametrize("protocol", [None, 1, 2, 3])
def test_a_forced_refit_begins_at_the_old_centres_and_keeps_the_protocol(protocol, tmp_path):
    first, second = np.random.default_rng(0).normal(size=(2, 2000, 6))
    model = ReplicableKMeans(8, protocol=protocol, rho=1).fit(first)
    result = refresh(model, second, force=True)
    result.save(tmp_path / "new.json")
    assert load(tmp_path / "new.json").settings().protocol == model.settings().protocol
    assert changes(result) == ((), ())
    fresh = ReplicableKMeans(8, random_state=1, method="direct", rho=1).fit(second).reordered(model)
    assert result.same_id > np.mean(fresh.labels_ == model.predict(second)) + 0.1


def test_a_plain_refresh_of_an_earlier_protocol_has_the_centres_of_a_fresh_fit(blobs):
    model = ReplicableKMeans(3, protocol=2, rho=1).fit(blobs(1500, 0, OLD))
    rows = blobs(1500, 1, OLD) + 2
    fresh = ReplicableKMeans(3, protocol=2, rho=1).fit(rows)
    assert refresh(model, rows).model.fingerprint_ == fresh.reordered(model).fingerprint_


@pytest.mark.parametrize("method", ["auto", "direct", "coreset"])
def test_scales_stay_until_a_column_has_a_new_unit(blobs, method):
    model = ReplicableKMeans(3, scale="std", method=method, rho=1).fit(blobs(900, 0, OLD))

    def scales(rows):
        return refresh(model, rows, force=True).model.fitted_model_.model.scales

    before = model.fitted_model_.model.scales
    assert scales(blobs(900, 1, FOUR, shares=[0.25] * 4)).tolist() == before.tolist()
    assert scales(blobs(900, 1, OLD) * [100, 1]) / before == pytest.approx([100, 1], rel=0.4)


@pytest.mark.parametrize(
    "estimator",
    [
        ReplicableKMeans(3, method="steady"),
        ReplicableKMeans(3, method="direct", rho=1),
        ReplicableKMeans(3, method="coreset", rho=1),
        ReplicableKMeans(3, missing="skip", column_weights={0: 2}),
        ReplicableKMeans(3, transforms=("asinh", 20), missing="impute", scale="std"),
        ReplicableKMedians(3),
        ReplicableKCenters(3),
    ],
    ids=["steady", "direct", "coreset", "skip", "prepared", "medians", "kcenters"],
)
def test_every_kind_of_model_grows_and_retires(estimator, blobs, tmp_path):
    model = named(estimator, blobs(900, 0, OLD))
    rows = blobs(900, 1, FOUR, shares=[0.45, 0, 0.4, 0.15])
    if estimator.missing != "error":
        rows[np.random.default_rng(0).random(rows.shape) < 0.01] = np.nan
    result = refresh(model, rows, n_clusters="auto")
    result.save(tmp_path / "new.json")
    assert changes(result) == ((3,), (1,))
    assert load(tmp_path / "new.json").predict(FOUR).tolist() == [0, 1, 2, 3]


def test_every_container_and_order_gives_one_model(old, blobs, tmp_path, monkeypatch):
    rows = blobs(1200, 1, FOUR, shares=ARRIVAL)
    np.save(tmp_path / "rows.npy", rows)
    forms = rows, sparse.csr_array(rows), da.from_array(rows, (500, 2)), tmp_path / "rows.npy"
    assert len({refresh(old, X, n_clusters="auto").fingerprint for X in forms}) == 1
    monkeypatch.setattr(gathering, "MAX_ROWS", 500)
    assert len({refresh(old, X, n_clusters=5).fingerprint for X in (rows, rows[::-1])}) == 1


def test_a_refit_learns_a_new_category(blobs):
    def table(seed, plans):
        return pd.DataFrame(blobs(900, seed, OLD), columns=["x", "y"]).assign(plan=plans * 300)

    model = ReplicableKMeans(3, categorical=["plan"]).fit(table(0, ["a", "b", "b"]))
    new = refresh(model, table(1, ["a", "b", "c"]), force=True)
    assert "plan=c" in new.model.center_names_
    assert new.same_id == 1


def test_an_older_file_cannot_tell_what_is_new(old, blobs, without_record):
    path = without_record(old)
    rows = blobs(1500, 1, FOUR, shares=ARRIVAL)
    with pytest.warns(DataWarning, match="cannot tell which are new"):
        assert refresh(path, blobs(1500, 1, OLD), n_clusters="auto").kept
    grown = refresh(path, rows, n_clusters=4).model
    assert grown.predict_names(FOUR).tolist() == [*NAMES, "cluster 3"]
    assert grown.is_far([[50, 50]]).tolist() == [True]
    replaced = refresh(path, blobs(1500, 1, np.array([OLD[0], [40, 5], OLD[2]])))
    assert changes(replaced) == ((3,), (1,))


def test_the_command_says_what_changed_and_spares_the_file(run, blobs, monkeypatch):
    rows = blobs(1500, 1, np.vstack([blobs.centers, [-9, -9]]), shares=ARRIVAL)
    pd.DataFrame(rows, columns=["x", "y"]).to_csv("grown.csv", index=False)
    shutil.copy("model.json", "before.json")
    assert run("refresh model.json same.csv -k auto").exit_code == 0
    said = run("refresh model.json grown.csv -k auto -o new.json").stdout
    assert re.search(r"Added +3 \(mostly from \d\)\nRetired +none\nMoved +none", said)
    assert "% to 3" in said
    found = json.loads(run("refresh model.json same.csv -k 4 -o new.json --json").stdout)
    assert (found["added"], np.shape(found["migration"])) == ([3], (3, 4))

    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    assert run("refresh model.json same.csv --force").exit_code == 2
    assert Path("model.json").read_bytes() == Path("before.json").read_bytes()
