"""`samecluster name`."""

import click

from samecluster.cli.destinations import Output
from samecluster.cli.file_kinds import MODEL
from samecluster.cli.output import json_option, say_json
from samecluster.cli.summaries import model_summary, say_model


@click.command()
@click.argument("model")
@click.argument("names", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=Output(MODEL, updates="model"),
    metavar="NEW",
    help="Write here.  [default: update MODEL]",
)
@json_option
def name(model: str, names: tuple[str, ...], output: str | None, as_json: bool) -> None:
    """Store NAMES for the clusters of MODEL, in the order of their ids."""
    from samecluster.model.formats import read_model, write_model

    fitted = read_model(model).named(names)
    write_model(fitted, output or model)
    if as_json:
        say_json(model_summary(fitted))
    else:
        say_model(fitted)
