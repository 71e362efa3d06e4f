"""Whether a sample is large enough for rounding to pay. The rule is exact, and is no estimate."""

from typing import Literal

from samecluster.model.settings import Options, Settings

# The default method rounds from this many times k²d/ε rows, where about a third of pairs match.
ROUNDING_ROWS = 7.0
# Below that it keeps a rounded twin, from k·d over the first number times k²d/ε rows, within the
# limits on that multiple. That is about an eighth of the rows that `confirm` needs.
TWIN_NUMBERS, TWIN_ROWS = 2500, (0.02, 0.16)

Regime = Literal["unrounded", "twin", "rounded"]
"""With "twin" the model is unrounded, and keeps a rounded copy for `confirm`."""


def rows_to_round(settings: Settings, width: int) -> float:
    return ROUNDING_ROWS * settings.n_clusters**2 * width / settings.epsilon


def rows_for_twin(settings: Settings, width: int) -> float:
    """With fewer, `confirm` would hardly ever find the model. It needs no twin of a given start."""
    if settings.init is not None:
        return rows_to_round(settings, width)
    least, most = TWIN_ROWS
    multiple = min(max(settings.n_clusters * width / TWIN_NUMBERS, least), most)
    return multiple * settings.n_clusters**2 * width / settings.epsilon


def regime_of(
    settings: Settings, options: Options, size: float, width: int, n_distinct: int
) -> Regime:
    if settings.steps.rounding is None or settings.epsilon == 0:
        return "unrounded"
    if not settings.steps.rounds_by_size or options.always_round or options.oracle is not None:
        return "rounded"
    # Rounding a model that grew from given centres would change ids that were meant to stay.
    if size >= rows_to_round(settings, width) and settings.init is None:
        return "rounded"
    has_twin = size >= rows_for_twin(settings, width) or n_distinct <= settings.n_clusters
    return "twin" if has_twin else "unrounded"
