"""Parquet, NPY, workbooks, JSON Lines and images."""

import datetime
import gzip
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from samecluster.errors import InputError
from samecluster.sources.base import chunk_rows
from samecluster.tables import open_table, parts

VALUES = np.random.default_rng(1).normal(size=(700, 3))
COLUMNS = dict(zip("xyz", VALUES.T, strict=True))


@pytest.fixture
def parquet(tmp_path):
    def parquet(columns, **options):
        pq.write_table(pa.table(columns), tmp_path / "data.parquet", **options)
        return tmp_path / "data.parquet"

    return parquet


@pytest.fixture
def npy(tmp_path):
    def npy(array):
        np.save(tmp_path / "data.npy", array)
        return tmp_path / "data.npy"

    return npy


@pytest.fixture
def workbook(tmp_path):
    def workbook(corner=(1, 1), **sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row, values in enumerate(rows, corner[0]):
                for column, value in enumerate(values, corner[1]):
                    sheet.cell(row, column, value)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return workbook


def test_every_format_gives_the_same_bits(load, save, parquet, npy):
    rows = VALUES.tolist()
    paths = [
        save("x,y,z\n" + "".join(f"{x!r},{y!r},{z!r}\n" for x, y, z in rows)),
        save("".join(f'{{"x": {x!r}, "y": {y!r}, "z": {z!r}}}\n' for x, y, z in rows), "a.jsonl"),
        save("".join(f"{row!r}\n" for row in rows), "b.jsonl"),
        parquet(COLUMNS, row_group_size=99),
        npy(VALUES),
        save(gzip.compress(npy(VALUES).read_bytes()), "data.npy.gz"),
    ]
    assert {load(path).array.tobytes() for path in paths} == {VALUES.tobytes()}


def test_parquet_types(load, parquet):
    digits = ["0.10000000000000000555", "1234567.12345678901234567891"]
    path = parquet(
        {
            "decimal": [Decimal(text) for text in digits],
            "coded": pa.array([5, 7]).dictionary_encode(),
            "single": pa.array([0.1, 2], pa.float32()),
            "huge": pa.array([2**64 - 1, 2**53 + 1], pa.uint64()),
            "flag": [True, False],
            "day": [datetime.date(2024, 1, 1)] * 2,
            "list": [[1], [2]],
            "zip": pa.array(["01234", "5"]).dictionary_encode(),
            "__index_level_0__": [3, 9],
        }
    )
    table = load(path)
    assert table.array.T.tolist() == [
        [float(text) for text in digits],
        [5, 7],
        [float(np.float32(0.1)), 2],
        [2.0**64, 2.0**53],
    ]
    assert "'flag', 'day', 'list'" in table.notices
    assert "'zip' is stored as text" in table.warnings
    assert load(path, columns=("flag", "zip")).rows == [[1, 1234], [0, 5]]
    with pytest.raises(InputError, match="'day' holds date32"):
        load(path, columns=("day",))


@pytest.mark.parametrize("gap", [None, np.nan])
def test_parquet_gaps_are_missing(load, parquet, gap):
    path = parquet({"x": [1.0, 2, 3], "y": [4.0, 5, gap]}, row_group_size=2)
    with pytest.raises(InputError, match="row 3, column 'y': the value is missing"):
        load(path)
    assert load(path, missing="drop").rows == [[1, 4], [2, 5]]


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(VALUES),
        VALUES.astype(">f4"),
        VALUES.astype(np.float16),
        VALUES.astype(np.longdouble),
        (VALUES * 9).astype(np.int8),
        VALUES > 0,
        VALUES[:, 0],
    ],
    ids=["Fortran", "big-endian", "half", "long", "int8", "bool", "vector"],
)
def test_npy_layouts(load, npy, array):
    table = load(npy(array))
    assert not table.named
    assert np.array_equal(table.array, array.reshape(700, -1).astype(np.float64))


def test_structured_npy_has_names(load, npy):
    kind = [("n", "U3"), ("x", ">i4"), ("day", "M8[D]"), ("y", "f8")]
    table = load(npy(np.array([("a", 1, "2024-01-01", 2.5), ("b", 3, "2024-01-02", 4)], kind)))
    assert (table.columns, table.rows) == (("x", "y"), [[1, 2.5], [3, 4]])


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[1, 2], [np.inf, 3]]), "row 2, column 'column_1': 'inf'"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.zeros((0, 2)), "no data rows"),
        (np.zeros(2, complex), "not real numbers"),
        (np.array([{}]), "Python objects"),
    ],
)
def test_unusable_npy(load, npy, array, message):
    with pytest.raises(InputError, match=message):
        load(npy(array))


