"""Notice categories that are probably one, spelled in two ways."""

import math
from collections.abc import Collection

from samecluster.model.categories import code_of, names_by_code
from samecluster.model.columns import name_key


def _loosely(text: str) -> str:
    return name_key(text).rstrip(".")


def doubt_about(texts: Collection[str], known: Collection[str] = ()) -> str | None:
    """What is suspect in a column's values, among themselves or against those a model knows.

    Nothing is merged, since in codes and units the case can be all that tells two apart.
    """
    first = {_loosely(text): text for text in known}
    for code, text in names_by_code(texts).items():
        other = first.setdefault(_loosely(text), text)
        if other != text and text not in known and not math.isnan(code):
            return f"{other!r} and {text!r} count as different categories"
    codes = {code for code in map(code_of, texts) if not math.isnan(code)}
    if known and len(codes) > 1 and codes.isdisjoint(map(code_of, known)):
        return f"no value is among the model's categories, {sorted(known)[:12]}"
    return None
