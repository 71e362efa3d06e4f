"""What to tell a user whose fit falls short of what they asked."""

import math

from samecluster.fitting.report.outliers import tiny_clusters
from samecluster.fitting.results import Fit
from samecluster.model.settings import Options
from samecluster.model.sufficing import rows_to_round

_WORTH_CONFIRMING = 0.7
_LARGEST_USEFUL_EPSILON = 1.0
_LEAST_SAME_ID = 0.5


def two_digits_up(value: float) -> float:
    """Round up to two significant digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / unit - 1e-9) * unit:.2g}")


def _evident_cause(fit: Fit) -> str:
    if tiny_clusters(fit.sample.shares, fit.sample.effective_rows):
        return ""  # a DataWarning has named them, and they are no near tie
    is_direct = fit.model.settings.steps.rounding == "centers"
    if is_direct and fit.risk is not None and fit.risk.other > 2 * fit.risk.rounding > 0:
        return " Most of the risk is a near tie between clusterings; try another k."
    return ""


def _on_ids(fit: Fit) -> str | None:
    same_id = fit.sample.same_id
    if same_id is None or same_id >= _LEAST_SAME_ID:
        return None
    return (
        f"A fit to another sample of this size would give only about {min(same_id, 0.49):.0%} of "
        "the rows the same id. Use fewer clusters or more rows, or share this model."
    )


def replicability_advice(fit: Fit, options: Options) -> str | None:
    """The text of the warning for a fit that falls short of what was asked, or None."""
    risk, settings, rho = fit.risk, fit.model.settings, options.rho
    # A fit from given centres is asked to follow them, and is no replication in any case.
    if settings.init is not None or settings.steps.rounding is None or rho == 1:
        return None
    if (settings.steps.rounds_by_size and not options.is_rho_asked) or (fit.sample.rho or 0) <= rho:
        return _on_ids(fit)
    if risk is None:
        rows = two_digits_up(rows_to_round(settings, fit.model.points.shape[1]))
        return (
            f"rho={rho:g} is out of reach: no other sample gives the same bits under about "
            f"{rows:,.0f} rows. At any size, verify() tests whether a model holds on new rows."
        )
    steady = " With the default method, most rows would still get the same cluster id."
    steady *= not settings.steps.rounds_by_size
    if settings.epsilon == 0:
        return (
            "With epsilon=0 nothing is rounded: the same rows always give this model, but new rows "
            "will not match it, nor confirm it. Use verify() on those, or rho=1 to silence this."
            + steady
        )
    factor = risk.epsilon_factor_for(rho)
    epsilon = None if factor is None else two_digits_up(settings.epsilon * factor)
    if epsilon is not None and epsilon <= _LARGEST_USEFUL_EPSILON:
        instead = f", or epsilon={epsilon:.2g} with these rows"
    else:
        instead = f"; no epsilon up to {_LARGEST_USEFUL_EPSILON:g} would do instead"
    own = fit.sample.rho or 0
    chance = "over 99%" if own > 0.99 else f"about {100 * own:.2g}%"
    differs = (
        f"Another sample of {risk.rows:,.0f} rows would give a different model {chance} of the time"
    )
    rows = float(risk.rows_for(rho))
    if fit.twin is not None:
        rows, instead = max(rows, rows_to_round(settings, fit.model.points.shape[1])), ""
    to_match = f"about {two_digits_up(rows):,.0f} rows{instead}"
    if (rate := risk.confirmation_rate()) >= _WORTH_CONFIRMING:
        return (
            "Use confirm() to replicate this model: given its claim(), another site finds the very "
            f"same bits about {min(rate, 0.99):.0%} of the time. {differs} from a plain fit; "
            f"rho={rho:g} would take {to_match}.{_evident_cause(fit)}"
        )
    return (
        f"{differs}. confirm() would find this one from about "
        f"{two_digits_up(risk.rows_to_confirm()):,.0f} rows at each site. For rho={rho:g} with a "
        f"plain fit you need {to_match}.{_evident_cause(fit)} At any size, verify() tests whether "
        f"a model holds on new rows.{steady}"
    )
