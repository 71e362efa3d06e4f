"""`samecluster profile`."""

from typing import TYPE_CHECKING

import click

from samecluster.cli.data import DataRequest, data_options
from samecluster.cli.destinations import report_option, write_report
from samecluster.cli.output import json_option, say, say_json, say_table

if TYPE_CHECKING:
    from samecluster.diagnostics.profiling import Profile


def _say_profile(result: "Profile") -> None:
    say_table(["", *(each.label for each in result.clusters)], result.table())
    say("\nNumbers are the mean, with the median in brackets. * marks a column not clustered.\n")
    for each in result.clusters:
        say(f"{each.label}: {'; '.join(map(str, each.distinctive)) or 'close to the average'}")


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@report_option
@data_options
@json_option
def profile(
    model: str, data: tuple[str, ...], report: str | None, reading: DataRequest, as_json: bool
) -> None:
    """Describe each cluster of MODEL on the rows of DATA."""
    from samecluster.diagnostics import profiling

    result = profiling.profile(model, reading.files(data, "Profiling", report), n_jobs=reading.jobs)
    if as_json:
        say_json(result.to_dict())
    else:
        _say_profile(result)
    write_report(result, report)
