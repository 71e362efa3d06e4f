"""The record of a fit's rows, which `is_far` and `verify` compare later rows with.

It decides no model. Its numbers are rounded, so that the order of adding never shows in a file.
"""

import math
from dataclasses import astuple, replace

import numpy as np

from samecluster.arrays import Floats, Labels
from samecluster.fitting.report.recording.columns import ColumnKernel, rounded
from samecluster.fitting.report.recording.shuffling import explained_by
from samecluster.fitting.report.recording.widths import cluster_widths
from samecluster.model.placing import readable
from samecluster.model.replicable import Model
from samecluster.model.sample import FAR_SHARE, ColumnSummary, Explained, Record, SampleReport
from samecluster.passes.subsample import subsample
from samecluster.sources.base import Source
from samecluster.sources.blas import one_blas_thread

_MOST_ROWS = 2_000
_ROWS_PER_CLUSTER = 4  # if that is more
_MOST_VALUES = 400_000
_LEAST_ROWS = 500  # however wide they are
_PRIOR_ROWS = 3  # a cluster's radius leans on the common one as much as on this many rows


def _radii(labels: Labels, distances: Floats, k: int) -> Floats:
    """The upper quartile of each cluster's distances, which no outlier moves."""
    common = np.quantile(distances, 0.75) or distances.max()
    if common == 0:
        return np.zeros(k)
    counts = np.bincount(labels, minlength=k)
    places = np.minimum(np.cumsum(counts) - counts + 3 * counts // 4, len(labels) - 1)
    own = np.maximum(distances[np.lexsort((distances, labels))][places] / common, 1e-3)
    return np.asarray(common * own ** (counts / (counts + _PRIOR_ROWS)))


def _far_distances(
    labels: Labels, squared: Floats, weights: Floats, sample: SampleReport
) -> Floats:
    """One multiple of every cluster's radius: that which all but `FAR_SHARE` of rows lie within."""
    # A centre lies nearer to its own rows than to new ones, by what leaving a row out would undo.
    sizes = sample.shares * sample.independent_rows
    distances = np.sqrt(squared) * (1 + 1 / np.maximum(sizes - 1, 1))[labels]
    radii = _radii(labels, distances, len(sizes))
    if not radii.any():
        return radii
    multiples = distances / radii[labels]
    order = np.argsort(multiples, kind="stable")
    covered = np.cumsum(weights[order])
    multiple = multiples[order[np.searchsorted(covered, (1 - FAR_SHARE) * covered[-1])]]
    return np.asarray(1.001 * multiple * radii)  # rounding must not put tied rows outside


def tempered(weights: Floats) -> Floats:
    """A subsample keeps a row with all of its copies, so a common one would outweigh the rest."""
    return np.asarray(np.minimum(weights, np.quantile(weights, 0.99)))


def _without_lone_rows(summary: ColumnSummary, sample: SampleReport) -> ColumnSummary:
    """Finer moments, less the other clusters' part in them, would give a lone row away."""
    deviations = rounded(summary.deviations, 512 * summary.deviations)
    error = deviations / math.sqrt(sample.effective_rows)
    means = np.where(error > 0, rounded(summary.means, 2048 * error), summary.means)
    return replace(summary, means=means, deviations=deviations)


@one_blas_thread()  # its products are small, and idle BLAS threads spin
def record_of(source: Source, model: Model, sample: SampleReport) -> Record:
    most_rows = max(_MOST_ROWS, _ROWS_PER_CLUSTER * len(model.centers))
    source, columns = readable(source, model.space), ColumnKernel.near(model, sample)
    few = subsample(source, most_rows, max(_MOST_VALUES, _LEAST_ROWS * source.n_columns), key=0)
    sums = source.reduce(columns)
    weights = few.weights
    n_rows = sample.effective_rows
    if not math.isclose(weights.sum(), sums.weight):
        weights = tempered(weights)
        n_rows = min(n_rows, len(weights))
    labels, squared = model.nearest(few.rows)
    summary = columns.summary(sums)
    explained = explained_by(model, few.rows, weights, squared, n_rows)
    in_space = model.distance.completed(model.space.apply(few.rows), labels)
    return Record(
        _without_lone_rows(summary, sample) if sample.n_hidden else summary,
        rounded(_far_distances(labels, squared, weights, sample)),
        Explained(*rounded(np.array(astuple(explained)), 1.0).tolist()),
        float(max(1, round(min(n_rows, sample.independent_rows)))),
        rounded(cluster_widths(in_space, weights, labels, squared, len(model.centers))),
    )
