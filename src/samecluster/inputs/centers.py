"""Anyone's centres: an array, a frame, the path of a table, or a fitted clusterer."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.exact.sparse import dense
from samecluster.inputs.opening import open_rows

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".npy")


def is_model_path(value: Any) -> bool:
    """Whether `value` is a path, and not that of a table."""
    is_path = isinstance(value, str | os.PathLike)
    return is_path and Path(value).suffix.lower() not in _TABLE_SUFFIXES


def read_centers(given: Any) -> tuple[Floats, tuple[str, ...] | None]:
    """The centres, and the names of their columns if they have any."""
    if hasattr(given, "fit") and not hasattr(given, "cluster_centers_"):
        raise InputError(
            f"This {type(given).__name__} has no cluster_centers_. Give a fitted k-means, or a "
            "table of centres. For a pipeline, give its last step, with the data as that sees it."
        )
    with open_rows(getattr(given, "cluster_centers_", given)) as rows:
        centers = np.array(rows.map(dense), np.float64)
    if not np.isfinite(centers).all():
        raise InputError("A centre holds NaN or an infinity.")
    names = getattr(given, "feature_names_in_", rows.columns)
    return centers, None if names is None else tuple(names)
