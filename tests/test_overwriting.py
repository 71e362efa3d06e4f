"""What a function may replace, and how."""

import os
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import samecluster as sc
from samecluster.atomic import atomic_write
from samecluster.tables import open_table, write_labelled

ROWS = pd.DataFrame({"x": np.tile([0.0, 1, 20, 21], 20)})


@pytest.fixture
def writers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("folder").mkdir()
    ROWS.to_csv("folder/rows.csv", index=False)
    model = sc.ReplicableKMeans(2).fit("folder/rows.csv")
    model.save("model.json")
    with open_table("folder") as table:
        yield {
            "model": model.save,
            "kept model": sc.refresh("model.json", "folder").save,
            "claim": model.claim().save,
            "report": sc.compare(model, model).save_report,
            "table": lambda path, **how: write_labelled(table, lambda x: x[:, 0] > 5, path, **how),
        }


def test_a_function_replaces_only_its_own_kind_unless_told(writers):
    path = Path("out")
    for first, write_first in writers.items():
        for second, write_second in writers.items():
            write_first(path, overwrite=True)
            before = path.read_bytes()
            if first.split()[-1] == second.split()[-1] != "table":
                write_second(path)
            else:
                with pytest.raises(sc.InputError, match="overwrite=True"):
                    write_second(path)
            assert path.read_bytes() == before


def test_input_rows_are_never_replaced(writers):
    before = Path("folder/rows.csv").read_bytes()
    Path("link").symlink_to("folder/rows.csv")
    for write in writers.values():
        for name in ("folder/rows.csv", "link"):
            with pytest.raises(sc.InputError, match="input"):
                write(name, overwrite=True)
    assert Path("folder/rows.csv").read_bytes() == before


def test_each_refit_in_place_keeps_the_earlier_model(writers):
    path = Path("model.json")
    path.chmod(0o600)
    for n in (1, 2):
        before = path.read_bytes()
        result = sc.refresh(path, ROWS * 10**n, force=True)
        assert result.save(f"elsewhere-{n}.json") is None
        copy = result.save(path)
        assert (copy.name, copy.read_bytes()) == (f"model.earlier-{n}.json", before)
        assert stat.S_IMODE(copy.stat().st_mode) == 0o600
        assert path.read_bytes() != before


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_a_draft_is_no_more_readable_than_the_file_it_replaces(tmp_path, mode):
    (path := tmp_path / "secret").touch()
    path.chmod(mode)
    with atomic_write(path) as stream:
        assert os.fstat(stream.fileno()).st_mode & 0o077 == 0
    assert stat.S_IMODE(path.stat().st_mode) == mode
