"""A model that lives on: it grows, retires clusters, and never lends a name to other rows."""

import errno
import json
import os
import shutil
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
    return named(ReplicableKMeans(3, rho=1), blobs(1500, 0, OLD))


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
    assert result.migration[0, 3] == new.cluster_sizes_[3] == pytest.approx(105, abs=25)
    assert new.is_far(rows).mean() < 0.02
    assert refresh(new, blobs(1500, 2, FOUR, shares=ARRIVAL), n_clusters=n_clusters).kept


def test_in_many_columns_a_new_cluster_is_added_although_the_model_holds(blobs):
    centers = np.random.default_rng(0).normal(size=(4, 64))
    model = ReplicableKMeans(3, method="steady").fit(blobs(1500, 0, centers[:3]))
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
    model = ReplicableKMeans(3, metric="cosine", rho=1).fit(topics(0, [1 / 3] * 3))
    result = refresh(model, topics(1, [0.28, 0.28, 0.28, 0.16]), n_clusters="auto")
    assert result.verification.far_share < 0.16 / 3
    assert 0 < result.verification.explained < result.verification.recorded_explained
    assert changes(result) == ((3,), ())
    assert (result.model.predict(topics(2, [0, 0, 0, 1], 50)) == 3).all()

    too_few = ReplicableKMeans(2, metric="cosine", rho=1).fit(topics(0, [0.6, 0.2, 0.2]))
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
    model = ReplicableKMeans(1, epsilon=0, rho=1).fit(blobs(1500, 0, pair))
    result = refresh(model, blobs(1500, 1, pair) * [1, 2.2], n_clusters="auto")
    assert (result.verification.far_share > 0.03, result.added) == (True, ())


def test_a_refit_does_not_stay_stuck_at_the_old_centres(blobs):
    line = np.array([[0.0, 0], [30, 0], [40, 0]])
    stuck = ReplicableKMeans(3, init=[[-1, 0], [1, 0], [35, 0]], rho=1).fit(blobs(900, 0, line))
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
    centers = np.vstack([OLD, [40, 40]])
    with pytest.warns(DataWarning, match="The name '.*' is retired"):
        result = refresh(old, blobs(2000, 1, centers), force=force)
    (lost,) = result.retired
    assert result.added == (lost,)
    assert result.model.predict_names([[40, 40]]).tolist() == [f"cluster {lost}"]
    others = [j for j in range(3) if j != lost]
    assert result.model.predict_names(OLD[others]).tolist() == [NAMES[j] for j in others]


def test_a_cluster_that_swallows_two_others_loses_its_name(blobs):
    line = np.array([[0.0, 0], [8, 0], [16, 0]])
    model = ReplicableKMeans(3, rho=1).fit(blobs(900, 0, line)).set_cluster_names(NAMES)
    result = refresh(model, blobs(1500, 1, np.vstack([line, [200, 0], [0, 200]])))
    assert changes(result) == ((0, 1, 2), (0, 1, 2))


@pytest.mark.parametrize("n_clusters", [None, "auto"])
def test_a_cluster_that_moved_keeps_its_name(old, blobs, n_clusters):
    centers = OLD + np.array([[0, 0], [0, -4.3], [0, 0]])
    result = refresh(old, blobs(1500, 1, centers), n_clusters=n_clusters)
    assert (changes(result), result.moved) == (((), ()), (1,))
    assert result.model.predict_names(centers).tolist() == list(NAMES)


@pytest.mark.parametrize(("factor", "offset"), [(100, 0), (0.01, 0), (1.8, 32), (1, 500)])
def test_clusters_survive_a_new_unit(blobs, factor, offset):
    model = named(ReplicableKMeans(3, scale="std", rho=1), blobs(1500, 0, OLD))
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

    model = ReplicableKMeans(4, rho=1).fit(routes(0, 0))
    result = refresh(model, routes(1, 0.25), n_clusters="auto")
    assert changes(result) == ((4,), ())
    assert result.model.cluster_centers_[:4].tolist() == model.cluster_centers_.tolist()


def test_a_number_splits_clusters_or_retires_only_those_that_are_gone(old, blobs):
    more = refresh(old, blobs(1500, 1, OLD), n_clusters=5)
    assert changes(more) == ((3, 4), ())
    assert np.linalg.norm(more.model.cluster_centers_[:3] - OLD, axis=1).max() < 2
    assert changes(refresh(old, blobs(1500, 1, OLD[1:]), n_clusters=2)) == ((), (0,))
    with pytest.raises(InputError, match="below the 3 clusters that still have rows"):
        refresh(old, blobs(1500, 1, OLD), n_clusters=2)
    for wrong in ("more", 0, 2.5):
        with pytest.raises(InputError, match="n_clusters"):
            refresh(old, OLD, n_clusters=wrong)


def test_a_forced_refit_begins_at_the_old_centres():
    first, second = np.random.default_rng(0).normal(size=(2, 2000, 6))
    model = ReplicableKMeans(8, epsilon=0, rho=1).fit(first)
    assert refresh(model, second).kept
    result = refresh(model, second, force=True)
    assert result.model.settings().init == "given"
    fresh = ReplicableKMeans(8, epsilon=0, rho=1).fit(second).reordered(model)
    assert result.same_id > np.mean(fresh.labels_ == model.predict(second)) + 0.1


def test_a_plain_refresh_keeps_the_protocol_and_the_centres_of_a_fresh_fit(old, blobs):
    rows = blobs(1500, 1, OLD) + 2
    fresh = ReplicableKMeans(3, rho=1).fit(rows)
    assert refresh(old, rows).model.fingerprint_ == fresh.reordered(old).fingerprint_


@pytest.mark.parametrize(
    "estimator",
    [
        ReplicableKMeans(3, method="steady"),
        ReplicableKMeans(3, method="coreset", rho=1),
        ReplicableKMeans(3, missing="skip", column_weights={0: 2}, rho=1),
        ReplicableKMeans(3, transforms=("asinh", 20), missing="impute", scale="std", rho=1),
        ReplicableKMedians(3, rho=1),
        ReplicableKCenters(3, rho=1),
    ],
    ids=["steady", "coreset", "skip", "prepared", "medians", "kcenters"],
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

    model = ReplicableKMeans(3, categorical=["plan"], rho=1).fit(table(0, ["a", "b", "b"]))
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
    assert changes(replaced) == ((1,), (1,))


def test_the_command_says_what_changed_and_spares_the_file(run, blobs, monkeypatch):
    rows = blobs(1500, 1, np.vstack([blobs.centers, [-9, -9]]), shares=ARRIVAL)
    pd.DataFrame(rows, columns=["x", "y"]).to_csv("grown.csv", index=False)
    shutil.copy("model.json", "before.json")
    assert run("refresh model.json same.csv -k auto").exit_code == 0
    said = run("refresh model.json grown.csv -k auto -o new.json").stdout
    assert "Added        3\nRetired      none\nMoved        none" in said
    assert "% to 3" in said
    found = json.loads(run("refresh model.json same.csv -k 4 -o new.json --json").stdout)
    assert (found["added"], np.shape(found["migration"])) == ([3], (3, 4))

    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    assert run("refresh model.json same.csv --force").exit_code == 2
    assert Path("model.json").read_bytes() == Path("before.json").read_bytes()
