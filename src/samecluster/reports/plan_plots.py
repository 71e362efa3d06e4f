"""Pictures of a plan: its rate against rows and ε, and the sweep over k."""

from typing import TYPE_CHECKING

import numpy as np

from samecluster.diagnostics.replication.forecast import EPSILON_RANGE, Forecast
from samecluster.diagnostics.replication.plan import Plan
from samecluster.errors import InputError
from samecluster.reports.canvas import BLUE, GREY, ORANGE, new_figure, percent_axis, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _forecasts(plan: Plan) -> list[tuple[Forecast, str]]:
    other = plan.alternative
    if other is None or other.epsilon == plan.forecast.epsilon:
        return [(plan.forecast, BLUE)]
    return [(plan.forecast, BLUE), (other, ORANGE)]


def _against_rows(axes: "Axes", plan: Plan) -> None:
    least, most = sorted([plan.n_rows, plan.rows_needed or plan.n_rows])
    rows = np.geomspace(max(1, least / 100), most * 30, 80)
    for forecast, colour in _forecasts(plan):
        if forecast.risks:
            label = f"match, ε = {forecast.epsilon:g}, cost {forecast.cost:.3f} × ordinary"
            axes.plot(rows, [forecast.match_rate_at(n) for n in rows], color=colour, label=label)
    if plan.same_id is not None:
        gain = "" if plan.gain_kept is None else f", {plan.gain_kept:.0%} of the gain kept"
        shares = [plan.forecast.same_id_at(n) for n in rows]
        axes.plot(rows, shares, "-.", color=BLUE, label=f"same id{gain}")
    axes.axvline(plan.n_rows, color=GREY, linestyle="--", linewidth=1, label="rows at hand")
    axes.set(xscale="log", xlabel="rows at each site")
    axes.set_title(f"k = {plan.settings.n_clusters}, mean of {plan.n_seeds} seeds")


def _against_epsilon(axes: "Axes", plan: Plan) -> None:
    given = plan.forecast
    ends = *EPSILON_RANGE, given.epsilon or EPSILON_RANGE[0]
    epsilons = np.geomspace(min(ends), max(ends), 60)
    rates = [given.match_rate_at(plan.n_rows, epsilon) for epsilon in epsilons]
    axes.plot(epsilons, rates, color=BLUE, label=f"extrapolated from ε = {given.epsilon:g}")
    for forecast, colour in _forecasts(plan):
        label = f"fitted, cost {forecast.cost:.3f} × ordinary"
        axes.plot(forecast.epsilon, forecast.match_rate, "o", color=colour, label=label)
    axes.set(xscale="log", xlabel="ε, the extra cost to spend", title=f"{plan.n_rows:,.0f} rows")


def _draw_match_rate(panels: list["Axes"], plan: Plan) -> None:
    for draw, axes in zip((_against_rows, _against_epsilon), panels, strict=False):
        draw(axes, plan)
        axes.axhline(1 - plan.rho, color=GREY, linestyle=":", label=f"goal, ρ = {plan.rho:g}")
        percent_axis(axes, "estimated rate")
        axes.legend(loc="lower right", fontsize="small")


def _draw_sweep(panels: list["Axes"], plan: Plan) -> None:
    sweep = sorted(plan.sweep, key=lambda forecast: forecast.n_clusters)
    ks = [forecast.n_clusters for forecast in sweep]
    matches, gaps = panels
    rates = [f.match_rate if f.same_id is None else f.same_id for f in sweep]
    matches.plot(ks, rates, "o-", color=BLUE)
    measure = "match rate" if plan.same_id is None else "share with the same id"
    percent_axis(matches, f"estimated {measure}")
    matches.set_title(f"{plan.n_rows:,.0f} rows, mean of {plan.n_seeds} seeds")
    sizes, bands = np.array([(f.gap, f.null_band) for f in sweep], float).T
    gaps.bar(ks, 2 * bands, 1, -bands, color=GREY, alpha=0.3, label="a null with one peak")
    gaps.plot(ks, sizes, "o-", color=BLUE, label="these rows")
    title = f"Supported k: {plan.supported_k or 'cannot tell'}"
    gaps.set(ylabel="gap: log of the null's cost over the rows'", title=title)
    gaps.legend(fontsize="small")
    for axes in panels:
        whole_ticks(axes, "clusters, k")


def plot_match_rate(plan: Plan) -> "Figure":
    """The estimated match rate against the rows and ε, and any same-id share against the rows.

    Parameters
    ----------
    plan : Plan
        What `samecluster.plan` returned.

    Returns
    -------
    matplotlib.figure.Figure
        It needs no display; save it with `savefig`.

    Examples
    --------
    >>> import numpy as np
    >>> import samecluster as sc
    >>> rows = np.random.default_rng(0).random((200, 2))
    >>> found = sc.plan(rows, 2, method="steady", n_seeds=1)
    >>> len(sc.plots.plot_match_rate(found).axes)
    1
    """
    figure, panels = new_figure(2 if plan.forecast.risks else 1)
    _draw_match_rate(panels, plan)
    return figure


def plot_sweep(plan: Plan) -> "Figure":
    """The estimated match rate or same-id share beside the evidence, for each k of a sweep.

    Parameters
    ----------
    plan : Plan
        What `samecluster.plan` returned, given a sweep.

    Returns
    -------
    matplotlib.figure.Figure
        It needs no display; save it with `savefig`.

    Examples
    --------
    >>> import numpy as np
    >>> import samecluster as sc
    >>> rows = np.random.default_rng(0).random((200, 2))
    >>> found = sc.plan(rows, 2, method="steady", n_seeds=1, sweep=[2])
    >>> len(sc.plots.plot_sweep(found).axes)
    2
    """
    if not plan.sweep:
        raise InputError("This plan has no sweep. Make it with sweep=range(2, 9), for example.")
    figure, panels = new_figure(2)
    _draw_sweep(panels, plan)
    return figure


def plot_plan(plan: Plan) -> "Figure":
    """`plot_match_rate`, with `plot_sweep` if the plan has a sweep.

    Parameters
    ----------
    plan : Plan
        What `samecluster.plan` returned.

    Returns
    -------
    matplotlib.figure.Figure
        It needs no display; save it with `savefig`.

    Examples
    --------
    >>> import numpy as np
    >>> import samecluster as sc
    >>> rows = np.random.default_rng(0).random((200, 2))
    >>> found = sc.plan(rows, 2, method="steady", n_seeds=1)
    >>> len(sc.plots.plot_plan(found).axes)
    1
    """
    if not plan.sweep:
        return plot_match_rate(plan)
    figure, panels = new_figure(2, 2) if plan.forecast.risks else new_figure(3)
    _draw_match_rate(panels[:-2], plan)
    _draw_sweep(panels[-2:], plan)
    return figure
