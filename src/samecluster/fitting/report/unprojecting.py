"""The paper's last step after a projection: a centre for each label, in the original columns."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from samecluster.arrays import Labels, Matrix
from samecluster.errors import DataWarning
from samecluster.exact.distances import nearest
from samecluster.exact.randomness import SharedRandom
from samecluster.fitting import constants
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.rounding.means import round_means
from samecluster.fitting.search.wide import Parts, lloyd_step
from samecluster.model.replicable import Model
from samecluster.model.space import Space
from samecluster.passes.clusters import sums_by


def _by_projection(model: Model, rows: Matrix) -> tuple[Labels, Matrix]:
    return nearest(Space(projection=model.projection).apply(rows), model.points)[0], rows


def unprojected(prepared: Prepared, model: Model) -> tuple[Model, float]:
    """The model with rounded means as its centres, and its partition's cost over an ordinary fit's.

    A few Lloyd steps from those means stand in for the ordinary fit, so the ratio errs low.
    """
    data, settings, scaling = prepared.unprojected, prepared.settings, model.space.scaling
    fallback = Space(projection=model.projection).undo(model.points)
    split = partial(_by_projection, model)
    parts = ordinary = Parts.of(sums_by(data, split, len(fallback)), fallback)
    means = parts.means
    if model.is_rounded and parts.cost > 0:
        means = round_means(parts, settings, SharedRandom(settings.seed).at("lifting"))[0]
    for _ in range(constants.WIDE_STEPS):
        ordinary = lloyd_step(data, ordinary.means)
    gain, possible = parts.variance - parts.cost, parts.variance - ordinary.cost
    if settings.n_clusters > 1 and gain < constants.LEAST_GAIN_KEPT * possible:
        warnings.warn(
            f"Projecting keeps at most {gain / possible:.0%} of what clustering could explain in "
            "the original columns. Raise n_components, or leave it out.",
            DataWarning,
            stacklevel=2,
        )
    ratio = parts.cost / ordinary.cost if ordinary.cost > 0 else (np.inf if parts.cost else 1.0)
    return replace(model, centers=prepared.in_user_units(scaling.undo(means))), float(ratio)
