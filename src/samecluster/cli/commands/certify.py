"""`samecluster certify`."""

from typing import Any

import click

import samecluster
from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.flags import given
from samecluster.cli.output import progress, say, say_json


@click.command()
@click.argument("model")
@data_argument
@click.option("--confidence", default=0.95, help="Chance that the bound is true.")
@click.option(
    "--draws", "n_draws", type=click.IntRange(1), default=100, help="Sub-samples to solve."
)
@data_options
def certify(model: str, data: tuple[str, ...], **parameters: Any) -> None:
    """Prove how near MODEL's cost on DATA is to the best possible."""

    with progress("Solving sub-samples", parameters["n_draws"]) as update:
        result = samecluster.certify(model, files_of(data), progress=update, **parameters)
    if given("json"):
        say_json(result.to_dict())
        return
    confidence = result.confidence
    say(f"Bound        cost ≤ {result.ratio_bound:.3f} × the optimum, at confidence {confidence:g}")
    say(f"Cost         {result.cost:.6g} a row; the optimum is at least {result.optimum_bound:.6g}")
    say(f"\nThe bound is for these {result.n_rows:,} rows. A large one may just be loose.")
