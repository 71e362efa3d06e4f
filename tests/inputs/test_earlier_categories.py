"""Models that release 1.1.0 saved, of categories that a fit now reads otherwise.

That release wrote each model in `release_1_1/`, and its labels, from the table of the same name.
"""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from samecluster import load
from tests.model.databases import connected
from tests.typed_tables import CONTAINERS

FOLDER = Path(__file__).parent / "release_1_1"
LABELS = {
    name: list(map(int, digits))
    for name, digits in json.loads((FOLDER / "labels.json").read_text()).items()
}


@pytest.mark.parametrize("name", LABELS)
def test_it_labels_the_input_of_its_fit_as_it_did(name, tmp_path):
    X = FOLDER / f"{name}.csv"
    if not X.exists():
        X = CONTAINERS[name.partition("-")[2]](pq.read_table(X.with_suffix(".parquet")), tmp_path)
    model = load(FOLDER / f"{name}.json")
    assert model.predict(X).tolist() == LABELS[name]
    model.save(tmp_path / "again.json")
    assert load(tmp_path / "again.json").predict(X).tolist() == LABELS[name]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize("name", ["float32-pandas", "berlin-pandas", "rare_spelling-pandas"])
def test_so_does_its_sql(name, dialect):
    table = pq.read_table(FOLDER / f"{name}.parquet")
    with connected(dialect) as database:
        assert database.labels(load(FOLDER / f"{name}.json"), table) == LABELS[name]
