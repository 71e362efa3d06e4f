"""Delimited text, as people and their programs save it."""

import bz2
import gzip
import lzma

import numpy as np
import pytest

from samecluster.errors import InputError
from samecluster.limits import MAX_COLUMNS, MAX_LINE_BYTES
from samecluster.tables.formats import delimited

CLEAN = "name,x,y\nZoë,1234.5,-0.25\nAl,2.125,3\nBo,7,1000000\n"
VALUES = [[1234.5, -0.25], [2.125, 3], [7, 1e6]]
GERMAN = "name;x;y\nZoë;1.234,5;-0,25\nAl;2,125;3\nBo;7;1.000.000\n"

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": " " + CLEAN.replace(",", "   ").replace("Al", '"Al B"'),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'x,y\n"1234,5","-0,25"\n"2,125",3\n7,1000000\n',
    "thousands points": GERMAN,
    "thousands spaces": GERMAN.replace(".", "\u202f"),
    "thousands commas": 'x,y\n"1,234.5",-0.25\n2.125,3\n7,"1,000,000"\n',
    "Swiss and Indian thousands": "x;y\n1'234.5;-0.25\n2.125;3\n7;10,00,000\n",
    "BOM": "\ufeffx,y\n1234.5,-0.25\n2.125,3\n7,1e6\n",
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-32": CLEAN.encode("utf-32"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "export details": "Exported:,2024-01-01\nRows:,3\n\n" + CLEAN,
    "details as wide as the table": "From:,the shop\nRows:,3\nx,y\n1234.5,-0.25\n2.125,3\n7,1e6\n",
    "details set apart": "Report,Sales\nBy,Al\n\nx,y\n1234.5,-0.25\n2.125,3\n7,1e6\n",
    "group names": ",Size,\n" + CLEAN,
    "comments": "# one, two\n# three\n" + CLEAN,
    "declared separator": "sep=;\n" + GERMAN,
    "blank rows": "\n" + CLEAN.replace("\nAl", "\n\n  \n,,\nAl") + ",,\n\n",
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing delimiter in rows only": CLEAN.replace("\n", ",\n").replace("y,", "y"),
    "padded cells": CLEAN.replace(",", " ,\u00a0"),
    "space before quotes": 'x, name, y\n1234.5, "a, b", "-0.25"\n2.125, "c", "3"\n7, d, 1e6\n',
    "quoted numbers": '"x","y"\n"1234.5","-0.25"\n"2.125","3"\n"7","1000000"\n',
    "line break in a cell": CLEAN.replace("Al", '"A\n""l"'),
    "stray quote": CLEAN.replace("Al", '5" pipe'),
    "short rows": "x,y,note\n1234.5,-0.25\n2.125,3,ok\n7,1000000\n",
    "pandas index": ",x,y\n0,1234.5,-0.25\n1,2.125,3\n2,7,1000000\n",
    "R row names": '"x","y"\n"1",1234.5,-0.25\n"2",2.125,3\n"3",7,1e+06\n',
    "numpy header": "# x y\n1234.5 -0.25\n2.125 3\n7 1e6\n",
    "currency": 'x,y\n"$1,234.50",(€0.25)\n$2.125,3 €\n$ 7,€1000000\n',
    "percent": "x,y\n1234.5,-25%\n2.125,300 %\n7,100000000%\n",
    "typographic minus": CLEAN.replace("-", "−"),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_values(load, save, form):
    table = load(save(FORMS[form]))
    assert (table.columns, table.rows, table.warnings) == (("x", "y"), VALUES, "")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("0,1\n1,0\n0.5,2\n", [[0, 1], [1, 0], [0.5, 2]]),
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", [[5.1, 3.5], [4.9, 3]]),
        ("# Title\n1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("1990,2001\n1985,1999\n", [[1990, 2001], [1985, 1999]]),
        ("0\n0.5\n", [[0], [0.5]]),
        ("1 2\n", [[1, 2]]),
    ],
)
def test_a_headerless_file_keeps_its_first_row(load, save, text, rows):
    table = load(save(text))
    assert (table.named, table.rows) == (False, rows)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("country,2019,2020\nA,1.5,2\nB,3,4\n", ("2019", "2020")),
        ("0,1\n1.5,2\n3,4.5\n", ("0", "1")),
        (",0,1\n0,1,2\n1,3,4\n", ("0", "1")),
        ("Age:,Size:\n1,2\n3,4\n", ("Age:", "Size:")),
        ("size,2020\n1,2\n3,4\n", ("size", "2020")),
        ("Sale price\n1.5\n2\n", ("Sale price",)),
        ("x,x\n1,2\n3,4\n", ("x", "x_2")),
    ],
)
def test_unusual_headers_are_recognised(load, save, text, columns):
    table = load(save(text))
    assert (table.columns, len(table.rows)) == (columns, 2)


