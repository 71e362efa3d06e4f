"""`samecluster claim`."""

import click

from samecluster.cli.destinations import may_overwrite, output_option
from samecluster.cli.flags import given
from samecluster.cli.output import say, say_json
from samecluster.cli.summaries import settings_line
from samecluster.numerals import counted


@click.command()
@click.argument("model")
@output_option("claim", "Write the claim to this JSON file.")
@click.option(
    "--summary",
    is_flag=True,
    help="Also state each cluster's rounded share and the variance explained, so that confirm can "
    "tell whether the population changed.",
)
def claim(model: str, output: str | None, summary: bool) -> None:
    """State what another site needs to confirm MODEL, without its centres."""
    from samecluster.model.claim import Claim, claim_in, read_claim_or_model

    found = claim_in(source := read_claim_or_model(model), summary, model)
    is_twin = not isinstance(source, Claim) and source.model.fingerprint != found.fingerprint
    if output is not None:
        found.save(output, overwrite=may_overwrite())
    if given("json"):
        say_json(found.to_dict())
        return
    say(f"Fingerprint  {found.fingerprint}")
    if is_twin:
        say("             of the model's rounded twin: its own centres rounded, with the same ids")
    say(f"Model        {settings_line(found.settings)}")
    say(f"Columns      {', '.join(found.columns or [f'{found.n_columns} unnamed'])}")
    groups = "" if found.n_groups is None else f" in {counted(found.n_groups, 'group')}"
    say(f"Sample       {found.n_rows:,} rows{groups}")
    if found.summary is not None:
        shares = ", ".join(f"{100 * share:g}%" for share in found.summary.shares)
        say(f"Shares       {shares}")
        if found.summary.explained is not None:
            say(f"Explained    {found.summary.explained:.1%} of the variance")
