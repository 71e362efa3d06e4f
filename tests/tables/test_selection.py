"""Which files and columns make up a table."""

import io
import zipfile

import click
import pytest
from click.testing import CliRunner

from samecluster.cli.data import data_options, files_of
from samecluster.errors import InputError
from samecluster.tables import ReadOptions, open_table


def test_text_dates_and_booleans_are_left_out_with_a_notice(load, save):
    path = save("n,day,ok,x\na,2024-01-02,TRUE,1\nb,31.01.2024,false,2\n")
    table = load(path)
    assert table.columns == ("x",)
    assert "'n', 'day', 'ok'" in table.notices
    assert load(path, columns=("ok",)).rows == [[1], [0]]


def test_a_column_with_some_numbers_draws_a_warning(load, save):
    assert "'y' mixes" in load(save("x,y\n1,<5\n2,<5\n4,7\n")).warnings


def test_a_model_matches_by_name(load, save):
    path = save("extra, Y ,CAFE\u0301\n1,2,3\n")
    assert load(path, model=("café", "y")).rows == [[3, 2]]
    assert load(path, model=("a", "b"), columns=("extra", "y")).rows == [[1, 2]]
    with pytest.raises(InputError, match="no column 'z', which the model needs"):
        load(path, model=("y", "z"))


def test_exact_spelling_separates_names_that_differ_in_case(load, save):
    assert load(save("Ab,ab\n1,2\n"), columns=("ab", "Ab")).rows == [[2, 1]]
    with pytest.raises(InputError, match="could be any of"):
        load(save("Ab,ab\n1,2\n"), columns=("AB",))


def test_without_names_a_model_matches_by_position(load, save):
    assert load(save("1,2\n"), model=("x", "y")).rows == [[1, 2]]
    assert load(save("n,b,a\nc,1,2\n"), model=2).rows == [[1, 2]]
    assert load(save("1,2,3\n"), model=2, columns=("3", "column_1")).rows == [[3, 1]]
    with pytest.raises(InputError, match=r"3 columns.*the model has 2"):
        load(save("1,2,3\n"), model=("x", "y"))


def test_weights(load, save):
    table = load(save("x,W,y\n1,2,3\n4,,6\n7,0,9\n"), weights="w", missing="drop")
    assert (table.columns, table.rows, table.weights) == (("x", "y"), [[1, 3], [7, 9]], [2, 0])
    with pytest.raises(InputError, match="row 2, column 'w': a weight cannot be negative"):
        load(save("x,w\n1,-2\n"), weights="w")
    with pytest.raises(InputError, match="both clustered and"):
        load(save("x,w\n1,2\n"), weights="w", columns=("x", "w"))


def test_dropping_every_row_is_an_error(load, save):
    with pytest.raises(InputError, match="Every row"):
        load(save("x,y\n1,\n,2\n"), missing="drop")


def test_files_match_by_name_or_position(load, save):
    texts = ["x,y\n", "x,y\n1,2\n", "Y;z;X\n4,5;0;3\n", "", "5,6\n"]
    table = load([save(text, f"{i}.csv") for i, text in enumerate(texts)])
    assert table.rows == [[1, 2], [3, 4.5], [5, 6]]
    assert "'z' is not in" in table.warnings
    with pytest.raises(InputError, match=r"b\.csv has no column 'y'"):
        load([save("x,y\n1,2\n"), save("x\n1\n", "b.csv")])


def test_folders_globs_and_archives_pass_over_strays(load, save, tmp_path):
    files = {"p10.CSV": "x\n10\n", "p2.csv": "x\n2\n", "sub/p.jsonl": '{"x": 3}'}
    strays = ["README.txt", "plot.png", "model.json", "_SUCCESS", "._p2.csv", "~$a.xlsx"]
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in (files | dict.fromkeys(strays, "x\n99\n")).items():
            save(text, f"in [1]/{name}")
            archive.writestr(name, text)
    for path in ("in [1]", "all.zip", "in*/**"):
        table = load(tmp_path / path)
        assert table.rows == [[2], [10], [3]]
        assert "passed over" in table.notices
    assert load(tmp_path / "*" / "p?.csv").rows == [[2]]


@pytest.mark.parametrize(
    ("name", "message"), [("no.csv", "no file or folder"), ("*.csv", "No file"), (".", "holds no")]
)
def test_nothing_to_read(load, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path / name)


def test_standard_input(load, monkeypatch):
    for content in (b"x\n1\n", b'{"x": 1}\n'):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert load("-").rows == [[1]]


def test_the_spool_goes_on_close_and_on_error(save, tmp_path):
    spool = tmp_path / "spool"
    spool.mkdir()
    counts = []
    with open_table(save("x\n1\n2\n"), ReadOptions(spool_dir=spool), progress=counts.append):
        assert any(spool.iterdir())
    with pytest.raises(InputError):
        open_table(save("x\n1\n2\nbad\n"), ReadOptions(spool_dir=spool))
    assert (counts, list(spool.iterdir())) == ([2], [])


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": ";;"},
        {"decimal": ",", "thousands": ","},
        {"encoding": "zip"},
        {"columns": ()},
        {"missing": "keep"},
        {"skip_rows": -1},
    ],
)
def test_bad_options_name_their_flag(options):
    with pytest.raises(InputError, match=f"ReadOptions.{next(iter(options))}"):
        ReadOptions(**options)


def test_flags_become_read_options():
    seen = []

    @click.command()
    @click.option("-k", default=1)
    @data_options
    @click.option("--seed", default=2)
    def command(k, seed, **_):
        seen.append((k, seed, files_of([]).options))

    CliRunner().invoke(command, [])
    CliRunner().invoke(command, ["--columns", 'a, "b,c"', "--delimiter", "tab", "--no-header"])
    assert seen == [
        (1, 2, ReadOptions()),
        (1, 2, ReadOptions(columns=("a", "b,c"), delimiter="\t", header=False)),
    ]


def test_a_note_is_not_filled_in_silently(load, save):
    text = "n,x,y\na,1,\nb,3,4\n"
    assert "row 4 has no numbers" in load(save(text + "Source: us\n"), missing="impute").warnings
