"""The model file. It is written in the newest format, and read in any."""

import math
import os
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np

from samecluster.model.formats.envelope import FileKind
from samecluster.model.formats.reading import COLUMN_FIELDS, read
from samecluster.model.record import Record
from samecluster.model.replicable import ARRAY_FIELDS
from samecluster.model.sample import FittedModel

MODEL_FILE = FileKind("model", 4, read, ("model", "settings"))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return "inf" if isinstance(value, float) and math.isinf(value) else value  # JSON has none


def _record_fields(record: Record) -> dict[str, Any]:
    columns = record.columns
    return {
        "independent_rows": record.n_rows,
        "far_distances": record.far_distances.tolist(),
        "explained": record.explained.share,
        "shuffled_explained": record.explained.shuffled,
        "explained_error": record.explained.error,
        **{name: getattr(columns, name).tolist() for name in COLUMN_FIELDS},
        "category_shares": {str(c): each.tolist() for c, each in columns.category_shares.items()},
    }


def _fields(part: Any, names: Iterable[str]) -> dict[str, Any]:
    return {name: _plain(getattr(part, name)) for name in names}


def write_model(fitted: FittedModel, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    model, sample = fitted.model, fitted.sample
    as_they_are = (
        "columns", "weights_column", "groups_column", "ancestors", "found_at", "retired",
        "by_value", "offered", "rho_limit",
    )  # fmt: skip
    body = {
        **_fields(model, ("fingerprint", "centers_fingerprint", "n_columns")),
        **_fields(fitted, as_they_are),
        "cluster_names": fitted.names,
        "categories": {str(c): list(names.values()) for c, names in fitted.categories.items()},
        "model": {"settings": model.settings.covered, **_fields(model, ARRAY_FIELDS)},
        "sample": _fields(sample, (part.name for part in fields(sample))),
        "record": fitted.record and _record_fields(fitted.record),
    }
    MODEL_FILE.write(body, path, overwrite)


def read_model(path: str | os.PathLike[str]) -> FittedModel:
    """Read a model file, or raise `ModelFileError` saying what is wrong with it."""
    return MODEL_FILE.read(path)
