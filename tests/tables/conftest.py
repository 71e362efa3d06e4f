import numpy as np
import pytest

from samecluster.tables import ReadOptions, open_table


class Loaded:
    """Everything a table yields, gathered while it is open."""

    def __init__(self, table):
        chunks = [chunk for part in table.parts for chunk in part()]
        assert all(c.rows.flags.c_contiguous and c.rows.dtype == np.float64 for c in chunks)
        self.array = np.concatenate([chunk.rows for chunk in chunks])
        assert self.array.shape == (table.n_rows, len(table.columns))
        self.rows = self.array.tolist()
        self.weights = [w for c in chunks if c.weights is not None for w in c.weights.tolist()]
        self.columns, self.named, self.n_dropped = table.columns, table.named, table.n_dropped
        self.notices, self.warnings = "\n".join(table.notices), "\n".join(table.warnings)


@pytest.fixture(scope="session")
def load():
    def load(paths, model=None, **options):
        with open_table(paths, ReadOptions(**options), model_columns=model) as table:
            return Loaded(table)

    return load


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
