"""The fingerprints of the released protocols. Nothing here may be regenerated."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from samecluster import stats
from samecluster.cli import goldens
from samecluster.fitting.constants.direct import DIRECT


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
    monkeypatch.setattr(
        "samecluster.fitting.rounding.steps.DIRECT", replace(DIRECT, step_ratio=3.01)
    )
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


def test_selftest_warns_of_nothing(command):
    result = command("selftest")
    assert (result.exit_code, result.stderr) == (0, "")
