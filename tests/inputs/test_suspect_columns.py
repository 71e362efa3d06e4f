"""Ids are left out of a fit, dates are named, and labels that are numbers still match by name."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from samecluster import DataWarning, InputError, ReplicableKMeans, verify
from samecluster.tables import ReadOptions, open_table

_random = np.random.default_rng(0)
ROWS = pd.DataFrame(
    np.resize([[10, 50], [20, 50], [10, 65]], (90, 2)) + _random.normal(size=(90, 2)),
    columns=["a", "b"],
)
DAYS = pd.date_range("2024-01-31", periods=90, freq="3D")


def saved(frame, path):
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_parquet(path)
    return path


HOLDERS = {
    "pandas": lambda frame, _: frame,
    "polars": lambda frame, _: pl.from_pandas(frame).lazy(),
    "dask": lambda frame, _: dd.from_pandas(frame, 2),
    "csv": lambda frame, folder: saved(frame, folder / "rows.csv"),
    "parquet": lambda frame, folder: saved(frame, folder / "rows.parquet"),
}


def fit(X, **settings):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = ReplicableKMeans(3, **{"scale": "std", "rho": 1} | settings).fit(X)
    return model, " ".join(str(each.message) for each in caught if each.category is DataWarning)


@pytest.fixture(scope="module")
def plain():
    return fit(ROWS)[0]


@pytest.mark.parametrize("holder", HOLDERS)
def test_an_id_is_left_out_whatever_holds_it(holder, plain, tmp_path):
    X = HOLDERS[holder](ROWS.assign(patient_id=range(90))[["patient_id", "a", "b"]], tmp_path)
    model, said = fit(X)
    assert (model.fingerprint_, "Left out 'patient_id'" in said) == (plain.fingerprint_, True)
    assert np.asarray(model.predict(X)).tolist() == plain.labels_.tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", [f"P{i}" for i in range(90)]),
        ("userID", np.arange(90) // 3),
        ("ID#", [np.nan, *range(89)]),
        ("Unnamed: 0", range(90)),
    ],
)
def test_other_ids(name, values, plain):
    frame = ROWS.assign(**{name: values})
    model = fit(frame)[0]
    assert (model.fingerprint_, model.n_features_in_) == (plain.fingerprint_, 3)
    assert verify(model, frame).verdict == verify(plain, ROWS).verdict


@pytest.mark.parametrize("holder", ["pandas", "csv"])
@pytest.mark.parametrize(
    ("name", "values"),
    [("humid", np.arange(90) % 7), ("pipe ID", np.arange(90) % 7 / 4), ("has_id", [0, 1] * 45)],
)
def test_a_measurement_with_a_like_name_stays(holder, name, values, tmp_path):
    model, said = fit(HOLDERS[holder](ROWS.assign(**{name: values}), tmp_path))
    assert (model.center_names_, said) == (("a", "b", name), "")


def test_a_frame_keeps_its_booleans():
    assert fit(ROWS.assign(has_id=[True, False] * 45))[0].center_names_ == ("a", "b", "has_id")


@pytest.mark.parametrize("holder", ["pandas", "csv"])
@pytest.mark.parametrize(
    ("settings", "is_named"),
    [
        ({"transforms": {"id": "sqrt"}}, False),
        ({"transforms": {2: "sqrt"}}, True),
        ({"scale": [9, 1, 2]}, True),
    ],
)
def test_settings_that_name_an_id_or_count_columns_keep_it(holder, settings, is_named, tmp_path):
    frame = ROWS.assign(id=range(90))[["id", "a", "b"]]
    model, said = fit(HOLDERS[holder](frame, tmp_path), **settings)
    by_place = settings if is_named else {"transforms": {0: "sqrt"}}
    assert model.fingerprint_ == fit(frame.to_numpy(), **by_place)[0].fingerprint_
    assert ("'id' may hold an id" in said) == is_named


@pytest.mark.parametrize("holder", ["pandas", "csv"])
@pytest.mark.parametrize("settings", [{"protocol": 1}, {"method": "direct"}, {"method": "steady"}])
def test_a_released_protocol_keeps_an_id_and_warns(holder, settings, tmp_path):
    frame = ROWS.assign(id=range(90))
    model, said = fit(HOLDERS[holder](frame, tmp_path), **settings)
    assert model.fingerprint_ == fit(frame.to_numpy(), **settings)[0].fingerprint_
    assert "'id' may hold an id" in said


def test_chosen_columns_are_taken_at_the_users_word(tmp_path):
    path = saved(ROWS.assign(id=range(90), date=DAYS.day), tmp_path / "rows.csv")
    with open_table(path, ReadOptions(columns=("id", "date"))) as table:
        model, said = fit(table)
    assert (model.center_names_, said) == (("id", "date"), "")


@pytest.mark.parametrize("holder", HOLDERS)
def test_numbers_that_may_be_no_measurements_are_named(holder, tmp_path):
    frame = ROWS.assign(
        joined=DAYS.strftime("%Y%m%d").astype(int),
        month=DAYS.strftime("%Y%m").astype(int),
        seen=DAYS.astype("datetime64[ms]").astype(int),
        serial=45_000 + 3 * np.arange(90),
        order_date=np.arange(90) % 9,
        subject=np.arange(90)[::-1] + 100,
        Progress=np.arange(90) % 5,
        income=_random.integers(20_000, 250_000, 90),
        year=2000 + np.arange(90) % 20,
    )
    said = fit(HOLDERS[holder](frame, tmp_path))[1]
    assert "Column 'joined', 'month', 'seen', 'serial', 'order_date' may hold a date" in said
    assert "Column 'subject' may hold an id" in said
    assert "Column 'Progress' may hold bookkeeping" in said


@pytest.mark.parametrize("fitted_as", [int, str])
def test_years_match_as_numbers_and_as_text(fitted_as, tmp_path):
    frame = ROWS.set_axis([2023, 2024], axis=1)
    model = fit(frame.rename(columns=fitted_as))[0]
    swapped = frame.iloc[:, ::-1]
    named = swapped.rename(columns=str)
    for X in swapped, named, pl.from_pandas(named), saved(named, tmp_path / "rows.parquet"):
        assert model.predict(X).tolist() == model.labels_.tolist()
    assert model.predict(pd.DataFrame(frame.to_numpy())).tolist() == model.labels_.tolist()
    with pytest.raises(InputError, match="Missing columns: '2023'"):
        model.predict(frame.set_axis([2024, 2025], axis=1))
