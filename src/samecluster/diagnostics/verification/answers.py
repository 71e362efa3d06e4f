"""The three answers of a verification, in the words that the command and the page share."""

import math
from dataclasses import dataclass

from samecluster.diagnostics.arguments import claim_of
from samecluster.diagnostics.verification.verify import Verification
from samecluster.model.sample import FAR_SHARE

_MOST_COLUMNS = 8
NOT_CONFIRMED = (
    "confirm asks for the very same bits, and verify only whether the model suits these rows "
    "about as well as a refit, so a model can hold and not be confirmed."
)
_NULL = "a cloud with one peak and these rows' correlations and skew"
_AGAINST_THE_NULL = {
    True: ("yes", f"They fit clearly better than as many clusters fit {_NULL}."),
    False: ("not shown", f"As many clusters fit {_NULL} about as well. A cut can still be useful."),
    None: ("cannot tell", "The rows or subjects are too few to test."),
}


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str
    details: list[str]


def _as_good(result: Verification) -> Answer:
    question = "Is the model as good as a refit?"
    limit = result.recorded_ratio + result.tolerance
    low, high = result.interval
    details = ["A refit to these rows is identical."] if result.identical else []
    if math.isnan(result.ratio):
        answer = "yes" if result.identical else "cannot tell"
        return Answer(question, answer, details or ["The rows or groups are too few to test."])
    details.append(
        f"It costs {result.ratio:.3f} × a refit's (95% interval {low:.3f} to {high:.3f}). The "
        f"limit is {limit:.3f}: {result.recorded_ratio:.3f} at the fit, plus a tolerance of "
        f"{result.tolerance:g}."
    )
    if result.identical or high < limit:
        return Answer(question, "yes, within the limit", details)
    return Answer(question, "no" if low >= limit else "cannot tell", details)


def _alike(result: Verification) -> Answer:
    drift = result.drift
    changed = [each for each in result.columns if each.changed]
    details = [f"Column {each.name!r}: {each.description}." for each in changed[:_MOST_COLUMNS]]
    if len(changed) > _MOST_COLUMNS:
        details.append(f"{len(changed) - _MOST_COLUMNS:,} more columns changed.")
    is_recorded = not math.isnan(drift.cost_change)
    if is_recorded:
        details.append(
            f"The cost is {drift.cost_change:.2f} × that at the fit, and the clusters' shares "
            f"moved by {drift.share_shift:.1%}."
        )
    if result.far_share is None:
        details.append("The model has no record of its rows: cannot tell for columns or far rows.")
    else:
        details.append(
            f"{result.far_share:.1%} of the rows are far from their cluster; about "
            f"{FAR_SHARE:.1%} is usual."
        )
    answer = "no evident change" if is_recorded and not math.isnan(result.ratio) else "cannot tell"
    question = "Is the population like the fit's?"
    return Answer(question, "no, it changed" if result.population_changed else answer, details)


def _share(explained: float) -> str:
    """Centres that lie farther from the rows than their mean does explain less than nothing."""
    return f"{explained:.1%}" if explained > 0 else "none"


def _more_than_a_cut(result: Verification) -> Answer:
    then = result.recorded_explained
    details = [
        f"The model explains {_share(result.explained)} of the variance here, and "
        f"{_share(result.shuffled_explained)} once each column is shuffled"
        + ("." if math.isnan(then) else f"; at the fit, {_share(then)}.")
    ]
    answer, meaning = _AGAINST_THE_NULL[result.beats_null]
    return Answer("Are the clusters more than a cut?", answer, [meaning, *details])


def caveat_of(result: Verification) -> str:
    """What belongs beside the verdict, since "holds" is easily read as "the clusters exist"."""
    is_cut = result.holds and result.beats_null is False and len(result.clusters) > 1
    return ", with no evidence that the clusters are more than a cut" if is_cut else ""


def answers_of(result: Verification) -> list[Answer]:
    return [_as_good(result), _alike(result), _more_than_a_cut(result)]


def may_go_unconfirmed(result: Verification) -> bool:
    """Whether the model holds, could be claimed, and was not found again by a plain refit."""
    fitted = result.fitted
    is_claimable = bool(fitted.sample.trace) and claim_of(fitted) is not None
    return result.holds and not result.identical and is_claimable
