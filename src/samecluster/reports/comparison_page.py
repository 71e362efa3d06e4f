"""A comparison, as a page for a paper's supplement."""

import os
from html import escape

from samecluster.diagnostics.comparison import Comparison
from samecluster.numerals import short
from samecluster.reports.fit_plots import draw_fits
from samecluster.reports.page import (
    centers_table,
    figures,
    picture,
    table,
)
from samecluster.reports.replication_page import model_sentences, write_replication_page


def _sections(result: Comparison) -> list[str]:
    assert result.models is not None
    a, b = result.models
    kind = "bits, as expected of steady fits" if result.bits_expected_to_differ else "models"
    boxes = [("Identical" if result.identical else "Different", kind)]
    sections = []
    with_rows = ""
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
    sentences = (*result.reasons, result.lineage, *result.remarks)
    return [
        "<h1>Are these two clusterings the same?</h1>",
        figures(*boxes),
        *(f"<p>{escape(text)}</p>" for text in sentences if text),
        f"""<h2>Methods</h2>
<p>{model_sentences(a.model.settings, a.column_names)}That model, A, was fitted to
{a.sample.n_rows:,} rows and has the fingerprint <code>{a.model.fingerprint}</code>. Model B was
fitted to {b.sample.n_rows:,} and has <code>{b.model.fingerprint}</code>. Their clusters were paired
by the least total distance between centres.{with_rows}</p>""",
        *sections,
        "<h2>The centres</h2>",
        table(["In A", "In B", "Moved, in typical distances"], pairs),
        f"<h3>A</h3>{centers_table(a)}<h3>B</h3>{centers_table(b)}",
    ]


def write_report(result: Comparison, path: str | os.PathLike[str]) -> None:
    write_replication_page(path, _sections(result))
