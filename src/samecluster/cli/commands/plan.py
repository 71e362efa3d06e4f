"""`samecluster plan`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import samecluster
from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.destinations import Output, require_picture, write_file
from samecluster.cli.output import note, progress, say, say_result, say_table
from samecluster.cli.settings_options import asked_estimator, rho_option, settings_options
from samecluster.limits import MAX_CLUSTERS
from samecluster.numerals import yes_or_no

if TYPE_CHECKING:
    from samecluster.diagnostics.replication.forecast import Forecast

_SUPPORTED = {
    None: "the rows are too few to test these k",
    1: "no k of the sweep beats a one-peaked null. A cut can still be a useful segmentation.",
}


def _sweep(_: click.Context, __: click.Parameter, text: str | None) -> Sequence[int]:
    if text is None:
        return ()
    try:
        if ":" not in text:
            return [int(k) for k in text.split(",")]
        low, high = map(int, text.split(":"))
    except ValueError:
        raise click.BadParameter("give a range such as 2:10, or a list such as 2,4,8.") from None
    if not 1 <= low <= high <= MAX_CLUSTERS:
        raise click.BadParameter(f"give LOW:HIGH with 1 ≤ LOW ≤ HIGH ≤ {MAX_CLUSTERS}.")
    return range(low, high + 1)


def _rows(count: int | None) -> str:
    return "out of reach" if count is None else f"{count:,}"


def _say_same_ids(result: "samecluster.Plan") -> None:
    say(
        f"Same id      {result.same_id:.0%} of the rows at hand; rows needed at each site for "
        f"{1 - result.rho:.0%}: {_rows(result.rows_for_same_id)}"
    )


def _say_matches(result: "samecluster.Plan") -> None:
    from samecluster.diagnostics.replication.forecast import EPSILON_RANGE

    other = result.alternative
    say(
        f"At hand      {result.n_rows:,.0f} rows match {result.match_rate:.0%} of the time and "
        f"confirm {result.confirmation_rate:.0%}"
    )
    if result.n_rows < (fewest := result.forecast.rows_to_round):
        say(f"             a fit is rounded from {fewest:,} rows; before that, its twin is claimed")
    say(
        f"Rows needed  {_rows(result.rows_needed)} at each site to match, "
        f"{_rows(result.rows_to_confirm)} to confirm, for rho={result.rho:g}"
    )
    if other is None:
        say(f"Epsilon      none up to {EPSILON_RANGE[1]:g} would make these rows match")
    else:
        say(
            f"Epsilon      {other.epsilon:g} is the smallest for these rows: "
            f"{other.match_rate:.0%} match, at {other.cost:.3f} × an ordinary fit's cost"
        )


def _sweep_line(forecast: "Forecast") -> dict[str, object]:
    rates = {"same id": forecast.same_id, "gain kept": forecast.gain_kept}
    if forecast.risks:
        rates |= {"match": forecast.match_rate, "confirm": forecast.confirmation_rate}
    return {
        "k": forecast.n_clusters,
        **{name: f"{rate:.0%}" for name, rate in rates.items() if rate is not None},
        "cost × ordinary": f"{forecast.cost:.3f}",
        "cost per row": f"{forecast.mean_cost:.4g}",
        "rows needed": _rows(forecast.rows_needed),
        "explained": f"{forecast.explained:.0%}",
        "silhouette": "" if forecast.silhouette is None else f"{forecast.silhouette:.2f}",
        "separated": f"{forecast.n_separated} of {forecast.n_clusters}",
        "beats null": yes_or_no(forecast.beats_null),
    }


def _say_plan(result: "samecluster.Plan") -> None:
    settings = result.settings
    say(
        f"Estimated for {settings.goal.name} with k={settings.n_clusters} and "
        f"epsilon={settings.epsilon:g} at sites of {result.n_rows:,.0f} rows, from a pilot of "
        f"{result.pilot_rows:,.0f} and {result.n_seeds} seeds.\n"
    )
    gain = "" if result.gain_kept is None else f", with {result.gain_kept:.0%} of its gain"
    say(f"Cost         {result.cost:.3f} × an ordinary fit's{gain}")
    if result.same_id is not None:
        _say_same_ids(result)
    if result.forecast.risks:
        _say_matches(result)
    if lines := [_sweep_line(forecast) for forecast in result.sweep]:
        say()
        titles = list(dict.fromkeys(title for line in lines for title in line))
        say_table(titles, ([line.get(title, "") for title in titles] for line in lines))
        supported = _SUPPORTED.get(result.supported_k, "it beats a one-peaked null by most")
        say(f"\nSupported k  {result.supported_k or 'cannot tell'}: {supported}\n\n{result.note}")


@click.command()
@data_argument
@click.option(
    "--rows",
    "n_rows",
    type=click.IntRange(1),
    help="Rows at hand at each site.  [default: those of DATA]",
)
@click.option(
    "--sweep", metavar="LOW:HIGH", callback=_sweep, help="Also forecast and test these k."
)
@click.option(
    "--seeds", "n_seeds", type=click.IntRange(1), default=20, help="Seeds to average over."
)
@click.option(
    "--plot", type=Output(check=require_picture), help="Draw the plan, as PNG, SVG or PDF."
)
@settings_options
@rho_option
@data_options
def plan(data: tuple[str, ...], plot: str | None, **parameters: Any) -> None:
    """Estimate from pilot DATA the rows or epsilon needed to replicate."""
    from samecluster.reports.canvas import picture_bytes, picture_format
    from samecluster.reports.plan_plots import plot_plan

    estimator = asked_estimator(parameters)
    with progress("Fitting the pilot") as update:
        result = samecluster.plan(files_of(data), estimator, progress=update, **parameters)
    say_result(result, _say_plan)
    if plot is not None:
        write_file(plot, picture_bytes(plot_plan(result), picture_format(plot)))
        note(f"Wrote {plot}.")
