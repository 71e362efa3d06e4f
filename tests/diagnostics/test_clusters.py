"""A verdict on each cluster, of anyone's model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, KMeans

from samecluster import InputError, ReplicableKMeans, audit, plan, verify


def statuses(result):
    return [each.status for each in result.clusters]


def test_a_small_cluster_that_is_gone_is_named(blobs):
    model = ReplicableKMeans(3).fit(blobs(5000, 0, shares=[0.48, 0.48, 0.04]))
    result = verify(model, blobs(5000, 1, shares=[0.5, 0.5, 0]), tolerance=10)
    (gone,) = model.predict(blobs.centers[2:])
    assert result.verdict == "does not hold"
    assert result.reason.endswith(f"Cluster {gone} is absent from these rows.")
    assert sorted(statuses(result)) == ["absent", "recurs", "recurs"]
    assert result.clusters[gone].recorded_share == pytest.approx(0.04, abs=0.01)
    assert (
        verify(model, blobs(40, 1, shares=[0.5, 0.5, 0])).clusters[gone].status
        == "too few rows to tell"
    )


def test_only_the_cluster_that_moved_is_called_moved(blobs, model):
    result = verify(model, blobs(3000, 1, blobs.centers + np.array([[0, 0], [1, 0], [0, 0]])))
    moved = result.clusters[model.predict(blobs.centers[1:2])[0]]
    assert sorted(statuses(result)) == ["moved", "recurs", "recurs"]
    assert moved.shift_interval[0] < 1 / np.sqrt(2) < moved.shift_interval[1]
    assert moved.share_interval[0] < 1 / 3 < moved.share_interval[1]


@pytest.mark.parametrize("kind", ["normal", "uniform", "lognormal", "poisson"])
def test_one_lump_is_never_separated(kind):
    answers = []
    for seed in range(4):
        draw = getattr(np.random.default_rng(seed), kind)
        first, second = draw(size=(2, 5000, 1 + seed)).astype(float)
        answers += [
            each.separated for each in verify(ReplicableKMeans(3).fit(first), second).clusters
        ]
    assert True not in answers
    assert answers.count(False) >= 9


def test_real_clusters_are_separated_unless_the_rows_are_few_or_the_fits_own(blobs, model):
    def answers(rows):
        return [each.separated for each in verify(model, rows).clusters]

    assert answers(blobs(3000, 1)) == [True] * 3
    assert answers(blobs(3000, 0)) == answers(blobs(9, 1)) == [None] * 3
    split = ReplicableKMeans(4).fit(blobs(3000, 0))
    assert sorted(each.separated for each in verify(split, blobs(3000, 1)).clusters) == [
        False,
        False,
        True,
        True,
    ]


def test_audit_and_the_sweep_tell_a_stable_cut_from_a_cluster(blobs):
    assert (
        audit(np.random.default_rng(0).normal(size=(3000, 2)), 3, n_trials=2).separated
        == (False,) * 3
    )
    assert audit(blobs(3000, 0), 3, n_trials=2).separated == (True,) * 3
    sweep = plan(blobs(3000, 0), 3, n_seeds=1, sweep=[1, 3, 6], rho=1).sweep
    assert [each.explained > 0.9 for each in sweep] == [False, True, True]
    assert sweep[0].silhouette is None
    assert sweep[1].silhouette > 0.75 > sweep[2].silhouette
    assert sweep[1].n_separated == 3 > sweep[2].n_separated


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
@pytest.mark.parametrize("form", ["KMeans", "array", "frame", "file"])
def test_anyones_clustering_is_verified(blobs, form, tmp_path):
    def table(rows):
        return pd.DataFrame(rows, columns=["x", "y"])

    theirs = KMeans(3, n_init=3, random_state=0).fit(table(blobs(3000, 0)))
    centers = table(theirs.cluster_centers_)[["y", "x"]]
    centers.to_csv(tmp_path / "centres.csv", index=False)
    given = {
        "KMeans": theirs,
        "array": theirs.cluster_centers_,
        "frame": centers,
        "file": tmp_path / "centres.csv",
    }[form]
    same = verify(given, table(blobs(3000, 1)))
    assert (same.holds, same.population_changed, statuses(same)) == (True, False, ["recurs"] * 3)
    assert verify(given, table(blobs(3000, 1) + 1)).verdict == "does not hold"
    assert "absent" in statuses(verify(given, table(blobs(3000, 1, shares=[0.5, 0.5, 0]))))


def test_a_clusterer_without_centres_is_refused(blobs):
    with pytest.raises(InputError, match="DBSCAN has no cluster_centers_"):
        verify(DBSCAN().fit(blobs(50, 0)), blobs(50, 1))
