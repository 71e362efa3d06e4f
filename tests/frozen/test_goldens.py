"""Protocol 1 and model format 1 are released. Nothing here may be regenerated."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from samecluster import load, stats
from samecluster.cli import goldens
from samecluster.protocols import TERMS

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("golden", goldens.GOLDENS, ids=lambda golden: golden.name)
def test_golden_fingerprints(golden):
    result = goldens.check(golden)
    assert result.found == result.expected


@pytest.mark.parametrize(
    "variables",
    [{"NUMBA_DISABLE_JIT": "1"}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}],
    ids=["no JIT", "generic CPU"],
)
def test_goldens_hold_however_the_kernels_are_built(variables, tmp_path):
    run = subprocess.run(
        [sys.executable, "-m", "samecluster", "selftest", "--json"],
        env=os.environ | variables | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert len(json.loads(run.stdout)["checks"]) == len(goldens.GOLDENS)


def test_selftest_notices_a_changed_constant(command, monkeypatch):
    constants = TERMS[1].constants
    changed = replace(constants, direct=replace(constants.direct, step_ratio=3.01))
    monkeypatch.setitem(TERMS, 1, replace(TERMS[1], constants=changed))
    result = command("selftest")
    assert result.exit_code == 1
    assert "DIFFERS" in result.stdout


def test_statistics_keep_their_values():
    values = goldens.Golden("statistics").sample()[0][:, 0]
    found = [
        stats.mean(values, 0.1),
        stats.quantile(values, 0.3, 0.05),
        *stats.histogram(values, 0.1, edges=[-99, 0, 99]),
    ]
    assert found == [-1.8687573302381981, -5.99609375, 0.6391577766706459, 0.3285243270844887]


def test_a_format_1_file_opens_whole(tmp_path):
    path = FIXTURES / "format-1.json"
    written, model = json.loads(path.read_bytes()), load(path)
    assert model.fingerprint_ == written["fingerprint"]
    assert model.feature_names_in_.tolist() == written["columns"]
    assert list(model.ancestors_) == written["ancestors"] != []
    model.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_bytes())
    assert (again["model"], again["sample"]) == (written["model"], written["sample"])

    rows = goldens.Golden("format 1", shape=(120, 3)).sample()[0]
    np.testing.assert_array_equal(np.bincount(model.predict(rows)), model.cluster_sizes_)
    assert clone(model).fit(rows).fingerprint_ == model.fingerprint_
