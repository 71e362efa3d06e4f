"""A confirmation, as a page for a paper's supplement."""

import os
from html import escape

from samecluster.diagnostics.confirmation.confirm import Confirmation
from samecluster.reports.page import (
    figures,
    settings_table,
)
from samecluster.reports.replication_page import (
    NO_PROOF_OF_CLUSTERS,
    model_section,
    model_sentences,
    sample_phrase,
    write_replication_page,
)


def _sections(result: Confirmation) -> list[str]:
    claim, fitted = result.claim, result.fitted
    names = claim.columns or tuple(f"column_{i + 1}" for i in range(claim.n_columns))
    boxes = [(result.verdict.capitalize(), f"on {result.n_rows:,.0f} new rows")]
    if result.rank is not None:
        boxes.append((f"{result.rank:,}", "was the model's place in the list; 1 is a plain refit"))
        boxes.append((f"{result.cost:.3f} ×", "the cost of an ordinary fit to the new rows"))
    if result.rows_needed is not None:
        boxes.append((f"{result.rows_needed:,}", "rows at each site would probably tell"))
    meaning = {
        "confirmed": f"The two samples support one model, bit for bit. {NO_PROOF_OF_CLUSTERS}",
        "not confirmed": "That is evidence that the two populations differ.",
        "too few rows to tell": "That says nothing about whether the populations differ.",
    }
    return [
        "<h1>Does a second sample confirm this clustering?</h1>",
        figures(*boxes),
        f"<p>{escape(result.reason)} {meaning[result.verdict]}</p>",
        f"""<h2>Methods</h2>
<p>{model_sentences(claim.settings, names)}The first site fitted {claim.n_rows:,} rows, and shared
only its settings, that number and the model's SHA-256 fingerprint,
<code>{claim.fingerprint}</code>.
From {sample_phrase(result.n_rows, result.n_groups)}, the second site listed the models that a
sample of its population could have given (effort {result.effort:g}; {result.n_listed:,} entries and
{result.n_refits} bootstrap refits were used), and looked for that fingerprint among them. The
fingerprint played no part in making the list.</p>""",
        "" if fitted is None else model_section(fitted, result.preview),
        settings_table(claim.settings),
    ]


def write_report(result: Confirmation, path: str | os.PathLike[str]) -> None:
    write_replication_page(path, _sections(result))
