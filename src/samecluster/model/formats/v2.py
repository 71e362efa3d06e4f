"""The reader of format 2, which adds to format 1 what protocol 2 and `confirm` record."""

from dataclasses import replace
from typing import Any

import numpy as np

from samecluster.errors import InputError
from samecluster.model.categories import code_of
from samecluster.model.formats.v1 import finite_array, sample_from, texts
from samecluster.model.parameters import whole_number
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Settings


def _model_from(part: dict[str, Any], n_columns: int) -> Model:
    whole_number("protocol", part["settings"]["protocol"], 1)
    settings = Settings(**part["settings"]).for_columns(n_columns)
    arrays = {}
    if settings.categorical:
        vocabulary = finite_array(part["vocabulary"], "vocabulary", len(part["vocabulary"]), 2)
        if set(vocabulary[:, 0]) != set(settings.categorical):
            raise InputError("the vocabulary should cover the categorical columns")
        arrays["vocabulary"] = vocabulary
    encoding = settings.encoding(n_columns, arrays.get("vocabulary"))
    k, width = settings.n_clusters, n_columns if encoding is None else len(encoding.sources)
    shapes: dict[str, tuple[int, ...]] = {"centers": (k, width)}
    if settings.scale is not None or part.get("scales") is not None:
        shapes["scales"] = (width,)
    if settings.missing == "impute" or part.get("fills") is not None:
        shapes["fills"] = (n_columns,)
    if (components := settings.components(width)) is not None:
        shapes |= {"projection": (components, width), "projected_centers": (k, components)}
    arrays |= {name: finite_array(part[name], name, *shape) for name, shape in shapes.items()}
    if np.min(arrays.get("scales", 1.0)) <= 0:
        raise InputError("scales should be positive")
    return Model(settings, **arrays)


def optional(document: dict[str, Any], name: str, read: Any, *details: Any) -> Any:
    return None if document[name] is None else read(document[name], *details)


def read(document: dict[str, Any]) -> FittedModel:
    model = _model_from(document["model"], whole_number("n_columns", document["n_columns"], 1))
    for name in ("fingerprint", "centers_fingerprint"):
        if getattr(model, name) != document[name]:
            raise InputError(f"the model does not have the {name} that the file states")
    columns = optional(document, "columns", texts, "columns")
    if columns is not None and len(columns) != model.n_columns:
        raise InputError(f"there should be {model.n_columns} column names")
    for name in ("weights_column", "groups_column"):
        if not isinstance(document[name], str | None):
            raise InputError(f"{name} should be text")
    cluster_names = optional(document, "cluster_names", texts, "cluster_names")
    if cluster_names is not None and len(cluster_names) != len(model.centers):
        raise InputError(f"there should be {len(model.centers)} cluster names")
    part = document["sample"]
    sample = replace(
        sample_from(part, *model.centers.shape),
        n_groups=optional(part, "n_groups", int),
        design_effect=optional(part, "design_effect", float),
        n_iter=optional(part, "n_iter", int),
        partition_cost=optional(part, "partition_cost", float),
    )
    return FittedModel(
        model,
        sample,
        columns,
        texts(document["ancestors"], "ancestors"),
        document["weights_column"],
        optional(document, "found_at", int),
        {
            int(column): {code_of(name): name for name in texts(names, "categories")}
            for column, names in document["categories"].items()
        },
        document["groups_column"],
        cluster_names,
    )
