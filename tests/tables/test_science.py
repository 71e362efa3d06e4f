"""The files of statistics packages, cytometers and single-cell tools, and Arrow's."""

import datetime
import gzip
import json
import sys
from pathlib import Path

import anndata
import flowio
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import feather
from scipy import io, sparse

import samecluster
from samecluster import InputError, ReplicableKMeans
from samecluster.tables import ReadOptions, open_table, reader
from samecluster.tables.formats import json_records, statistics

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")

_random = np.random.default_rng(5)
# Eighths, which FCS's float32 holds too. A third of them are zero.
ROWS = _random.integers(1, 9, (300, 3)) / 8 + 6 * np.eye(3)[np.arange(300) % 3]
ROWS *= np.roll(np.eye(3), 1, 1)[np.arange(300) % 3] == 0
FRAME = pd.DataFrame(ROWS, columns=["A", "B", "C"])


def write_fcs(path, rows=ROWS, **metadata):
    with Path(path).open("wb") as file:
        flowio.create_fcs(file, rows.ravel().tolist(), list(FRAME), metadata_dict=metadata)


def write_stream(path):
    table = pa.table(FRAME)
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table, 70)


def load_sparse(path):
    with open_table(path) as table:
        return next(table.source().chunks()).rows.toarray().tolist()


