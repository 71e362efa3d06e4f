"""The model file. Each released format version has a frozen reader of its own."""

import math
import os
from dataclasses import fields
from typing import Any

import numpy as np

from samecluster.model.formats import v1, v2
from samecluster.model.formats.envelope import FileKind
from samecluster.model.replicable import ARRAY_FIELDS
from samecluster.model.sample import FittedModel

MODEL_FILE = FileKind("model", {1: v1.read, 2: v2.read}, ("model", "settings"))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return "inf" if isinstance(value, float) and math.isinf(value) else value  # JSON has none


def write_model(fitted: FittedModel, path: str | os.PathLike[str]) -> None:
    model, sample = fitted.model, fitted.sample
    body: dict[str, Any] = {
        "fingerprint": model.fingerprint,
        "columns": fitted.columns,
        "weights_column": fitted.weights_column,
        "ancestors": fitted.ancestors,
        "model": {
            "settings": model.settings.covered,
            **{name: _plain(getattr(model, name)) for name in ARRAY_FIELDS},
        },
        "sample": {part.name: _plain(getattr(sample, part.name)) for part in fields(sample)},
    }
    if fitted.found_at is not None:
        body["found_at"] = fitted.found_at
    MODEL_FILE.write(1 if fitted.found_at is None else 2, body, path)


def read_model(path: str | os.PathLike[str]) -> FittedModel:
    """Read a model file, or raise `ModelFileError` saying what is wrong with it."""
    return MODEL_FILE.read(path)