@pytest.mark.parametrize(
    ("text", "message", "options", "rows"),
    [
        (
            'x,y\n"1,234",5\n',
            "row 2, column 'x'.*Options.thousands",
            {"thousands": ","},
            [[1234, 5]],
        ),
        ("x;y\n1,234;5\n", "'1,234' is ambiguous.*Options.decimal", {"decimal": ","}, [[1.234, 5]]),
        ("x;y\n1.234;5\n", "'1.234' is ambiguous", {"decimal": "."}, [[1.234, 5]]),
        ("x\n1,5\n2,5\n", "one number or two.*Options.decimal", {"decimal": ","}, [[1.5], [2.5]]),
        ("a,7\n1,2\n", "'a' is not a number.*header=True", {"header": True}, [[1, 2]]),
        ("n,x\n,kg\na,2\nb,3\n", "row 2.*skip_after", {"skip_after_header": 1}, [[2], [3]]),
        ("x,y\n" + "1,2\n" * 3 + "3,6\n", "row 5.*skip_footer", {"skip_footer": 1}, [[1, 2]] * 3),
        ("Title\nx\n1\n2\n", "skip_rows", {"skip_rows": 1}, [[1], [2]]),
        ("x,y\nkg,m\n1,2\n3,4\n", "'kg'.*skip_after", {"skip_after_header": 1}, [[1, 2], [3, 4]]),
        ("Title\n1,2,3\n4,5,7\n", "row 1.*skip_rows", {"skip_rows": 1}, [[1, 2, 3], [4, 5, 7]]),
        ("x\ty\n1\t2\n3\t\t4\n", "row 3 has more.*delimiter", {"delimiter": " "}, [[1, 2], [3, 4]]),
        ('n,x\n"Red" (demo),1\n', "row 2: a quote.*quotes=False", {"quotes": False}, [[1]]),
        ("x,é\n1,2\n".encode("cp1252"), "not utf-8.*'cp1252'", {"encoding": "cp1252"}, [[1, 2]]),
        ("x,y\n1,2\n".encode("utf-16-le"), "byte-order mark", {"encoding": "utf-16-le"}, [[1, 2]]),
        ("x:y\n1:2\n", "Options.delimiter", {"delimiter": ":"}, [[1, 2]]),
    ],
)
def test_a_doubtful_form_names_the_flag_that_settles_it(load, save, text, message, options, rows):
    with pytest.raises(InputError, match=message):
        load(save(text))
    assert load(save(text), **options).rows == rows


@pytest.mark.parametrize("delimiter", ",\t")
def test_three_decimals_in_an_ordinary_file_are_decimals(load, save, delimiter):
    assert load(save(f"x{delimiter}y\n1.234{delimiter}5.678\n")).rows == [[1.234, 5.678]]


def test_one_stray_comma_does_not_turn_decimals_into_thousands(load, save):
    with pytest.raises(InputError, match="ambiguous"):
        load(save("x\ty\n" + "1.234\t5.678\n" * 50 + "1,5\t2\n"))


def test_decimals_after_100_000_integers(load, save):
    table = load(save("x,y\n" + "1234567,7654321\n" * 100_000 + "0.5,1.25\n"))
    assert table.array.shape == (100_001, 2)
    assert table.rows[-2:] == [[1234567, 7654321], [0.5, 1.25]]


