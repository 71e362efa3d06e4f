"""A picture of a coreset, over the quad tree that its seed lays on the rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.diagnostics.arguments import fitted_model, open_like
from samecluster.diagnostics.resampling.gathering import preview_rows
from samecluster.errors import InputError
from samecluster.estimators.base import ReplicableEstimator
from samecluster.exact.sparse import dense
from samecluster.fitting.inspection import coreset_cuts
from samecluster.limits import MIN_COUNT
from samecluster.model.parameters import whole_number
from samecluster.passes.branches import Cuts
from samecluster.reports.canvas import BLUE, GREY, name_axes, new_figure
from samecluster.reports.centers import people_in, shown_centers
from samecluster.reports.density import draw_density
from samecluster.reports.fit_plots import Columns, chosen_columns, draw_centers

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _segments(cuts: Cuts, points: Floats) -> Iterator[Floats]:
    """The ends of each cut, down to cells that hold at most one of `points`."""
    pending = [(0, cuts.low, cuts.low + cuts.sides, points)]
    while pending:
        depth, low, high, inside = pending.pop()
        if len(inside) < 2 or depth == len(cuts.axes):
            continue
        axis, start, end = cuts.axes[depth], low.copy(), high.copy()
        start[axis] = end[axis] = (low[axis] + high[axis]) / 2
        yield np.array([start, end])
        below = inside[:, axis] < start[axis]
        pending += [(depth + 1, low, end, inside[below]), (depth + 1, start, high, inside[~below])]


def plot_coreset(
    estimator: ReplicableEstimator,
    X: Any,
    sample_weight: Any = None,
    *,
    columns: Columns = None,
    min_count: int = MIN_COUNT,
) -> "Figure":
    """The coreset's points, with area in proportion to weight, over the rows' density, and centres.

    With two columns, the tree's cuts are drawn down to the cells that set the points apart.

    Parameters
    ----------
    estimator : fitted estimator
        Fitted with method="coreset" in this process, since a model file holds no coreset.
    X : array, data frame, Dask collection or path
        The rows to draw some of.
    sample_weight : array of shape (n_rows,) or column name, default=None
        Each row's weight.
    columns : pair of names or indices, default=None
        The columns to draw. By default, two are chosen.
    min_count : int, default=3
        The fewest rows, or subjects, in a bin or cluster that is drawn.

    Returns
    -------
    matplotlib.figure.Figure
        The picture.

    Examples
    --------
    >>> from samecluster import ReplicableKMeans
    >>> from samecluster.plots import plot_coreset
    >>> X = [[0.0, 0.0], [5.0, 1.0]] * 20
    >>> model = ReplicableKMeans(2, method="coreset", rho=1).fit(X)
    >>> plot_coreset(model, X).axes[0].get_title()
    'Coreset of 2 points, sized by weight'
    """
    fitted, min_count = fitted_model(estimator), whole_number("min_count", min_count, 1)
    model, coreset = fitted.model, getattr(estimator, "coreset_", None)
    if coreset is None:
        raise InputError(
            "This model has no coreset_. Fit with method='coreset'; a model file does not hold one."
        )
    shown, names = chosen_columns(fitted, columns, min_count), fitted.center_names
    if len(shown) < 2:
        raise InputError("A picture of a coreset needs at least two columns.")
    figure, (axes,) = new_figure(1, height=4.8)
    with open_like(fitted, X, sample_weight, None) as opened:
        pool = preview_rows(opened.source, opened.is_grouped)
        cuts = coreset_cuts(model, opened.source)
    rows = model.layout.with_indicators(dense(pool.rows))[:, shown]
    draw_density(axes, rows, pool, np.zeros(len(rows), np.int32), np.full((1, 4), 0.6), min_count)
    is_drawn = people_in(fitted, coreset.weights) >= min_count
    xs, ys = coreset.points[is_drawn][:, shown].T
    areas = 700 * coreset.weights[is_drawn] / coreset.weights.max()
    axes.scatter(xs, ys, s=areas, color=BLUE, alpha=0.55, linewidths=0, zorder=3)
    draw_centers(axes, shown_centers(fitted, min_count)[0][:, shown])
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # the root can be far larger than the data
    if cuts is not None:
        for ends in _segments(cuts, model.space.apply(coreset.points[is_drawn])):
            xs, ys = (ends * (1 if model.scales is None else model.scales))[:, shown].T
            axes.plot(xs, ys, color=GREY, linewidth=0.6)
    name_axes(axes, (names[shown[0]], names[shown[1]]))
    axes.set_title(f"Coreset of {len(coreset)} points, sized by weight")
    return figure
