"""An audit as one self-contained HTML page, for a reader who does not know the library."""

import base64
import io
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from html import escape
from typing import TYPE_CHECKING

from samecluster.atomic import atomic_write
from samecluster.diagnostics.auditing import Audit
from samecluster.diagnostics.stages import meaning_of
from samecluster.reports.fit_plots import column_names, draw_fits, plot_audit
from samecluster.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_SHOWN_COLUMNS = 12
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.2rem; font-size: 1.25rem; }
.figures { display: flex; flex-wrap: wrap; gap: 1rem; }
.figures div { flex: 1 1 12rem; background: #f1f5f9; border-radius: 6px; padding: .8rem 1rem; }
.figures b { display: block; font-size: 1.9rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #ddd; text-align: right; }
.words th, .words td { text-align: left; }
figure { margin: 1rem 0; }
figcaption, footer { color: #555; font-size: .9rem; }
footer { margin-top: 2rem; }
img { max-width: 100%; }
code, .words td { overflow-wrap: anywhere; }
summary { cursor: pointer; margin: 1rem 0; }
"""


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]], style: str = "") -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>\n"

    body = line("th", headers) + "".join(line("td", row) for row in rows)
    return f'<div class="scroll"><table class="{style}">\n{body}</table></div>'


def _picture(figure: "Figure", description: str, caption: str) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():
        # The tables show any column name that the picture's font cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="png", metadata={"Software": None})
    encoded = base64.b64encode(image.getvalue()).decode()
    return (
        f'<figure><img alt="{description}" src="data:image/png;base64,{encoded}">\n'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def _summary(audit: Audit) -> str:
    settings, (low, high) = audit.settings, audit.interval
    return f"""<h1>Does this clustering replicate?</h1>
<p>A clustering replicates if two samples of one population, fitted with the same seed, give
exactly the same model. This page tests that for {escape(settings.goal.name)} with
{settings.n_clusters} clusters, in {audit.n_trials} trials, each with a seed of its own.
{escape(audit.note)}</p>
<div class="figures">
<div><b>{audit.match_rate:.0%}</b>of the pairs were identical: {audit.n_matches} of
{audit.n_trials} (95% interval {low:.0%} to {high:.0%})</div>
<div><b>{audit.confirmation_rate:.0%}</b>were confirmed: in {audit.n_confirmed} of {audit.n_trials},
a search from the second sample found the first one's model, at effort {audit.effort:g}</div>
<div><b>{audit.cost:.3f} ×</b>the cost of an ordinary fit, on average</div>
<div><b>{audit.same_id:.1%}</b>of the rows got the same cluster id from both fits</div>
</div>
<p>Read these together. Cost measures how far rows lie from their cluster's centre, so lower is
better, and 1 is as good as a well-restarted ordinary fit. A model that ignored the data would
always match, at a high cost. A match does not show that clusters exist: featureless data can
match too.</p>"""


def _pairs(audit: Audit) -> str:
    fits = _picture(
        draw_fits(*audit.example, audit.preview),
        "Two fits side by side",
        f"The first trial, with seed {audit.trials[0].seed}. Both panels show the same rows, "
        "coloured by the id that each fit gives them. Markers are centres; titles are the start "
        "of each model's fingerprint.",
    )
    trials = _picture(
        plot_audit(audit),
        "Cost and agreement of each pair, and stability of each cluster",
        "Left: one mark for each trial. Right: for each cluster of the model below, how much the "
        "clusters that hold its rows overlap between the two fits of a trial, whatever their ids. "
        "1 means the same rows.",
    )
    return f"""<h2>How alike are two fits?</h2>
{fits}
<p>Fits that are not identical can still group the rows alike. The adjusted Rand index, which
ignores ids and is 1 for equal groupings and 0 for unrelated ones, averaged {audit.ari:.3f}.</p>
{trials}"""


def _mismatches(audit: Audit) -> str:
    if not audit.stages:
        return ""
    rows = (
        (stage, count, meaning_of(stage, audit.settings)) for stage, count in audit.stages.items()
    )
    return f"""<h2>Why did pairs differ?</h2>
{_table(["Stage", "Pairs", "What happened"], rows, "words")}
<p>More rows make every kind of mismatch rarer: about four times the rows halve a small rate. A
larger ε makes rounding coarser, which trades cost for matches. At any size,
<code>samecluster verify</code> tests whether a published model holds on new rows.</p>"""


def _model(audit: Audit) -> str:
    model, sizes = audit.fitted.model, audit.fitted.sample.cluster_sizes
    names = column_names(audit.fitted)
    shown = names[:_MAX_SHOWN_COLUMNS]
    # Enough digits to tell the centres apart, whatever a column's offset.
    digits = [
        4 + len(f"{abs(c).max() / (c.std() or abs(c).max() or 1):.0f}") for c in model.centers.T
    ]
    clusters = (
        [j, f"{sizes[j] / sizes.sum():.1%}", f"{audit.jaccard[j]:.3f}"]
        + [f"{center[i]:.{digits[i]}g}" for i in range(len(shown))]
        for j, center in enumerate(model.centers)
    )
    hidden = len(names) - len(shown)
    settings = [pair for pair in asdict(audit.settings).items() if pair[1] is not None]
    return f"""<h2>The model</h2>
<p>Fitted to all of the data with seed {audit.settings.seed}. Another site has replicated it exactly
if it gets the fingerprint <code>{audit.fingerprint}</code>.</p>
{_table(["Cluster", "Share", "Jaccard", *shown], clusters)}
{f"<p>The centres have {hidden} more columns.</p>" if hidden else ""}
<details><summary>Settings</summary>{_table(["Setting", "Value"], settings, "words")}</details>"""


def _trials(audit: Audit) -> str:
    rows = (
        (
            t.seed,
            "yes" if t.match else "no",
            t.stage or "",
            f"{t.cost:.3f}",
            f"{t.same_id:.1%}",
            f"{t.ari:.3f}",
        )
        for t in audit.trials
    )
    table = _table(["Seed", "Identical", "Parted at", "Cost", "Same id", "Adjusted Rand"], rows)
    return f"<details><summary>Every trial</summary>{table}</details>"


def write_report(audit: Audit, path: str | os.PathLike[str]) -> None:
    sections = "\n".join(part(audit) for part in (_summary, _pairs, _mismatches, _model, _trials))
    page = f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Replicability audit</title>
<style>{_STYLE}</style>
</head>
<body>
{sections}
<footer>Made by samecluster {__version__}. The interval is Wilson's.</footer>
</body>
</html>
"""
    with atomic_write(path) as stream:
        stream.write(page.encode("utf-8", "backslashreplace"))
