"""A confirmation, a verification or a comparison, as a page for a paper's supplement."""

import math
import os
from html import escape

from samecluster.arrays import Floats
from samecluster.diagnostics.comparison import Comparison
from samecluster.diagnostics.confirmation import Confirmation
from samecluster.diagnostics.recurrence import ClusterVerdict
from samecluster.diagnostics.verification import Verification
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Settings
from samecluster.numerals import short
from samecluster.reports.fit_plots import draw_fits, draw_model
from samecluster.reports.page import (
    ANSWERS,
    SEPARATED,
    centers_table,
    figures,
    picture,
    settings_table,
    table,
    write_page,
)
from samecluster.version import __version__

_MOST_NAMED = 12
_NO_PROOF_OF_CLUSTERS = "That does not show that clusters exist: featureless data can pass too."


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return escape(", ".join(names[:_MOST_NAMED])) + more


def _model_sentences(settings: Settings, names: tuple[str, ...]) -> str:
    steps = []
    for kind in dict.fromkeys(name for _, name in settings.transforms or ()):
        columns = [names[column] for column, name in settings.transforms or () if name == kind]
        steps.append(f"{_listed(columns)} took the transform {kind}")
    if settings.categorical:
        steps.append(f"{_listed([names[c] for c in settings.categorical])} became indicators")
    optional = {
        "values were clipped to fixed bounds": settings.bounds,
        "blank numbers took their column's mean": settings.missing,
        "numbers were standardised": settings.scale == "std",
        "numbers were divided by fixed scales": isinstance(settings.scale, tuple),
        "rows were brought to unit length": settings.is_spherical,
        "rows were projected at random": settings.n_components,
    }
    steps += [text for text, is_used in optional.items() if is_used]
    return (
        f"The columns {_listed(list(names))} were clustered by replicable {settings.goal.name}, "
        f"with k = {settings.n_clusters}, ε = {settings.epsilon:g} and seed {settings.seed} "
        f"(samecluster {__version__}, protocol {settings.protocol}, {settings.method} method). "
        + (f"In preparation, {'; '.join(steps)}. " if steps else "")
    )


def _sample(n_rows: float, n_groups: int | None) -> str:
    groups = (
        "" if n_groups is None else f" from {n_groups:,} subjects, who were the unit of sampling"
    )
    return f"{n_rows:,.0f} rows{groups}"


def _model(fitted: FittedModel, preview: Floats) -> str:
    caption = "New rows, coloured by the model's cluster. Markers are its centres."
    return f"""<h2>The model</h2>
{picture(draw_model(fitted, preview), "The new rows by cluster", caption)}
{centers_table(fitted)}"""


def _clusters(clusters: tuple[ClusterVerdict, ...]) -> str:
    headers = ["Cluster", "Status", "Share then", "Share now (95%)", "Moved (95%)", "Separated"]
    return f"""<h2>Each cluster</h2>
{table(headers, ((*each.cells(), ANSWERS[each.separated]) for each in clusters))}
<p>A cluster is <em>absent</em> if its share has clearly fallen below a fifth of what it was. It has
<em>moved</em> if its mean lies clearly more than a quarter of its radius from where it was; moves
are given in radii. {SEPARATED}</p>"""


def _confirmation(result: Confirmation) -> list[str]:
    claim, fitted = result.claim, result.fitted
    names = claim.columns or tuple(f"column_{i + 1}" for i in range(claim.n_columns))
    boxes = [(result.verdict.capitalize(), f"on {result.n_rows:,.0f} new rows")]
    if result.rank is not None:
        boxes.append((f"{result.rank:,}", "was the model's place in the list; 1 is a plain refit"))
        boxes.append((f"{result.cost:.3f} ×", "the cost of an ordinary fit to the new rows"))
    if result.rows_needed is not None:
        boxes.append((f"{result.rows_needed:,}", "rows at each site would probably tell"))
    meaning = {
        "confirmed": f"The two samples support one model, bit for bit. {_NO_PROOF_OF_CLUSTERS}",
        "not confirmed": "That is evidence that the two populations differ.",
        "too few rows to tell": "That says nothing about whether the populations differ.",
    }
    return [
        "<h1>Does a second sample confirm this clustering?</h1>",
        figures(*boxes),
        f"<p>{escape(result.reason)} {meaning[result.verdict]}</p>",
        f"""<h2>Methods</h2>
<p>{_model_sentences(claim.settings, names)}The first site fitted {claim.n_rows:,} rows, and shared
only its settings, that number and the model's SHA-256 fingerprint,
<code>{claim.fingerprint}</code>.
From {_sample(result.n_rows, result.n_groups)}, the second site listed the models that a sample of
its population could have given (effort {result.effort:g}; {result.n_listed:,} entries and
{result.n_refits} bootstrap refits were used), and looked for that fingerprint among them. The
fingerprint played no part in making the list.</p>""",
        "" if fitted is None else _model(fitted, result.preview),
        settings_table(claim.settings),
    ]