def test_repr_reads_back_with_the_same_bits(load, save):
    bits = np.random.default_rng(0).integers(0, 0x7FF << 52, (2000, 2), dtype=np.uint64)
    values = bits.view(np.float64) * [1, -1]
    text = "x;y\n" + "".join(f"{x!r};{y!r}\n" for x, y in values.tolist())
    for written in (text, text.replace(".", ","), text.replace("-", "−", 1)):
        assert load(save(written.replace("e−", "e-"))).array.tobytes() == values.tobytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,4O\n5,6\n", r"data.csv, row 3, column 'y': '4O' is not a number"),
        ("x,y\n1,oops\n3,4\n", r"row 2, column 'y': 'oops'"),
        ("Title\n\nx,y\n1,2\n\n3,about 4\n5,6\n", r"row 6, column 'y': 'about 4'"),
        ("x,y\n1,2\n3,-inf\n", r"row 3, column 'y': '-inf' is not a finite"),
        ("x,y\n1,2\n3,1e999\n", r"row 3, column 'y': '1e999' is not a finite"),
        ("x;y\n1.5;2.5\n3.5;4,5\n", r"row 3, column 'y'.*Options.decimal"),
        ("x,y\n1,2\n3,4,5\n6,7\n", r"row 3 has more cells"),
        ('x,y,n\n1,2,a\n3,4,"b\n5,6,c\n', r"row 3: a quote"),
        ("x,y\n$1,2\n€3,4\n", "mixes currencies"),
        ("x,y\n", "no data rows"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\nc,d\n", "no numeric column"),
        (bytes(range(256)), "is not utf-8 text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        ("<!DOCTYPE html>", "HTML"),
    ],
)
def test_errors_name_the_place_and_cause(load, save, text, message):
    with pytest.raises(InputError, match=message):
        load(save(text), missing="drop")


@pytest.mark.parametrize("cell", ["", "NA", " n/a ", "NaN", "null", "#N/A", "-", "?", "..", ":"])
def test_missing_values_are_refused_or_dropped_and_counted(load, save, cell):
    path = save(f"x,y\n1,{cell}\n3,4\n")
    with pytest.raises(InputError, match=r"row 2, column 'y'.*missing='drop'"):
        load(path)
    table = load(path, missing="drop")
    assert (table.rows, table.n_dropped) == ([[3, 4]], 1)


def test_a_headerless_first_row_with_gaps_is_not_lost(load, save):
    for text in ("1,,\n2,3,4\n5,6,7\n", "a,,\nb,3,4\nc,6,7\n", "NA,NA\n1,2\n3,4\n"):
        assert load(save(text), missing="drop").n_dropped == 1


def test_a_first_row_like_wavelengths_is_kept_with_a_notice(load, save):
    path = save("400,410,420\n0.1,0.2,0.3\n")
    assert "header=True" in load(path).notices
    assert len(load(path).rows) == 2
    assert load(path, header=True).columns == ("400", "410", "420")


def test_a_named_encoding_is_used_and_enforced(load, save):
    path = save("вес,рост\n1,2\n".encode("cp1251"))
    assert load(path, encoding="cp1251").columns == ("вес", "рост")
    with pytest.raises(InputError, match=r"name its encoding"):
        load(path, encoding="utf-8")


def test_limits_are_refused(load, save):
    with pytest.raises(InputError, match="line longer"):
        load(save(b"1" * (MAX_LINE_BYTES + 2)))
    with pytest.raises(InputError, match="columns; the limit"):
        load(save("1," * MAX_COLUMNS + "1\n"))


class TestAcrossBlocks:
    @pytest.fixture(autouse=True)
    def small_blocks(self, monkeypatch):
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 61)
        monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 1)

    def test_quoted_line_breaks_and_row_numbers(self, load, save):
        text = "x,note\r\n" + "".join(f'{i}.5,"é\r\n""b"",\r\n\r\nc"\r\n' for i in range(60))
        assert load(save(text)).rows == [[i + 0.5] for i in range(60)]
        with pytest.raises(InputError, match="row 62, column 'x'"):
            load(save(text + "bad,d\r\n"))

    def test_a_later_row_settles_the_decimal_mark(self, load, save):
        assert load(save("x;y\n" + "1.234;2\n" * 15 + "0,5;1\n")).rows[0] == [1234, 2]

    def test_a_column_that_starts_empty_or_as_text_is_not_lost(self, load, save):
        table = load(save("x,y\n" + "1,\n" * 200 + "2,3\n"), missing="drop")
        assert (table.rows, table.n_dropped) == ([[2, 3]], 200)
        with pytest.raises(InputError, match="row 2, column 'y'"):
            load(save("x,y\n" + "1,soon\n" * 30 + "2,3\n" * 200))

    def test_a_late_windows_1252_byte(self, load, save):
        text = "x;n\n" + "1;a\n" * 50 + "2 €;é\n"
        with pytest.raises(InputError, match="not utf-8"):
            load(save(text.encode("cp1252")))
        assert load(save(text.encode("cp1252")), encoding="cp1252").rows[-1] == [2]

    def test_a_long_footer(self, load, save):
        assert len(load(save("x,y\n" + "1,2\n" * 90), skip_footer=40).rows) == 50
