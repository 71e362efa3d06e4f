"""`samecluster fit`."""

from pathlib import Path

import click

from samecluster.cli.data import DataRequest, data_options
from samecluster.cli.output import json_option, note, say, say_json
from samecluster.cli.settings_options import (
    SettingsRequest,
    rho_option,
    settings_options,
    weight_kind_option,
)
from samecluster.cli.show import model_summary, say_model
from samecluster.errors import InputError


def require_writable(output: str | None) -> None:
    """Find out before long work that its result would have nowhere to go."""
    if output is not None and Path(output).is_dir():
        raise InputError(f"{output} is a folder; give the name of a file to write.")
    if output is not None and not Path(output).absolute().parent.is_dir():
        raise InputError(f"Cannot write {output}: its folder does not exist.")


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", help="Write the model to this JSON file.")
@settings_options
@rho_option
@weight_kind_option
@data_options
@json_option
def fit(
    data: tuple[str, ...],
    output: str | None,
    request: SettingsRequest,
    rho: float,
    weight_kind: str,
    reading: DataRequest,
    as_json: bool,
) -> None:
    """Fit a model to DATA: files, a folder, a glob, or - for standard input."""
    from samecluster.methods.advice import replicability_advice
    from samecluster.methods.fitting import fit_source
    from samecluster.model.file import write_model
    from samecluster.model.sample import FittedModel
    from samecluster.model.settings import Options

    options, like = Options(rho, request.weight_kind(weight_kind), reading.jobs), request.like
    require_writable(output)
    with reading.open(data, like) as opened:
        if output is not None:
            opened.table.refuse_overwrite(output)
        with opened.passes("Fitting") as source:
            result = fit_source(source, request.settings, options)
    columns = (like and like.columns) or opened.columns
    fitted = FittedModel(result.model, result.sample, columns, (), opened.table.weights_column)
    if output is not None:
        write_model(fitted, output)
    if advice := replicability_advice(result, rho):
        note(advice, "Warning")
    matches = None if like is None else like.model.fingerprint == result.model.fingerprint
    if as_json:
        extras = {
            "columns": fitted.columns or opened.table.columns,
            "n_dropped": opened.table.n_dropped,
        }
        say_json(model_summary(fitted) | extras | {"matches_like": matches})
        return
    say_model(fitted)
    if matches is not None:
        say(f"\nThis model is {'identical to' if matches else 'different from'} the --like model.")
