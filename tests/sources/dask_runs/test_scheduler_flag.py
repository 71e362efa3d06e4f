"""The commands with --scheduler, on a real cluster of two worker processes."""

import json
import socket
import sys
from functools import wraps
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from samecluster import InputError, ReplicableKMeans, version
from samecluster.cli import app
from samecluster.inputs.files import Files
from samecluster.inputs.opening import open_rows
from samecluster.model.replicable import Model
from samecluster.passes.survey import survey
from samecluster.sources.dask import workers
from samecluster.tables import ReadOptions
from samecluster.tables.parts import DiskArray, as_chunks


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def refuse(*_):
    raise AssertionError("this ran on the client")


@pytest.fixture
def on_cluster(cluster):
    return "--scheduler", cluster.scheduler_address


@pytest.fixture
def table(rows, tmp_path, monkeypatch):
    """A frame, saved under relative paths in a folder that is not the workers' own."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(rows, columns=list("abc"), copy=True)
    (tmp_path / "parts").mkdir()
    for number, piece in enumerate(np.split(table.index, [1, 1, 900, 2000, 2500, 4000, 5000])):
        table.loc[piece].to_parquet(f"parts/{number}.parquet", index=False, row_group_size=400)
    table.to_csv("data.csv", index=False)
    np.save("data.npy", rows)
    return table


@pytest.mark.parametrize(
    ("path", "method"),
    [("parts", "direct"), ("parts", "coreset"), ("data.csv", "direct"), ("data.npy", "direct")],
)
def test_fit_gives_the_in_memory_fingerprint(on_cluster, table, monkeypatch, path, method):
    refusing = wraps(as_chunks)(lambda *given: refuse(given))
    for module in ("parts", "table"):
        monkeypatch.setattr(f"samecluster.tables.{module}.as_chunks", refusing)
    monkeypatch.setattr("samecluster.tables.formats.parquet.to_floats", refuse)
    # A function travels by name, so the workers still find the real one.
    monkeypatch.setattr(
        DiskArray, "_floats", wraps(DiskArray._floats)(lambda *given: refuse(given))
    )
    flags = "-k", 3, "--method", method, "--spool-dir", ".", "--json"
    result = json.loads(run("fit", path, *flags, *on_cluster).stdout)
    assert result["fingerprint"] == ReplicableKMeans(3, method=method).fit(table).fingerprint_
    assert result["n_rows"] == len(table)


def test_predict_labels_on_the_workers_and_writes_the_same_file(on_cluster, table, monkeypatch):
    ReplicableKMeans(3).fit(table).save("model.json")
    table.assign(b=np.nan)[:5].to_parquet("parts/1.parquet", index=False)  # a part of no kept rows
    table.assign(a=table["a"].where(table.index % 7 > 0)).to_parquet("parts/3.parquet", index=False)
    command = "predict", "model.json", "parts", "--missing", "drop"
    expected = run(*command).stdout, run(*command, "--json").stdout
    monkeypatch.setattr(Model, "nearest", refuse)
    assert run(*command, *on_cluster).stdout == expected[0]
    assert run(*command, *on_cluster, "--json").stdout == expected[1]


def test_verify_gives_the_same_verdict_on_a_cluster(on_cluster, gathered, table):
    ReplicableKMeans(3).fit(table).save("model.json")
    command = "verify", "model.json", "data.npy"
    assert run(*command, *on_cluster).stdout == run(*command).stdout
    assert gathered


def test_a_bad_cell_found_by_a_worker_is_located(on_cluster, table):
    table.loc[4321, "b"] = np.inf
    table.to_parquet("parts/4.parquet")
    message = run("fit", "parts", "-k", 3, *on_cluster, status=2).stderr
    assert "4.parquet, row 4322, column 'b'" in message


def test_parsed_text_that_workers_cannot_see_names_the_flag(cluster, table, tmp_path):
    files = Files(["data.csv"], ReadOptions(spool_dir=tmp_path), cluster.scheduler_address)
    with open_rows(files) as opened:
        opened.table.close()  # now the spool is as absent as on another machine
        with pytest.raises(InputError, match=r"data\.csv is not at .*shared .*spool.dir"):
            survey(opened.source)


def test_workers_of_another_version_are_refused(on_cluster, table, monkeypatch):
    installed = version.__version__
    monkeypatch.setattr(version, "__version__", "0.0.1")
    message = run("fit", "parts", "-k", 3, *on_cluster, status=2).stderr
    assert "need samecluster 0.0.1" in message
    assert f"has version {installed}" in message


def test_workers_that_cannot_import_the_code_are_named(on_cluster, table, tmp_path, monkeypatch):
    (tmp_path / "only_on_client.py").write_text("def version(): return '1'")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(workers, "_installed_version", import_module("only_on_client").version)
    message = run("fit", "parts", "-k", 3, *on_cluster, status=2).stderr
    assert "The worker at tcp://127.0.0.1" in message
    assert "No module named 'only_on_client'" in message


@pytest.fixture
def reserved():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved


@pytest.mark.parametrize(("scheme", "listening"), [("tcp", False), ("tcp", True), ("http", False)])
def test_an_unreachable_scheduler_is_bad_input(table, reserved, monkeypatch, scheme, listening):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    if listening:
        reserved.listen()  # and never answers
    address = f"{scheme}://127.0.0.1:{reserved.getsockname()[1]}"
    message = run("fit", "parts", "-k", 3, "--scheduler", address, status=2).stderr
    assert message.startswith(f"Error: Cannot reach a Dask scheduler at '{address}'")
    assert len(message.splitlines()) == 1


def test_without_dask_the_error_names_the_extra(table, reserved, monkeypatch):
    monkeypatch.delitem(sys.modules, workers.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    address = f"127.0.0.1:{reserved.getsockname()[1]}"
    result = run("fit", "parts", "-k", 3, "--scheduler", address, status=2)
    assert "pip install '.[dask]'" in result.stderr
