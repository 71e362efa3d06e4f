"""`samecluster show`."""

import click

from samecluster.cli.output import json_option, say_json
from samecluster.cli.summaries import model_summary, say_model


@click.command()
@click.argument("model")
@json_option
def show(model: str, as_json: bool) -> None:
    """Print the fingerprint, settings and centres of MODEL."""
    from samecluster.model.formats import read_model

    fitted = read_model(model)
    if as_json:
        say_json(model_summary(fitted))
    else:
        say_model(fitted)
