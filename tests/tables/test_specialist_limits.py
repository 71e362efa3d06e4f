"""What the libraries of specialist formats would misread, refuse or lose by themselves."""

import gzip
import shutil
import struct
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy import io, sparse

from samecluster import InputError, ReplicableKMeans
from samecluster.tables import ReadOptions, open_table, write_labelled

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")

FRAME = pd.DataFrame({"a": np.arange(30) % 3 * 10 + np.arange(30) / 32, "b": np.arange(30) % 4 / 2})
LABELLERS = {"t.sav": pyreadstat.write_sav, "t.dta": pyreadstat.write_dta}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dense_rows(path, **options):
    with open_table(path, ReadOptions(**options)) as table:
        rows = next(table.source().chunks()).rows
        return table.columns, (rows.toarray() if sparse.issparse(rows) else rows).tolist()


def labelled(path):
    with open_table(path) as table:
        write_labelled(table, lambda rows: np.zeros(rows.shape[0]), "out.csv", overwrite=True)
    return pd.read_csv("out.csv")


@pytest.mark.parametrize(("version", "n_records"), [(5, 1), (5, 2), (8, 1), (8, 3)])
def test_a_transport_file_that_is_cut_between_records(version, n_records, load, save):
    pyreadstat.write_xport(FRAME.assign(c=1.5), "a.xpt", file_format_version=version)
    assert len(load("a.xpt").rows) == 30
    with pytest.raises(InputError, match="ends before its last row"):
        load(save(Path("a.xpt").read_bytes()[: -80 * n_records], "cut.xpt"))


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_of_two_tables(version, load, save):
    pyreadstat.write_xport(FRAME, "a.xpt", file_format_version=version)
    content = Path("a.xpt").read_bytes()
    with pytest.raises(InputError, match="several tables"):
        load(save(content + content[240:], "both.xpt"))


@pytest.mark.parametrize(
    ("write", "dates", "numbers"),
    [
        (pyreadstat.write_dta, "%tm %tq %tw %th %-tdDD/NN/CCYY %tcHH", "%9.0g %8.2fc"),
        (pyreadstat.write_sav, "MOYR8 QYR8 WKYR10", "DOLLAR8.2 DOT8.2 E10.2"),
        (pyreadstat.write_xport, "MONYY7 YYQ6 WORDDATE18 JULIAN7 NLDATE20", "BEST12 DOLLAR8 YEN8"),
    ],
)
def test_a_date_in_any_format_is_left_out_unless_it_is_named(write, dates, numbers, load):
    formats = {f"d{i}": x for i, x in enumerate(dates.split())}
    kept = {f"n{i}": x for i, x in enumerate(numbers.split())}
    write(pd.DataFrame(700.0, [0], [*formats, *kept]), "t", variable_format=formats | kept)
    assert load("t").columns == tuple(kept)
    assert load("t", columns=("d0",)).rows == [[700]]


@pytest.mark.parametrize("name", LABELLERS)
@pytest.mark.parametrize("encoding", ["latin-1", "L1", "euc_jp", "windows_1252"])
def test_pythons_names_of_encodings(name, encoding, load):
    LABELLERS[name](FRAME, name)
    assert load(name, encoding=encoding).rows == FRAME.to_numpy().tolist()


@pytest.mark.parametrize("name", LABELLERS)
@pytest.mark.parametrize(
    ("labels", "blanks", "categories"),
    [
        ({1: "yes", 2: "no", 3: "refused"}, {"q": [3]}, {"yes", "no"}),
        ({1: "yes", 2: "other", 3: "other"}, None, {"yes", "other (2)", "other (3)"}),
        ({1: "yes", 2: "other", 3: "other"}, {"q": [3]}, {"yes", "other (2)"}),
        ({1: "EU", 2: "NA", 3: "null"}, None, {"EU", "NA (2)", "null (3)"}),
        ({1: "3", 2: "many"}, None, {"3", "many", "(3)"}),
    ],
)
def test_each_labelled_value_is_its_own_category_or_a_blank(name, labels, blanks, categories):
    LABELLERS[name](FRAME.assign(q=[1, 2, 3] * 10), name, variable_value_labels={"q": labels})
    model = ReplicableKMeans(1, epsilon=0, categorical=["q"], missing="skip", missing_values=blanks)
    shares = zip(model.fit(name).center_names_, model.cluster_means_[0], strict=True)
    found = {key[2:]: share for key, share in shares if key.startswith("q=") and share}
    assert found == pytest.approx(dict.fromkeys(categories, 1 / len(categories)))


def test_a_shared_label_that_a_model_knows_keeps_its_meaning():
    frame = pd.DataFrame({"q": ["yes", "other", "other"] * 10})
    model = ReplicableKMeans(2, categorical=["q"]).fit(frame)
    labels = {"q": {1: "yes", 2: "other", 3: "other"}}
    pyreadstat.write_sav(pd.DataFrame({"q": [1, 2, 3] * 10}), "t.sav", variable_value_labels=labels)
    assert model.transform("t.sav").tolist() == model.transform(frame).tolist()


