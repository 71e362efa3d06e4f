"""What to tell a user whose fit is unlikely to replicate."""

import math

from samecluster.fitting.report.outliers import tiny_clusters
from samecluster.fitting.results import Fit
from samecluster.model.objectives import K_MEANS

_WORTH_CONFIRMING = 0.7
_LARGEST_USEFUL_EPSILON = 1.0


def two_digits_up(value: float) -> float:
    """Round up to two significant digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / unit - 1e-9) * unit:.2g}")


def _evident_cause(fit: Fit) -> str:
    shares = fit.sample.cluster_sizes / fit.sample.cluster_sizes.sum()
    if tiny_clusters(shares, fit.sample.effective_rows):
        return ""  # a DataWarning has named them, and they are no near tie
    is_direct = fit.model.settings.steps.rounding == "centers"
    if is_direct and fit.risk is not None and fit.risk.other > 2 * fit.risk.rounding > 0:
        return " Most of the risk is a near tie between clusterings; try another k."
    return ""


def replicability_advice(fit: Fit, rho: float) -> str | None:
    """The text of the warning for a fit whose estimated ρ is above `rho`, or None."""
    risk, settings = fit.risk, fit.model.settings
    # A fit from given centres is asked to follow them, and is no replication in any case.
    if risk is None or risk.rho() <= rho or settings.init is not None:
        return None
    steady = " With method='steady', most rows would still get the same cluster id."
    steady *= settings.goal == K_MEANS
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
    chance = "over 99%" if risk.rho() > 0.99 else f"about {100 * risk.rho():.2g}%"
    differs = (
        f"Another sample of {risk.rows:,.0f} rows would give a different model {chance} of the time"
    )
    to_match = f"about {two_digits_up(risk.rows_for(rho)):,.0f} rows{instead}"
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
