"""The reader of format 1, which is released. It is frozen: a change needs a new format."""

from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.model.parameters import one_of, whole_number
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel, SampleReport
from samecluster.model.settings import WEIGHT_KINDS, Settings

SETTINGS = (
    "n_clusters", "objective", "power", "epsilon", "seed", "method", "n_components", "scale",
    "bounds", "rounding", "opt", "outlier_fraction",
)  # fmt: skip


def finite_array(value: Any, name: str, *shape: int) -> Floats:
    array = np.array(value, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"{name} should be finite numbers of shape {shape}")
    return array


def texts(value: Any, name: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InputError(f"{name} should be a list of text")
    return tuple(value)


def _model_from(part: dict[str, Any]) -> Model:
    d = len(part["centers"][0])
    given = part["settings"]
    protocol = whole_number("protocol", given["protocol"], 1, 1)
    settings = Settings(**{name: given[name] for name in SETTINGS}, protocol=protocol)
    settings = settings.for_columns(d)
    k, m = settings.n_clusters, settings.n_components
    arrays = {"centers": finite_array(part["centers"], "centers", k, d)}
    if settings.scale is not None:
        arrays["scales"] = finite_array(part["scales"], "scales", d)
        if arrays["scales"].min() <= 0:
            raise InputError("scales should be positive")
    if isinstance(m, int):
        arrays["projection"] = finite_array(part["projection"], "projection", m, d)
        arrays["projected_centers"] = finite_array(
            part["projected_centers"], "projected_centers", k, m
        )
    return Model(settings, **arrays)


def sample_from(part: dict[str, Any], k: int, d: int) -> SampleReport:
    return SampleReport(
        n_rows=whole_number("n_rows", part["n_rows"], 0),
        effective_rows=float(part["effective_rows"]),
        inertia=float(part["inertia"]),
        cluster_sizes=finite_array(part["cluster_sizes"], "cluster_sizes", k),
        cluster_means=finite_array(part["cluster_means"], "cluster_means", k, d),
        rounding_cost=float(part["rounding_cost"]),
        weight_kind=one_of("weight_kind", part["weight_kind"], *WEIGHT_KINDS),
        rho=None if part["rho"] is None else float(part["rho"]),
        rho_bound=None if part["rho_bound"] is None else float(part["rho_bound"]),
        trace={stage: str(digest) for stage, digest in part["trace"].items()},
    )


def read(document: dict[str, Any]) -> FittedModel:
    model = _model_from(document["model"])
    if model.fingerprint != document["fingerprint"]:
        raise InputError("the model does not have the fingerprint that the file states")
    k, d = model.centers.shape
    columns = None if document["columns"] is None else texts(document["columns"], "columns")
    if columns is not None and len(columns) != d:
        raise InputError(f"there should be {d} column names")
    sample = sample_from(document["sample"], k, d)
    weights_column = document["weights_column"]
    if not isinstance(weights_column, str | None):
        raise InputError("weights_column should be text")
    ancestors = texts(document["ancestors"], "ancestors")
    return FittedModel(model, sample, columns, ancestors, weights_column)
