"""The reader of format 3, which adds to format 2 what a model needs to live on."""

from dataclasses import replace
from typing import Any

import numpy as np

from samecluster.errors import InputError
from samecluster.model.categories import BLANK
from samecluster.model.formats import v2
from samecluster.model.formats.v1 import finite_array, texts
from samecluster.model.parameters import real_number, whole_number
from samecluster.model.record import ColumnSummary, Explained, Record
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel

COLUMN_FIELDS = ("means", "deviations", "kurtoses", "blank_shares")


def _places(values: Any, name: str, count: int) -> tuple[int, ...]:
    if not isinstance(values, list):
        raise InputError(f"{name} should be a list")
    return tuple(whole_number(name, value, 0, count - 1) for value in values)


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
    )


def read(document: dict[str, Any]) -> FittedModel:
    fitted = v2.read(document)
    model = fitted.model
    rho = document["rho_limit"]
    sample = replace(
        fitted.sample,
        same_id=v2.optional(document["sample"], "same_id", float),
        n_empty_rows=whole_number("n_empty_rows", document["sample"]["n_empty_rows"], 0),
    )
    return replace(
        fitted,
        sample=sample,
        record=v2.optional(document, "record", _record_from, model),
        retired=_places(document["retired"], "retired", len(model.centers)),
        by_value=_places(document["by_value"], "by_value", model.n_columns),
        offered=v2.optional(document, "offered", texts, "offered"),
        rho_limit=rho and real_number("rho_limit", rho, "up to 1", lambda value: 0 < value <= 1),
    )
