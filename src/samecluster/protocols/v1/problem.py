"""What a method is given, and what it returns."""

import hashlib
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from samecluster.arrays import Floats
from samecluster.exact.randomness import SharedRandom
from samecluster.model.coreset import Coreset
from samecluster.model.sample import Risk
from samecluster.model.settings import Options, Settings
from samecluster.passes.tally import Data


@dataclass(frozen=True)
class Problem:
    """Rows that are already clipped, scaled and projected, with constant columns left out."""

    data: Data
    settings: Settings
    options: Options
    effective_rows: float

    @property
    def random(self) -> SharedRandom:
        return SharedRandom(self.settings.seed)


@dataclass(frozen=True)
class Solution:
    """Replicable centres in the problem's space, and what the sample says about them."""

    centers: Floats
    unrounded: Floats  # the centres of an ordinary fit
    unrounded_square: float  # their mean cost to the power 2/p; for k-centers, radius²
    trace: dict[str, str] = field(default_factory=dict)
    risk: Risk | None = None
    coreset: Coreset | None = None


def digest(values: ArrayLike) -> str:
    """A short name for a stage's decisions, to compare traces by."""
    return hashlib.blake2b(np.asarray(values, dtype="<f8").tobytes(), digest_size=6).hexdigest()
