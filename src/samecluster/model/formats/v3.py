"""The reader of format 3, which adds to format 2 what a model needs to live on."""

from dataclasses import replace
from typing import Any

from samecluster.model.formats import v2
from samecluster.model.sample import FittedModel


def read(document: dict[str, Any]) -> FittedModel:
    fitted = v2.read(document)
    same_id = v2.optional(document["sample"], "same_id", float)
    return replace(fitted, sample=replace(fitted.sample, same_id=same_id))
