"""`samecluster verify`."""

import click

from samecluster.cli.data import DataRequest, data_options
from samecluster.cli.destinations import report_option, write_report
from samecluster.cli.output import DIFFERS, TOO_FEW_ROWS, json_option, say_result
from samecluster.cli.settings_options import tolerance_option, weight_kind_option
from samecluster.cli.summaries import say_verification

EXIT_STATUS = {"holds": 0, "does not hold": DIFFERS, "too few rows to tell": TOO_FEW_ROWS}


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@tolerance_option
@report_option
@weight_kind_option
@data_options
@json_option
def verify(
    model: str,
    data: tuple[str, ...],
    tolerance: float,
    report: str | None,
    weight_kind: str | None,
    reading: DataRequest,
    as_json: bool,
) -> None:
    """Test whether MODEL still holds on DATA, at any size.

    MODEL may also be a table of anyone's k-means centres.

    Exits with 0 if it holds, 1 if it does not, and 3 if there are too few rows to tell.
    """
    from samecluster.diagnostics.verification import verify as verification

    result = verification.verify(
        model,
        reading.files(data, "Verifying", report),
        tolerance=tolerance,
        weight_kind=weight_kind,
        n_jobs=reading.jobs,
    )
    say_result(result, as_json, say_verification)
    write_report(result, report)
    raise click.exceptions.Exit(EXIT_STATUS[result.verdict])
