"""`samecluster compare`."""

import click

import samecluster
from samecluster.cli.data import data_options, files_of
from samecluster.cli.destinations import report_options, write_report
from samecluster.cli.output import DIFFERS, say, say_result, say_table
from samecluster.cli.wording import with_flags

_MAX_SHOWN_CLUSTERS = 24


def _say_matches(result: "samecluster.Comparison") -> None:
    say()
    say_table(
        ["in A", "in B", "moved", "× typical distance"],
        ((m.a, m.b, f"{m.distance:.4g}", f"{m.relative_distance:.2f}") for m in result.matches),
    )


def _say_migration(result: "samecluster.Comparison") -> None:
    if (table := result.migration) is None:
        return
    say(
        f"\nSame id for {result.same_id:.1%} of the rows, the matched cluster for "
        f"{result.same_cluster:.1%}; adjusted Rand index {result.ari:.3f}.\n"
    )
    if table.shape[1] > _MAX_SHOWN_CLUSTERS:
        say("The migration table is in the --json output.")
        return
    form = ",.0f" if (table == table.round()).all() else ".4g"
    say_table(
        ["A \\ B", *map(str, range(table.shape[1]))],
        ([i, *(format(weight, form) for weight in row)] for i, row in enumerate(table)),
    )


def _say_comparison(result: "samecluster.Comparison") -> None:
    if result.identical:
        say("The models are identical.")
    elif result.bits_expected_to_differ:
        say("The models differ in their bits, as expected.")
    else:
        say("The models differ.")
    say(f"A  {result.fingerprints[0]}\nB  {result.fingerprints[1]}")
    for reason in result.reasons:
        say(with_flags(reason))
    if result.stage is not None:
        say(f"The first recorded decision that differs is at the stage '{result.stage}'.")
    for remark in filter(None, (result.lineage, *result.remarks)):
        say(remark)
    if result.matches and not result.identical:
        _say_matches(result)
    _say_migration(result)


@click.command()
@click.argument("a")
@click.argument("b")
@click.argument("data", nargs=-1)
@report_options
@data_options
def compare(a: str, b: str, data: tuple[str, ...], n_jobs: int | None) -> None:
    """Tell whether models A and B are identical, or why not.

    With DATA, also count the rows that go from each cluster to each other. Exits with 1 if the
    bits differ, as those of unrounded fits do: judge these by the rows that keep their id.
    """

    files = files_of(data, "Labelling") if data else None
    result = samecluster.compare(a, b, files, n_jobs=n_jobs)
    say_result(result, _say_comparison)
    write_report(result)
    if not result.identical:
        raise click.exceptions.Exit(DIFFERS)
