"""`samecluster audit`."""

from typing import Any

import click

import samecluster
from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.destinations import report_options, write_report
from samecluster.cli.output import progress, say, say_result, say_table
from samecluster.cli.settings_options import asked_estimator, effort_option, settings_options
from samecluster.numerals import yes_or_no


def _pairs(count: int, n_trials: int, interval: tuple[float, float]) -> str:
    low, high = interval
    return (
        f"{count / n_trials:.0%}, {count} of {n_trials} pairs "
        f"(95% interval {low:.0%} to {high:.0%})"
    )


def _say_audit(result: "samecluster.Audit") -> None:
    from samecluster.diagnostics.replication.stages import meaning_of

    if result.is_rounded or result.n_matches:
        say(f"Match        {_pairs(result.n_matches, result.n_trials, result.interval)}")
    if result.is_claimable:
        twins = "" if result.is_rounded else ", of the rounded twins"
        confirmed = _pairs(result.n_confirmed, result.n_trials, result.confirmation_interval)
        say(f"Confirmed    {confirmed}, at effort {result.effort:g}{twins}")
    if result.is_claimable and result.rows_to_confirm is not None:
        say(f"             90% would take about {result.rows_to_confirm:,} rows at each site")
    gain = "" if result.gain_kept is None else f", with {result.gain_kept:.0%} of its gain"
    say(f"Cost         {result.cost:.3f} × an ordinary fit's{gain}")
    low, high = result.same_id_interval
    say(
        f"Same id      {result.same_id:.1%} of the rows in {result.n_trials} pairs (95% interval "
        f"{low:.0%} to {high:.0%}); adjusted Rand index {result.ari:.3f}"
    )
    if result.estimated_same_id is not None:
        say(f"             the fit to all rows estimates {result.estimated_same_id:.0%}")
    for position, (stage, count) in enumerate(result.stages.items()):
        meaning = meaning_of(stage)
        say(f"{'' if position else 'Mismatches':13}{count} at {stage}: {meaning}")
    say(f"\n{result.note}\n")
    sizes = result.fitted.sample.cluster_sizes
    say_table(
        ["cluster", "share", "Jaccard", "separated"],
        (
            (j, f"{size / sizes.sum():.1%}", f"{score:.3f}", yes_or_no(result.separated[j]))
            for j, (size, score) in enumerate(zip(sizes, result.jaccard, strict=True))
        ),
    )
    say("\nA high Jaccard index shows a stable cut. Only `separated` tests for a gap.")


@click.command()
@data_argument
@click.option("--trials", "n_trials", type=click.IntRange(1), default=50, help="Pairs of fits.")
@click.option("--halves", is_flag=True, help="Use disjoint halves, which describe half the rows.")
@report_options
@effort_option(0.1)
@settings_options
@data_options
def audit(data: tuple[str, ...], halves: bool, **parameters: Any) -> None:
    """Measure by resampling how often a fit to DATA replicates."""

    estimator = asked_estimator(parameters)
    parameters["scheme"] = "halves" if halves else "bootstrap"
    with progress("Fitting pairs", parameters["n_trials"]) as update:
        result = samecluster.audit(files_of(data), estimator, progress=update, **parameters)
    say_result(result, _say_audit)
    write_report(result)
