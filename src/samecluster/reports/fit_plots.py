"""Pictures of fits: two side by side, and what an audit measured."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.diagnostics.arguments import ModelLike, fitted_model, open_like
from samecluster.diagnostics.replication.audit import Audit
from samecluster.diagnostics.resampling.gathering import preview_rows
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.errors import InputError
from samecluster.exact.sparse import dense
from samecluster.limits import MIN_COUNT
from samecluster.model.columns import ColumnNames
from samecluster.model.ordering import shared_columns
from samecluster.model.parameters import whole_number
from samecluster.model.sample import FittedModel
from samecluster.reports import canvas
from samecluster.reports.centers import shown_centers
from samecluster.reports.density import density_caption, draw_density
from samecluster.reports.page import Gallery

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Columns = Sequence[int | str] | None
_MAX_NUMBERED = 30


def _telling_columns(centers: Floats) -> list[int]:
    """The column in which the centres differ most, and the one that adds most to it."""
    offsets = centers - centers.mean(axis=0)
    first = int(offsets.std(axis=0).argmax())
    along = offsets[:, [first]]
    unexplained = (offsets - along @ np.linalg.lstsq(along, offsets, rcond=None)[0]).std(axis=0)
    # Two centres always lie on a line, and then their spread has to decide.
    scores = unexplained + 1e-6 * offsets.std(axis=0)
    scores[first] = -1
    return sorted({first, int(scores.argmax())})


def chosen_columns(fitted: FittedModel, columns: Columns, min_count: int) -> list[int]:
    """The columns asked for, or the two that best tell the centres apart."""
    names, model = fitted.center_names, fitted.model
    if columns is None:
        points = model.space.unprojected.place(model.centers)
        # An indicator's two values make a poor axis.
        is_named = shown_centers(fitted, min_count).any(axis=(0, 1))
        return _telling_columns(points * np.where(model.layout.is_numeric, 1.0, 1e-3 * is_named))
    by_index: dict[int | str, str] = dict(enumerate(names))
    places = ColumnNames(names).places([by_index.get(each, str(each)) for each in columns])
    if places is None or len(places) != 2:
        raise InputError(f"columns must be two of the model's, by name or index, got {columns!r}.")
    return places


def draw_centers(axes: "Axes", points: Floats) -> None:
    xs, ys = points.T
    if len(points) > _MAX_NUMBERED:
        axes.scatter(xs, ys, marker="x", color="black", s=16, zorder=4)
        return
    edges = canvas.cluster_colours(len(points)).tolist()
    axes.scatter(xs, ys, s=190, color="white", edgecolors=edges, linewidths=2, zorder=4)
    for j, (x, y) in enumerate(points):
        if np.isfinite(x + y):
            axes.text(x, y, str(j), ha="center", va="center_baseline", fontsize=8, zorder=5)


def _draw_panel(
    axes: "Axes",
    frame: FittedModel,
    fitted: FittedModel,
    pool: Pool,
    shown: list[int],
    min_count: int,
) -> None:
    """`pool` and `shown` are in the columns of `frame`."""
    model, names, order = fitted.model, frame.center_names, shared_columns(frame, fitted)
    if order is None:
        raise InputError("The models have different columns, so they cannot share a picture.")
    rows = dense(pool.rows)
    # A projected centre need not lie among its rows, so its mean stands in.
    centers = shown_centers(fitted, min_count)[int(model.projection is not None)]
    points = frame.model.layout.with_indicators(frame.model.space.blanked(rows))[:, shown]
    centers = frame.model.in_layout(model, centers, order)[:, shown]
    if len(shown) == 1:
        points, centers = (np.pad(each, ((0, 0), (0, 1))) for each in (points, centers))
        axes.set_yticks([])
    logged = [frame.model.layout.is_logged(column) for column in shown]
    canvas.spread_skewed(axes, points, centers, logged)
    labels = model.label(rows.take(order, axis=1))
    draw_density(axes, points, pool, labels, canvas.cluster_colours(len(centers)), min_count)
    draw_centers(axes, centers)
    canvas.name_axes(axes, (names[shown[0]], names[shown[1]] if len(shown) > 1 else ""))


def model_picture(fitted: FittedModel, pool: Pool, gallery: Gallery) -> str:
    min_count = gallery.min_count
    figure, (axes,) = canvas.new_figure(1, height=4.2)
    _draw_panel(axes, fitted, fitted, pool, chosen_columns(fitted, None, min_count), min_count)
    caption = f"The rows, with the model's centres as markers. {density_caption(min_count)}"
    return gallery.add("rows", figure, "The rows by cluster", caption)


def _draw_fits(
    a: FittedModel, b: FittedModel, pool: Pool, min_count: int, columns: Columns = None
) -> "Figure":
    shown = chosen_columns(a, columns, min_count)
    figure, panels = canvas.new_figure(2, height=4.2, sharex=True, sharey=True)
    for axes, name, fitted in zip(panels, "AB", (a, b), strict=True):
        _draw_panel(axes, a, fitted, pool, shown, min_count)
        axes.set_title(f"{name}: {fitted.model.fingerprint[:12]}")
    identical = a.model.fingerprint == b.model.fingerprint
    figure.suptitle("Identical models" if identical else "Different models", fontweight="bold")
    return figure


def fits_picture(a: FittedModel, b: FittedModel, pool: Pool, gallery: Gallery) -> str:
    min_count = gallery.min_count
    caption = (
        "Both panels show the same rows, by each model's ids. Markers are centres, and titles the "
        f"start of each fingerprint. {density_caption(min_count)}"
    )
    return gallery.add(
        "rows", _draw_fits(a, b, pool, min_count), "Two models side by side", caption
    )


def plot_fits(
    a: ModelLike,
    b: ModelLike,
    X: Any,
    sample_weight: Any = None,
    *,
    columns: Columns = None,
    min_count: int = MIN_COUNT,
) -> "Figure":
    """Two models side by side, on the density of the rows, coloured by cluster id.

    Parameters
    ----------
    a, b : estimator or path
        Fitted models of the same columns, or their files.
    X : array, frame, path or Dask collection
        The rows to pick from.
    sample_weight : array or str, default=None
        Weights by which to pick, or their column.
    columns : pair of str or int, default=None
        The two to draw; by default those that best tell the centres apart.
    min_count : int, default=3
        The fewest rows, or subjects, in a bin or cluster that is drawn.

    Returns
    -------
    matplotlib.figure.Figure
        It needs no display; save it with `savefig`.

    Examples
    --------
    >>> import numpy as np
    >>> import samecluster as sc
    >>> rows = np.random.default_rng(0).random((400, 2))
    >>> a, b = (sc.ReplicableKMeans(2).fit(half) for half in np.split(rows, 2))
    >>> len(sc.plots.plot_fits(a, b, rows).axes)
    2
    """
    first, min_count = fitted_model(a), whole_number("min_count", min_count, 1)
    with open_like(first, X, sample_weight, None) as rows:
        pool = preview_rows(rows.source, rows.is_grouped)
    return _draw_fits(first, fitted_model(b), pool, min_count, columns)


def plot_audit(audit: Audit) -> "Figure":
    """Each pair's same-id share against its cost or gain, and how well each cluster recurs.

    Parameters
    ----------
    audit : Audit
        What `samecluster.audit` returned.

    Returns
    -------
    matplotlib.figure.Figure
        It needs no display; save it with `savefig`.

    Examples
    --------
    >>> import numpy as np
    >>> import samecluster as sc
    >>> rows = np.random.default_rng(0).random((400, 2))
    >>> len(sc.plots.plot_audit(sc.audit(rows, 2, n_trials=2)).axes)
    2
    """
    figure, (pairs, clusters) = canvas.new_figure(2)
    by_ids = not audit.is_rounded
    for match, name, colour, marker in (
        (True, "identical", canvas.BLUE, "o"),
        (False, "pairs" if by_ids else "different", canvas.ORANGE, "x"),
    ):
        if trials := [trial for trial in audit.trials if trial.match == match]:
            costs = [(trial.gain_kept or 0.0) if by_ids else trial.cost for trial in trials]
            shares = [trial.same_id for trial in trials]
            pairs.plot(
                costs, shares, marker, color=colour, alpha=0.7, label=f"{name} ({len(trials)})"
            )
    pairs.axvline(1, color=canvas.GREY, linestyle=":")
    if audit.estimated_same_id is not None:
        pairs.axhline(audit.estimated_same_id, color=canvas.BLUE, label="the fit's own estimate")
    xlabel = "gain × an ordinary fit's" if by_ids else "cost × an ordinary fit's"
    pairs.set(xlabel=xlabel, title=f"{audit.n_trials} pairs of fits")
    canvas.percent_axis(pairs, "rows with the same id")
    pairs.legend(fontsize="small")
    k = len(audit.jaccard)
    clusters.bar(range(k), audit.jaccard, color=canvas.cluster_colours(k))
    clusters.set(ylim=(0, 1), ylabel="mean Jaccard index", title="How well each cluster recurs")
    canvas.whole_ticks(clusters, "cluster")
    return figure
