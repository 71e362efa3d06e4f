"""`samecluster refresh`."""

from typing import Any

import click

import samecluster
from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.destinations import may_overwrite, updated_model_option
from samecluster.cli.flags import given
from samecluster.cli.output import TOO_FEW_ROWS, note, say, say_json
from samecluster.cli.settings_options import number_or_word, tolerance_option, weight_kind_option
from samecluster.cli.summaries import say_changes, say_model, say_verification


@click.command()
@click.argument("model")
@data_argument
@updated_model_option
@click.option(
    "-k",
    "--clusters",
    "n_clusters",
    type=number_or_word,
    metavar="N|auto",
    help="How many clusters should have rows; auto follows arrivals, splits and losses.",
)
@click.option("--force", is_flag=True, help="Refit even a model that holds.")
@tolerance_option
@weight_kind_option
@data_options
def refresh(model: str, data: tuple[str, ...], output: str | None, **parameters: Any) -> None:
    """Keep MODEL while it holds on DATA, or refit it and keep its ids.

    Exits with 0 in both cases. With too few rows to tell, it keeps the model and exits with 3.
    """

    output = output or model
    result = samecluster.refresh(model, files_of(data, "Refreshing"), **parameters)
    if copy := result.save(output, overwrite=may_overwrite()):
        note(f"The earlier model is kept in {copy}.")
    if given("json"):
        say_json(result.to_dict() | {"output": output})
    else:
        say_verification(result.verification)
        if result.kept:
            say(f"\nKept the model, bit for bit, in {output}.")
        else:
            say(f"\nRefitted into {output}; {result.same_id:.1%} of the rows keep their id.\n")
            say_changes(result)
            say()
            say_model(result.model.fitted_model_)
    if result.kept and not result.verification.holds:
        raise click.exceptions.Exit(TOO_FEW_ROWS)
