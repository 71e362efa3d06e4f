"""Formats whose libraries hide, alter or assume something about the values."""

import json
import struct
import zlib

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from samecluster.errors import InputError
from samecluster.tables import open_table, write_labelled


def predict(path, output):
    with open_table(path) as table:
        write_labelled(table, lambda rows: np.ones(len(rows), np.int32), output)
    return output


def test_arff(load, save, tmp_path):
    head = "% a note\n@RELATION r\n@attribute x real\n@attribute 'y z' numeric\n"
    path = save(head + "@attribute kind {0,1}\n@data\n1.5,2,0\n% more\n3,?,1\n5,6,?\n", "a.txt")
    table = load(path, missing="drop")
    assert (table.columns, table.rows, table.n_dropped) == (("x", "y z"), [[1.5, 2], [5, 6]], 1)
    with pytest.raises(InputError, match="String attributes"):
        load(save(head + "@attribute note string\n@data\n1,2,a\n"))


def test_libsvm(load, save, tmp_path):
    path = save("+1 1:1.5 3:2\n-1 2:7\n", "a.txt")
    assert load(path).rows == [[1.5, 0, 2], [0, 7, 0]]
    assert load(save("0 1:4 2:5\n", "b.txt"), model=load(path).columns).rows == [[4, 5, 0]]
    from_zero = save("+1 0:1.5 2:2\n-1 1:7\n", "c.txt")
    for one, other in ((path, from_zero), (from_zero, path)):
        assert "count features from 0" in load(one, model=load(other).columns).warnings
        assert not load(one, model=load(one).columns).warnings
    written = pd.read_csv(predict(path, tmp_path / "out.csv"))
    assert written["label"].tolist() == [1, -1]
    assert load(save("1 12:30\n2 12:45\n")).rows == [[1], [2]]


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_a_column_of_nulls_in_either_file(load, tmp_path, names):
    pq.write_table(pa.table({"x": [1, 2], "y": [None, None]}), tmp_path / "a")
    pq.write_table(pa.table({"x": [3], "y": [4.5]}), tmp_path / "b")
    table = load([tmp_path / name for name in names], missing="drop")
    assert (table.columns, table.rows, table.n_dropped) == (("x", "y"), [[3, 4.5]], 2)


def test_a_type_that_no_library_has_registered_is_no_number(load, tmp_path):
    month = pa.field("month", pa.int64(), metadata={"ARROW:extension:name": "other.period"})
    pq.write_table(pa.table([[600], [2.5]], pa.schema([month, ("x", "f8")])), tmp_path / "a")
    assert load(tmp_path / "a").columns == ("x",)
    with pytest.raises(InputError, match=r"holds other\.period"):
        load(tmp_path / "a", columns=("month",))


def test_periods_are_left_out_and_written_back(load, tmp_path):
    frame = pd.DataFrame({"month": pd.period_range("2020-01", periods=2, freq="M"), "x": [1, 5]})
    frame.to_parquet(tmp_path / "a")
    assert load(tmp_path / "a").columns == ("x",)
    written = pd.read_parquet(predict(tmp_path / "a", tmp_path / "out.parquet"))
    assert written.drop(columns="cluster").equals(frame)


def test_page_checksums_are_checked(load, save, tmp_path):
    options = {"write_page_checksum": True, "compression": "none", "write_statistics": False}
    pq.write_table(pa.table({"x": [1.5, 2.5]}), tmp_path / "a", **options)
    flipped = (tmp_path / "a").read_bytes().replace(struct.pack("d", 1.5), struct.pack("d", 1.75))
    with pytest.raises(InputError, match=r"damaged.*checksum"):
        load(save(flipped))


def test_a_named_range_index_is_kept(load, tmp_path):
    frame = pd.DataFrame({"x": [0.5, 7, 2]}, pd.RangeIndex(100, 106, 2, name="id"))
    frame.to_parquet(tmp_path / "a")
    assert load(tmp_path / "a").columns == ("x",)
    expected = frame.assign(cluster=1).to_dict()
    assert (
        pd.read_csv(predict(tmp_path / "a", tmp_path / "o.csv"), index_col="id").to_dict()
        == expected
    )
    assert pd.read_parquet(predict(tmp_path / "a", tmp_path / "o.parquet")).to_dict() == expected


def test_pandas_reads_the_output_of_a_frame_with_numbered_columns(tmp_path):
    pd.DataFrame([[1.5, 2]]).to_parquet(tmp_path / "a")
    written = pd.read_parquet(predict(tmp_path / "a", tmp_path / "out.parquet"))
    assert written.to_dict("list") == {"0": [1.5], "1": [2], "cluster": [1]}


