"""The sample state: what one sample says about a model. The fingerprint covers none of it."""

import math
from dataclasses import dataclass, field

from samecluster.arrays import Floats
from samecluster.model.replicable import Model

_UNREACHABLE = 1e30  # keeps answers finite for an absurdly small ρ


@dataclass(frozen=True)
class Risk:
    """The expected number of decisions that an independent sample of `rows` would flip.

    Both parts shrink as 1/√rows, and the rounding part also as 1/ε^`epsilon_exponent`.
    """

    rows: float
    rounding: float = 0.0
    other: float = 0.0
    epsilon_exponent: float = 0.5

    def rho(self, rows: float | None = None) -> float:
        """The chance of another model, from samples of this size or of `rows`."""
        growth = 1.0 if rows is None else math.sqrt(self.rows / rows)
        return -math.expm1(-(self.rounding + self.other) * growth)

    def rows_for(self, rho: float) -> int:
        growth = min((self.rounding + self.other) / -math.log1p(-rho), _UNREACHABLE)
        return max(1, math.ceil(min(self.rows * growth**2, _UNREACHABLE)))

    def epsilon_factor_for(self, rho: float, rows: float | None = None) -> float | None:
        """What to multiply ε by to reach `rho`; None if no ε would."""
        shrink = 1.0 if rows is None else math.sqrt(rows / self.rows)
        room = -math.log1p(-rho) * shrink - self.other
        if room <= self.rounding / _UNREACHABLE:
            return None
        return float((self.rounding / room) ** (1 / self.epsilon_exponent))


@dataclass(frozen=True, eq=False)
class SampleReport:
    n_rows: int
    effective_rows: float
    inertia: float  # the weighted sum of distanceᵖ; for k-centers, the radius
    cluster_sizes: Floats  # in the units of the weights
    cluster_means: Floats
    rounding_cost: float
    weight_kind: str = "auto"
    rho: float | None = None
    rho_bound: float | None = None
    # A digest of each stage's replicable decisions, in the order they were made.
    trace: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Everything that a model file holds."""

    model: Model
    sample: SampleReport
    columns: tuple[str, ...] | None = None
    # Fingerprints of the models whose cluster ids this one inherits, oldest first.
    ancestors: tuple[str, ...] = ()
    weights_column: str | None = None  # of the file that the model was fitted to

    @property
    def n_columns(self) -> int:
        return int(self.model.centers.shape[1])
