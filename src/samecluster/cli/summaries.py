"""How several commands present a model, or the test of one."""

from typing import TYPE_CHECKING, Any

from samecluster.cli.output import say, say_table
from samecluster.numerals import counted, yes_or_no

if TYPE_CHECKING:
    from samecluster.arrays import Floats
    from samecluster.diagnostics.verification.refresh import Refresh
    from samecluster.diagnostics.verification.verify import Verification
    from samecluster.model.sample import FittedModel
    from samecluster.model.settings import Settings

_MAX_SHOWN_COLUMNS = 12
_MAX_DESTINATIONS = 4
_BY_COLUMN = ("categorical", "transforms", "missing_values", "column_weights")
_TOLD_OTHERWISE = ("n_clusters", "epsilon", "seed", "objective", "power", "rounding")


def model_summary(fitted: "FittedModel") -> dict[str, Any]:
    model, sample = fitted.model, fitted.sample
    return {
        "fingerprint": model.fingerprint,
        "rounded": model.is_rounded,
        "rounded_fingerprint": fitted.twin.model.fingerprint if fitted.twin else None,
        "centers": model.centers,
        "columns": fitted.columns,
        "center_names": fitted.center_names,
        "centers_fingerprint": model.centers_fingerprint,
        "scales": model.scales,
        "settings": model.settings,
        "ancestors": fitted.ancestors,
        "cluster_names": fitted.names,
        "found_at": fitted.found_at,
        "retired": fitted.retired,
        **vars(sample),
    }


def _setting(name: str, value: Any, columns: tuple[str, ...] | None) -> str:
    if not isinstance(value, tuple):
        return str(value)
    if columns is None or name not in _BY_COLUMN or len(value) > _MAX_SHOWN_COLUMNS:
        return "given"
    if name == "categorical":
        return f"({', '.join(columns[column] for column in value)})"

    def words(own: Any) -> str:
        each = own if isinstance(own, tuple) else (own,)
        return " ".join(str(item).removesuffix(".0") for item in each)

    pairs = (f"{'all' if c is None else columns[c]}: {words(own)}" for c, own in value)
    return f"({', '.join(pairs)})"


def settings_line(settings: "Settings", columns: tuple[str, ...] | None = None) -> str:
    """With the names of the `columns`, it spells out the settings that go by column."""
    asked = [f"k={settings.n_clusters}", f"epsilon={settings.epsilon:g}", f"seed={settings.seed}"]
    for name, value in settings.covered.items():
        if value is not None and name not in _TOLD_OTHERWISE:
            asked.append(f"{name}={_setting(name, value, columns)}")
    return f"{settings.goal.name}, {', '.join(asked)}"


def _listed(fitted: "FittedModel", ids: tuple[int, ...]) -> str:
    return "; ".join(fitted.cluster_labels[j] for j in ids)


def second_site(fitted: "FittedModel") -> str | None:
    """One sentence on what a fit to another sample would give, as far as the model can tell."""
    sample, gets = fitted.sample, []
    if sample.same_id is not None:
        gets.append(f"give about {min(sample.same_id, 0.99):.0%} of the rows the same id")
    if sample.rho is not None and fitted.model.is_rounded:
        chance = 1 - sample.rho
        often = "under 1%" if chance < 0.01 else f"about {min(chance, 0.99):.0%}"
        gets.append(f"get this very model, bit for bit, {often} of the time")
    if not gets:
        return None
    claim = (
        "; for equal bits, use claim and confirm" if fitted.twin and not fitted.ancestors else ""
    )
    return f"A second site with as many rows and this seed would {' and '.join(gets)}{claim}."


