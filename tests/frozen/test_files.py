"""Files that releases wrote. Nothing in `fixtures` may be regenerated."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from samecluster import Claim, confirm, load
from samecluster.cli import goldens
from samecluster.exact.randomness import SharedRandom
from tests.frozen.recording import bits, pinned

FIXTURES = Path(__file__).parents[1] / "fixtures"


def site(number):
    """A table with all that format 2 records. Its rows come from hashes, which never change."""
    random, kind = SharedRandom(number, "format 2"), np.arange(1500) % 3
    noise = random.normal((1500, 2))
    table = pd.DataFrame(
        {
            "spend": np.abs(noise[:, 0] + 3) * np.array([1, 20, 400])[kind],
            "größe": np.array(["S", "M", "XL"])[(kind + (noise[:, 1] > 1)) % 3],
            "visits": np.rint(np.abs(noise[:, 1] + 4 * kind)),
        }
    )
    table = table.mask(random.at("blanks").uniform(table.shape) < 0.05)
    return table.assign(copies=1 + np.arange(1500) % 2, person=np.arange(1500) // 2)


def content(path):
    document = json.loads(path.read_bytes())
    skipped = "written_by", "checksum", "format_version"
    return {key: value for key, value in document.items() if key not in skipped}


def holds(whole, part):
    """Whether every field of `part` is in `whole` with the same value, at any depth."""
    if not isinstance(part, dict):
        return whole == part
    return all(key in whole and holds(whole[key], value) for key, value in part.items())


def test_a_format_1_file_opens_whole(tmp_path):
    path = FIXTURES / "format-1.json"
    written, model = json.loads(path.read_bytes()), load(path)
    assert model.fingerprint_ == written["fingerprint"]
    assert model.feature_names_in_.tolist() == written["columns"]
    assert list(model.ancestors_) == written["ancestors"] != []
    model.save(tmp_path / "again.json")
    assert holds(content(tmp_path / "again.json"), content(path))

    rows = goldens.Golden("format 1", shape=(120, 3)).sample()[0]
    np.testing.assert_array_equal(np.bincount(model.predict(rows)), model.cluster_sizes_)
    assert clone(model).fit(rows).fingerprint_ == model.fingerprint_


@pytest.mark.parametrize(("name", "number"), [("format-2", 2), ("format-2-projected", 1)])
def test_a_format_2_file_opens_whole(name, number, tmp_path):
    written, model = content(FIXTURES / f"{name}.json"), load(FIXTURES / f"{name}.json")
    model.save(tmp_path / "again.json")
    assert holds(content(tmp_path / "again.json"), written)

    rows = site(number)
    labels = model.predict(rows[written["columns"]])
    assert np.bincount(labels, rows.copies).tolist() == written["sample"]["cluster_sizes"]


def test_a_format_2_file_refits_to_its_fingerprints():
    model = load(FIXTURES / "format-2-projected.json")
    rows = site(1)
    again = clone(model).fit(rows[model.feature_names_in_], sample_weight=rows.copies)
    assert again.fingerprint_ == model.fingerprint_
    assert again.centers_fingerprint_ == model.centers_fingerprint_ != model.fingerprint_


def test_a_claim_opens_whole_and_is_confirmed(tmp_path):
    claim = Claim.load(FIXTURES / "claim-1.json")
    claim.save(tmp_path / "again.json")
    assert content(tmp_path / "again.json") == content(FIXTURES / "claim-1.json")
    found = confirm(claim, site(2), "copies", groups="person")
    assert found.model.fingerprint_ == load(FIXTURES / "format-2.json").fingerprint_


ANSWERS = pinned("answers-1.1.0") | pinned("answers-1.2.0") | pinned("answers-2.0.0")


@pytest.mark.parametrize("name", ANSWERS)
def test_a_file_answers_as_its_release_did(name, tmp_path):
    model = load(FIXTURES / f"{name}.json")
    rows = site(3)[model.feature_names_in_]
    asked = [model.predict, model.transform, model.is_far][: len(ANSWERS[name])]
    assert [bits(answer(rows)) for answer in asked] == ANSWERS[name]
    model.save(tmp_path / "again.json")
    assert holds(content(tmp_path / "again.json"), content(FIXTURES / f"{name}.json"))


def test_a_format_3_file_refits_to_its_fingerprint():
    model, rows = load(FIXTURES / "format-3.json"), site(1)
    again = clone(model).fit(rows, sample_weight="copies", groups="person")
    assert again.fingerprint_ == model.fingerprint_
    assert again.same_id_ == pytest.approx(model.same_id_, abs=0.05)


def test_a_claim_with_a_summary_opens_whole_and_is_confirmed(tmp_path):
    claim = Claim.load(FIXTURES / "claim-2.json")
    claim.save(tmp_path / "again.json")
    assert content(tmp_path / "again.json") == content(FIXTURES / "claim-2.json")
    found = confirm(claim, site(2), "copies", groups="person")
    assert (found.verdict, found.population_changed) == ("confirmed", False)


def test_a_format_4_file_refits_to_its_fingerprint_and_keeps_its_twin_and_certainty():
    model, rows = load(FIXTURES / "format-4.json"), site(1)
    again = clone(model).fit(rows, sample_weight="copies", groups="person")
    assert again.fingerprint_ == model.fingerprint_
    assert model.rounded().fingerprint_ == load(FIXTURES / "format-4-rounded.json").fingerprint_
    np.testing.assert_allclose(model.certainty(rows), again.certainty(rows), atol=0.05)


def test_the_claim_of_a_twin_opens_whole_and_is_confirmed(tmp_path):
    claim = Claim.load(FIXTURES / "claim-3.json")
    claim.save(tmp_path / "again.json")
    assert content(tmp_path / "again.json") == content(FIXTURES / "claim-3.json")
    found = confirm(claim, site(2), "copies", groups="person")
    assert found.model.fingerprint_ == load(FIXTURES / "format-4-rounded.json").fingerprint_
