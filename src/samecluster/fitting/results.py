"""What a fit returns, and what `confirm` searches with."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from samecluster.arrays import Floats
from samecluster.exact.randomness import SharedRandom
from samecluster.model.coreset import Coreset
from samecluster.model.replicable import Model
from samecluster.model.sample import Risk, SampleReport, Twin


@dataclass(frozen=True)
class Fit:
    model: Model
    sample: SampleReport
    risk: Risk | None
    unrounded: Model  # an ordinary fit in the same space; never replicable
    coreset: Coreset | None = None
    extents: Floats | None = None  # each raw column's least and greatest value, after clipping
    twin: Twin | None = None  # `risk` and `coreset` are then its own


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Models that differ from `first` only in some arrays, which are stacked on a first axis."""

    first: Model
    variants: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return max(map(len, self.variants.values()), default=1)

    def __getitem__(self, place: int) -> Model:
        arrays: dict[str, Any] = {name: each[place].copy() for name, each in self.variants.items()}
        return replace(self.first, **arrays)


@dataclass(frozen=True, eq=False)
class Rounding:
    """How a fit would round its values with the tree code."""

    factor: Floats  # of the error's covariance, at steps whose geometric mean is 1
    limits: Floats
    steps: list[tuple[float, Floats]]  # the steps that might be used, each with its share
    code: SharedRandom
    models: Callable[[Floats], Shortlist]  # from points of the code


@dataclass(frozen=True, eq=False)
class RoundingTarget:
    """Values that a fit to rows like these might round."""

    weight: float  # how likely that is, against 1 for what the fit did round
    values: Floats
    errors: Floats  # roughly how far rounding moves each
    frame: bytes  # targets with equal frames turn equal points into equal models
    rounding: Callable[[], Rounding]  # worked out on demand, since most targets only add weight


@dataclass(frozen=True)
class UnreportedFit:
    """The model of some rows, and where the models of rows like them may lie."""

    model: Model
    unrounded: Model
    targets: list[RoundingTarget] = field(default_factory=list)


@dataclass(frozen=True)
class Rounded:
    """The model that sites are to agree on, which is the search's own if nothing is rounded."""

    model: Model
    risk: Risk | None = None
    trace: dict[str, str] = field(default_factory=dict)
    coreset: Coreset | None = None
    targets: Callable[[float], list[RoundingTarget]] = lambda tie_margin: []
