"""A model reads later files as its own were read, where that cannot go wrong in silence."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

from samecluster import InputError, audit, load, refresh, verify
from samecluster.tables import ReadOptions, open_table

pytestmark = pytest.mark.filterwarnings("ignore::samecluster.DataWarning")

_noise = np.random.default_rng(0).normal(size=(90, 2))
ROWS = pd.DataFrame(np.resize([[10, 50], [20, 50], [10, 65]], (90, 2)) + _noise, columns=[*"ab"])


@pytest.fixture
def fitted(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def fitted(line):
        assert command("fit", *line.split(), "-k", 3, "-o", "model.json").exit_code == 0
        return load("model.json")

    return fitted


@pytest.fixture
def labels(command):
    return lambda *given: json.loads(command("predict", "model.json", *given, "--json").stdout)[
        "labels"
    ]


def test_a_layer(fitted, labels):
    data = anndata.AnnData(ROWS.rename(index=str), layers={"scaled": ROWS.to_numpy() / 10})
    data.write_h5ad("x.h5ad")
    model = fitted("x.h5ad --layer scaled")
    expected = model.predict(ROWS / 10).tolist()
    assert labels("x.h5ad") == model.predict(data).tolist() == expected
    assert labels("x.h5ad", "--layer", "X") == model.predict(ROWS).tolist() != expected
    (ROWS / 10).to_csv("scaled.csv", index=False)
    assert labels("scaled.csv") == expected
    assert refresh(model, data, force=True).model.predict("x.h5ad").tolist() == expected
    with pytest.raises(InputError, match="has no 'scaled'"):
        model.predict(anndata.AnnData(ROWS.rename(index=str)))
    with open_table(data) as table, pytest.raises(InputError, match="layer='scaled'"):
        model.predict(table)


def test_dropping_blanks_and_stripping_flags(fitted, labels, command):
    Path("rows.csv").write_text(ROWS.to_csv(index=False) + "10 p,50\n20,NA\n")
    model = fitted("rows.csv --missing drop --strip-flags")
    assert labels("rows.csv") == [*model.predict(ROWS).tolist(), model.predict([[10, 50]])[0], None]
    assert verify(model, "rows.csv").n_rows == audit("rows.csv", model, n_trials=1).n_rows == 91
    renewed = refresh(model, "rows.csv", force=True).model
    assert renewed.fitted_model_.reading == {"missing": "drop", "strip_flags": True}
    strict = command("predict", "model.json", "rows.csv", "--missing", "error")
    assert "row 93, column 'b': the value is missing" in strict.stderr


@pytest.mark.parametrize("name", ["predict", "predict_names", "is_far", "certainty", "transform"])
def test_an_array_of_answers_never_skips_a_row_unasked(fitted, name):
    ROWS.assign(b=ROWS["b"].mask(ROWS.index == 4)).to_csv("rows.csv", index=False)
    model = fitted("rows.csv --missing drop").set_cluster_names([*"xyz"])
    answer, complete = getattr(model, name), ROWS.drop(index=4)
    with pytest.raises(InputError, match="row 6, column 'b': the value is missing"):
        answer("rows.csv")
    with open_table("rows.csv", ReadOptions(missing="drop")) as table:
        assert np.array_equal(answer(table), answer(complete))
    assert model.score("rows.csv") == model.score(complete)


def test_a_sheet_if_the_workbook_has_it(fitted, labels):
    with pd.ExcelWriter("both.xlsx") as book:
        ROWS[:9].to_excel(book, sheet_name="Summary", index=False)
        ROWS.to_excel(book, sheet_name="Rows", index=False)
    ROWS[:5].to_excel("other.xlsx", sheet_name="March", index=False)
    fitted("both.xlsx --sheet rows")
    assert (len(labels("both.xlsx")), len(labels("other.xlsx"))) == (90, 5)


def test_what_could_misread_another_file_is_forgotten(fitted, labels):
    Path("old.csv").write_text("Title\n" + ROWS.to_csv(index=False, sep=";", decimal=","))
    model = fitted("old.csv --encoding cp1252 --decimal , --skip-rows 1 --skip-footer 1")
    ROWS.to_csv("new.csv", index=False)
    assert labels("new.csv") == model.predict(ROWS).tolist()
