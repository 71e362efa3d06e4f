"""`samecluster verify`."""

import math
from typing import TYPE_CHECKING

import click

from samecluster.cli.data import DataRequest, data_options
from samecluster.cli.output import DIFFERS, TOO_FEW_ROWS, json_option, say, say_json
from samecluster.cli.settings_options import weight_kind_option

if TYPE_CHECKING:
    from samecluster.diagnostics.verification import Verification

EXIT_STATUS = {"holds": 0, "does not hold": DIFFERS, "too few rows to tell": TOO_FEW_ROWS}

tolerance_option = click.option(
    "--tolerance",
    type=click.FloatRange(0),
    default=0.1,
    show_default=True,
    help="How far the cost ratio may exceed the one recorded at fit time.",
)


def say_verification(result: "Verification") -> None:
    drift, (low, high) = result.drift, result.interval
    say(f"Verdict      {result.verdict}, on {result.n_rows:,.0f} rows")
    if not math.isnan(result.ratio):
        say(f"Cost         {result.ratio:.3f} × a refit's (95% interval {low:.3f} to {high:.3f})")
    say(
        f"Limit        {result.recorded_ratio + result.tolerance:.3f} = "
        f"{result.recorded_ratio:.3f} at fit time + tolerance {result.tolerance:g}"
    )
    if result.refit_fingerprint is not None:
        say(f"Refit        {'identical' if result.identical else 'not identical'}")
    say(
        f"Population   {'changed' if result.population_changed else 'no evident change'}: "
        f"cost {drift.cost_change:.2f} × that at fit time, "
        f"cluster shares moved by {drift.share_shift:.1%}"
    )
    if result.ancestors:
        say(f"Lineage      descends from {result.ancestors[-1]}; it is no independent replication")


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@tolerance_option
@weight_kind_option
@data_options
@json_option
def verify(
    model: str,
    data: tuple[str, ...],
    tolerance: float,
    weight_kind: str,
    reading: DataRequest,
    as_json: bool,
) -> None:
    """Test whether MODEL still holds on DATA, at any size.

    Exits with 0 if it holds, 1 if it does not, and 3 if there are too few rows to tell.
    """
    from samecluster.diagnostics.verification import verify_source
    from samecluster.model.file import read_model
    from samecluster.model.settings import Options

    fitted = read_model(model)
    options = Options(
        weight_kind=fitted.weight_kind(weight_kind), n_jobs=reading.jobs, estimate_rho=False
    )
    with reading.open(data, fitted) as opened, opened.passes("Verifying") as source:
        result, _ = verify_source(fitted, source, tolerance, options)
    if as_json:
        say_json(result.to_dict())
    else:
        say_verification(result)
    raise click.exceptions.Exit(EXIT_STATUS[result.verdict])
