"""One rule finds columns by name, whatever holds them."""

import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest

from samecluster import InputError, ReplicableKMeans, compare
from tests.inputs.holders import HOLDERS


@pytest.mark.parametrize("holder", HOLDERS)
def test_names_match_across_accents_case_and_padding(blobs, holder, tmp_path):
    model = ReplicableKMeans(3).fit(pd.DataFrame(blobs, columns=["größe", "t", "T"]))
    names = ["T", "t", " " + unicodedata.normalize("NFD", "GRÖSSE")]
    other = HOLDERS[holder](pd.DataFrame(blobs[:, ::-1], columns=names), tmp_path)
    np.testing.assert_array_equal(model.predict(other), model.labels_)


@pytest.mark.parametrize("holder", HOLDERS)
def test_weights_can_be_named(blobs, holder, tmp_path):
    counts = np.arange(len(blobs)) % 4
    frame = pd.DataFrame(blobs, columns=list("xyz")).assign(count=counts)
    model = ReplicableKMeans(3).fit(HOLDERS[holder](frame, tmp_path), sample_weight="Count")
    assert model.fingerprint_ == ReplicableKMeans(3).fit(blobs, sample_weight=counts).fingerprint_
    assert list(model.feature_names_in_) == ["x", "y", "z"]


def test_an_array_has_no_column_to_name(blobs):
    with pytest.raises(InputError, match="X has no names"):
        ReplicableKMeans(3).fit(blobs, sample_weight="w")


def test_names_that_differ_in_case_alone_are_two_columns(blobs):
    a, b = (
        ReplicableKMeans(3).fit(pd.DataFrame(blobs[:, :2], columns=list(names)))
        for names in ("tT", "Tt")
    )
    assert not compare(a, b).identical
    assert "another order" in compare(a, b).reasons[0]


def test_tables_is_an_attribute_of_the_package():
    script = "import samecluster; print(samecluster.tables.ReadOptions().missing)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "error"
