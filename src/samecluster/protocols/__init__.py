"""The protocols by number. A released one never changes; a better algorithm gets a new number.

Their terms are plain data, which settings and files rest on. `fitting` runs their code.
"""

from samecluster.protocols.v1.terms import TERMS as _FIRST
from samecluster.protocols.v2.terms import TERMS as _SECOND
from samecluster.protocols.v3.terms import TERMS as _THIRD

TERMS = {terms.number: terms for terms in (_FIRST, _SECOND, _THIRD)}
LATEST_PROTOCOL = max(TERMS)


def latest_for(method: str) -> int:
    """The last protocol that changed `method`, so that an upgrade leaves other methods alone."""
    return max(number for number, terms in TERMS.items() if method in terms.methods)
