"""A verification, as a page for a paper's supplement."""

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from samecluster.diagnostics.verification import answers
from samecluster.diagnostics.verification.columns import ColumnChange
from samecluster.diagnostics.verification.verify import Verification
from samecluster.disclosure import WITHHELD, withheld_counts
from samecluster.numerals import short, yes_or_no
from samecluster.reports.canvas import GREY, ORANGE, new_figure, plain_label
from samecluster.reports.centers import people_in
from samecluster.reports.page import SEPARATED, Gallery, figures, replication_page, table
from samecluster.reports.replication_page import model_section, model_sentences, sample_phrase

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN = 6


def _draw_changes(changes: list[ColumnChange]) -> "Figure":
    figure, panels = new_figure(1, len(changes), height=1.35)
    for axes, change in zip(panels, changes, strict=True):
        is_share = len(change.before) == 1
        for level, values, colour in ((1, change.before, GREY), (0, change.after, ORANGE)):
            if is_share:
                axes.barh(level, values[0], 0.6, color=colour)
                axes.text(values[0], level, f" {values[0]:.0%}", va="center")
            else:
                axes.plot(values, [level] * 3, "o-", markevery=[1], color=colour)
        axes.set_yticks([1, 0], ["at the fit", "now"])
        axes.set_ylim(-0.6, 1.6)
        axes.locator_params(axis="x", nbins=5)
        axes.xaxis.set_major_formatter("{x:.0%}" if is_share else lambda value, _: short(value))
        if is_share:
            axes.set_xlim(0, 1.15 * max(*change.before, *change.after))
        title = f"{plain_label(change.name)}: {change.kind}"
        axes.set_title(title, loc="left", fontsize="medium", parse_math=False, usetex=False)
    return figure


def _answers(result: Verification, gallery: Gallery) -> list[str]:
    sections = [
        f"<h2>{each.question} {each.answer.capitalize()}.</h2>\n"
        + "\n".join(f"<p>{escape(line)}</p>" for line in each.details)
        for each in answers.answers_of(result)
    ]
    if changed := [each for each in result.columns if each.changed][:_MOST_DRAWN]:
        caption = (
            "The columns that changed most. A dot is the mean, and its line spans a deviation "
            "either way, under any transform. A bar is the share that changed."
        )
        sections[1] += gallery.add(
            "changes", _draw_changes(changed), "The changed columns", caption
        )
    return sections


def _clusters(result: Verification, gallery: Gallery) -> str:
    cells = np.array(
        [(*each.cells(), yes_or_no(each.separated)) for each in result.clusters], object
    )
    shares = np.array([each.share for each in result.clusters])
    now = np.ceil(shares * (result.n_groups or result.n_rows) - 1e-6)
    for column, people in (2, people_in(result.fitted, result.fitted.sample.shares)), (3, now):
        cells[withheld_counts(people, gallery.min_count), column] = WITHHELD
    headers = ["Cluster", "Status", "Share then", "Share now (95%)", "Moved (95%)", "Separated"]
    return f"""<h2>Each cluster</h2>
{table(headers, cells)}
<p>A cluster is <em>absent</em> if its share has clearly fallen below a fifth of what it was,
without its neighbours' strays. Any other that has lost half of its share <em>shrank</em>. It has
<em>moved</em> if its mean lies clearly more than a quarter of its radius from where it was; moves
are given in radii. Otherwise it <em>recurs</em>, as any cut of featureless rows would.
{SEPARATED}</p>"""


def _methods(result: Verification) -> str:
    fitted = result.fitted
    origin = f"The centres of a k-means with k = {len(result.clusters)} were given. "
    if fitted.sample.trace or fitted.found_at or fitted.record:
        origin = model_sentences(
            fitted.model.settings, fitted.column_names, fitted.model.is_rounded
        )
    if fitted.ancestors:
        origin += "It took its cluster ids from an earlier model. "
    return f"""<h2>Methods</h2>
<p>{origin}The model, with fingerprint <code>{result.fingerprint}</code>, was tested on
{sample_phrase(result.n_rows, result.n_groups)}. Its cost there was set against that of an ordinary
refit, with a 95% interval that spans the in-sample and the five-fold cross-fitted ratio. It was
taken to hold if a refit was identical or that interval lay below
{result.recorded_ratio + result.tolerance:.3f}
(the ratio at the fit plus a tolerance of {result.tolerance:g}), and if no cluster was absent. Where
it had clearly explained more variance at the fit than on rows shuffled column by column, it also
had to do so here. Changes of the population were tested at the 0.1% level. The clusters were
compared with k-means fits to samples with the rows' correlations and each column's shape, but one
peak; that comparison does not enter the verdict.</p>"""


def render(result: Verification, gallery: Gallery) -> str:
    sample = sample_phrase(result.n_rows, result.n_groups)
    both = f" {answers.NOT_CONFIRMED}" if answers.may_go_unconfirmed(result) else ""
    page = [
        "<h1>Does this clustering hold on new rows?</h1>",
        figures((result.verdict.capitalize(), f"on {sample}{answers.caveat_of(result)}")),
        f"<p>{escape(result.reason)}</p>",
        *_answers(result, gallery),
        _clusters(result, gallery),
        _methods(result),
        f"<p>Holding is not confirmation:{both}</p>" if both else "",
        model_section(result.fitted, result.preview, gallery),
    ]
    return replication_page(page)
