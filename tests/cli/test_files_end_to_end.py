"""From files to fingerprints and labels, through the commands and the estimators."""

import gzip
import io
import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from PIL import Image

from samecluster import DataWarning, InputError, ReplicableKMeans
from samecluster.cli import app

NAMES = ["price", "größe", "age"]
_random = np.random.default_rng(3)
ROWS = np.round(
    _random.normal([2000, 0, 40], [300, 200, 90], (300, 3)) + 900 * np.eye(3)[np.arange(300) % 3], 2
)
FRAME = pd.DataFrame(ROWS, columns=NAMES)


def run(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def fit(*arguments, stdin=None):
    return json.loads(run("fit", "--json", *arguments, stdin=stdin).stdout)


def text(cell=repr, delimiter=",", header=NAMES, end="\n"):
    lines = [header] if header else []
    lines += [[cell(value) for value in row] for row in ROWS.tolist()]
    return "".join(delimiter.join(line) + end for line in lines)


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook():
    """The least that makes an xlsx file."""
    head = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in NAMES)
    body = ["".join(f"<c><v>{value}</v></c>" for value in row) for row in ROWS.tolist()]
    sheet = "".join(f"<row>{cells}</row>" for cells in [head, *body])
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r1" Type="{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": link.format(f"{kinds}/officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{kinds}"><sheets>'
            '<sheet name="Data" sheetId="1" r:id="r1"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": link.format(f"{kinds}/worksheet", "worksheets/1.xml"),
            "xl/worksheets/1.xml": f"<worksheet><sheetData>{sheet}</sheetData></worksheet>",
        }
    )


def npy():
    buffer = io.BytesIO()
    np.save(buffer, ROWS)
    return buffer.getvalue()


