"""Seeded properties: sound tables read exactly, and damaged ones end in a result or InputError."""

import csv
import gzip
import io
import os
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from samecluster.errors import InputError
from samecluster.tables import ReadOptions, open_table, write_labelled

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("SAMECLUSTER_EXAMPLES", "60")),
    suppress_health_check=list(HealthCheck),
)
TEXT = b'Title\n\nname,x,y\n"a, b",1.5,2\nc,"1,003.5",4\nd,5,-6e2\n'
PIECES = [
    b",",
    b";",
    b"\t",
    b" ",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b".",
    b"1",
    b"NA",
    b"a",
    b"%",
]


def sound_file(suffix):
    buffer = io.BytesIO()
    values = np.arange(12, dtype=np.uint8).reshape(4, 3)
    if suffix == "csv":
        buffer.write(TEXT)
    elif suffix == "csv.gz":
        buffer.write(gzip.compress(TEXT, mtime=0))
    elif suffix == "jsonl":
        buffer.write(b'{"x": 1.5, "n": "a"}\n{"x": 2, "n": [null]}\n')
    elif suffix == "parquet":
        pq.write_table(pa.table({"x": [1.5, 2], "n": ["a", "b"]}), buffer)
    elif suffix == "npy":
        np.save(buffer, values)
    elif suffix == "zip":
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(zipfile.ZipInfo("a.csv"), TEXT, zipfile.ZIP_DEFLATED)
    elif suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in values.tolist():
            book.active.append(row)
        book.save(buffer)
    else:
        Image.fromarray(values).save(buffer, suffix)
    return buffer.getvalue()


def check_result_or_clear_error(path):
    try:
        with open_table(path, ReadOptions(missing="drop")) as table:
            rows = np.concatenate([chunk.rows for chunk in table.source().chunks()])
            assert rows.shape == (table.n_rows, len(table.columns))
            assert np.isfinite(rows).all()
            n_blank = sum(map(len, table.blank_rows.values()))
            for name in ("out.csv", "out.parquet"):
                written = write_labelled(
                    table, lambda x: x[:, 0] > 0, path.with_name(name), overwrite=True
                )
                assert written == table.n_rows + table.n_dropped + n_blank
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.parametrize(
    "suffix", ["csv", "csv.gz", "zip", "jsonl", "parquet", "npy", "xlsx", "png", "tiff"]
)
def test_damaged_files(save, suffix):
    sound = sound_file(suffix)
    new_bytes = st.sampled_from(PIECES) | st.binary(max_size=2)
    edit = st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 1, 1, 2, 9999]), new_bytes)

    @seeded
    @given(st.lists(edit, min_size=1, max_size=3))
    def check(edits):
        data = bytearray(sound)
        for share, length, replacement in edits:
            start = int(share * len(data))
            data[start : start + length] = replacement
        check_result_or_clear_error(save(bytes(data), f"data.{suffix}"))

    check()


@seeded
@given(st.lists(st.sampled_from([*PIECES, b"1", b"2", b"\n", b","]), max_size=30))
def test_jumbled_text(save, pieces):
    check_result_or_clear_error(save(b"".join(pieces)))


finite = st.floats(allow_nan=False, allow_infinity=False)
words = st.text(" ,;\t\"\n\r'|aé1", max_size=6).map("w{}".format)


@seeded
@given(st.lists(st.tuples(finite, words, finite), min_size=1), st.sampled_from(",;\t"))
def test_sound_tables_survive_a_round_trip(load, save, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("x", "note", "y"), *rows])
    path = save(text.getvalue())
    with open_table(path, ReadOptions(decimal=".")) as table:
        write_labelled(table, lambda x: x[:, 0] > 0, path.with_name("out.csv"), overwrite=True)
    with path.with_name("out.csv").open(newline="", encoding="utf-8") as output:
        written = list(csv.reader(output, delimiter=delimiter.replace("\t", ",")))[1:]
    assert written == [[repr(x), note, repr(y), str(int(x > 0))] for x, note, y in rows]
    assert load(path, decimal=".").rows == [[x, y] for x, _, y in rows]
