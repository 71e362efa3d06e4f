"""The tuned constants of protocol 1."""

from dataclasses import dataclass, field

from samecluster.protocols.v1.constants.coreset import CoresetConstants
from samecluster.protocols.v1.constants.direct import DirectConstants


@dataclass(frozen=True)
class Constants:
    # Finer rungs bring scale="std" closer to exact standardising, but cost matches.
    scale_ratio: float = 2.0
    # n_components="auto" keeps this many dimensions for each doubling of 2k.
    components_per_doubling: int = 8
    direct: DirectConstants = field(default_factory=DirectConstants)
    coreset: CoresetConstants = field(default_factory=CoresetConstants)