def cells(matrix=ROWS, **parts):
    obs = pd.DataFrame(
        {"donor": pd.Categorical(np.arange(300) // 4).astype(str), "w": 1 + np.arange(300) % 2},
        [f"cell{i}" for i in range(300)],
    )
    obs["kind"] = pd.Categorical(np.array(["T", "B", "NK"])[np.arange(300) % 3])
    return anndata.AnnData(matrix.copy(), obs, pd.DataFrame(index=list(FRAME)), **parts)


WRITERS = {
    "a.sav": lambda path: pyreadstat.write_sav(FRAME, path, row_compress=True),
    "a.zsav": lambda path: pyreadstat.write_sav(FRAME, path, compress=True),
    "a.por": lambda path: pyreadstat.write_por(FRAME, path),
    "a.dta": lambda path: pyreadstat.write_dta(FRAME, path),
    "old.dta": lambda path: FRAME.to_stata(path, write_index=False, version=114),
    "a.xpt": lambda path: pyreadstat.write_xport(FRAME, path, file_format_version=5),
    "a.fcs": write_fcs,
    "dense.h5ad": lambda path: cells().write_h5ad(path),
    "csr.h5ad": lambda path: cells(sparse.csr_matrix(ROWS, dtype="f4")).write_h5ad(path),
    "csc.h5ad": lambda path: cells(sparse.csc_matrix(ROWS)).write_h5ad(path, compression="gzip"),
    "dense.mtx": lambda path: io.mmwrite(path, ROWS),
    "sparse.mtx": lambda path: io.mmwrite(path, sparse.coo_array(ROWS)),
    "a.feather": lambda path: feather.write_feather(FRAME, path, chunksize=70),
    "a.arrow": lambda path: pl.from_pandas(FRAME).write_ipc(path),
    "a.arrows": write_stream,
    "a.json": lambda path: FRAME.to_json(path, orient="records"),
}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model():
    return ReplicableKMeans(3).fit(FRAME)


@pytest.fixture(params=WRITERS)
def written(request, in_a_folder_of_its_own):
    WRITERS[request.param](request.param)
    return request.param


def test_each_format_gives_the_model_and_labels_of_its_csv(written, command):
    FRAME.to_csv("twin.csv", index=False)
    twin = ReplicableKMeans(3).fit("twin.csv")
    result = command("fit", written, "-k", 3, "--json", "-o", "model.json")
    assert json.loads(result.stdout)["fingerprint"] == twin.fingerprint_
    for output, read in ("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet):
        assert command("predict", "model.json", written, "-o", output).exit_code == 0
        assert read(output)["cluster"].tolist() == twin.labels_.tolist()


@pytest.mark.parametrize("name", ["a.sav", "a.fcs", "csr.h5ad", "sparse.mtx", "a.arrow", "a.json"])
def test_the_diagnostics_read_each_kind(name, model):
    WRITERS[name](name)
    assert samecluster.verify(model, name).verdict == samecluster.verify(model, FRAME).verdict
    assert samecluster.confirm(model.claim(), name, effort=0.05).verdict == "confirmed"
    assert [each.size for each in samecluster.profile(model, name).clusters] == [100] * 3


def test_the_content_tells_the_format_and_a_cut_file_is_refused(written, save):
    content = Path(written).read_bytes()
    name = "a.por.gz" if written == "a.por" else "compressed"
    with open_table(save(gzip.compress(content), name)) as table:
        assert table.n_rows == 300
    for length in (30, len(content) // 2 + 1):
        with pytest.raises(InputError, match=f"{written} is damaged"):
            open_table(save(content[:length], written))


@pytest.mark.parametrize(
    ("name", "library"), [("a.sav", "pyreadstat"), ("a.fcs", "flowio"), ("csr.h5ad", "anndata")]
)
def test_without_its_library_a_format_names_the_extra(name, library, monkeypatch):
    WRITERS[name](name)
    monkeypatch.setitem(sys.modules, library, None)
    for module in ("statistics", "fcs", "h5ad"):  # which other tests have imported
        monkeypatch.delitem(sys.modules, f"samecluster.tables.formats.{module}", raising=False)
    with pytest.raises(InputError, match=rf"needs {library}.*pip install '\.\[science\]'"):
        open_table(name)


@pytest.mark.parametrize("name", ["a.sav", "a.xpt", "a.fcs", "csc.h5ad", "sparse.mtx", "a.json"])
def test_a_file_past_the_limit_is_refused(name, monkeypatch):
    WRITERS[name](name)
    monkeypatch.setattr(reader, "MAX_DECODED_VALUES", 500)
    monkeypatch.setattr(json_records, "MAX_JSON_BYTES", 500)
    with pytest.raises(InputError, match="limit"):
        open_table(name)


@pytest.mark.parametrize("sizes", ["9000000000 3 1", "3 3 9000000000", "3 300000 1"])
def test_a_matrix_is_refused_by_the_size_that_it_declares(save, sizes):
    with pytest.raises(InputError, match="the limit"):
        open_table(save(f"%%MatrixMarket matrix coordinate real general\n{sizes}\n1 1 1\n"))


@pytest.mark.parametrize("value", ["1.25E", "1,5", "2\0", "2x\n"])
def test_a_matrix_with_a_broken_number(load, save, value):
    start = "\ufeff%%MatrixMarket matrix coordinate real general\r\n% note\r\n2 1 1\r\n2 1 "
    assert load_sparse(save(start + "1.25E1")) == [[0], [12.5]]
    with pytest.raises(InputError, match="other than 3 numbers"):
        load(save(start + value))


@pytest.mark.parametrize("options", [{}, {"encoding": "latin-1"}, {"format": "csv"}])
def test_a_binary_file_is_never_parsed_as_text(load, save, options):
    packed = np.random.default_rng(0).normal(size=3000).tobytes()
    with pytest.raises(InputError, match=r"not utf-8 text|has more cells"):
        load(save(b"1,2\n" * 2000 + packed), **options)


class TestStatisticsPackages:
    SURVEY = pd.DataFrame(
        {
            "age": [31.0, 99, 45, 52, 28, 60],
            "region": [1.0, 2, 2, 9, 1, 3],
            "day": [None] * 5 + [datetime.date(2024, 1, 2)],
        }
    )
    REGIONS = ("North", "South", "South", None, "North", "West")

    @pytest.fixture(autouse=True)
    def survey(self, in_a_folder_of_its_own, monkeypatch):
        monkeypatch.setattr(statistics, "_CELLS_AT_ONCE", 6)
        labels = {"age": {99: "Refused"}, "region": {1: "North", 2: "South", 3: "West", 9: "?"}}
        missing = {"age": [{"lo": 98, "hi": 99}], "region": [9]}
        pyreadstat.write_sav(
            self.SURVEY, "survey.sav", variable_value_labels=labels, missing_ranges=missing
        )

    def test_declared_missing_values_are_blanks(self, load):
        table = load("survey.sav", missing="drop")
        assert table.rows == [[31, 1], [45, 2], [28, 1], [60, 3]]
        assert "non-numeric column: 'day'" in table.notices
        frame = pd.DataFrame({"x": [1.5, "a", 2.5]})
        pyreadstat.write_dta(frame, "a.dta", missing_user_values={"x": ["a"]})
        assert load("a.dta", missing="drop").rows == [[1.5], [2.5]]

    def test_stata_labels(self):
        pd.DataFrame({"region": pd.Categorical(self.REGIONS)}).to_stata("a.dta", write_index=False)
        with open_table("a.dta", ReadOptions(missing="drop"), categorical="auto") as table:
            assert (table.category_texts, table.n_dropped) == ({0: {"North", "South", "West"}}, 1)

    @pytest.mark.parametrize("categorical", ["auto", ["region"], [-1]])
    def test_labels_are_categories_on_request(self, categorical):
        twin = pd.DataFrame({"age": self.SURVEY["age"].replace(99, np.nan), "region": self.REGIONS})
        model = ReplicableKMeans(2, categorical=categorical, missing="impute", scale="std")
        expected = model.fit(twin).fingerprint_, model.labels_.tolist()
        assert (model.fit("survey.sav").fingerprint_, model.labels_.tolist()) == expected

    def test_a_value_without_a_label_stands_for_itself(self):
        labels = {"region": {1: "North"}}
        pyreadstat.write_sav(self.SURVEY, "a.sav", variable_value_labels=labels)
        with open_table("a.sav", categorical=["region"]) as table:
            assert table.category_texts == {1: {"North", "2", "3", "9"}}

    def test_sas7bdat(self, load):
        """The file was made from these three rows by ReadStat's `readstat`: pyreadstat cannot."""
        table = load(Path(__file__).with_name("three_rows.sas7bdat.gz"), missing="drop")
        assert (table.columns, table.n_dropped) == (("x", "y"), 1)
        assert table.rows == [[1.5, 2], [0.1, 1e-9]]


def test_fcs_gives_channels_as_they_are_stored(load):
    write_fcs("a.fcs", p2g="2.0")
    table = load("a.fcs")
    assert (table.columns, table.rows) == (("A", "B", "C"), ROWS.tolist())
    assert "'B' are read as stored" in table.notices
    Path("a.fcs").write_bytes(Path("a.fcs").read_bytes().replace(b"1,2,3,4", b"3,4,1,2"))
    with pytest.raises(InputError, match="byte order"):
        load("a.fcs")


def test_fcs_2_with_whole_numbers_and_its_end_one_byte_late(load, save):
    channels = "".join(f"$P{i}N/FL{i}-H/$P{i}B/16/$P{i}R/1024/$P{i}E/4,0/" for i in (1, 2))
    text = f"/$BYTEORD/4,3,2,1/$DATATYPE/I/$MODE/L/$NEXTDATA/0/$PAR/2/$TOT/2/{channels}"
    start = 58 + len(text)
    offsets = "".join(f"{place:8}" for place in (58, start - 1, start, start + 8, 0, 0))
    events = np.array([[5, 1023], [300, 7]], ">u2")
    table = load(save(f"FCS2.0    {offsets}{text}".encode() + events.tobytes() + b"0"))
    assert (table.columns, table.rows) == (("FL1-H", "FL2-H"), events.tolist())


def test_arrow_with_text_lists_and_a_saved_index(load, command):
    frame = pl.DataFrame({"v": [[1.0, 2], [3, 4], [9, 9]], "n": ["a", "b", "a"]})
    frame.with_columns(c=pl.col("n").cast(pl.Categorical)).write_ipc("a.arrow")
    assert load("a.arrow", columns=("v",)).rows == [[1, 2], [3, 4], [9, 9]]
    command("fit", "a.arrow", "-k", 2, "--columns", "v,n,c", "--categorical", "n,c", "-o", "m.json")
    for output in ("out.csv", "out.parquet"):
        assert command("predict", "m.json", "a.arrow", "-o", output).exit_code == 0
    assert pd.read_csv("out.csv")["c"].tolist() == pl.read_parquet("out.parquet")["c"].to_list()
    feather.write_feather(FRAME.iloc[[5, 2, 9]], "a.feather")
    assert load("a.feather").columns == ("A", "B", "C")


class TestMatrices:
    def test_sparse_stays_sparse(self, command):
        wide = sparse.hstack([sparse.csr_array(ROWS), sparse.csr_array((300, 30_000))], "csr")
        io.mmwrite("wide.mtx", wide)
        anndata.AnnData(wide, cells().obs).write_h5ad("wide.h5ad")
        for name, weights in ("wide.mtx", None), ("wide.h5ad", "w"):
            with open_table(name, ReadOptions(weights=weights)) as table:
                chunks = list(table.source().chunks())
                assert table.is_sparse
            assert (sparse.vstack([chunk.rows for chunk in chunks]) != wide).nnz == 0
        expected = ReplicableKMeans(3).fit(wide)
        assert ReplicableKMeans(3).fit("wide.mtx").fingerprint_ == expected.fingerprint_
        expected.save("model.json")
        lines = command("predict", "model.json", "wide.mtx").stdout.splitlines()
        assert lines[:2] == ["row,cluster", f"1,{expected.labels_[0]}"]

    @pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
    def test_blanks_and_their_codes(self, form, command):
        rows = ROWS.copy()
        rows[280, 1], rows[7, 2] = np.nan, -99
        cells(form(rows)).write_h5ad("a.h5ad")
        with pytest.raises(InputError, match="row 281, column 'B': the value is missing"):
            open_table("a.h5ad")
        flags = "--missing", "drop", "--missing-values", "-99", "--weights", "w"
        result = command("fit", "a.h5ad", "-k", 3, *flags, "--json", "-o", "m.json")
        kept = np.delete(np.arange(300), [7, 280])
        twin = ReplicableKMeans(3, missing_values=[-99]).fit(ROWS[kept], None, 1 + kept % 2)
        assert json.loads(result.stdout)["fingerprint"] == twin.fingerprint_
        command("predict", "m.json", "a.h5ad", "--missing", "drop", "-o", "out.csv")
        labelled = pd.read_csv("out.csv")
        assert list(labelled) == ["obs_names", "donor", "w", "kind", "cluster"]
        assert labelled["cluster"].dropna().to_dict() == dict(zip(kept, twin.labels_, strict=True))

    def test_columns_of_obs_and_of_the_matrix_in_any_order(self):
        data = cells(sparse.csr_matrix(ROWS))
        frame = data.obs.assign(**data.to_df())[["C", "kind", "A", "w"]]
        settings = {"n_clusters": 3, "categorical": ["kind", "A"]}
        twin = ReplicableKMeans(**settings).fit(frame, sample_weight=ROWS[:, 1])
        options = ReadOptions(tuple(frame), weights="B")
        with open_table(data, options, categorical=["kind", "A"]) as table:
            assert ReplicableKMeans(**settings).fit(table).fingerprint_ == twin.fingerprint_

    def test_layers(self, load):
        data = cells(obsm={"X_pca": ROWS[:, :2] * 2}, layers={"counts": ROWS * 8})
        data.raw = cells(ROWS + 1)
        data.write_h5ad("a.h5ad")
        for source in (data, "a.h5ad"):
            assert "read X, not 'X_pca', 'counts', 'raw'" in load(source).notices
            assert load(source, layer="counts").rows == (ROWS * 8).tolist()
            assert load(source, layer="raw").rows == (ROWS + 1).tolist()
            assert load(source, layer="X_pca").columns == ("X_pca[0]", "X_pca[1]")
            with pytest.raises(InputError, match=r"no 'umap'.*'X', 'X_pca', 'counts', 'raw'"):
                load(source, layer="umap")
        with open_table(data, ReadOptions(layer="X_pca")) as table:
            model = ReplicableKMeans(3).fit(table)
        expected = model.predict(pd.DataFrame(data.obsm["X_pca"], columns=table.columns)).tolist()
        assert model.predict(data).tolist() == model.predict("a.h5ad").tolist() == expected

    @pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
    @pytest.mark.parametrize("backed", [None, "r"])
    def test_an_anndata_as_x(self, form, backed):
        cells(form(ROWS)).write_h5ad("a.h5ad")
        data = anndata.read_h5ad("a.h5ad", backed)
        frame = FRAME.assign(w=data.obs["w"].to_numpy(), donor=data.obs["donor"].to_numpy())
        twin = ReplicableKMeans(3).fit(frame, sample_weight="w", groups="donor")
        model = ReplicableKMeans(3).fit(data, sample_weight="w", groups="donor")
        assert (model.fingerprint_, model.rho_) == (twin.fingerprint_, twin.rho_)
        assert model.feature_names_in_.tolist() == ["A", "B", "C"]
        assert model.predict(data[100:, [2, 0, 1]]).tolist() == twin.labels_[100:].tolist()
        assert "kind" in str(samecluster.profile(model, data).to_dict())

    def test_what_is_no_sound_h5ad(self):
        with h5py.File("other.h5", "w") as file:
            file["values"] = ROWS
        with pytest.raises(InputError, match="HDF5 file, but not h5ad"):
            open_table("other.h5")
        WRITERS["csr.h5ad"]("a.h5ad")
        with h5py.File("a.h5ad", "r+") as file:
            file["X/indices"][5] = 1 << 30
        with pytest.raises(InputError, match="damaged"):
            open_table("a.h5ad")
