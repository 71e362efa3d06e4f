"""What every protocol's code offers, and what it returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from samecluster.model.replicable import Model
from samecluster.model.sample import Risk, SampleReport
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.sources.base import Source

if TYPE_CHECKING:
    from samecluster.protocols.v1.coreset.result import Coreset


@dataclass(frozen=True)
class Fit:
    model: Model
    sample: SampleReport
    risk: Risk | None
    unrounded: Model  # an ordinary fit in the same space; never replicable
    coreset: "Coreset | None" = None


class Engine(Protocol):
    """The `fitting` module of a protocol's package."""

    def fit(self, source: Source, settings: Settings, options: Options, space: Space | None) -> Fit:
        """Fit the rows. Passing the `space` of an earlier model keeps it."""
