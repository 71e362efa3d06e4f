"""Notice categories that are probably one, typed in two ways."""

import math
from collections.abc import Collection, Iterable

from samecluster.model.categories import names_by_code
from samecluster.model.columns import name_key


def _loosely(text: str) -> str:
    return name_key(text).rstrip(".")


def lookalikes(texts: Iterable[str], known: Collection[str] = ()) -> tuple[str, str] | None:
    """Two categories, of these or of those `known`, that differ only as typing does.

    They are not merged, since in codes and units the case can be all that tells two apart.
    """
    first = {_loosely(text): text for text in known}
    for code, text in names_by_code(texts).items():
        other = first.setdefault(_loosely(text), text)
        if other != text and text not in known and not math.isnan(code):
            return other, text
    return None
