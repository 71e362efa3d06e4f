"""A confirmation, as a page for a paper's supplement."""

from html import escape

from samecluster.diagnostics.confirmation.confirm import Confirmation
from samecluster.numerals import counted
from samecluster.reports.page import Gallery, figures, replication_page, settings_table
from samecluster.reports.replication_page import model_section, model_sentences, sample_phrase

_NO_PROOF_OF_CLUSTERS = "That does not show that clusters exist: featureless data can pass too."


def _headlines(result: Confirmation) -> str:
    boxes = [(result.verdict.capitalize(), f"on {result.n_rows:,.0f} rows of the second site")]
    if result.population_changed:
        boxes.append(("Changed", "population, by the claim's summary"))
    elif result.population_changed is not None:
        boxes.append(("No clear change", "in the population, by the claim's summary"))
    if result.rank is not None:
        boxes.append((f"{result.rank:,}", "was the model's place in the list; 1 is a plain refit"))
        boxes.append((f"{result.cost:.3f} ×", "the cost of an ordinary fit to these rows"))
    if result.ari is not None:
        boxes.append((f"{result.ari:.2f}", "is its adjusted Rand index with an ordinary fit"))
    if result.rows_needed is not None:
        boxes.append((f"{result.rows_needed:,}", "rows at each site would probably tell"))
    return figures(*boxes)


def _methods(result: Confirmation) -> str:
    claim = result.claim
    names = claim.columns or tuple(f"column_{i + 1}" for i in range(claim.n_columns))
    summary = "" if claim.summary is None else " a summary of the clusters' shares and fit,"
    tested = ""
    if result.population_changed is not None:
        tested = (
            " The summary was compared with these rows, allowing for the noise of both samples."
        )
    return f"""<h2>Methods</h2>
<p>{model_sentences(claim.settings, names, is_rounded=True)}The first site fitted
{sample_phrase(claim.n_rows, claim.n_groups)}. Its claim holds the settings, the sample
size,{summary} and the model's SHA-256 fingerprint, <code>{claim.fingerprint}</code>.
From {sample_phrase(result.n_rows, result.n_groups)}, the second site listed the models that a
sample of its population could have given, and looked for that fingerprint among them. The search,
allowed an effort of {result.effort:g}, ended after {counted(result.n_listed, "candidate")} and
{counted(result.n_refits, "bootstrap refit")}. The fingerprint played no part in making the
list.{tested}</p>"""


def render(result: Confirmation, gallery: Gallery) -> str:
    fitted = result.fitted
    sentences = [escape(text.replace("`", "")) for text in (result.reason, *result.remarks)]
    if result.confirmed:
        sentences[0] += f" {_NO_PROOF_OF_CLUSTERS}"
    page = [
        "<h1>Does a second sample confirm these centres?</h1>",
        _headlines(result),
        *(f"<p>{sentence}</p>" for sentence in sentences),
        _methods(result),
        model_section(fitted, result.preview, gallery) if fitted and result.preview else "",
        settings_table(result.claim.settings),
    ]
    return replication_page(page)
