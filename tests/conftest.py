import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

from samecluster.cli import app

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def blobs():
    """Three round clusters in three columns."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(600, 3)) + 6 * np.eye(3)[rng.integers(3, size=600)]


@pytest.fixture
def command():
    """Run the command line in this process, and let any unexpected exception through."""

    def run(*arguments, **options):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)

    return run


@pytest.fixture
def without_same_id(monkeypatch):
    """Skip the refits behind `same_id_`, which decide no model and take much of a small fit."""
    monkeypatch.setattr("samecluster.fitting.report.refits.estimate_same_id", lambda *_: (None, []))
