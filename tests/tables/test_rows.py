"""Which lines of a text file are rows, and where their cells end."""

import csv
import io

import numpy as np
import pytest

from samecluster.errors import InputError
from samecluster.tables import ReadOptions, open_table, write_labelled
from samecluster.tables.formats import delimited

POINTS = [[1.5, 20], [2.5, 31], [8, 47], [9, 50], [4, 12], [6, 18], [3, 25]]


def lines(form="{} {}"):
    return [form.format(*point) + "\n" for point in POINTS]


def labelled(path, capsys, **options):
    with open_table(path, ReadOptions(**options)) as table:
        write_labelled(table, lambda rows: np.zeros(len(rows), np.int32), None)
    return capsys.readouterr().out


def with_line(line, place, form="{} {}"):
    return "".join([*lines(form)[:place], line, *lines(form)[place:]])


@pytest.mark.parametrize("above", ["# the first few points\n#\n", "# x y\n", "Points\n\nx y\n"])
def test_lines_above_the_table(load, save, above):
    assert load(save(above + "".join(lines()))).rows == POINTS


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (with_line("# more\n", 3), 4),
        ("x,y\n" + with_line("# paused, then resumed\n", 3, "{},{}"), 5),
        ("".join(lines("{}\t{}")).replace("8\t", "8\t\t"), 3),
        ("7\n" + "".join(lines()), 1),
        ("Points\n" + "".join(lines()), 1),
    ],
)
def test_any_other_line_that_is_no_row_is_refused(load, save, text, row):
    with pytest.raises(InputError, match=f"row {row}"):
        load(save(text))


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
        ("site,Na,K\na,1,5\nb,2,4\n", ("Na", "K")),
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
    assert "header=True" in load(save(text)).notices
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
    titles = ["a", '"Live at', "b", 'Mix 7"', "c", '"Heroes"']
    text = "title,x\n" + "".join(f"{title},{i}\n" for i, title in enumerate(titles))
    path = save(text.replace(",", delimiter))
    with pytest.raises(InputError, match=r"row 3: a quote.*quotes=True.*quotes=False"):
        load(path)
    assert len(load(path, quotes=True).rows) == 4
    written = csv.reader(io.StringIO(labelled(path, capsys, quotes=False)), delimiter=delimiter)
    assert list(written)[1:] == [[title, str(i), "0"] for i, title in enumerate(titles)]


def test_quotes_in_and_around_cells(save, capsys):
    text = 'x,name\n1, "a"\n2, "b, ""c"""\n3,Mix 7"\n4,"d, ""e"" f"\n5,"g,\n ""h"""\n'
    written = list(csv.reader(io.StringIO(labelled(save(text), capsys))))[1:]
    assert [row[1] for row in written] == ["a", 'b, "c"', 'Mix 7"', 'd, "e" f', 'g,\n "h"']


def test_output_keeps_the_delimiter(save, capsys):
    assert labelled(save("x;n\n1,5;a,b\n"), capsys) == "x;n;cluster\n1,5;a,b;0\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("name", ["é", "−x", "größe", "вес", "重さ", "€", "Ã"])
def test_unicode_names_survive(load, save, encoding, name):
    table = load(save(f"\ufeff{name},y\n1,2\n3,4\n".encode(encoding)))
    assert (table.columns, table.notices) == ((name, "y"), "")


def test_a_row_that_only_repeats_a_rare_value_is_no_total(load, save):
    assert load(save("x,y\n0,0\n1,0\n0,9\n0,0\n1,9\n")).warnings == ""


def test_an_empty_quoted_cell_after_padding(save, capsys):
    assert labelled(save('x,n\n1, ""\n2,a\n'), capsys) == "x,n,cluster\n1,,0\n2,a,0\n"


QUESTIONS = 'Name,"How calm,\nif at all?","' + "a\tb\tc\n" * 300 + '"\n'


def test_rows_below_the_names_are_refused_until_they_are_skipped(load, save):
    path = save(f"n,x,y\n{QUESTIONS},kg,m\n" + "".join(lines("a,{},{}")))
    with pytest.raises(InputError, match=r"row 2, column 'x'.*skip_after_header"):
        load(path, missing="drop")
    table = load(path, skip_after_header=2)
    assert (table.columns, table.rows) == (("x", "y"), POINTS)


def test_a_name_beside_groups_of_columns_is_not_lost(load, save):
    table = load(save("Age,Lunch,,Dinner\n,taste,price,bill\n7,1,2,3\n9,4,1,5\n"))
    assert table.columns == ("Age", "taste", "price", "bill")


@pytest.mark.parametrize(
    ("first", "last"), [("<0.1,<0.1", "1,2"), ("no,no", "no,2"), ("NA,high", "1,2"), ("a,1", "1,2")]
)
def test_a_record_is_not_taken_for_a_header_row(load, save, first, last):
    with pytest.raises(InputError, match="row 2"):
        load(save(f"x,y\n{first}\n" + "".join(lines("{},{}")) + last), missing="drop")


def test_flags_are_named_and_stripped_on_request(load, save, capsys):
    rows = [line.replace(".", ",") for line in lines("a\t{1} \t{0} ")]
    rows[-1] = rows[-1].replace(" \n", " p\n")
    path = save("geo\t2024 \t2025 \n" + "".join(rows) + "b\t: \t: c\n")
    with pytest.raises(InputError, match=r"column '2025'.*'3 p'.*strip_flags"):
        load(path, missing="drop")
    assert load(path, missing="drop", strip_flags=True).rows == [x[::-1] for x in POINTS]
    assert "\t3 p\t0" in labelled(path, capsys, missing="drop", strip_flags=True)


def test_a_column_of_quantities_with_units_stays_out(load, save):
    table = load(save("x,y\n" + "".join(lines("{},{} kg"))))
    assert (table.columns, "strip_flags" in table.notices) == (("x",), True)