@pytest.mark.parametrize(
    ("kind", "body", "rows"),
    [
        ("coordinate integer general", "2 2 2\n1 1 2.7\n2 2 4e2", [[2.7, 0], [0, 400]]),
        ("coordinate real general", "1 2 2\n1 1 +2.7\n1 2 -1e+2", [[2.7, -100]]),
        ("coordinate pattern symmetric", "2 2 1\n2 1", [[0, 1], [1, 0]]),
        ("array integer symmetric", "% note\n\n2 2\n+1\n2.5\n3", [[1, 2.5], [2.5, 3]]),
        ("array real skew-symmetric", "2 2\n4", [[0, -4], [4, 0]]),
        ("array real symmetric", "3 3\n1\n2\n3\n4", "one triangle"),
        ("coordinate real symmetric", "2 3 1\n1 1 1", "one triangle"),
        ("coordinate real symmetric", "2 2 2\n1 2 5\n2 1 5", "an entry twice"),
        ("coordinate real general", "2 2 1\n1 1.5 2", "other than 3 numbers"),
        ("coordinate pattern general", "2 2 1\n1 2 2.7", "other than 2 numbers"),
        ("array real general", "2 1\n1 2\n3 4", "other than 1 number"),
    ],
)
def test_matrix_market(kind, body, rows, save):
    path = save(f"%%MatrixMarket matrix {kind}\n{body}\n", "m.mtx")
    if isinstance(rows, list):
        assert dense_rows(path)[1] == rows
    else:
        with pytest.raises(InputError, match=rows):
            open_table(path)


@pytest.mark.parametrize(("features", "suffix"), [("genes", ""), ("features", ".gz")])
def test_a_10x_folder_gives_a_row_for_each_cell(features, suffix, save):
    io.mmwrite("m.mtx", sparse.coo_array([[1, 0], [0, 2], [5, 7]]))
    texts = {
        "matrix.mtx": Path("m.mtx").read_text(),
        "barcodes.tsv": "AAAC-1\nAAAG-1\n",
        f"{features}.tsv": "ENSG1\tCD3E\nENSG2\tTBCE\nENSG3\tTBCE\n",
    }
    for name, text in texts.items():
        save(gzip.compress(text.encode()) if suffix else text, f"run/s1_{name}{suffix}")
    save("cells\n2\n", "run/metrics_summary.csv")
    for path in "run", "run/s1_*", shutil.make_archive("run", "zip", "run"):
        assert dense_rows(path) == (("CD3E", "TBCE", "TBCE_2"), [[1, 0, 5], [0, 2, 7]])
    assert labelled("run")["barcode"].tolist() == ["AAAC-1", "AAAG-1"]
    save("AAAC-1\n", f"run/s1_barcodes.tsv{suffix}")
    with pytest.raises(InputError, match="3 features and 1 barcodes"):
        open_table("run")


def fcs(version, **keywords):
    events = struct.pack("<4f", 1, 2, 3, 4)
    own = {"BYTEORD": "1,2,3,4", "DATATYPE": "F", "PAR": 2, "BEGINDATA": 400, "ENDDATA": 415}
    own |= {"P1B": 32, "P2B": 32, "P1R": 9, "P2R": 9} | keywords
    text = "/" + "".join(f"${key}/{value}/" for key, value in own.items())
    offsets = "".join(f"{place:8}" for place in (58, 57 + len(text), 400, 415, 0, 0))
    Path("a.fcs").write_bytes(f"FCS{version}    {offsets}{text}".ljust(400).encode() + events)
    return "a.fcs"


def test_fcs_without_its_optional_keywords():
    assert dense_rows(fcs("2.0", MODE="L", P2N="SSC")) == (("P1", "SSC"), [[1, 2], [3, 4]])
    assert dense_rows(fcs("3.2", TOT=2, P2DATATYPE="F"))[1] == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"P2DATATYPE": "I"}, "several types"),
        ({"MODE": "U"}, "histograms"),
        ({"TOT": 3}, "declares 3"),
    ],
)
def test_fcs_that_flowio_would_misread(keywords, message):
    with pytest.raises(InputError, match=message):
        open_table(fcs("3.2", **keywords))


def test_fcs_markers_and_spillover(load):
    path = fcs("3.1", P1N="FL1", P2N="FL2", P2S="CD3", SPILLOVER="2,FL1,FL2,1,0.1,0,1")
    assert "spillover matrix (SPILLOVER) is not applied" in load(path).notices
    assert load(path).columns == ("FL1", "FL2")
    assert dense_rows(path, columns=("cd3", "FL1")) == (("CD3", "FL1"), [[2, 1], [4, 3]])
    assert load(fcs("3.1", P1N="FL1", P2N="FL2", P1S="CD3"), model=("CD3",)).rows == [[1], [3]]


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_the_folders_of_a_partitioned_table_are_columns(suffix, load):
    for folder in "site=a%2Fb/year=2023", "site=__HIVE_DEFAULT_PARTITION__/year=2024":
        Path("seed=1", folder).mkdir(parents=True)
        getattr(FRAME[:2], f"to_{suffix}")(f"seed=1/{folder}/0.{suffix}", index=False)
    for path in "seed=1", "seed=1/*/*/*":
        assert load(path).columns == ("a", "b")
        assert labelled(path).fillna("")[["site", "year"]].to_numpy().tolist() == (
            [["", 2024]] * 2 + [["a/b", 2023]] * 2
        )
    assert "seed" not in labelled("seed=1")
    assert load("seed=1", columns=("year",)).rows == [[2024]] * 2 + [[2023]] * 2
    with open_table("seed=1", categorical=["year"]) as table:
        assert table.category_texts == {2: {"2023", "2024"}}


def test_a_frame_in_obsm_matches_by_name(load):
    frame = FRAME.rename(index=str)
    first, second = (anndata.AnnData(frame, obsm={"pc": frame[[*x]]}) for x in ("ab", "ba"))
    second.write_h5ad("ba.h5ad")
    with open_table(first, ReadOptions(layer="pc")) as table:
        model = ReplicableKMeans(3).fit(table)
    assert model.center_names_ == ("pc[a]", "pc[b]")
    for X in second, "ba.h5ad":
        assert model.predict(X).tolist() == model.labels_.tolist()
    assert load("ba.h5ad", model=("pc[0]", "pc[1]")).rows == frame[[*"ba"]].to_numpy().tolist()
