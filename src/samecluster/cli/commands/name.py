"""`samecluster name`."""

import re

import click

from samecluster.cli.destinations import may_overwrite, updated_model_option
from samecluster.cli.output import say_result
from samecluster.cli.summaries import model_summary, say_model


@click.command()
@click.argument("model")
@click.argument("names", nargs=-1)
@click.option(
    "--order",
    metavar="size|OTHER|2,0,1",
    help="Renumber first: the largest first, lined up with a model, or these ids first.",
)
@updated_model_option
def name(model: str, names: tuple[str, ...], order: str | None, output: str | None) -> None:
    """Store NAMES for the clusters of MODEL, in the order of their ids, or renumber them."""
    from samecluster.model.formats import read_model, write_model
    from samecluster.model.ordering import order_for, renumbered

    if not names and order is None:
        raise click.UsageError("Give NAMES, one for each cluster, or --order.")
    fitted = read_model(model)
    if order is not None:
        is_ids = re.fullmatch(r"\d+(, ?\d+)*", order)
        given = [int(each) for each in order.split(",")] if is_ids else order
        fitted = renumbered(fitted, order_for(fitted, given))
    if names:
        fitted = fitted.named(names)
    write_model(fitted, output or model, may_overwrite())
    say_result(fitted, say_model, model_summary)
