"""`samecluster certify`."""

import click

from samecluster.cli.data import DataRequest, data_options
from samecluster.cli.output import json_option, progress, say, say_json


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--confidence",
    type=float,
    default=0.95,
    show_default=True,
    help="Chance that the bound is true.",
)
@click.option(
    "--draws", type=click.IntRange(1), default=100, show_default=True, help="Sub-samples to solve."
)
@data_options
@json_option
def certify(
    model: str,
    data: tuple[str, ...],
    confidence: float,
    draws: int,
    reading: DataRequest,
    as_json: bool,
) -> None:
    """Prove how near MODEL's cost on DATA is to the best possible."""
    from samecluster.diagnostics.certification import certify as certification

    with progress("Solving sub-samples", draws) as update:
        result = certification.certify(
            model,
            reading.files(data),
            confidence=confidence,
            n_draws=draws,
            n_jobs=reading.jobs,
            progress=update,
        )
    if as_json:
        say_json(result.to_dict())
        return
    say(f"Bound        cost ≤ {result.ratio_bound:.3f} × the optimum, at confidence {confidence:g}")
    say(f"Cost         {result.cost:.6g} a row; the optimum is at least {result.optimum_bound:.6g}")
    say(f"\nThe bound is for these {result.n_rows:,} rows. A large one may just be loose.")
