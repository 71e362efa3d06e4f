"""What a sample says about a finished model of protocol 2."""

from functools import partial

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.model.objectives import K_MEANS
from samecluster.model.replicable import Model
from samecluster.model.sample import SampleReport
from samecluster.model.settings import Settings
from samecluster.model.space import Space
from samecluster.passes.clusters import resolution, sums_by, wide_tally
from samecluster.passes.tally import Data, Tally, tally
from samecluster.protocols.v1.reporting import report_of
from samecluster.protocols.v2 import constants
from samecluster.protocols.v2.learning import KnownValues
from samecluster.protocols.v2.preparation import Setup


def is_wide(settings: Settings, data: Data) -> bool:
    numbers = settings.n_clusters * len(data.low)
    return settings.goal == K_MEANS and numbers > constants.MOST_CELL_NUMBERS


def quick_tally(data: Data, points: Floats, settings: Settings, smoothing: float = 0.0) -> Tally:
    """`tally`, by the sums for wide rows where those are quicker and fine enough."""
    if is_wide(settings, data):
        found = wide_tally(data, points)
        if resolution(data) <= constants.WIDE_PRECISION * found.typical_square:
            return found
    return tally(data, points, settings.power, smoothing)


def _true_means(setup: Setup, model: Model, found: Tally) -> Floats:
    """The plain mean of each cluster's known values, after clipping, and its categories' shares."""
    space, layout, raw, k = model.space, model.layout, setup.clipped, len(model.centers)
    if space.projection is None and not (layout.transforms or space.fills_blanks):
        unweighed = Space(stretches=space.stretches).lift(found.centers + found.offsets)
        return unweighed * (1.0 if space.scales is None else space.scales)
    low = np.where(layout.is_numeric, raw.low[layout.sources], 0.0)
    high = np.where(layout.is_numeric, raw.high[layout.sources], 1.0)
    if space.encoding is None:
        weights, means, _ = sums_by(raw, partial(_labelled, model), k, squares=False)
        return np.where(weights[:, None] > 0, means, model.centers)
    low, high = np.where(low > high, 0.0, [low, high])
    split = KnownValues(partial(model.label_unchecked), partial(layout.with_indicators), low)
    means = split.means(raw, high, k)
    return np.where(np.isnan(means), model.centers, means)


def _labelled(model: Model, rows: Matrix) -> tuple[Labels, Matrix]:
    return model.label_unchecked(rows), rows


def describe(setup: Setup, model: Model, unrounded_square: float | None) -> SampleReport:
    """`setup` must be in the model's own space."""
    found = quick_tally(setup.data, model.points, setup.settings)
    return report_of(setup, model, found, _true_means(setup, model, found), unrounded_square)
