import errno
import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from samecluster import (
    InputError,
    ModelFileError,
    ReplicableClustering,
    ReplicableKMeans,
    ReplicableKMedians,
    limits,
    load,
)
from samecluster.model.formats.envelope import checksum

NAMES = ["größe", '"}\n<b>', "\ud800"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(50, 3)), columns=pd.Index(NAMES, dtype=object)
    )
    ReplicableKMeans(2, scale="std", n_components=2).fit(frame).save(path)
    return path


def load_bytes(saved, content):
    path = saved.with_name("changed.json")
    path.write_bytes(content)
    return load(path)


@pytest.mark.parametrize(
    "estimator",
    [
        ReplicableKMeans(3),
        ReplicableKMedians(2, scale="std", bounds=(-1, [5, 6, 7]), random_state=2**70),
        ReplicableClustering(4, power=500, n_components=2, scale=[1e-3, 1e-3, 1e-2]),
    ],
)
def test_a_model_reloads_bit_for_bit(blobs, estimator, tmp_path):
    estimator.fit(blobs).save(tmp_path / "a.json")
    loaded = load(tmp_path / "a.json")
    loaded.save(tmp_path / "b.json")
    assert type(loaded) is type(estimator)
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert loaded.cluster_centers_.tobytes() == estimator.cluster_centers_.tobytes()
    assert (loaded.rho_, loaded.inertia_) == (estimator.rho_, estimator.inertia_)
    np.testing.assert_array_equal(loaded.predict(blobs), estimator.labels_)
    assert clone(loaded).fit(blobs).fingerprint_ == loaded.fingerprint_ == estimator.fingerprint_


def test_names_stay_text_and_reformatting_is_harmless(saved):
    assert "größe" in saved.read_text("utf-8")
    reformatted = json.dumps(json.loads(saved.read_bytes()), indent=1, sort_keys=True)
    for content in (reformatted.encode("utf-8-sig"), saved.read_bytes().replace(b"\n", b"\r\n")):
        assert load_bytes(saved, content).feature_names_in_.tolist() == NAMES


def test_a_class_loads_only_its_own_objective(saved):
    assert ReplicableKMeans.load(saved).fingerprint_ == load(saved).fingerprint_
    with pytest.raises(InputError, match="k-means model"):
        ReplicableKMedians.load(saved)


def test_every_truncation_is_called_one(saved):
    content = saved.read_bytes().rstrip()
    for length in range(len(content)):
        with pytest.raises(ModelFileError, match="is truncated"):
            load_bytes(saved, content[:length])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"seed": 0', b'"seed": 1', "edited"),
        (b'"n_rows": 50', b'"n_rows": 5000', "edited"),
        ("größe".encode(), b"size", "edited"),
        (b'"model": {', b'"model" {', "edited"),
        (b'"checksum"', b'"check"', "edited"),
        (b'"format_version": ', b'"format_version": 1', "newer version"),
        (b'"protocol": 4', b'"protocol": 99', "newer version"),
    ],
)
def test_a_change_is_named(saved, old, new, cause):
    with pytest.raises(ModelFileError, match=cause):
        load_bytes(saved, saved.read_bytes().replace(old, new))


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", b"[1]", b'{"a": 1}', b"\x80\x04", b"[" * 10**5])
def test_other_files_are_not_models(saved, content):
    with pytest.raises(ModelFileError, match="not a samecluster model"):
        load_bytes(saved, content)


def test_an_oversized_file_is_refused_unread(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 100)
    with pytest.raises(ModelFileError, match="too large"):
        load(saved)


@settings(max_examples=300)
@given(st.integers(0, 10**4), st.integers(0, 5), st.binary(max_size=5))
def test_damaged_bytes_give_the_same_model_or_a_clear_error(saved, place, removed, inserted):
    content = saved.read_bytes()
    place %= len(content)
    try:
        loaded = load_bytes(saved, content[:place] + inserted + content[place + removed :])
    except ModelFileError as error:
        assert "changed.json" in str(error)
    else:
        assert loaded.fingerprint_ == load(saved).fingerprint_


@pytest.mark.parametrize("value", [None, "x", -1, [], {}, [[1, "a"]], 10**400])
def test_a_wrong_field_under_a_right_checksum_gives_a_clear_error(saved, value):
    for part in ("model", "sample"):
        for name in json.loads(saved.read_bytes())[part]:
            document = json.loads(saved.read_bytes())
            del document["checksum"]
            document[part][name] = value
            content = json.dumps(document | {"checksum": checksum(document)}).encode()
            try:
                assert load_bytes(saved, content).fingerprint_ == load(saved).fingerprint_
            except ModelFileError as error:
                assert "edited" in str(error)


def test_a_failed_save_leaves_the_earlier_file_whole(saved, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "model.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        load(saved).save(path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("version", [0, -1, "1", "2", None, 1.5, True, [1]])
def test_a_wrong_format_version_is_refused_under_a_right_checksum(saved, version):
    document = json.loads(saved.read_bytes()) | {"format_version": version}
    del document["checksum"]
    with pytest.raises(ModelFileError, match="is no format_version"):
        load_bytes(saved, json.dumps(document | {"checksum": checksum(document)}).encode())


@pytest.mark.parametrize("protocol", [1, 2])
def test_whole_floats_written_without_a_point_are_harmless(blobs, protocol, tmp_path):
    model = ReplicableKMeans(3, bounds=(-2, 9), protocol=protocol).fit(blobs)
    model.save(path := tmp_path / "model.json")
    assert load(path).fitted_model_.record is not None
    shortened = re.sub(r"(?<![.\d])(\d+)\.0(?=[,\]\n])", r"\1", path.read_text())
    assert '"power": 2,' in shortened
    path.write_text(shortened)
    assert load(path).fingerprint_ == model.fingerprint_
