"""Writing the input back with a cluster column."""

import datetime
import errno
import gzip
import io
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from samecluster.errors import InputError
from samecluster.tables import ReadOptions, open_table, write_labelled

TEXT = 'zip,note,x\n007,"a, ""b""\nc", 1.50\n010,=1+1,NA\n020,NA,2e0\n'
LABELLED = 'zip,note,x,cluster\n007,"a, ""b""\nc", 1.50,1\n010,=1+1,NA,\n020,NA,2e0,2\n'


def whole_part(rows):
    return rows[:, 0].astype(np.int32)


def write(paths, output, label=whole_part, columns=("x",), **options):
    with open_table(paths, ReadOptions(columns, missing="drop", **options)) as table:
        return write_labelled(table, label, output, overwrite=True)


def test_cells_keep_their_spelling_and_dropped_rows_stay(save, tmp_path):
    assert write(save(TEXT), tmp_path / "out.csv") == 3
    assert (tmp_path / "out.csv").read_bytes().decode() == LABELLED


def test_standard_input_to_standard_output(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode("utf-16"))))
    write("-", None)
    assert capsys.readouterr().out == LABELLED


def test_the_suffix_picks_the_format(save, tmp_path):
    write(save("n,x\na,1\n"), tmp_path / "out.TSV.gz")
    assert gzip.decompress((tmp_path / "out.TSV.gz").read_bytes()) == b"n\tx\tcluster\na\t1\t1\n"
    with pytest.raises(InputError, match=r"Use \.csv"):
        write(save(TEXT), tmp_path / "out.xlsx")
    with pytest.raises(InputError, match="Cannot write"):
        write(save(TEXT), tmp_path / "absent" / "out.csv")


def test_text_to_parquet_types_only_the_clustered_columns(save, tmp_path):
    write(save(TEXT), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "zip": ["007", "010", "020"],
        "note": ['a, "b"\nc', "=1+1", "NA"],
        "x": [1.5, None, 2],
        "cluster": [1, None, 2],
    }


def test_parquet_keeps_its_types(tmp_path, capsys):
    original = pa.table(
        {
            "x": pa.array([1, 2], pa.int8()),
            "price": [Decimal("1.10"), None],
            "day": [datetime.date(2024, 1, 2), None],
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "tags": [[1, 2], None],
            "raw": [b"\xff", b"a"],
        }
    )
    pq.write_table(original, tmp_path / "in.parquet")
    write(tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").drop_columns("cluster").equals(original)
    write(tmp_path / "in.parquet", "-")
    lines = capsys.readouterr().out.splitlines()
    assert lines[1:] == ['1,1.10,2024-01-02,a,"[1, 2]",ff,1', "2,,,b,,61,2"]


def test_files_with_other_columns_line_up(save, tmp_path, capsys):
    pq.write_table(pa.table({"n": [7], "x": [4]}), tmp_path / "c.parquet")
    paths = [save("x,n\n1,a\n"), save("m,N,X\nq,b,2\n", "b.csv"), tmp_path / "c.parquet"]
    write(paths, None)
    assert capsys.readouterr().out == "x,n,m,cluster\n1,a,,1\n2,b,q,2\n4,7,,4\n"
    write(paths, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["n"].to_pylist() == ["a", "b", "7"]


def test_an_existing_cluster_column_is_kept(save, capsys):
    with open_table(save("x,Cluster\n1,old\n")) as table:
        write_labelled(table, whole_part, None)
    assert capsys.readouterr().out == "x,Cluster,cluster_2\n1,old,1\n"
    assert "'cluster_2'" in table.notices[-1]


def test_labels_stay_with_their_rows_across_batches(save, tmp_path):
    text = "w,x,pad\n" + "".join(f"1,{i if i % 7 else ''},padding\n" for i in range(150_000))
    write(save(text), tmp_path / "out.parquet", weights="w")
    labels = pq.read_table(tmp_path / "out.parquet")["cluster"].to_pylist()
    assert labels == [i if i % 7 else None for i in range(150_000)]


def test_an_input_is_never_overwritten(save, tmp_path):
    path = save(TEXT)
    (tmp_path / "soft.csv").symlink_to(path)
    (tmp_path / "hard.csv").hardlink_to(path)
    for name in ("data.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="also an input"):
            write(path, tmp_path / name)
    assert path.read_text() == TEXT


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failure_leaves_the_earlier_file_whole(save, tmp_path, name, failure):
    def fail(rows):
        raise failure

    output = save("earlier", name)
    with pytest.raises(type(failure)):
        write(save(TEXT), output, fail)
    assert output.read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", name}


def test_mixed_decimal_marks_in_the_output_are_mentioned(save, tmp_path):
    with open_table([save("x;y\n1,5;2\n", "a.csv"), save("x,y\n2.5,3\n", "b.csv")]) as table:
        write_labelled(table, [np.zeros(2, np.int32)], tmp_path / "out.csv")
        assert "mixes the files' decimal marks" in table.notices[-1]


def test_measures_follow_the_label(save, capsys):
    def measure(rows):
        return {
            "distance": np.where(rows[:, 0] == 7, np.nan, rows[:, 0] / 2),
            "far": rows[:, 0] > 2,
        }

    path = save("x,far\n1,a\n,b\n3,c\n7,d\n")
    with open_table(path, ReadOptions(missing="drop")) as table:
        write_labelled(table, [np.array([0, 1, -1])], None, names=["p", "q"], measure=measure)
    assert capsys.readouterr().out.splitlines() == [
        "x,far,cluster,distance,far_2",
        "1,a,p,0.5,false",
        ",b,,,",
        "3,c,q,1.5,true",
        "7,d,,,true",
    ]
