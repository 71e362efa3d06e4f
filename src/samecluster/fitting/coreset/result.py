"""What building a coreset leaves behind."""

from dataclasses import dataclass

from samecluster.arrays import Floats
from samecluster.model.coreset import Coreset
from samecluster.model.sample import Risk


@dataclass(frozen=True)
class Draft:
    """A coreset in the problem's space, with the built-in oracle's centres for it."""

    coreset: Coreset
    centers: Floats
    units: Floats  # a replicable length for each column, against which float noise is small
    trace: dict[str, str]
    risk: Risk