def test_workbook_with_a_title_and_an_offset(load, workbook):
    day = datetime.date(2024, 1, 2)
    rows = [["Report"], [], ["day", "x", "y"], [day, 1.234, 2], [], [day, " 3.5", 1e-20]]
    table = load(workbook(corner=(3, 2), data=rows))
    assert (table.columns, table.rows) == (("x", "y"), [[1.234, 2], [3.5, 1e-20]])
    with pytest.raises(InputError, match="row 9, column 'y': 'oops'"):
        load(workbook(corner=(3, 2), data=[*rows, [day, 1, "oops"]]))


def test_a_headerless_workbook_keeps_its_first_row(load, workbook):
    assert load(workbook(corner=(2, 2), data=[[1, 2], [3, 4]])).rows == [[1, 2], [3, 4]]


def test_sheets(load, workbook):
    path = workbook(cover=[["Report"]], first=[["x"], [1]], second=[["x"], [2]])
    assert "read sheet 'first', not 'Sheet', 'cover', 'second'" in load(path).warnings
    assert load(path, sheet="SECOND").rows == load(path, sheet="4").rows == [[2]]
    with pytest.raises(InputError, match="sheets are 'Sheet', 'cover', 'first', 'second'"):
        load(path, sheet="third")


def test_workbook_numbers_survive_text_with_decimal_commas(load, workbook):
    path = workbook(data=[["x", "y"], [1.234, "1,5"], [2, "2,5"]])
    with pytest.raises(InputError, match=r"Options.decimal"):
        load(path)
    assert load(path, decimal=",").rows == [[1.234, 1.5], [2, 2.5]]


def test_json_lines_with_uneven_records(load, save):
    text = '{"x": 1, "tags": [1]}\n\n{"y": "2.5", "x": 3}\n{"x": 4, "y": null}\n{"x":5,"y":6}'
    table = load(save(text, "a.jsonl"), missing="drop")
    assert (table.rows, table.n_dropped) == ([[3, 2.5], [5, 6]], 2)
    with pytest.raises(InputError, match="row 6: it is not valid JSON"):
        load(save(text + '\n{"x": ', "a.jsonl"))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_colour_images(load, tmp_path, mode):
    pixels = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [51, 51, 51]]], np.uint8)
    Image.fromarray(pixels).convert(mode).save(tmp_path / "a.png")
    table = load(tmp_path / "a.png")
    assert (table.columns, table.rows) == (("red", "green", "blue"), pixels.reshape(4, 3).tolist())


@pytest.mark.parametrize(("dtype", "top"), [(np.uint8, 255), (np.uint16, 65535)])
def test_grey_images_keep_their_depth(load, tmp_path, dtype, top):
    Image.fromarray(np.array([[0, top]], dtype)).save(tmp_path / "a.png")
    assert load(tmp_path / "a.png").rows == [[0], [top]]


def test_parts_are_bounded_repeatable_and_portable(monkeypatch, tmp_path, save, npy, parquet):
    monkeypatch.setattr(parts, "PART_ROWS", 1)
    monkeypatch.chdir(tmp_path)
    values = np.arange(140_000.0) / 2
    text = save("".join(f"{value}\n" for value in values.tolist()))
    for path in (text, npy(values), parquet({"x": values}, row_group_size=30_000)):
        with open_table(path.name) as table, monkeypatch.context() as elsewhere:
            shipped = pickle.dumps(table.parts)
            elsewhere.chdir(tmp_path.parent)
            assert len(table.parts) == 3
            assert len(shipped) < 2000
            for _ in range(2):
                chunks = [chunk.rows for part in pickle.loads(shipped) for chunk in part()]
                assert max(map(len, chunks)) <= chunk_rows(1)
                np.testing.assert_array_equal(np.concatenate(chunks)[:, 0], values, path.name)


def test_a_file_that_changes_between_passes_is_refused(npy):
    with open_table(npy(VALUES)) as table:
        npy(VALUES[:5])
        with pytest.raises(InputError, match="changed"):
            list(table.source().chunks())


def test_slow_libraries_stay_unloaded(save, parquet, tmp_path):
    script = """
import sys
import samecluster.cli.data
assert not {"numpy", "pyarrow"} & set(sys.modules)
from samecluster.tables import open_table, write_labelled
with open_table(sys.argv[1:3]) as table:
    for suffix in (".csv", ".parquet"):
        write_labelled(table, lambda rows: rows[:, 0] > 0, sys.argv[3] + suffix)
print(sorted({"PIL", "python_calamine"} & set(sys.modules)))
"""
    paths = [save('x;y;z;n\n1,5; 2;$3;"a,b"\n4;5;6\n'), parquet(COLUMNS), tmp_path / "out"]
    result = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert (result.stderr, result.stdout) == ("", "[]\n")
