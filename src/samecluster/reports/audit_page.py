"""An audit as one self-contained HTML page, for a reader who does not know the library."""

from html import escape

from samecluster.diagnostics.replication.audit import Audit
from samecluster.diagnostics.replication.stages import meaning_of
from samecluster.numerals import yes_or_no
from samecluster.reports.centers import centers_table
from samecluster.reports.fit_plots import fits_picture, plot_audit
from samecluster.reports.page import SEPARATED, Gallery, figures, settings_table, table, whole_page


def _same_id_summary(audit: Audit) -> str:
    low, high = audit.same_id_interval
    boxes = figures(
        (
            f"{audit.same_id:.1%}",
            f"of the rows got the same cluster id from both fits, in {audit.n_trials} pairs "
            f"(95% interval {low:.0%} to {high:.0%})",
        ),
        (f"{audit.gain_kept:.0%}", "of an ordinary fit's gain was kept, on average"),
        (f"{audit.cost:.3f} ×", "the cost of an ordinary fit"),
    )
    return f"""<h1>Do the cluster ids stay put?</h1>
<p>Two samples of one population are fitted by {escape(audit.settings.goal.name)} with
{audit.settings.n_clusters} clusters and the same seed. Their centres differ, and this page measures
how many rows get the same id from both. Each trial has a seed of its own.
{escape(audit.note)}</p>
{boxes}
<p>Read these together. The gain is how much closer rows lie to their cluster's centre than to the
mean of all. A model that ignored the data would keep every id, and gain little. Steady ids are no
evidence of clusters: a featureless cloud is cut in a steady way too.</p>"""


def _match_summary(audit: Audit) -> str:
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


def _pairs(audit: Audit, gallery: Gallery) -> str:
    trials = gallery.add(
        "trials",
        plot_audit(audit),
        "Cost and agreement of each pair, and stability of each cluster",
        "Left: one mark for each trial. Right: for each cluster of the model below, how much the "
        "clusters that hold its rows overlap between the two fits of a trial, whatever their ids. "
        "1 means the same rows.",
    )
    return f"""<h2>How alike are two fits?</h2>
<p>These are the fits of the first trial, with seed {audit.trials[0].seed}.</p>
{fits_picture(*audit.example, audit.preview, gallery)}
<p>Fits that are not identical can still group the rows alike. The adjusted Rand index, which
ignores ids and is 1 for equal groupings and 0 for unrelated ones, averaged {audit.ari:.3f}.</p>
{trials}"""


def _mismatches(audit: Audit) -> str:
    if not audit.stages:
        return ""
    rows = ((stage, count, meaning_of(stage)) for stage, count in audit.stages.items())
    return f"""<h2>Why did pairs differ?</h2>
{table(["Stage", "Pairs", "What happened"], rows, "words")}
<p>More rows make every kind of mismatch rarer: about four times the rows halve a small rate. A
larger ε makes rounding coarser, which trades cost for matches. At any size,
<code>samecluster verify</code> tests whether a published model holds on new rows.</p>"""


def _model(audit: Audit, gallery: Gallery) -> str:
    extra = {
        "Jaccard": [f"{score:.3f}" for score in audit.jaccard],
        "Separated": [yes_or_no(answer) for answer in audit.separated],
    }
    who = "Another site has replicated it exactly if it gets"
    if not audit.fitted.model.is_rounded:
        who = "These rows always give"
    return f"""<h2>The model</h2>
<p>Fitted to all of the data with seed {audit.settings.seed}. {who} the fingerprint
<code>{audit.fingerprint}</code>. {SEPARATED} A high Jaccard index alone
does not show that: a featureless cloud can be cut in a stable way.</p>
{centers_table(audit.fitted, gallery.min_count, extra)}
{settings_table(audit.settings)}"""


def _trials(audit: Audit) -> str:
    rows = []
    for trial in audit.trials:
        scores = f"{trial.cost:.3f}", f"{trial.same_id:.1%}", f"{trial.ari:.3f}"
        rows.append((trial.seed, yes_or_no(trial.match), trial.stage or "", *scores))
    trials = table(["Seed", "Identical", "Parted at", "Cost", "Same id", "Adjusted Rand"], rows)
    return f"<details><summary>Every trial</summary>{trials}</details>"


def render(audit: Audit, gallery: Gallery) -> str:
    sections = [
        _match_summary(audit) if audit.is_rounded else _same_id_summary(audit),
        _pairs(audit, gallery),
        _mismatches(audit),
        _model(audit, gallery),
        _trials(audit),
    ]
    note = "The intervals are Wilson's or Student's, and are conditional on the rows seen."
    return whole_page("Replicability audit", sections, note)
