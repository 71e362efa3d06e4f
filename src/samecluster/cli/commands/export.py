"""`samecluster export`."""

import click

from samecluster.cli.destinations import Output, may_overwrite
from samecluster.cli.output import json_option, say_json


@click.command()
@click.argument("model")
@click.option(
    "--sql", "dialect", metavar="DIALECT", required=True, help="sqlite, duckdb or postgresql."
)
@click.option("-o", "--output", type=Output(), help="[default: standard output]")
@json_option
def export(model: str, dialect: str, output: str | None, as_json: bool) -> None:
    """Write MODEL as one SQL expression for the cluster id."""
    from samecluster.atomic import atomic_write
    from samecluster.model.formats import read_model
    from samecluster.model.sql import to_sql

    fitted = read_model(model)
    text = to_sql(fitted, dialect)
    if output is not None:
        with atomic_write(output, overwrite=may_overwrite()) as stream:
            stream.write(f"{text}\n".encode())
    if as_json:
        say_json({"dialect": dialect, "fingerprint": fitted.model.fingerprint, "sql": text})
    elif output is None:
        click.echo(text.encode())  # as it is: spelling out a character would change the query
