"""`samecluster profile`."""

import csv
import io
from pathlib import Path
from typing import Any

import click

import samecluster
from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.destinations import output_option, report_options, write_file, write_report
from samecluster.cli.flags import given
from samecluster.cli.output import note, say, say_result, say_table
from samecluster.errors import InputError
from samecluster.overwriting import open_descriptor


def _say_profile(result: "samecluster.Profile") -> None:
    say_table(result.headings, result.table(overall=True))
    say()
    if result.notes:
        say("\n".join(result.notes) + "\n")
    for each in result.clusters:
        say(f"{each.label}: {each.summary}{each.firmness}")


def _as_csv(result: "samecluster.Profile") -> bytes:
    """Users' text starts a cell only as a column's name, which must not be taken for a formula."""
    from samecluster.tables.sinks import without_formula

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(result.headings)
    for heading, *cells in result.table(overall=True, whole=True):
        writer.writerow([without_formula(heading), *cells])
    return text.getvalue().encode("utf-8-sig", "backslashreplace")  # Excel needs the mark


def _require_csv(name: str) -> None:
    if Path(name).suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"Cannot write {name}. A profile is written as .csv.")


@click.command()
@click.argument("model")
@data_argument
@output_option("table", "Write the whole table as CSV.", check=_require_csv)
@report_options
@click.option("--file-column", metavar="NAME", help="Also give each cluster's share of each file.")
@data_options
def profile(model: str, data: tuple[str, ...], output: str | None, **parameters: Any) -> None:
    """Describe each cluster of MODEL on the rows of DATA, as a paper's Table 1."""

    files = files_of(data, "Profiling")
    result = samecluster.profile(model, files, min_count=given("min_count"), **parameters)
    if output == "-" or (output is not None and open_descriptor(output) == 1):
        click.echo(_as_csv(result), nl=False)
        output = None
    else:
        say_result(result, _say_profile)
    if output is not None:
        write_file(output, _as_csv(result), "table")
        note(f"Wrote {output}.")
    write_report(result)
