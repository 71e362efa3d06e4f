"""`samecluster profile`."""

import csv
import io
from typing import TYPE_CHECKING

import click

from samecluster.atomic import atomic_write, open_descriptor
from samecluster.cli.data import DataRequest, data_options
from samecluster.cli.destinations import Output, report_option, write_report
from samecluster.cli.file_kinds import PROFILE_TABLE
from samecluster.cli.output import json_option, note, say, say_json, say_table

if TYPE_CHECKING:
    from samecluster.diagnostics.profiling.profile import Profile


def _say_profile(result: "Profile") -> None:
    say_table(result.headings, result.table(overall=True))
    say()
    if result.notes:
        say("\n".join(result.notes) + "\n")
    for each in result.clusters:
        say(f"{each.label}: {each.summary}")


def _as_csv(result: "Profile") -> bytes:
    """Users' text starts a cell only as a column's name, which must not be taken for a formula."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(result.headings)
    for heading, *cells in result.table(overall=True, whole=True):
        is_formula = heading.lstrip().startswith(("=", "+", "-", "@")) or heading[0] in "\t\r"
        writer.writerow(["'" * is_formula + heading, *cells])
    return text.getvalue().encode("utf-8-sig", "backslashreplace")  # Excel needs the mark


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", type=Output(PROFILE_TABLE), help="Write the whole table as CSV.")
@report_option
@data_options
@json_option
def profile(
    model: str,
    data: tuple[str, ...],
    output: str | None,
    report: str | None,
    reading: DataRequest,
    as_json: bool,
) -> None:
    """Describe each cluster of MODEL on the rows of DATA, as a paper's Table 1."""
    from samecluster.diagnostics.profiling import profile as profiling

    files = reading.files(data, "Profiling", output, report)
    result = profiling.profile(model, files, n_jobs=reading.jobs)
    if output == "-" or (output is not None and open_descriptor(output) == 1):
        click.echo(_as_csv(result), nl=False)
        output = None
    elif as_json:
        say_json(result.to_dict())
    else:
        _say_profile(result)
    if output is not None:
        with atomic_write(output) as stream:
            stream.write(_as_csv(result))
        note(f"Wrote {output}.")
    write_report(result, report)