def say_model(fitted: "FittedModel") -> None:
    model, sample = fitted.model, fitted.sample
    d = model.centers.shape[1]
    say(f"Fingerprint  {model.fingerprint}")
    say(f"Model        {settings_line(model.settings, fitted.column_names)}")
    cost = f"; cost {sample.rounding_cost:.3f} × unrounded" if model.is_rounded else ""
    say(f"Sample       {sample.n_rows:,} rows{cost}")
    if sample.n_empty_rows:
        say(f"Left out     {sample.n_empty_rows:,} rows with no known value")
    if sample.n_groups is not None:
        say(f"Groups       {sample.n_groups:,}")
    if sample.partition_cost is not None:
        say(f"Partition    {sample.partition_cost:.3f} × an ordinary fit's cost, unprojected")
    if sample.rho_bound is not None:
        say(f"Rho bound    {sample.rho_bound:.2g}, proved")
    if fitted.found_at is not None:
        say(f"Found        by confirm, at place {fitted.found_at:,} of its list")
    if fitted.ancestors:
        say(f"Descends     from {fitted.ancestors[-1]}; it is no independent replication")
    if fitted.retired:
        say(f"Retired      {_listed(fitted, fitted.retired)}")
    say()
    names = list(fitted.center_names)[:_MAX_SHOWN_COLUMNS]
    shares = [f"{share:.1%}" for share in sample.cluster_sizes / (sample.cluster_sizes.sum() or 1)]
    both = [
        values for pair in zip(model.centers, sample.cluster_means, strict=True) for values in pair
    ]
    columns = [fitted.readable_column(i, [row[i] for row in both]) for i in range(len(names))]
    headings = [
        heading
        for label, share in zip(fitted.cluster_labels, shares, strict=True)
        for heading in ((label, share, "centre"), ("", "", "mean"))
    ]
    say_table(
        ["cluster", "share", "", *names],
        ((*heading, *cells) for heading, *cells in zip(headings, *columns, strict=True)),
    )
    how = "is rounded, so that sites agree on it" if model.is_rounded else "labels the rows"
    mean = (
        "an estimate, from summaries" if sample.same_id_without else "the true one of this sample"
    )
    say(f"\nA centre {how}. A mean is {mean}.")
    if d > len(names):
        say(f"{d - len(names)} more columns are in the --json output.")
    if sample.same_id_without:
        say()
        shares_kept = sample.same_id_without.items()
        lines = ((site, "not tried" if x is None else f"{x:.0%}") for site, x in shares_kept)
        say_table(["site", "ids that hold without it"], lines)
    if outlook := second_site(fitted):
        say(f"\n{outlook}")


def say_verification(result: "Verification") -> None:
    from samecluster.diagnostics.verification import answers

    groups = "" if result.n_groups is None else f" in {counted(result.n_groups, 'group')}"
    caveat = answers.caveat_of(result)
    say(f"Verdict      {result.verdict}, on {result.n_rows:,.0f} rows{groups}{caveat}")
    say(f"             {result.reason}")
    if result.ancestors:
        say(f"Lineage      descends from {result.ancestors[-1]}; it is no independent replication")
    for each in answers.answers_of(result):
        say(f"\n{each.question}  {each.answer.capitalize()}.")
        for line in each.details:
            say(f"  {line}")
    if answers.may_go_unconfirmed(result):
        say(f"\nA refit is not identical. {answers.NOT_CONFIRMED}")
    say()
    measures = ["share then", "share now (95%)", "moved, in radii (95%)"]
    lines = ((*each.cells(), yes_or_no(each.separated)) for each in result.clusters)
    say_table(["cluster", "status", *measures, "separated"], lines)


def say_changes(result: "Refresh") -> None:
    """What a refit added, retired and moved, and where the rows of each old cluster went."""
    assert result.migration is not None
    old = result.verification.fitted
    new = result.model.fitted_model_
    added = (f"{j} (mostly from {old.cluster_labels[i]})" for j, i in result.came_from.items())
    say(f"Added        {', '.join(added) or 'none'}")
    for title, ids in (("Retired", result.retired), ("Moved", result.moved)):
        say(f"{title:<13}{_listed(old, ids) or 'none'}")
    say()

    def destinations(weights: "Floats") -> str:
        shares = weights / (weights.sum() or 1)
        largest = (j for j in (-shares).argsort()[:_MAX_DESTINATIONS] if shares[j] >= 0.005)
        return "; ".join(f"{shares[j]:.0%} to {new.cluster_labels[j]}" for j in largest)

    lines = zip(old.cluster_labels, result.migration, strict=True)
    total = result.migration.sum()
    say_table(
        ["old cluster", "share of rows", "where they went"],
        ((label, f"{row.sum() / total:.1%}", destinations(row)) for label, row in lines),
    )
