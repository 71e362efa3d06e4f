"""Fixtures for the tests of diagnostics, their commands and their reports."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from samecluster import ReplicableKMeans
from samecluster.cli import app

CENTERS = np.array([[0.0, 0.0], [10.0, 0.0], [3.0, 12.0]])


@pytest.fixture(scope="session")
def blobs():
    """Draws rows from three round clusters."""

    def draw(n, seed, centers=CENTERS, spread=1.0, shares=None):
        rng = np.random.default_rng(seed)
        members = rng.choice(len(centers), n, p=shares)
        return centers[members] + spread * rng.normal(size=(n, centers.shape[1]))

    draw.centers = CENTERS
    return draw


@pytest.fixture(scope="session")
def model(blobs):
    return ReplicableKMeans(3, n_jobs=1).fit(pd.DataFrame(blobs(3000, 0), columns=["x", "y"]))


@pytest.fixture
def run(tmp_path, monkeypatch, blobs, model):
    """Runs a command in a folder that holds the model and a few tables."""
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    tables = {"same": blobs(3000, 1), "moved": blobs(3000, 1) + 2, "few": blobs(10, 1)}
    for name, rows in tables.items():
        pd.DataFrame(rows, columns=["x", "y"]).to_csv(f"{name}.csv", index=False)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)
