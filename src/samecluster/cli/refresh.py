"""`samecluster refresh`."""

import click

from samecluster.cli.data import DataRequest, data_options
from samecluster.cli.fit import require_writable
from samecluster.cli.output import TOO_FEW_ROWS, json_option, say, say_json
from samecluster.cli.settings_options import weight_kind_option
from samecluster.cli.show import say_model
from samecluster.cli.verify import say_verification, tolerance_option


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="NEW", help="Write here.  [default: update MODEL]")
@tolerance_option
@weight_kind_option
@data_options
@json_option
def refresh(
    model: str,
    data: tuple[str, ...],
    output: str | None,
    tolerance: float,
    weight_kind: str,
    reading: DataRequest,
    as_json: bool,
) -> None:
    """Keep MODEL while it holds on DATA, or refit it and keep its ids.

    Exits with 0 in both cases. With too few rows to tell, it keeps the model and exits with 3.
    """
    from samecluster.diagnostics.refreshing import refresh_source
    from samecluster.model.file import read_model
    from samecluster.model.settings import Options

    fitted, output = read_model(model), output or model
    require_writable(output)
    options = Options(weight_kind=fitted.weight_kind(weight_kind), n_jobs=reading.jobs)
    with reading.open(data, fitted) as opened:
        opened.table.refuse_overwrite(output)
        with opened.passes("Refreshing") as source:
            result = refresh_source(model, fitted, source, tolerance, options)
    result.save(output)
    if as_json:
        say_json(result.to_dict() | {"output": output})
    else:
        say_verification(result.verification)
        if result.kept:
            say(f"\nKept the model, bit for bit, in {output}.")
        else:
            say(f"\nRefitted into {output}; {result.same_id:.1%} of the rows keep their id.\n")
            say_model(result.model.fitted_model_)
    if result.kept and not result.verification.holds:
        raise click.exceptions.Exit(TOO_FEW_ROWS)
