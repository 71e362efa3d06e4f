"""The estimator that minimises a covering radius."""

from dataclasses import KW_ONLY, dataclass

from samecluster.estimators.describing import described_like
from samecluster.estimators.power import CommonParameters, ReplicableKMeans


@described_like(ReplicableKMeans)
@dataclass(repr=False, eq=False)
class ReplicableKCenters(CommonParameters):
    """Replicable k-centers: minimise the radius that covers all but a share of the mass.

    Parameters
    ----------
    outlier_fraction : float, default=0.01
        The share of the mass that may lie outside the radius. It must be above zero, since the
        farthest row of one sample says little about another.
    epsilon : float, default=0.05
        The radius is at most 1 + 2.5√ε times an ordinary fit's.
    method : {"auto", "coreset"}, default="auto"
        "auto" rounds, through a coreset, only where the rows suffice. "coreset" always does.
    oracle : clusterer or callable, default=None
        What to run on the heavy cells, in place of the built-in farthest-first search. With
        one, the model is always rounded.
    missing : {"error", "impute"}, default="error"
        "impute" fills a blank number with its column's centre, and makes a blank a category.

    Attributes
    ----------
    inertia_ : float
        The radius that covers 1 − `outlier_fraction` of this sample.
    rounding_cost_ : float
        That radius over an ordinary fit's.

    Examples
    --------
    >>> from samecluster import ReplicableKCenters
    >>> model = ReplicableKCenters(2).fit([[0], [1], [2], [20], [21]])
    >>> sorted(model.cluster_sizes_.tolist())
    [2.0, 3.0]
    """

    _fixed_settings = (("objective", "kcenters"),)

    _: KW_ONLY
    outlier_fraction: float = 0.01
    protocol: int | None = None
    rho: float | None = None
    weight_kind: str = "auto"
    n_jobs: int | None = None
    verbose: int = 0
