"""`samecluster confirm`."""

from typing import Any

import click

import samecluster
from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.destinations import may_overwrite, output_option, report_options, write_report
from samecluster.cli.output import DIFFERS, TOO_FEW_ROWS, progress, say, say_result
from samecluster.cli.settings_options import effort_option, weight_kind_option
from samecluster.cli.summaries import say_model
from samecluster.cli.wording import with_flags

_EXIT_STATUS = {"confirmed": 0, "not confirmed": DIFFERS, "too few rows to tell": TOO_FEW_ROWS}


def _say_confirmation(result: "samecluster.Confirmation") -> None:
    say(f"Verdict      {result.verdict}")
    say(f"Rows         {result.n_rows:,.0f} here, {result.claimed_rows:,} in the claim")
    if result.rank is not None:
        say(f"Found        at place {result.rank:,} of the list")
        say(f"Cost         {result.cost:.3f} × an ordinary fit's, on these rows")
    if result.ari is not None:
        low = ", which is low" if result.low_agreement else ""
        say(f"Agreement    adjusted Rand index {result.ari:.2f} with an ordinary fit{low}")
    if result.population_changed is not None:
        say(f"Population   {'changed' if result.population_changed else 'no clear change'}")
    if result.rows_needed is not None:
        say(f"Rows needed  about {result.rows_needed:,} at each site; a higher --effort may do")
    say()
    for sentence in (result.reason, *result.remarks):
        say(with_flags(sentence))
    if result.fitted is not None:
        say()
        say_model(result.fitted)


@click.command()
@click.argument("claim")
@data_argument
@output_option("model", "Write the model here, if it is confirmed.", "MODEL")
@effort_option(1.0)
@report_options
@weight_kind_option
@data_options
def confirm(claim: str, data: tuple[str, ...], output: str | None, **parameters: Any) -> None:
    """Find the model of CLAIM, bit for bit, from the rows of DATA.

    It confirms centres. A claim made with --summary also shows whether the population changed.
    Exits with 0 if it is confirmed, 1 if not, and 3 if there are too few rows to tell.
    """
    from samecluster.model.formats import write_model

    with progress("Searching, % of the effort", 100) as update:
        parameters["progress"] = lambda share: update(round(100 * share))
        result = samecluster.confirm(claim, files_of(data), **parameters)
    if output is not None and result.fitted is not None:
        write_model(result.fitted, output, may_overwrite())
    say_result(result, _say_confirmation)
    write_report(result)
    raise click.exceptions.Exit(_EXIT_STATUS[result.verdict])
