"""Keep a row that is a cluster by itself out of the model and its file."""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats, Mask
from samecluster.exact.distances import pairwise
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding.grid import round_to_grid
from samecluster.fitting import constants
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.model.placing import readable
from samecluster.model.replicable import Model
from samecluster.passes.counts import are_counted_by_weight, count_rows


def lone_clusters(prepared: Prepared, model: Model, sizes: Floats | None = None) -> Mask:
    """Those of one row, if the protocol hides them. The clusters' weights may spare a pass."""
    kind, k = prepared.options.weight_kind, len(model.centers)
    if not prepared.hides_rows:
        return np.zeros(k, bool)
    if sizes is None or not are_counted_by_weight(prepared.facts, kind):
        sizes = count_rows(readable(prepared.source, model.space), kind, model.label_unchecked, k)
    return np.asarray(sizes == 1)


def _power_of_two(values: Floats) -> Floats:
    """The one just below each value, so that a step tells little of the value that set it."""
    return np.asarray(np.ldexp(0.5, np.frexp(np.maximum(values, 1e-280))[1]))


def _on_grids(points: Floats, lone: Mask, random: SharedRandom) -> Floats:
    """Many rows go to one point of a grid, so even the seed does not undo it, as it would noise."""
    squared, points = pairwise(points[lone], points), points.copy()
    gaps = np.where(squared > 0, squared, squared.max()).min(axis=1)
    steps = _power_of_two(constants.BLUR * np.sqrt(gaps / points.shape[1]))
    for j, step in zip(np.flatnonzero(lone), steps, strict=True):
        points[j] = round_to_grid(points[j], np.full(points.shape[1], step), random)
    return points


def blurred(prepared: Prepared, model: Model, lone: Mask) -> Model:
    """The model with each `lone` centre moved by a small part of its distance to the next."""
    if not lone.any():
        return model
    space, random = model.space, SharedRandom(model.settings.seed).at("blur")
    points = _on_grids(space.unprojected.place(model.centers), lone, random)
    centers = np.where(
        lone[:, None], prepared.in_user_units(space.scaling.undo(points)), model.centers
    )
    projected = None if space.projection is None else _on_grids(model.points, lone, random)
    blurry = replace(model, centers=centers, projected_centers=projected)
    if model.is_rounded:
        return blurry
    # An exact mean or deviation of all rows, less the other clusters' share of it, is the row.
    if model.fills is not None:
        layout, columns = model.layout, np.arange(model.n_columns)
        own = blurry.centers[lone][:, np.searchsorted(layout.sources, columns)]
        own, means = (layout.transformed(x, columns, checked=False) for x in (own, model.fills))
        steps = _power_of_two(constants.BLUR * np.abs(own - means).max(axis=0) / prepared.size)
        steps = np.maximum(steps, np.spacing(np.abs(means)))  # a finer one could overflow
        is_learnt = ~np.isin(columns, layout.categorical)
        is_learnt &= prepared.clipped.high > prepared.clipped.low
        fills = layout.restored(np.rint(means / steps) * steps, columns)
        blurry = replace(blurry, fills=np.where(is_learnt, fills, model.fills))
    if model.scales is not None and model.settings.scale == "std":
        steps = _power_of_two(model.scales * constants.BLUR / 2)
        blurry = replace(blurry, scales=np.rint(model.scales / steps) * steps)
    return blurry
