"""A comparison, as a page for a paper's supplement."""

from html import escape

import numpy as np

from samecluster.diagnostics.comparison import Comparison
from samecluster.disclosure import WITHHELD, withheld_counts
from samecluster.numerals import short
from samecluster.reports.centers import centers_table
from samecluster.reports.fit_plots import fits_picture
from samecluster.reports.page import Gallery, figures, replication_page, table
from samecluster.reports.replication_page import model_sentences


def render(result: Comparison, gallery: Gallery) -> str:
    assert result.models is not None
    a, b = result.models
    kind = "bits, as expected of unrounded fits" if result.bits_expected_to_differ else "models"
    boxes = [("Identical" if result.identical else "Different", kind)]
    sections = []
    with_rows = ""
    if result.migration is not None and result.preview is not None:
        boxes.append((f"{result.same_id:.1%}", "of the rows get the same cluster id from both"))
        boxes.append((f"{result.ari:.3f}", "is the adjusted Rand index; 1 means equal groupings"))
        with_rows = f" Both then labelled rows of total weight {short(result.migration.sum())}."
        cells = [list(map(short, row)) for row in result.migration]
        shown = np.where(
            withheld_counts(np.ceil(result.migration), gallery.min_count), WITHHELD, cells
        )
        sections = [
            "<h2>Where the rows go</h2>",
            fits_picture(a, b, result.preview, gallery),
            table(["From A, to B", *b.cluster_labels], np.column_stack([a.cluster_labels, shown])),
        ]
    pairs = ((m.a, m.b, f"{m.relative_distance:.2f}") for m in result.matches)
    sentences = (*result.reasons, result.lineage, *result.remarks)
    origin = model_sentences(a.model.settings, a.column_names, a.model.is_rounded)
    page = [
        "<h1>Are these two clusterings the same?</h1>",
        figures(*boxes),
        *(f"<p>{escape(text)}</p>" for text in sentences if text),
        f"""<h2>Methods</h2>
<p>{origin}That model, A, was fitted to
{a.sample.n_rows:,} rows and has the fingerprint <code>{a.model.fingerprint}</code>. Model B was
fitted to {b.sample.n_rows:,} and has <code>{b.model.fingerprint}</code>. Their clusters were paired
by the least total distance between centres.{with_rows}</p>""",
        *sections,
        "<h2>The centres</h2>",
        table(["In A", "In B", "Moved, in typical distances"], pairs),
        f"<h3>A</h3>{centers_table(a, gallery.min_count)}",
        f"<h3>B</h3>{centers_table(b, gallery.min_count)}",
    ]
    return replication_page(page)