def save(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.fixture(scope="module")
def model():
    return ReplicableKMeans(3).fit(FRAME)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    save("clean.csv", text())
    model.save("model.json")


FORMS = {
    "plain.csv": text,
    "semicolons.csv": lambda: text(delimiter=";"),
    "tabs.tsv": lambda: text(delimiter="\t"),
    "decimal commas.csv": lambda: text(lambda v: repr(v).replace(".", ","), ";"),
    "thousands.csv": lambda: text(lambda v: f'"{v:,.2f}"'),
    "excel in germany.csv": lambda: text(european, ";", end="\r\n").encode("utf-8-sig"),
    "bom.csv": lambda: text().encode("utf-8-sig"),
    "utf-16.txt": lambda: text(delimiter="\t", end="\r\n").encode("utf-16"),
    "titles.csv": lambda: "Sales report\nExported 2024-05-01,,\n\n" + text(),
    "blank rows.csv": lambda: text(end="\n\n") + ",,\n",
    "empty columns.csv": lambda: text(end=",,\n"),
    "padded.csv": lambda: text(lambda v: f"  {v} ", header=[f" {name}  " for name in NAMES]),
    "quoted.csv": lambda: text(lambda v: f'"{v}"'),
    "headerless.csv": lambda: text(header=None),
    "pandas index.csv": FRAME.to_csv,
    "text and dates.csv": lambda: FRAME.assign(who="x, y", when="2024-05-01").to_csv(index=False),
    "shuffled.csv": lambda: FRAME.sample(frac=1, random_state=0).to_csv(),
    "gzipped.csv.gz": lambda: gzip.compress(text().encode()),
    "zipped.zip": lambda: zipped({"data.tsv": text(delimiter="\t")}),
    "table.parquet": lambda: FRAME.sample(frac=1, random_state=0).to_parquet(row_group_size=70),
    "named index.parquet": lambda: FRAME.set_index(pd.Index(ROWS[:, 0], name="key")).to_parquet(),
    "array.npy": npy,
    "book.xlsx": workbook,
    "lines.jsonl": lambda: "\n".join(map(json.dumps, FRAME.to_dict("records"))),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_in_memory_model(model, name):
    result = fit(save(name, FORMS[name]()), "-k", 3)
    assert result["fingerprint"] == model.fingerprint_
    # Rounding would hide a slightly misread cell from the fingerprint, but not from the means.
    assert result["cluster_means"] == model.cluster_means_.tolist()
    assert result["n_rows"] == len(ROWS)
    assert result["columns"] == NAMES or name in ("headerless.csv", "array.npy")


@pytest.mark.parametrize("name", ["plain.csv", "gzipped.csv.gz", "table.parquet"])
def test_standard_input(model, name):
    assert fit("-", "-k", 3, stdin=FORMS[name]())["fingerprint"] == model.fingerprint_


@pytest.mark.parametrize("paths", [["in"], ["in/*"], ["in/2.parquet", "in/1.csv"]])
def test_several_files_make_one_table(model, paths):
    save("in/1.csv", FRAME[:100].to_csv(index=False))
    save("in/2.parquet", FRAME[100:][NAMES[::-1]].to_parquet())
    assert fit(*paths, "-k", 3, "--columns", ",".join(NAMES))["fingerprint"] == model.fingerprint_


def test_an_image_is_its_pixels():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    Image.fromarray(pixels).save("photo.png")
    expected = ReplicableKMeans(3).fit(pixels.reshape(-1, 3))
    assert fit("photo.png", "-k", 3, "-o", "palette.json")["fingerprint"] == expected.fingerprint_
    labels = json.loads(run("predict", "palette.json", "photo.png", "--json").stdout)["labels"]
    assert labels == expected.labels_.tolist()


def test_decimals_that_start_after_100_000_whole_numbers():
    values = np.r_[np.arange(100_000) % 7, np.full(500, 50.25)]
    save("late.csv", "x\n" + "\n".join(f"{value:g}" for value in values))
    expected = ReplicableKMeans(2).fit(values[:, None])
    assert fit("late.csv", "-k", 2)["cluster_means"] == expected.cluster_means_.tolist()


def test_like_matches_columns_by_name_or_else_by_position():
    other = FRAME.assign(extra=1.5)[["age", "extra", "größe", "price"]]
    save("other.csv", other.rename(columns={"age": " AGE "}).to_csv(index=False))
    for path in "other.csv", save("bare.csv", text(header=None)):
        result = fit(path, "--like", "model.json")
        assert result["matches_like"] is True
        assert result["columns"] == NAMES


def test_weights_are_copies():
    counts = np.arange(len(ROWS)) % 4
    save("counted.csv", FRAME.assign(n=counts).to_csv(index=False))
    expected = ReplicableKMeans(3).fit(ROWS.repeat(counts, axis=0)).fingerprint_
    assert fit("counted.csv", "-k", 3, "--weights", "n")["fingerprint"] == expected
    assert ReplicableKMeans(3).fit("counted.csv", sample_weight="n").fingerprint_ == expected


def test_missing_values_are_dropped_counted_and_left_unlabelled(model):
    head, *lines = text().splitlines()
    save("gaps.csv", "\n".join([head, "1.5,NA,2", *lines, "3,#DIV/0!,"]))
    result = fit("gaps.csv", "-k", 3, "--missing", "drop")
    assert (result["fingerprint"], result["n_dropped"]) == (model.fingerprint_, 2)
    written = run("predict", "model.json", "gaps.csv", "--missing", "drop").stdout.splitlines()
    labelled = [f"{line},{label}" for line, label in zip(lines, model.labels_, strict=True)]
    assert written == [f"{head},cluster", "1.5,NA,2,", *labelled, "3,#DIV/0!,,"]


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
def test_predict_keeps_the_rows_and_their_other_columns(model, source, output):
    table = FRAME.assign(zip="00501", note='say "hi",\nthen go')[["note", *NAMES[::-1], "zip"]]
    save(source, table.to_csv(index=False) if source == "in.csv" else table.to_parquet())
    result = run("predict", "model.json", source, "-o", output)
    if output == "out.csv":
        written = pd.read_csv(output, dtype={"zip": str})
    else:
        written = pd.read_parquet(output)
    assert written.to_dict("list") == table.assign(cluster=model.labels_).to_dict("list")
    assert ("as float64" in result.stderr) == ((source, output) == ("in.csv", "out.parquet"))


def test_fitting_labelled_output_warns_of_its_cluster_column():
    run("predict", "model.json", "clean.csv", "-o", "labelled.csv")
    assert "'cluster' may hold bookkeeping" in run("fit", "labelled.csv", "-k", 3).stderr
    assert fit("labelled.csv", "--like", "model.json")["matches_like"] is True


@pytest.mark.parametrize("place", [1, 150, 301])
def test_predict_writes_back_a_row_of_bare_delimiters(place):
    lines = text().splitlines(keepends=True)
    save("hole.csv", "".join([*lines[:place], ",,\n", *lines[place:]]))
    result = run("predict", "model.json", "hole.csv")
    clean = run("predict", "model.json", "clean.csv").stdout.splitlines()
    assert result.stdout.splitlines() == [*clean[:place], ",,,", *clean[place:]]
    assert "skipped 1 blank row" in result.stderr


@pytest.mark.parametrize(
    ("command", "content", "message"),
    [
        ("fit absent.csv -k 3", "", "absent.csv"),
        ("fit bad.csv -k 3", "", "bad.csv is empty"),
        ("fit bad.csv -k 3", "a,b\n", "no data rows"),
        ("fit bad.csv -k 3", "a,b\nx,y\nz,w\n", "no numeric column"),
        ("fit bad.csv -k 3", text() + "1,oops,3\n", "bad.csv, row 302, column 'größe'"),
        ("fit bad.csv -k 3", text() + "1,,3\n", "--missing drop"),
        ("fit bad.csv -k 2", "a;b\n1,234;5\n2,345;9\n3,456;7\n", "--decimal"),
        ("fit bad.csv -k 3", FRAME.to_parquet()[:-99], "damaged"),
        ("fit clean.csv -k 301", "", "more than the number of rows"),
        ("fit clean.csv -k 3 --columns cost", "", "no column 'cost'"),
        ("fit clean.csv -k 3 --weights größe", "", "cannot be negative"),
        ("fit clean.csv -k 3 -o clean.csv", "", "also an input"),
        ("fit bad.csv --like model.json", "price,age\n1,2\n", "no column 'größe'"),
        ("predict model.json bad.csv", "1.5,2\n3,4.5\n", "the model has 3"),
        ("predict model.json clean.csv -o clean.csv", "", "also an input"),
        ("predict model.json clean.csv -o model.json", "", "also an input"),
        ("predict model.json clean.csv -o out.xlsx", "", "Use .csv"),
        ("predict clean.csv model.json", "", "clean.csv"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_gives_a_message_and_changes_no_file(command, content, message):
    save("bad.csv", content)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*command.split(), status=2)
    assert message in result.stderr.partition("Error: ")[2]
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_estimators_take_paths(model):
    save("other.parquet", FRAME[NAMES[::-1]].to_parquet())
    save("noted.csv", FRAME.assign(note="x").to_csv(index=False))
    with pytest.warns(DataWarning, match="'note'"):
        fitted = ReplicableKMeans(3).fit(Path("noted.csv"))
    assert fitted.fingerprint_ == model.fingerprint_
    assert list(fitted.feature_names_in_) == NAMES
    np.testing.assert_array_equal(fitted.labels_, model.labels_)
    both = model.predict(["other.parquet", "clean.csv"])
    np.testing.assert_array_equal(both, np.tile(model.labels_, 2))
    np.testing.assert_array_equal(model.transform("other.parquet"), model.transform(FRAME))
    assert model.score("other.parquet") == pytest.approx(model.score(FRAME))
    with pytest.raises(InputError, match=r"absent\.csv"):
        model.predict("absent.csv")


def test_the_memory_of_an_estimator_does_not_grow_with_its_file():
    def peak_bytes(n_rows):
        values = np.random.default_rng(0).normal(size=n_rows)
        pq.write_table(pa.table({"x": values}), "data.parquet", row_group_size=n_rows)
        tracemalloc.start()  # it sees NumPy's memory; benchmarks/large.py measures all of it
        try:
            fitted = ReplicableKMeans(2, n_jobs=1).fit("data.parquet")
            assert len(fitted.labels_) == len(fitted.predict("data.parquet")) == n_rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(1000)  # compiles and imports
    assert peak_bytes(2_000_000) < peak_bytes(200_000) + 2_000_000  # labels alone would add 7 MB
