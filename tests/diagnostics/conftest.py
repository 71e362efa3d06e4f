from dataclasses import replace

import pytest

from samecluster.model.formats import write_model
from tests.three_clusters import blobs, model, run  # noqa: F401


@pytest.fixture
def without_record(tmp_path):
    """Saves a model as release 1.1.0 would have, and returns the path."""

    def save(estimator):
        path = tmp_path / "format-2.json"
        write_model(replace(estimator.fitted_model_, record=None, rho_limit=None), path)
        return path

    return save
