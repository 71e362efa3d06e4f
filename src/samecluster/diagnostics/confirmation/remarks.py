"""What a verdict shows and what it does not, in the words that the command and the page share."""

import numpy as np

from samecluster.diagnostics.confirmation.search import Judgement
from samecluster.diagnostics.verification.answers import NOT_CONFIRMED
from samecluster.errors import quietly
from samecluster.fitting.fit import report_on
from samecluster.fitting.report.outliers import tiny_clusters
from samecluster.model.claim import Claim, ClaimSummary
from samecluster.model.sample import FittedModel
from samecluster.model.sufficing import rows_to_round

_MOST_CHANGES_TOLD = 4
_OUTLIERS = "a cluster of a few outliers, which another sample would not share"
ON_VERIFY = f"Try verify() as well: {NOT_CONFIRMED}"


def on_population(changes: list[str] | None) -> str:
    if changes is None:
        return (
            "That confirms the centres, not the population: the clusters' shares or spreads may "
            "differ between the sites. A claim with a summary would test that."
        )
    if not changes:
        return "The claim's summary shows no clear change in the population."
    more = len(changes) - _MOST_CHANGES_TOLD
    told = "; ".join(changes[:_MOST_CHANGES_TOLD]) + (f"; and {more} more" if more > 0 else "")
    return f"The population changed: {told}."


def on_agreement(ari: float) -> str:
    return (
        f"An ordinary fit groups these rows quite differently (adjusted Rand index {ari:.2f}), so "
        "do not take that clustering as confirmed."
    )


def on_confirmed_model(claim: Claim, judged: Judgement, first: FittedModel | None) -> list[str]:
    """`first` is the first site's model, if it was at hand to tell whose rows these are."""
    assert judged.listed is not None
    remarks = []
    model, settings = judged.listed.model, claim.settings
    is_by_size = model.is_rounded and settings.steps.rounds_by_size
    is_twin = is_by_size and claim.n_rows < rows_to_round(settings, model.points.shape[1])
    if is_twin if first is None else first.model.skips_rounding:
        remarks.append(
            "What is confirmed is the first model's rounded twin: its own centres rounded, with "
            "the same ids. The first site gets it from rounded(), or from confirm on its own rows."
        )
    if judged.listed.model.has_unprojected_centers:
        remarks.append(
            "With n_components only the labelling is confirmed. The centres in the original "
            "columns come from these rows, and may differ from the first site's."
        )
    looks_same = judged.n_listed == 1 and round(judged.n_rows) == claim.n_rows
    if claim.summary is not None:
        looks_same = looks_same and claim.summary == ClaimSummary.of(judged.listed)
    if looks_same and first is None:
        remarks.append(
            "The sample is as large as the claim's. A claim cannot show whether these are the "
            "first site's own rows, which would replicate nothing."
        )
    return remarks


def on_cause(claim: Claim, judged: Judgement, changes: list[str] | None) -> str:
    """Why a model was not confirmed. Outliers must be ruled out before the population is blamed."""
    if claim.summary is None:
        return (
            f"The cause may be another population, or a first model with {_OUTLIERS}. A claim "
            "with a summary would show such a cluster."
        )
    shares = np.array(claim.summary.shares)
    if tiny := tiny_clusters(shares, claim.n_rows):
        count = max(1, round(shares[tiny[0]] * claim.n_rows))
        return (
            f"The first model's cluster {tiny[0]} holds only about {count} of its rows. The cause "
            f"may well be {_OUTLIERS}. Fit it again with a transform or `bounds`."
        )
    here = judged.candidates
    with quietly():
        sample = report_on(here.source, here.own.model, here.options)[1]
    if tiny_clusters(sample.shares, judged.n_rows):
        return f"The cause may be another population, or that a fit to these rows has {_OUTLIERS}."
    if changes:
        return on_population(changes)
    if judged.listed is None and here.effort < 1:
        return "The cause may be another population, or the short search. Try effort=1."
    return (
        "Neither site's model has a tiny cluster, so that is evidence that the populations differ. "
        "It is no proof: up to one pair in ten from one population ends this way too."
    )