def test_a_job_folder_gives_the_same_rows_by_name_and_by_glob(load, save, tmp_path):
    for name, text in {"day=1/part-00000": "1,2\n", "day=2/part-00000": "3,4\n"}.items():
        save(text, f"_jobs/out/{name}")
    save("", "_jobs/out/_SUCCESS")
    save("9,9\n", "_jobs/out/_temporary/0/part-00000")
    for path in ("_jobs/out", "_jobs/out/**/part-*0", "_jobs/out/**", "*/../_jobs/out/d*/*"):
        save("", "other/empty")
        assert load(tmp_path / path).rows == [[1, 2], [3, 4]], path


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
@pytest.mark.parametrize("path", ["out", "out/**/*.csv"])
def test_a_table_with_a_log_is_refused(load, save, tmp_path, log, kind, path):
    save("{}", f"out/{log}")
    save("x\n1\n", "out/data/a.csv")
    with pytest.raises(InputError, match=f"{kind} table"):
        load(tmp_path / path)


def sheet(path, rows, first_row=1, number_format="General"):
    book = openpyxl.Workbook()
    for number, row in enumerate(rows, first_row):
        for column, value in enumerate(row, 1):
            book.active.cell(number, column, value).number_format = number_format
    book.save(path)
    return path


def test_a_row_of_errors_is_a_row_of_missing_values(load, tmp_path):
    path = sheet(tmp_path / "a.xlsx", [["x", "y"], [1, 2], ["#N/A", "#DIV/0!"], [3, 4]])
    with pytest.raises(InputError, match="row 3, column 'x': the value is missing"):
        load(path)
    assert load(path, missing="drop").n_dropped == 1


def test_a_table_far_down(load, save, tmp_path):
    rows = [["x", "y"], [1, 2], [3, 4]]
    assert load(sheet(tmp_path / "a.xlsx", rows, 400)).rows == rows[1:]
    with pytest.raises(InputError, match="row 403, column 'y'"):
        load(sheet(tmp_path / "a.xlsx", [*rows, [5, "oops"]], 400))
    assert load(save("\n" * 400 + "x,y\n1,2\n3,4\n")).rows == rows[1:]


def test_a_number_too_large_for_its_time_format(load, tmp_path):
    with pytest.raises(InputError, match="too large for its cell's date or time format"):
        load(sheet(tmp_path / "a.xlsx", [["x"], [1.7e9]], number_format="[h]:mm:ss"))


def test_npy_with_many_fields(load, tmp_path):
    np.save(tmp_path / "a.npy", np.ones(2, [(f"measurement_{i}", "f8") for i in range(900)]))
    assert load(tmp_path / "a.npy").rows == [[1] * 900] * 2


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(load, save, indent):
    table = load(save(json.dumps([{"x": 1, "n": "a"}, {"x": 2.5}], indent=indent), "a.json"))
    assert (table.columns, table.rows) == (("x",), [[1], [2.5]])
    assert load(save(json.dumps([[1, 2], [3, 4]], indent=indent))).rows == [[1, 2], [3, 4]]
    with pytest.raises(InputError, match="row 2: it is not one record"):
        load(save(json.dumps([{"x": 1}, 2], indent=indent)))


def test_half_an_emoji_in_json(load, save):
    assert load(save('{"x": 1, "note": "\\ud83d"}\n', "a.jsonl")).rows == [[1]]


def tiff(values, orientation=1):
    (height, width), bits = values.shape, 8 * values.itemsize
    kind = {"u": 1, "i": 2}[values.dtype.kind]
    tags = {256: width, 257: height, 258: bits, 259: 1, 262: 1, 273: 8, 274: orientation}
    tags |= {278: height, 279: values.nbytes, 339: kind}
    entries = b"".join(struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    start = b"II*\0" + struct.pack("<I", 8 + values.nbytes) + values.tobytes()
    return start + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("kind", ["u1", "i1", "<u2", "<i2", "<u4", "<i4"])
def test_tiff_integers(load, save, kind):
    values = [np.iinfo(kind).min, np.iinfo(kind).max]
    assert load(save(tiff(np.array([values], kind)))).array[:, 0].tolist() == values


@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiff_pixels_keep_their_stored_order(load, save, orientation):
    path = save(tiff(np.arange(6, dtype="u1").reshape(2, 3), orientation))
    assert load(path).array[:, 0].tolist() == list(range(6))


@pytest.mark.parametrize("top", [100, 255, 4095, 65535])
def test_pgm_values_are_not_stretched(load, save, top):
    values = np.arange(top + 1, dtype=">u2" if top > 255 else "u1")
    path = save(f"P5 {top + 1} 1 {top}\n".encode() + values.tobytes(), "a.pgm")
    assert load(path).array[:, 0].tolist() == values.tolist()


def test_deep_grey_with_alpha_is_refused(load, save):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 16, 4, 0, 0, 0)
    chunks = [header, b"IDAT" + zlib.compress(b"\0\x03\xe8\xff\xff"), b"IEND"]
    with pytest.raises(InputError, match="16-bit grey with transparency"):
        load(save(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))))


@pytest.mark.parametrize("suffix", ["gif", "bmp", "tiff", "webp", "ppm"])
def test_other_image_formats(load, tmp_path, suffix):
    pixels = np.array([[[255, 0, 0], [0, 51, 0]]], np.uint8)
    Image.fromarray(pixels).save(tmp_path / f"a.{suffix}", lossless=True)
    assert load(tmp_path / f"a.{suffix}").rows == pixels[0].tolist()
