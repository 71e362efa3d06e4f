"""A pandas frame in each kind of container that has names."""

import dask.dataframe as dd
import polars as pl
import pyarrow as pa


def as_file(frame, folder):
    frame.to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


HOLDERS = {
    "pandas": lambda frame, _: frame,
    "polars": lambda frame, _: pl.from_pandas(frame),
    "lazy polars": lambda frame, _: pl.from_pandas(frame).lazy(),
    "arrow": lambda frame, _: pa.Table.from_pandas(frame),
    "dask": lambda frame, _: dd.from_pandas(frame, npartitions=3),
    "file": as_file,
}
