"""`samecluster demo`."""

from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.flags import given
from samecluster.cli.output import progress, say, say_json, say_table
from samecluster.errors import quietly

if TYPE_CHECKING:
    from samecluster.arrays import Floats
    from samecluster.cli.photograph import PairedPalettes


def _palette(centers: "Floats") -> Any:
    from rich.text import Text

    colours = ["#" + bytes(rgb).hex() for rgb in centers.clip(0, 255).round().astype(int).tolist()]
    return Text(" ").join(Text.assemble(("██", colour), colour) for colour in colours)


def _scores(tool: "PairedPalettes") -> list[str]:
    return [f"{tool.same_id:.1%}", f"{tool.cost:.3f}"]


@click.command()
# With many more colours, the few pixels would be too few to claim.
@click.option("-k", "--clusters", type=click.IntRange(1, 32), default=4)
@click.option("--seeds", type=click.IntRange(20), default=20, help="Seeds 0, 1, ...")
def demo(clusters: int, seeds: int) -> None:
    """Fit palettes to two disjoint halves of a photograph's pixels."""
    from samecluster.cli.photograph import split_photograph

    with progress("Fitting both halves, seeds", seeds) as update, quietly():
        found = split_photograph(clusters, seeds, update)
    if given("json"):
        say_json(vars(found))
        return
    say("The photograph is scikit-learn's china.jpg, by danielbuechele (CC BY 2.0).")
    say("Both sites of a pair fit ReplicableKMeans(k), or KMeans(k), with one seed.\n")
    few, many = found.few_pixels, found.many_colours
    say(f"1. The same ids. Each site finds {many.n_clusters} colours in {few.n_rows:,} pixels.")
    say(f"Over {seeds} pairs, most pixels keep their id. That is no evidence of clusters:\n")
    tried = {"samecluster": many.steady, "scikit-learn": many.scikit_learn}
    say_table(["", "same id", "cost"], ([name, *_scores(x)] for name, x in tried.items()))
    say(f"\n2. The same bits, where rows suffice. Each site finds {clusters} colours in half of")
    say(f"the photograph, {found.n_rows:,} pixels. With the first seed, 0:\n")
    tools = {"samecluster": found.samecluster, "scikit-learn": found.scikit_learn}
    shown = (
        [name, half, tool.fingerprints[i][:16], _palette(tool.palettes[i])]
        for name, tool in tools.items()
        for i, half in enumerate("AB")
    )
    say_table(["", "half", "fingerprint", "palette"], shown)
    say(f"\nOver seeds 0 to {seeds - 1}, each with a new split:\n")
    shown = (
        [name, f"{x.matches} of {seeds}", f"{x.match_rate:.0%}", *_scores(x)]
        for name, x in tools.items()
    )
    say_table(["", "identical pairs", "match rate", "same id", "cost"], shown)
    say(f"\nWith only {few.n_rows:,} pixels, rounded palettes match less often. Given a hash of")
    say("the first site's, the second can still confirm it, bit for bit:\n")
    counts = (f"{count} of {seeds}" for count in (few.matches, few.confirmed))
    line = ["samecluster", *counts, f"{few.cost:.3f}"]
    say_table(["", "identical pairs", "confirmed pairs", "cost"], [line])
    say("\nSame id is the share of the photograph's pixels that the two palettes label alike.")
    say("Cost is the squared error on them, over that of KMeans(n_init=10) fitted to them.")
