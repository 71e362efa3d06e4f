"""Measure a model on prepared rows: its cost, and its clusters' sizes and means."""

from dataclasses import replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.exact.distances import nearest
from samecluster.exact.elementary import power
from samecluster.fitting.hiding import blurred, lone_clusters
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.report.unprojecting import unprojected
from samecluster.fitting.search.wide import tally_around
from samecluster.model.placing import measured_in, readable
from samecluster.model.replicable import Model
from samecluster.model.sample import SampleReport
from samecluster.model.space import Space
from samecluster.passes.blanks import known_sums
from samecluster.passes.tally import Data, Tally, cost_ratio
from samecluster.sources.views import in_dense_pieces


def _labelled(model: Model, rows: Matrix) -> tuple[Labels, Matrix]:
    return model.label_unchecked(rows), model.layout.with_indicators(rows)


def _true_means(prepared: Prepared, model: Model, found: Tally) -> Floats:
    """The plain mean of each cluster's known values, after clipping, and its categories' shares."""
    space, layout, raw = model.space, model.layout, prepared.clipped
    is_changed = space.projection is not None or layout.transforms or space.fills_blanks
    hides_values = space.skips_blanks or len(space.ignored_columns)
    if not (is_changed or (hides_values and not space.is_spherical)):
        return space.scaling.undo(found.centers + found.offsets)
    if len(space.ignored_columns):  # the prepared rows hold a constant there
        rows, blanks = readable(prepared.source, space), space.allows_blanks
        raw = measured_in(rows, Space(space.box), rows.n_columns, blanks, finds_blanks=blanks)[1]
    box = np.where(layout.is_numeric, raw.known_box[:, layout.sources], [[0.0], [1.0]])
    source = raw.source if space.keeps_zeros() else in_dense_pieces(raw.source)
    means = known_sums(Data(source, *box), partial(_labelled, model), len(model.centers)).means
    return np.where(np.isnan(means), model.centers, means)


def inertia_of(prepared: Prepared, points: Floats) -> tuple[float, float, Tally]:
    """The cost of these centres, their mean square, and their clusters' sums."""
    settings, facts = prepared.settings, prepared.facts
    found = tally_around(prepared.data, points, settings)
    mean_square, goal = found.mean_square, settings.goal
    if goal.is_mean:
        inertia = float(power(mean_square, settings.power / 2)) * float(facts.weight)
    else:
        inertia = goal.inertia(prepared.data.source, partial(nearest, centers=points))
        mean_square = inertia * inertia
    return inertia, mean_square, found


def describe(
    prepared: Prepared, model: Model, unrounded_square: float | None = None
) -> tuple[Model, SampleReport]:
    """The model, unprojected if need be, and its report. `prepared` must be in its own space."""
    settings, facts, partition_cost = prepared.settings, prepared.facts, None
    if model.has_unprojected_centers:
        model, partition_cost = unprojected(prepared, model)
    inertia, mean_square, found = inertia_of(prepared, model.points)
    sizes = np.ldexp(found.weights, -facts.weight_exponent)
    lone = lone_clusters(prepared, model, sizes)
    if model.has_unprojected_centers:
        model = replace(model, centers=blurred(prepared, model, lone).centers)
    sample = SampleReport(
        n_rows=facts.n_rows,
        effective_rows=prepared.effective_rows,
        inertia=inertia,
        cluster_sizes=sizes,
        cluster_means=np.where(lone[:, None], model.centers, _true_means(prepared, model, found)),
        weight_kind=prepared.options.weight_kind,
        rounding_cost=1.0,
        partition_cost=partition_cost,
        n_hidden=int(lone.sum()),
    )
    if unrounded_square is None:
        return model, sample
    cost = cost_ratio(mean_square, unrounded_square, settings.goal.exponent)
    return model, replace(sample, rounding_cost=cost)
