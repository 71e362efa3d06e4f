"""The constants that decide a model's bits, by protocol number.

A released protocol never changes. A better algorithm gets a new number.
"""

from dataclasses import dataclass, field

from samecluster.model.protocols.coreset import CoresetConstants
from samecluster.model.protocols.direct import DirectConstants


@dataclass(frozen=True)
class Protocol:
    # Finer rungs bring scale="std" closer to exact standardising, but cost matches.
    scale_ratio: float = 2.0
    # n_components="auto" keeps this many dimensions for each doubling of 2k.
    components_per_doubling: int = 8
    direct: DirectConstants = field(default_factory=DirectConstants)
    coreset: CoresetConstants = field(default_factory=CoresetConstants)


PROTOCOLS = {1: Protocol()}
LATEST_PROTOCOL = max(PROTOCOLS)
