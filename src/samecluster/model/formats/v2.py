"""The reader of format 2."""

from dataclasses import replace
from typing import Any

from samecluster.model.formats import v1
from samecluster.model.sample import FittedModel
from samecluster.model.settings import whole_number


def read(document: dict[str, Any]) -> FittedModel:
    return replace(v1.read(document), found_at=whole_number("found_at", document["found_at"], 1))
