"""Read a model file of any format. Each format only added fields to the one before it."""

from dataclasses import replace
from typing import Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.model.categories import BLANK, code_of
from samecluster.model.certainty import MARGINS
from samecluster.model.formats.checks import finite_array, optional, places, text, texts
from samecluster.model.parameters import one_of, real_number, whole_number
from samecluster.model.replicable import Model
from samecluster.model.sample import (
    ColumnSummary,
    Explained,
    FittedModel,
    Record,
    SampleReport,
    Twin,
)
from samecluster.model.settings import WEIGHT_KINDS, Settings

COLUMN_FIELDS = ("means", "deviations", "kurtoses", "blank_shares")
SHARED_WITH_TWIN = ("projection", "vocabulary")


def _model_from(part: dict[str, Any], n_columns: int) -> Model:
    whole_number("protocol", part["settings"]["protocol"], 1)
    settings = Settings(**part["settings"]).for_columns(n_columns)
    arrays: dict[str, Any] = {}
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
    return Model(settings, **arrays, closed=places(part.get("closed", []), "closed", k))


def _curves_from(values: Any, k: int) -> Floats:
    curves = finite_array(values, "certainty", k, len(MARGINS))
    if curves.min() < 0 or curves.max() > 1:
        raise InputError("certainty should be from 0 to 1")
    return curves


def _sample_from(part: dict[str, Any], k: int, d: int) -> SampleReport:
    estimates = "rho", "rho_bound", "design_effect", "partition_cost", "same_id", "explained"
    sites = part.get("same_id_without")
    return SampleReport(
        n_rows=whole_number("n_rows", part["n_rows"], 0),
        effective_rows=float(part["effective_rows"]),
        inertia=float(part["inertia"]),
        cluster_sizes=finite_array(part["cluster_sizes"], "cluster_sizes", k),
        cluster_means=finite_array(part["cluster_means"], "cluster_means", k, d),
        rounding_cost=float(part["rounding_cost"]),
        weight_kind=one_of("weight_kind", part["weight_kind"], *WEIGHT_KINDS),
        trace={stage: str(digest) for stage, digest in part["trace"].items()},
        n_iter=optional(part, "n_iter", int),
        n_groups=optional(part, "n_groups", int),
        n_empty_rows=whole_number("n_empty_rows", part.get("n_empty_rows", 0), 0),
        certainty=optional(part, "certainty", _curves_from, k),
        n_hidden=whole_number("n_hidden", part.get("n_hidden", 0), 0),
        same_id_without=sites and {site: optional(sites, site, float) for site in sites},
        **{name: optional(part, name, float) for name in estimates},
    )


def _record_from(part: dict[str, Any], model: Model) -> Record:
    columns = {name: finite_array(part[name], name, model.n_columns) for name in COLUMN_FIELDS}
    shares = {
        column: finite_array(
            part["category_shares"][str(column)],
            "category_shares",
            int(np.sum(model.layout.levels(column) < BLANK)) + 1,
        )
        for column in model.layout.categorical
    }
    explained = [part[name] for name in ("explained", "shuffled_explained", "explained_error")]
    return Record(
        ColumnSummary(**columns, category_shares=shares),
        finite_array(part["far_distances"], "far_distances", len(model.centers)),
        Explained(*finite_array(explained, "explained", 3).tolist()),
        real_number("independent_rows", part["independent_rows"], "above 0", lambda n: n > 0),
        optional(part, "widths", finite_array, "widths", len(model.centers)),
    )


def _twin_from(part: dict[str, Any], own: dict[str, Any], n_columns: int) -> Twin:
    model = _model_from(
        part | {name: own[name] for name in ("settings", *SHARED_WITH_TWIN)}, n_columns
    )
    if model.fingerprint != part["fingerprint"]:
        raise InputError("the twin does not have the fingerprint that the file states")
    trace = {stage: str(digest) for stage, digest in part["trace"].items()}
    shares = finite_array(part["shares"], "shares", len(model.centers))
    return Twin(model, float(part["rounding_cost"]), optional(part, "rho", float), trace, shares)


def _reading_from(part: dict[str, Any]) -> dict[str, str | bool]:
    return {name: value is True or text(value, name) for name, value in part.items()}


def read(document: dict[str, Any]) -> FittedModel:
    n_columns = document.get("n_columns", len(document["model"]["centers"][0]))
    model = _model_from(document["model"], whole_number("n_columns", n_columns, 1))
    stated = {"centers_fingerprint": document["fingerprint"]} | document
    for name in ("fingerprint", "centers_fingerprint"):
        if getattr(model, name) != stated[name]:
            raise InputError(f"the model does not have the {name} that the file states")
    model = replace(model, skips_rounding=model.is_rounded and not document.get("rounded", True))
    k, rho = len(model.centers), document.get("rho_limit")
    return FittedModel(
        model,
        _sample_from(document["sample"], *model.centers.shape),
        columns=optional(document, "columns", texts, "column names", n_columns),
        ancestors=texts(document["ancestors"], "ancestors"),
        weights_column=optional(document, "weights_column", text, "weights_column"),
        found_at=optional(document, "found_at", int),
        categories={
            int(column): {code_of(name): name for name in texts(names, "categories")}
            for column, names in document.get("categories", {}).items()
        },
        groups_column=optional(document, "groups_column", text, "groups_column"),
        names=optional(document, "cluster_names", texts, "cluster names", k),
        retired=places(document.get("retired", []), "retired", k),
        by_value=places(document.get("by_value", []), "by_value", n_columns),
        offered=optional(document, "offered", texts, "offered"),
        reading=optional(document, "reading", _reading_from) or {},
        rho_limit=rho and real_number("rho_limit", rho, "up to 1", lambda value: 0 < value <= 1),
        record=optional(document, "record", _record_from, model),
        twin=optional(document, "twin", _twin_from, document["model"], n_columns),
    )
