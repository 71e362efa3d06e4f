"""Seeded Arrow tables with a category of each type, and the containers that can hold them."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

N_VALUES = 5
YEAR_2024 = 1_704_067_200


def whole(rng, low, high):
    return [low + n for n in rng.choice(high - low, N_VALUES, replace=False).tolist()]


def floats(rng, dtype, reach):
    """Of every size, so that programs write some with an exponent."""
    powers = [-reach, -1, 0, reach, 1]
    values = [float(f"{m}e{p}") for m, p in zip(whole(rng, -99, 99), powers, strict=True)]
    return pa.array(np.array([*values[:4], -0.0]).astype(dtype))


def decimals(rng, precision, scale, low=-50):
    units = [Decimal(10 * n).scaleb(-scale) for n in whole(rng, low, low + 99)]
    return pa.array(units, pa.decimal128(precision, scale))


def moments(rng, unit, zone=None):
    """One is a midnight, one a whole second, and the others use some or all of the unit."""
    ticks = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[unit]
    days = np.array(whole(rng, 0, 366)) * 86_400 + YEAR_2024
    within = [0, 34_200 * ticks, 60 * ticks + ticks // 10, *rng.integers(86_400 * ticks, size=2)]
    return pa.array(days * ticks + within, pa.timestamp(unit, zone))


KINDS = {
    "text": lambda rng: pa.array(["Köln", "a, b", "007", "1e3", f"{rng.integers(9)}.50"]),
    "versions": lambda rng: pa.array(["1.1", "1.10", "1.100", "2", f"2.{rng.integers(1, 9)}0"]),
    "int8": lambda rng: pa.array(whole(rng, -100, 100), pa.int8()),
    "int64": lambda rng: pa.array([10**6, 10**14, *whole(rng, 2**62, 2**62 + 9)[:3]]),
    "uint64": lambda rng: pa.array([2**64 - n for n in whole(rng, 1, 9)], pa.uint64()),
    "float16": lambda rng: floats(rng, np.float16, 2),
    "float32": lambda rng: floats(rng, np.float32, 12),
    "float64": lambda rng: floats(rng, np.float64, 16),
    "decimal": lambda rng: decimals(rng, 4, 2),
    "decimal below 1": lambda rng: decimals(rng, 3, 3),
    "tiny decimal": lambda rng: decimals(rng, 20, 10),
    "long decimal": lambda rng: decimals(rng, 30, 2, 10**22),
    "boolean": lambda rng: pa.array([True, False]),
    "date": lambda rng: pa.array([dt.date.fromordinal(n) for n in whole(rng, 730_000, 740_000)]),
    "time": lambda rng: moments(rng, "ms").cast(pa.time64("us")),
    "seconds": lambda rng: moments(rng, "s"),
    "milliseconds": lambda rng: moments(rng, "ms"),
    "nanoseconds": lambda rng: moments(rng, "ns"),
    "utc": lambda rng: moments(rng, "us", "UTC"),
    "berlin": lambda rng: moments(rng, "ms", "Europe/Berlin"),
    "kolkata": lambda rng: moments(rng, "s", "Asia/Kolkata"),
}


def typed_table(kind, seed, n=120):
    """The category, with some blanks, decides the clusters: a misread one changes labels."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    values = KINDS[kind](rng)
    places = pa.array(rng.integers(len(values), size=n), mask=rng.random(n) < 0.1)
    return pa.table({"x": rng.integers(100, size=n) / 1000, "kind": values.take(places)})


def as_pandas(table):
    return table.to_pandas(integer_object_nulls=True)


def written(write, suffix):
    def hold(table, folder):
        write(table, folder / f"rows.{suffix}")
        return folder / f"rows.{suffix}"

    return hold


CONTAINERS = {
    "arrow": lambda table, _: table,
    "pandas": lambda table, _: as_pandas(table),
    "pandas on arrow": lambda table, _: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda table, _: pl.from_arrow(table),
    "parquet": written(pyarrow.parquet.write_table, "parquet"),
    "csv of pandas": written(lambda t, path: as_pandas(t).to_csv(path, index=False), "csv"),
    "csv of polars": written(lambda t, path: pl.from_arrow(t).write_csv(path), "csv"),
    "csv of arrow": written(pyarrow.csv.write_csv, "csv"),
}
