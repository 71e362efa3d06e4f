"""Which lines of a text file are rows, and where their cells end."""

import csv
import io

import numpy as np
import pytest

from samecluster.errors import InputError
from samecluster.tables import ReadOptions, open_table, write_labelled
from samecluster.tables.formats import delimited
from samecluster.tables.sniffing import encoding as sniffed_encoding

POINTS = [[1.5, 20], [2.5, 31], [8, 47], [9, 50], [4, 12], [6, 18], [3, 25]]


def lines(form="{} {}"):
    return [form.format(*point) + "\n" for point in POINTS]


def labelled(path, capsys, **options):
    with open_table(path, ReadOptions(**options)) as table:
        write_labelled(table, lambda rows: np.zeros(len(rows), np.int32), None)
    return capsys.readouterr().out


def with_line(line, place, form="{} {}"):
    return "".join([*lines(form)[:place], line, *lines(form)[place:]])


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("# the first few points\n" + with_line("# then 4 more points\n", 3), "comment lines"),
        (with_line("# more\n", 3), "comment lines"),
        ("x,y\n" + with_line("# more\n", 3, "{},{}"), "comment lines"),
        ("x,y\n" + with_line("# paused, then resumed\n", 3, "{},{}"), "comment lines"),
        ("x,y\n" + with_line("# batch, 2\n", 5, "{},{}"), "comment lines"),
        (with_line("#more, and more, and more\n", 7, "{},{}"), "comment lines"),
        ("".join(lines("{}\t{}")).replace("8\t", "8\t\t"), "repeated tabs"),
        ("x\ty\n" + "".join(lines("{}\t\t{}")).replace("8\t\t", "8\t"), "repeated tabs"),
        ("7\n" + "".join(lines()), "1 row above"),
        ("Points\n" + "".join(lines()), "1 row above"),
    ],
)
def test_lines_that_are_no_rows(load, save, text, notice):
    table = load(save(text))
    assert table.rows == POINTS
    assert notice in table.notices


def test_a_line_of_sizes(load, save):
    table = load(save("7 6 0\n" + "".join(lines("  {0}  {1}  {0}  {1}  {0}  {1}"))))
    assert table.rows == [point * 3 for point in POINTS]
    assert "1 row above" in table.notices


def test_a_hash_can_be_data(load, save, capsys):
    text = 'tag,x,note\n#ff0,1,"a\n# heading\nb"\n#N/A,2,c\n# 1,3\n'
    assert load(save(text)).rows == [[1], [2], [3]]
    assert '"a\n# heading\nb"' in labelled(save(text), capsys)


def test_an_empty_cell_between_tabs_stays_a_missing_value(load, save):
    table = load(save("x\ty\tz\n1\t\t3\n4\t5\t6\n7\t8\n"), missing="drop")
    assert (table.rows, table.n_dropped) == ([[4, 5, 6]], 2)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("shop,1,2,3,4\na,7.5,9,30,2\nb,1,4.5,8,6\n", ("1", "2", "3", "4")),
        ("10,20,30,40\n700,90,300,210\n150,45,800,60\n", ("10", "20", "30", "40")),
        ("site,2003,2004\na,NA,2006\nb,20,9\nc,3,4\n", ("2003", "2004")),
        ("site,Na\na,1\nb,2\n", ("Na",)),
        ("# of visits,y\n1,2\n3,4\n", ("# of visits", "y")),
        ("# x,y\n1,2\n3,4\n", ("x", "y")),
    ],
)
def test_headers_that_look_like_something_else(load, save, text, columns):
    table = load(save(text), missing="drop")
    assert (table.columns, len(table.rows)) == (columns, 2)


