"""The model file. Each released format version has a frozen reader of its own."""

import math
import os
from dataclasses import fields
from typing import Any

import numpy as np

from samecluster.model.formats import v1, v2, v3
from samecluster.model.formats.envelope import FileKind
from samecluster.model.replicable import ARRAY_FIELDS
from samecluster.model.sample import FittedModel

MODEL_FILE = FileKind("model", {1: v1.read, 2: v2.read, 3: v3.read}, ("model", "settings"))
_SINCE_FORMAT_2 = {"fills", "vocabulary", "n_iter", "partition_cost", "n_groups", "design_effect"}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return "inf" if isinstance(value, float) and math.isinf(value) else value  # JSON has none


def write_model(fitted: FittedModel, path: str | os.PathLike[str]) -> None:
    """Write format 1 if it holds everything, so that release 1.0.0 can read the file too."""
    model, sample = fitted.model, fitted.sample
    body: dict[str, Any] = {
        "fingerprint": model.fingerprint,
        "columns": fitted.columns,
        "weights_column": fitted.weights_column,
        "ancestors": fitted.ancestors,
    }
    later = {
        "groups_column": fitted.groups_column,
        "cluster_names": fitted.names,
        "found_at": fitted.found_at,
        "categories": {str(c): list(names.values()) for c, names in fitted.categories.items()},
    }
    arrays = {name: _plain(getattr(model, name)) for name in ARRAY_FIELDS}
    facts = {part.name: _plain(getattr(sample, part.name)) for part in fields(sample)}
    settings = model.settings.covered
    needs_third = "init" in settings
    if not needs_third:
        del facts["same_id"]
    if settings.keys() == {*v1.SETTINGS, "protocol"} and not any(
        [*later.values(), sample.n_groups]
    ):
        version = 1
        for part in (arrays, facts):
            for name in part.keys() & _SINCE_FORMAT_2:
                del part[name]
    else:
        version = 3 if needs_third else 2
        body |= {"centers_fingerprint": model.centers_fingerprint, "n_columns": model.n_columns}
        body |= later
    MODEL_FILE.write(
        version, body | {"model": {"settings": settings, **arrays}, "sample": facts}, path
    )


def read_model(path: str | os.PathLike[str]) -> FittedModel:
    """Read a model file, or raise `ModelFileError` saying what is wrong with it."""
    return MODEL_FILE.read(path)
