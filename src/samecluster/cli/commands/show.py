"""`samecluster show`."""

import click

from samecluster.cli.output import say_result
from samecluster.cli.summaries import model_summary, say_model


@click.command()
@click.argument("model")
def show(model: str) -> None:
    """Print the fingerprint, settings and centres of MODEL."""
    from samecluster.model.formats import read_model

    say_result(read_model(model), say_model, model_summary)
