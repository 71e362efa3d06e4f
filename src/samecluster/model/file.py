"""The model file: versioned JSON, written atomically and checked when read."""

import hashlib
import json
import math
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats
from samecluster.atomic import atomic_write
from samecluster.errors import InputError, ModelFileError
from samecluster.model.protocols import LATEST_PROTOCOL
from samecluster.model.replicable import ARRAY_FIELDS, Model
from samecluster.model.sample import FittedModel, SampleReport
from samecluster.model.settings import WEIGHT_KINDS, Settings, one_of, whole_number
from samecluster.version import __version__

FORMAT = "samecluster-model"
FORMAT_VERSION = 1
_OPENING = f'{{\n  "format": "{FORMAT}"'


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return "inf" if isinstance(value, float) and math.isinf(value) else value  # JSON has none


def to_document(fitted: FittedModel) -> dict[str, Any]:
    """The file's content, without its checksum."""
    model, sample = fitted.model, fitted.sample
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": f"samecluster {__version__}",
        "fingerprint": model.fingerprint,
        "columns": fitted.columns,
        "weights_column": fitted.weights_column,
        "ancestors": fitted.ancestors,
        "model": {
            "settings": asdict(model.settings),
            **{name: _plain(getattr(model, name)) for name in ARRAY_FIELDS},
        },
        "sample": {part.name: _plain(getattr(sample, part.name)) for part in fields(sample)},
    }


def _checksum(document: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def _layout(value: Any, indent: str = "") -> str:
    """Indented JSON that keeps each centre on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{_layout(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list):
        return "[\n" + ",\n".join(inner + _layout(row) for row in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def write_model(fitted: FittedModel, path: str | os.PathLike[str]) -> None:
    document = to_document(fitted)
    text = _layout({**document, "checksum": _checksum(document)}) + "\n"
    with atomic_write(path) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))


def _parse(raw: bytes, path: Path) -> Any:
    text = raw.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    try:
        return json.loads(raw)
    except (ValueError, RecursionError) as error:
        if _OPENING.startswith(text.rstrip()) or (FORMAT in text[:200] and _ends_early(text)):
            raise ModelFileError(
                f"{path} is truncated: the file ends before the model does."
            ) from None
        if FORMAT in text[:200] or '"fingerprint"' in text[:400]:
            raise ModelFileError(
                f"{path} was edited or damaged: it is not valid JSON ({error})."
            ) from None
        raise ModelFileError(f"{path} is not a samecluster model file.") from None


def _ends_early(text: str) -> bool:
    """The checksum comes last, so a whole file has a closing brace after it."""
    return not (text.rstrip().endswith("}") and '"checksum"' in text[-200:])


def _array(value: Any, name: str, *shape: int) -> Floats:
    array = np.array(value, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"{name} should be finite numbers of shape {shape}")
    return array


def _texts(value: Any, name: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InputError(f"{name} should be a list of text")
    return tuple(value)


def _model_from(part: dict[str, Any]) -> Model:
    d = len(part["centers"][0])
    settings = Settings(**part["settings"]).for_columns(d)
    k, m = settings.n_clusters, settings.n_components
    arrays = {"centers": _array(part["centers"], "centers", k, d)}
    if settings.scale is not None:
        arrays["scales"] = _array(part["scales"], "scales", d)
        if arrays["scales"].min() <= 0:
            raise InputError("scales should be positive")
    if isinstance(m, int):
        arrays["projection"] = _array(part["projection"], "projection", m, d)
        arrays["projected_centers"] = _array(part["projected_centers"], "projected_centers", k, m)
    return Model(settings, **arrays)


def _sample_from(part: dict[str, Any], k: int, d: int) -> SampleReport:
    return SampleReport(
        n_rows=whole_number("n_rows", part["n_rows"], 0),
        effective_rows=float(part["effective_rows"]),
        inertia=float(part["inertia"]),
        cluster_sizes=_array(part["cluster_sizes"], "cluster_sizes", k),
        cluster_means=_array(part["cluster_means"], "cluster_means", k, d),
        rounding_cost=float(part["rounding_cost"]),
        weight_kind=one_of("weight_kind", part["weight_kind"], *WEIGHT_KINDS),
        rho=None if part["rho"] is None else float(part["rho"]),
        rho_bound=None if part["rho_bound"] is None else float(part["rho_bound"]),
        trace={stage: str(digest) for stage, digest in part["trace"].items()},
    )


def _fitted_from(document: dict[str, Any]) -> FittedModel:
    model = _model_from(document["model"])
    if model.fingerprint != document["fingerprint"]:
        raise InputError("the model does not have the fingerprint that the file states")
    k, d = model.centers.shape
    columns = None if document["columns"] is None else _texts(document["columns"], "columns")
    if columns is not None and len(columns) != d:
        raise InputError(f"there should be {d} column names")
    sample = _sample_from(document["sample"], k, d)
    weights_column = document["weights_column"]
    if not isinstance(weights_column, str | None):
        raise InputError("weights_column should be text")
    ancestors = _texts(document["ancestors"], "ancestors")
    return FittedModel(model, sample, columns, ancestors, weights_column)


def _require_known_versions(document: dict[str, Any], path: Path) -> None:
    protocol: Any = document
    for key in ("model", "settings", "protocol"):
        protocol = protocol.get(key) if isinstance(protocol, dict) else None
    for name, found, known in (
        ("format version", document.get("format_version"), FORMAT_VERSION),
        ("protocol", protocol, LATEST_PROTOCOL),
    ):
        if isinstance(found, int) and found > known:
            raise ModelFileError(
                f"{path} was written by a newer version of samecluster: it has {name} {found}, "
                f"and this version reads up to {known}. Upgrade samecluster."
            )


def read_model(path: str | os.PathLike[str]) -> FittedModel:
    """Read a model file, or raise `ModelFileError` saying what is wrong with it."""
    path = Path(path)
    with path.open("rb") as stream:
        too_large = os.fstat(stream.fileno()).st_size > limits.MAX_MODEL_BYTES
        raw = b"" if too_large else stream.read(limits.MAX_MODEL_BYTES)
    if too_large:
        raise ModelFileError(
            f"{path} is too large for a model file: the limit is {limits.MAX_MODEL_BYTES >> 20} MB."
        )
    document = _parse(raw, path)
    if not isinstance(document, dict) or not (
        document.get("format") == FORMAT or {"fingerprint", "checksum"} <= document.keys()
    ):
        raise ModelFileError(f"{path} is not a samecluster model file.")
    _require_known_versions(document, path)
    if document.pop("checksum", None) != _checksum(document):
        raise ModelFileError(
            f"{path} was edited or damaged: its checksum does not match its content."
        )
    try:
        return _fitted_from(document)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ModelFileError(f"{path} was edited or damaged: {cause}.") from None
