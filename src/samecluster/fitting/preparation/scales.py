"""Round learnt scales and fills one by one, before the search."""

from dataclasses import replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import LN2, exp2, log, log2
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding.grid import round_to_grid
from samecluster.exact.rounding.ladder import round_logs, round_to_ladder
from samecluster.fitting import constants
from samecluster.fitting.coreset.snapping import MEAN_GAP
from samecluster.fitting.preparation.learning import Moments
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.model.space import Space
from samecluster.passes.tally import Data, moments
from samecluster.sources.base import Chunk
from samecluster.sources.views import MappedSource

_NORMAL_LOG_ERROR = 0.7071  # `Moments.log_errors` of a Gaussian, for rows too wide to measure it


def _standard_squares(mean: Floats, deviation: Floats, chunk: Chunk) -> Chunk:
    with np.errstate(over="ignore"):  # rows of no weight may lie anywhere
        return Chunk(np.square((chunk.rows - mean) / deviation), chunk.weights)


def _in_unit_box(low: Floats, span: Floats, chunk: Chunk) -> Chunk:
    with np.errstate(over="ignore"):
        return Chunk((chunk.rows - low) / span, chunk.weights)


def standard_scales(data: Data, random: SharedRandom) -> tuple[Floats, float]:
    """Scales on a ladder near the deviations, and 1 for a constant column.

    Also returns the expected number of scales that another sample would change, times √rows.
    """
    ratio = constants.SCALE_RATIO
    varies = data.high > data.low
    span = np.where(varies, data.high - data.low, 1.0)
    d = len(span)
    boxed = MappedSource(data.source, partial(_in_unit_box, data.low, span), d)
    found = moments(Data(boxed, np.zeros(d), np.ones(d)))
    mean = data.low + (found.centers + found.offsets)[0] * span

    # A second pass around the mean gives the kurtosis, which sets a deviation's sampling error.
    rough = np.sqrt(np.maximum(found.variances[0], 1e-12)) * span
    squares = MappedSource(data.source, partial(_standard_squares, mean, rough), d)
    found = moments(Data(squares, np.zeros(d), np.square(span / rough)))
    variance = np.maximum((found.centers + found.offsets)[0], 1e-6)
    scales = np.where(varies, round_to_ladder(np.sqrt(variance) * rough, ratio, random), 1.0)
    log_errors = np.sqrt(found.variances[0][varies]) / variance[varies] / 2
    return scales, float(MEAN_GAP * log_errors.sum() / log(ratio))


def rounding_units(moments: Moments, seed: int) -> Floats:
    """For each encoded column, a shared unit near its deviation."""
    random = SharedRandom(seed).at("units")
    return exp2(round_logs(log2(moments.deviations), constants.UNIT_SPACING, random))


def rounded_early(prepared: Prepared, learnt_from: Moments) -> tuple[Space, float]:
    """The space with its learnt values rounded one by one, and how many new rows would change."""
    space, layout, settings = prepared.space, prepared.layout, prepared.settings
    learnt = layout.is_numeric & (learnt_from.data.high > learnt_from.data.low)
    random, misses = SharedRandom(settings.seed), 0.0
    errors = np.full(len(learnt), _NORMAL_LOG_ERROR)
    if prepared.options.estimate_rho and len(learnt) <= constants.MOST_CELL_NUMBERS:
        errors = learnt_from.log_errors()
    if settings.scale == "std":
        ratio = constants.EARLY_SCALE_RATIO
        rungs = round_to_ladder(learnt_from.deviations, ratio, random.at("scale"))
        space = replace(space, scales=np.where(learnt, rungs, 1.0))
        misses += float(errors[learnt].sum() / log(ratio))
    if layout.fills is not None:
        columns, fills = layout.sources[learnt], layout.fills.copy()
        steps = constants.EARLY_FILL_STEP * rounding_units(learnt_from, settings.seed)
        means = round_to_grid(learnt_from.means, steps, random.at("fills"))[learnt]
        fills[columns] = prepared.fills_from(means, columns)
        space = replace(space, encoding=replace(layout, fills=fills))
        known = prepared.known_shares() if prepared.options.estimate_rho else np.ones(len(learnt))
        misses += float((1 / constants.EARLY_FILL_STEP / known + errors / LN2)[learnt].sum())
    return space, MEAN_GAP * misses / float(np.sqrt(prepared.effective_rows))
