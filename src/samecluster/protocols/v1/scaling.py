"""Replicable standardising: each column's deviation, snapped to a ladder."""

from functools import partial

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import log
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding.ladder import round_to_ladder
from samecluster.passes.tally import Data, moments
from samecluster.sources.base import Chunk
from samecluster.sources.views import MappedSource


def _standard_squares(mean: Floats, deviation: Floats, chunk: Chunk) -> Chunk:
    with np.errstate(over="ignore"):  # rows of no weight may lie anywhere
        return Chunk(np.square((chunk.rows - mean) / deviation), chunk.weights)


def _in_unit_box(low: Floats, span: Floats, chunk: Chunk) -> Chunk:
    with np.errstate(over="ignore"):
        return Chunk((chunk.rows - low) / span, chunk.weights)


def standard_scales(data: Data, ratio: float, random: SharedRandom) -> tuple[Floats, float]:
    """Scales within a factor √ratio of the deviations, and 1 for a constant column.

    Also returns the expected number of scales that another sample would change, times √rows.
    """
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
    mean_gap = 2 / np.sqrt(np.pi)  # between two standard normal draws
    return scales, float(mean_gap * log_errors.sum() / log(ratio))
