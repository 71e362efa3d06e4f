"""The share that a fit keeps of what an ordinary k-means gains over one cluster."""

import numpy as np

from samecluster.diagnostics.measures.costs import OrdinaryFits
from samecluster.exact.sparse import unit_rows
from samecluster.fitting.results import Fit
from samecluster.model.distance import Distance
from samecluster.model.objectives import K_MEANS


def cost_and_gain(ordinary: OrdinaryFits, fit: Fit) -> tuple[float, float | None]:
    """The fit's cost over the ordinary one's and, for k-means, its gain kept.

    In many columns every clustering costs nearly the same, and only the gain tells them apart.
    """
    model, pool = fit.model, ordinary.pool
    own, best = ordinary.own_distance(fit), ordinary.distance(fit)
    cost = model.settings.goal.cost_over(own, best)
    if model.settings.goal != K_MEANS:
        return cost, None
    placed = model.space.apply(pool.rows)
    together = np.zeros(len(pool), np.int32)
    mean = Distance(model.space, model.points[:1]).means(placed, pool.weights, together)
    one = Distance(model.space, unit_rows(mean) if model.space.is_spherical else mean)
    whole = K_MEANS.typical_distance(one.nearest(placed)[1], pool.weights)
    if len(model.centers) == 1 or whole <= best:
        return cost, 1.0
    return cost, (1 - (own / whole) ** 2) / (1 - (best / whole) ** 2)


def mean_gain(gains: list[float | None]) -> float | None:
    known = [gain for gain in gains if gain is not None]
    return float(np.mean(known)) if known else None