@pytest.mark.parametrize("text", ["1,2,3,4\n2,1,4,4\n", "1,2,3,4\n5,6,7,8\n", "a,7,1\nb,2,9\n"])
def test_a_file_is_never_taken_as_headerless_in_silence(load, save, text):
    assert len(load(save(text)).rows) == 2
    assert "add --header" in load(save(text)).notices
    assert "header" not in load(save(text), header=False).notices


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (with_line("Yhteensä,34,203\n", 7, "a,{},{}"), 9),
        (with_line(",34,203\n", 0, "a,{},{}"), 2),
        (with_line("all,34,203\n", 4, "a,{},{}"), 6),
        (with_line("all,34,203\nmean,4.86,29\n", 7, "a,{},{}"), 9),
        (with_line("mean,4.86,29\nmax,9,50\nall,34.04,203\n", 7, "a,{},{}"), 11),
        (with_line("part,12,98\n", 3, "a,{},{}") + "part,22,105\nall,34,203\n", 11),
    ],
)
def test_a_row_that_sums_the_others_is_named(load, save, text, row):
    path = save("name,x,y\n" + text)
    with pytest.raises(InputError, match=f"row {row} is the sum of other rows.*skip_footer"):
        load(path)
    kept = load(path, skip_footer=0)
    assert (len(kept.rows), kept.warnings) == (text.count("\n"), "")


def test_one_column_may_add_up_by_chance_and_total_may_be_a_name(load, save):
    assert "row 5 is the sum" in load(save("x\n1\n2\n4\n7\n")).warnings
    table = load(save("name,x,y\n" + with_line("Total,7,30\n", 7, "a,{},{}")))
    assert (table.rows[-1], table.warnings) == ([7, 30], "")


def test_a_total_is_found_across_blocks(load, save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 9)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 1)
    with pytest.raises(InputError, match="row 52 is the sum"):
        load(save("x,y\n" + "1,2\n" * 50 + "90,180\n" + "1,2\n" * 40))


@pytest.mark.parametrize("delimiter", "\t,")
def test_a_stray_quote_never_takes_rows(load, save, capsys, delimiter):
    titles = ["a", '"Live at', "b", 'Mix 7"', '"Red" (demo)', '"Heroes"']
    text = "title,x\n" + "".join(f"{title},{i}\n" for i, title in enumerate(titles))
    path = save(text.replace(",", delimiter))
    with pytest.raises(InputError, match=r"row 3: a quote.*quotes=False.*quotes=True"):
        load(path)
    assert len(load(path, quotes=True).rows) == 4
    written = csv.reader(io.StringIO(labelled(path, capsys, quotes=False)), delimiter=delimiter)
    assert list(written)[1:] == [[title, str(i), "0"] for i, title in enumerate(titles)]


def test_quotes_in_and_around_cells(save, capsys):
    text = 'x,name\n1, "a"\n2, "b, ""c""" \n3,"Red" (demo)\n4,"d, ""e"" f"\n5,"g,\n ""h"""\n'
    written = list(csv.reader(io.StringIO(labelled(save(text), capsys))))[1:]
    assert [row[1] for row in written] == ["a", 'b, "c"', '"Red" (demo)', 'd, "e" f', 'g,\n "h"']


def test_output_keeps_the_delimiter(save, capsys):
    assert labelled(save("x;n\n1,5;a,b\n"), capsys) == "x;n;cluster\n1,5;a,b;0\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
)
@pytest.mark.parametrize("name", ["é", "−x", "größe", "вес", "重さ", "€", "Ã"])
def test_unicode_names_survive(load, save, encoding, name):
    table = load(save(f"{name},y\n1,2\n3,4\n".encode(encoding)))
    assert (table.columns, table.notices) == ((name, "y"), "")


@pytest.mark.parametrize("name", ["é", "größe", "€", "a’s", "ÿ"])
def test_windows_names_survive(load, save, name):
    assert load(save(f"{name},y\n1,2\n".encode("cp1252"))).columns == (name, "y")


def test_other_code_pages_give_the_numbers_and_a_notice(load, save):
    table = load(save("名前、,x\n東京,1\n".encode("shift_jis")))
    assert (table.rows, "--encoding" in table.notices) == ([[1]], True)


@pytest.mark.parametrize("size", [8, 12, 16])
def test_a_letter_across_the_end_of_the_sample(load, save, monkeypatch, size):
    monkeypatch.setattr(sniffed_encoding, "SAMPLE_BYTES", size)
    assert load(save("x,重さ重さ重さ\n1,2\n")).columns == ("x", "重さ重さ重さ")