def _verification(result: Verification) -> list[str]:
    fitted, (low, high) = result.fitted, result.interval
    boxes = [(result.verdict.capitalize(), f"on {result.n_rows:,.0f} new rows")]
    if not math.isnan(result.ratio):
        text = f"the cost of a refit (95% interval {low:.3f} to {high:.3f})"
        boxes.append((f"{result.ratio:.3f} ×", text))
    recurring = sum(each.status == "recurs" for each in result.clusters)
    boxes.append((f"{recurring} of {len(result.clusters)}", "clusters recur"))
    changed = " The population has evidently changed." if result.population_changed else ""
    origin = f"The centres of a k-means with k = {len(result.clusters)} were given. "
    if fitted.sample.trace or fitted.found_at:
        origin = _model_sentences(fitted.model.settings, fitted.column_names)
    return [
        "<h1>Does this clustering hold on new rows?</h1>",
        figures(*boxes),
        f"<p>{escape(result.reason)}{changed}</p>",
        f"""<h2>Methods</h2>
<p>{origin}The model, with fingerprint <code>{result.fingerprint}</code>, was tested on
{_sample(result.n_rows, result.n_groups)}. Its cost there was set against that of an ordinary refit,
with a 95% interval that spans the in-sample and the five-fold cross-fitted ratio. It was taken to
hold if a refit was identical or that interval lay below
{result.recorded_ratio + result.tolerance:.3f}
(the ratio at fit time plus a tolerance of {result.tolerance:g}), and if no
cluster was absent.</p>""",
        _clusters(result.clusters),
        _model(fitted, result.preview),
    ]


def _comparison(result: Comparison) -> list[str]:
    assert result.models is not None
    a, b = result.models
    boxes = [("Identical" if result.identical else "Different", "models")]
    sections, with_rows = [], ""
    if result.migration is not None and result.preview is not None:
        boxes.append((f"{result.same_id:.1%}", "of the rows get the same cluster id from both"))
        boxes.append((f"{result.ari:.3f}", "is the adjusted Rand index; 1 means equal groupings"))
        with_rows = f" Both then labelled rows of total weight {short(result.migration.sum())}."
        flows = (
            [label, *map(short, row)]
            for label, row in zip(a.cluster_labels, result.migration, strict=True)
        )
        sections = [
            "<h2>Where the rows go</h2>",
            picture(
                draw_fits(a, b, result.preview),
                "Both models",
                "The same rows, by each model's ids.",
            ),
            table(["From A, to B", *b.cluster_labels], flows),
        ]
    pairs = ((m.a, m.b, f"{m.relative_distance:.2f}") for m in result.matches)
    return [
        "<h1>Are these two clusterings the same?</h1>",
        figures(*boxes),
        *(f"<p>{escape(text)}</p>" for text in (*result.reasons, result.lineage) if text),
        f"""<h2>Methods</h2>
<p>{_model_sentences(a.model.settings, a.column_names)}That model, A, was fitted to
{a.sample.n_rows:,} rows and has the fingerprint <code>{a.model.fingerprint}</code>. Model B was
fitted to {b.sample.n_rows:,} and has <code>{b.model.fingerprint}</code>. Their clusters were paired
by the least total distance between centres.{with_rows}</p>""",
        *sections,
        "<h2>The centres</h2>",
        table(["In A", "In B", "Moved, in typical distances"], pairs),
        f"<h3>A</h3>{centers_table(a)}<h3>B</h3>{centers_table(b)}",
    ]


def write_report(
    result: Confirmation | Verification | Comparison, path: str | os.PathLike[str]
) -> None:
    if isinstance(result, Confirmation):
        sections = _confirmation(result)
    else:
        sections = (
            _verification(result) if isinstance(result, Verification) else _comparison(result)
        )
    note = (
        "Any intervals are conditional on the rows seen, and cannot allow for a rare far cluster."
    )
    write_page(path, "Replication report", sections, note)
