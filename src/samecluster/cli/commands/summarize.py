"""`samecluster summarize`."""

from typing import TYPE_CHECKING, Any

import click

import samecluster
from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.destinations import may_overwrite, output_option
from samecluster.cli.flags import given
from samecluster.cli.output import note, say, say_result
from samecluster.cli.settings_options import row_step_options, weight_kind_option

if TYPE_CHECKING:
    from samecluster.pooling.summary import Summary


def _say_summary(summary: "Summary") -> None:
    counts, names = summary.counts, summary.columns or range(1, summary.n_columns + 1)
    say(f"Rows         {summary.n_rows:,}, of {summary.n_subjects or summary.n_rows:,} people")
    say(f"Groups       {len(counts):,}, of {counts.min():,} to {counts.max():,} rows")
    say(f"Columns      {', '.join(map(str, names))}")
    for column, listed in summary.categories.items():
        say(f"Categories   {names[column]}: {', '.join([*listed.values(), '(other)'])}")
    say(f"Drawn in     {summary.n_drawn_in:,} of the rows, which lay far from their groups")
    say(
        f"\nEach group has at least {summary.min_count} people. The file holds its count and "
        "weight, and by column its mean, deviation and share of known values. Rarer categories "
        "count as (other). This is a rule on small cells, and no differential privacy: give out no "
        "second summary of overlapping rows."
    )


@click.command()
@data_argument
@output_option("summary", "Write the summary to this JSON file.")
@click.option("--min-count", default=11, help="The fewest rows in a group, or subjects.")
@row_step_options
@weight_kind_option
@data_options
def summarize(data: tuple[str, ...], output: str | None, **asked: Any) -> None:
    """Reduce a site's DATA to small groups, which fit can pool with other sites'."""
    asked |= {x: given(x) for x in ("categorical", "transforms", "bounds", "missing_values")}
    asked["missing"] = given("missing").replace("drop", "error")  # that is a way of reading
    asked["weight_kind"] = asked["weight_kind"] or "auto"
    summary = samecluster.summarize(files_of(data, "Summarising"), **asked)
    say_result(summary, _say_summary)
    if output is not None:
        summary.save(output, overwrite=may_overwrite())
        note(f"Wrote {output}.")
