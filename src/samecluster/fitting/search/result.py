"""What any search returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from samecluster.arrays import Floats
from samecluster.fitting.coreset.tree import CellTree
from samecluster.fitting.search.restarts.optimum import Optimum
from samecluster.fitting.search.wide import WideEnd
from samecluster.model.replicable import Model
from samecluster.passes.tally import Data


class Refits(NamedTuple):
    """How many refits an estimate takes: as many as their `work` allows, within these limits."""

    least: int = 1
    most: int = 8
    work: float = 6e6  # multiplications in one step of them all


@dataclass(frozen=True, eq=False)
class Unrounded:
    """An ordinary model, with whatever its search learnt that later steps can use."""

    model: Model
    centers: Floats  # of the problem, so without the constant columns
    # Their mean cost to the power 2/p, or for k-centers radius². None if it was not measured.
    mean_square: float | None = None
    n_iter: int = 1
    trace: dict[str, str] = field(default_factory=dict)
    are_rows: bool = False  # whether the distinct rows were few enough to be the centres
    # Where the search ended: on cells, on rows too wide for cells, or on k-centers' tree.
    end: Optimum | WideEnd | CellTree | None = None
    # The same search on other prepared rows. It gives points of the model's space.
    refit: Callable[[Data], Floats] | None = None
    refits: Refits = field(default_factory=Refits)