def test_a_row_that_only_repeats_a_rare_value_is_no_total(load, save):
    assert load(save("x,y\n0,0\n1,0\n0,9\n0,0\n1,9\n")).warnings == ""


def test_an_empty_quoted_cell_after_padding(save, capsys):
    assert labelled(save('x,n\n1, ""\n2,a\n'), capsys) == "x,n,cluster\n1,,0\n2,a,0\n"


QUESTIONS = 'Name,"How calm,\nif at all?","' + "a\tb\tc\n" * 300 + '"\n'


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("n,x,y\n,kg,m\n", ("x", "y")),
        ("n,x,y\n-,-,m\n", ("x", "y")),
        (f'n,x,y\n{QUESTIONS}"{{""id"":1}}","{{""id"":2}}","{{""id"":3}}"\n', ("x", "y")),
        ("n,Calm,Calm\n,day,day 2\n", ("day", "day 2")),
        ("n,Calm,Rested\n,Answer,Answer\n", ("Calm", "Rested")),
        ("n,Size,\n,mm,mm\n,wide,high\n", ("wide", "high")),
    ],
    ids=["units", "dashes", "long questions", "repeated above", "repeated below", "three levels"],
)
def test_several_header_rows(load, save, capsys, header, columns):
    path = save(header + "".join(lines("a,{},{}")))
    assert (load(path).columns, load(path).rows) == (columns, POINTS)
    assert load(path).notices.startswith(str(path))
    assert labelled(path, capsys).count("\n") == 1 + len(POINTS)


def test_an_upper_name_spans_the_empty_cells_to_its_right(load, save):
    text = "{},Lunch,,Dinner,\n,taste,price,taste,price\n7,1,2,3,4\n9,4,1,5,2\n"
    names = ("Lunch taste", "Lunch price", "Dinner taste", "Dinner price")
    assert load(save(text.format("Guest ID"))).columns == names
    assert load(save(text.format("Age"))).columns == ("Age", *names)
    assert load(save(text.format("Age")), ("taste", "taste_2")).rows == [[1, 3], [4, 5]]


@pytest.mark.parametrize(
    ("first", "last"), [("<0.1,<0.1", "1,2"), ("no,no", "no,2"), ("NA,high", "1,2"), ("a,1", "1,2")]
)
def test_a_record_is_not_taken_for_a_header_row(load, save, first, last):
    with pytest.raises(InputError, match="row 2"):
        load(save(f"x,y\n{first}\n" + "".join(lines("{},{}")) + last), missing="drop")


def test_rows_that_a_flag_skips_are_not_skipped_twice(load, save):
    assert load(save("x,y\nkg,m\n" + "".join(lines("{},{}"))), skip_after_header=1).rows == POINTS


def test_bookkeeping_is_named(load, save):
    text = "{},Duration (s),GeoLatitude,Q1\n100,31,40.1,2\n50,95,39.2,5\n"
    assert (
        "'Progress', 'Duration (s)', 'GeoLatitude'." in load(save(text.format("Progress"))).warnings
    )
    assert load(save(text.format("Fare"))).warnings == ""


@pytest.mark.parametrize("n_flagged", [1, 5])
def test_flags_are_named_and_stripped_on_request(load, save, capsys, n_flagged):
    rows = [line.replace(".", ",") for line in lines("a\t{1} \t{0} ")]
    rows[-n_flagged:] = [row.replace(" \n", " p\n") for row in rows[-n_flagged:]]
    path = save("geo\t2024 \t2025 \n" + "".join(rows) + "b\t: \t: c\n")
    with pytest.raises(InputError, match=r"column '2025'.*\('c', 'p'\).*strip_flags"):
        load(path, missing="drop")
    assert load(path, missing="drop", strip_flags=True).rows == [x[::-1] for x in POINTS]
    assert "\t3 p\t0" in labelled(path, capsys, missing="drop", strip_flags=True)


def test_a_column_of_quantities_with_units_stays_out(load, save):
    table = load(save("x,y\n" + "".join(lines("{},{} kg"))))
    assert (table.columns, "--strip-flags" in table.notices) == (("x",), True)
