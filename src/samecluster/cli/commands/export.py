"""`samecluster export`."""

import click

from samecluster.cli.destinations import output_option, write_file
from samecluster.cli.flags import given
from samecluster.cli.output import say_json


@click.command()
@click.argument("model")
@click.option(
    "--sql", "dialect", metavar="DIALECT", required=True, help="sqlite, duckdb or postgresql."
)
@output_option(None, "[default: standard output]")
def export(model: str, dialect: str, output: str | None) -> None:
    """Write MODEL as one SQL expression for the cluster id."""
    from samecluster.model.formats import read_model
    from samecluster.model.sql import to_sql

    fitted = read_model(model)
    text = to_sql(fitted, dialect)
    if output is not None:
        write_file(output, f"{text}\n".encode())
    if given("json"):
        say_json({"dialect": dialect, "fingerprint": fitted.model.fingerprint, "sql": text})
    elif output is None:
        click.echo(text.encode())  # as it is: spelling out a character would change the query
