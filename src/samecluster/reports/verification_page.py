"""A verification, as a page for a paper's supplement."""

import math
import os
from html import escape

from samecluster.diagnostics.verification.recurrence import ClusterVerdict
from samecluster.diagnostics.verification.verify import Verification
from samecluster.reports.page import (
    ANSWERS,
    SEPARATED,
    figures,
    table,
)
from samecluster.reports.replication_page import (
    model_section,
    model_sentences,
    sample_phrase,
    write_replication_page,
)


def _clusters(clusters: tuple[ClusterVerdict, ...]) -> str:
    headers = ["Cluster", "Status", "Share then", "Share now (95%)", "Moved (95%)", "Separated"]
    return f"""<h2>Each cluster</h2>
{table(headers, ((*each.cells(), ANSWERS[each.separated]) for each in clusters))}
<p>A cluster is <em>absent</em> if its share has clearly fallen below a fifth of what it was. It has
<em>moved</em> if its mean lies clearly more than a quarter of its radius from where it was; moves
are given in radii. {SEPARATED}</p>"""


def _sections(result: Verification) -> list[str]:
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
        origin = model_sentences(fitted.model.settings, fitted.column_names)
    return [
        "<h1>Does this clustering hold on new rows?</h1>",
        figures(*boxes),
        f"<p>{escape(result.reason)}{changed}</p>",
        f"""<h2>Methods</h2>
<p>{origin}The model, with fingerprint <code>{result.fingerprint}</code>, was tested on
{sample_phrase(result.n_rows, result.n_groups)}. Its cost there was set against that of an ordinary
refit, with a 95% interval that spans the in-sample and the five-fold cross-fitted ratio. It was
taken to hold if a refit was identical or that interval lay below
{result.recorded_ratio + result.tolerance:.3f}
(the ratio at fit time plus a tolerance of {result.tolerance:g}), and if no
cluster was absent.</p>""",
        _clusters(result.clusters),
        model_section(fitted, result.preview),
    ]


def write_report(result: Verification, path: str | os.PathLike[str]) -> None:
    write_replication_page(path, _sections(result))
