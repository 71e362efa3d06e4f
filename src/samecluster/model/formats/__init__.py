"""The model file. Each released format version has a frozen reader of its own."""

import math
import os
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np

from samecluster.model.formats import v1, v2, v3
from samecluster.model.formats.envelope import FileKind
from samecluster.model.record import Record
from samecluster.model.replicable import ARRAY_FIELDS
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Settings
from samecluster.protocols import latest_for

MODEL_FILE = FileKind("model", {1: v1.read, 2: v2.read, 3: v3.read}, ("model", "settings"))
_FIRST_FORMAT = {
    "fills": 2, "vocabulary": 2, "n_iter": 2, "partition_cost": 2, "n_groups": 2,
    "design_effect": 2, "same_id": 3, "n_empty_rows": 3,
}  # fmt: skip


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
        **{name: getattr(columns, name).tolist() for name in v3.COLUMN_FIELDS},
        "category_shares": {str(c): each.tolist() for c, each in columns.category_shares.items()},
    }


def _is_superseded(settings: Settings) -> bool:
    """Such a protocol is asked for so that an older release can take part, and read the file."""
    return settings.terms.number < latest_for(settings.method)


def write_model(fitted: FittedModel, path: str | os.PathLike[str]) -> None:
    """Write the earliest format that holds everything, so that an older file stays as it was."""
    model, sample = fitted.model, fitted.sample
    body: dict[str, Any] = {
        "fingerprint": model.fingerprint,
        "columns": fitted.columns,
        "weights_column": fitted.weights_column,
        "ancestors": fitted.ancestors,
    }
    second = {
        "groups_column": fitted.groups_column,
        "cluster_names": fitted.names,
        "found_at": fitted.found_at,
        "categories": {str(c): list(names.values()) for c, names in fitted.categories.items()},
    }
    third = {
        "retired": fitted.retired,
        "by_value": fitted.by_value,
        "offered": fitted.offered,
        "rho_limit": fitted.rho_limit,
        "record": fitted.record and _record_fields(fitted.record),
    }
    settings = model.settings.covered
    is_for_old_release = _is_superseded(model.settings) and not (fitted.retired or fitted.by_value)
    if "init" in settings or (any(third.values()) and not is_for_old_release):
        version = 3
    elif settings.keys() != {*v1.SETTINGS, "protocol"} or any([*second.values(), sample.n_groups]):
        version = 2
    else:
        version = 1

    def held(part: Any, names: Iterable[str]) -> dict[str, Any]:
        known = (name for name in names if _FIRST_FORMAT.get(name, 1) <= version)
        return {name: _plain(getattr(part, name)) for name in known}

    if version >= 2:
        body |= {"centers_fingerprint": model.centers_fingerprint, "n_columns": model.n_columns}
        body |= second
    body["model"] = {"settings": settings, **held(model, ARRAY_FIELDS)}
    body["sample"] = held(sample, (part.name for part in fields(sample)))
    MODEL_FILE.write(version, body | third if version >= 3 else body, path)


def read_model(path: str | os.PathLike[str]) -> FittedModel:
    """Read a model file, or raise `ModelFileError` saying what is wrong with it."""
    return MODEL_FILE.read(path)
