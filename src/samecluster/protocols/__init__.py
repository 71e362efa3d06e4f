"""The protocols by number. A released one never changes; a better algorithm gets a new number.

Their terms are plain data, which settings and files rest on. `fitting` runs their code.
"""

from samecluster.protocols.v1 import terms as v1
from samecluster.protocols.v2 import terms as v2

TERMS = {terms.number: terms for terms in (v1.TERMS, v2.TERMS)}
LATEST_PROTOCOL = max(TERMS)


def latest_for(method: str) -> int:
    """The last protocol that changed `method`, so that an upgrade leaves other methods alone."""
    return max(number for number, terms in TERMS.items() if method in terms.methods)
