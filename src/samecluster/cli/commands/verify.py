"""`samecluster verify`."""

from typing import Any

import click

import samecluster
from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.destinations import report_options, write_report
from samecluster.cli.output import DIFFERS, TOO_FEW_ROWS, say_result
from samecluster.cli.settings_options import tolerance_option, weight_kind_option
from samecluster.cli.summaries import say_verification

EXIT_STATUS = {"holds": 0, "does not hold": DIFFERS, "too few rows to tell": TOO_FEW_ROWS}


@click.command()
@click.argument("model")
@data_argument
@tolerance_option
@report_options
@weight_kind_option
@data_options
def verify(model: str, data: tuple[str, ...], **parameters: Any) -> None:
    """Test whether MODEL still holds on DATA, at any size.

    MODEL may also be a table of anyone's k-means centres.

    Exits with 0 if it holds, 1 if it does not, and 3 if there are too few rows to tell.
    """

    result = samecluster.verify(model, files_of(data, "Verifying"), **parameters)
    say_result(result, say_verification)
    write_report(result)
    raise click.exceptions.Exit(EXIT_STATUS[result.verdict])
