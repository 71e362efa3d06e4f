"""The model file. It is written in the newest format, and read in any."""

import math
import os
import warnings
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np

from samecluster import limits
from samecluster.errors import DataWarning
from samecluster.model.categories import BLANK
from samecluster.model.formats.envelope import FileKind
from samecluster.model.formats.reading import COLUMN_FIELDS, SHARED_WITH_TWIN, read
from samecluster.model.replicable import ARRAY_FIELDS
from samecluster.model.sample import FittedModel, Record, Twin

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
        "widths": _plain(record.widths),
        "explained": record.explained.share,
        "shuffled_explained": record.explained.shuffled,
        "explained_error": record.explained.error,
        **{name: getattr(columns, name).tolist() for name in COLUMN_FIELDS},
        "category_shares": {str(c): each.tolist() for c, each in columns.category_shares.items()},
    }


def _fields(part: Any, names: Iterable[str]) -> dict[str, Any]:
    return {name: _plain(getattr(part, name)) for name in names}


def _twin_fields(twin: Twin) -> dict[str, Any]:
    arrays = [name for name in ARRAY_FIELDS if name not in SHARED_WITH_TWIN]
    own = _fields(twin, ("rounding_cost", "rho", "trace", "shares"))
    return _fields(twin.model, ("fingerprint", *arrays)) | own


def _warn_of_single_rows(fitted: FittedModel) -> None:
    """An earlier protocol cannot hide them, since its bits are fixed."""
    model, sample = fitted.model, fitted.sample
    if model.settings.terms.hides_rows or sample.effective_rows < limits.LEAST_ROWS_TO_HIDE:
        return
    rows = sample.shares * sample.effective_rows
    is_named = ~model.layout.is_numeric & (model.layout.outputs[:, 1] < BLANK)
    for what, counts in ("cluster", rows), ("category", rows @ sample.cluster_means[:, is_named]):
        if ((counts > 0) & (counts < 1.5)).any():
            warnings.warn(
                f"The file holds a {what} of one row, whose values anyone with the file can read. "
                "The default method and protocol would hide it.",
                DataWarning,
                stacklevel=4,
            )


def write_model(fitted: FittedModel, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    model, sample = fitted.model, fitted.sample
    as_they_are = (
        "columns", "weights_column", "groups_column", "ancestors", "found_at", "retired",
        "by_value", "offered", "rho_limit", "reading",
    )  # fmt: skip
    body = {
        **_fields(model, ("fingerprint", "centers_fingerprint", "n_columns")),
        "rounded": model.is_rounded,
        **_fields(fitted, as_they_are),
        "cluster_names": fitted.names,
        "categories": {str(c): list(names.values()) for c, names in fitted.categories.items()},
        "model": {"settings": model.settings.covered, **_fields(model, (*ARRAY_FIELDS, "closed"))},
        "sample": _fields(sample, (part.name for part in fields(sample))),
        "record": fitted.record and _record_fields(fitted.record),
        "twin": fitted.twin and _twin_fields(fitted.twin),
    }
    _warn_of_single_rows(fitted)
    MODEL_FILE.write(body, path, overwrite)


def read_model(path: str | os.PathLike[str]) -> FittedModel:
    """Read a model file, or raise `ModelFileError` saying what is wrong with it."""
    return MODEL_FILE.read(path)
