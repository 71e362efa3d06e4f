"""What a sample says about a finished model, and warnings if that is not good."""

import math
import warnings
from functools import partial

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import DataWarning
from samecluster.exact.distances import nearest
from samecluster.exact.elementary import power
from samecluster.model.replicable import Model
from samecluster.model.sample import SampleReport
from samecluster.passes.tally import Tally, cost_ratio, tally
from samecluster.protocols.v1.preparation import Prepared

# A fit warns past this many times the extra cost asked for. The direct method's varies by seed.
_TOLERATED_EXCESS = {"direct": 6.0, "coreset": 2.0}


def describe(prepared: Prepared, model: Model, unrounded_square: float | None) -> SampleReport:
    exponent, facts, space = prepared.settings.power, prepared.facts, prepared.space
    found = tally(prepared.data, model.points, exponent)
    means: Floats
    if space.projection is None:
        means = model.centers + found.offsets * (1.0 if space.scales is None else space.scales)
    else:
        middle = np.tile(facts.low / 2 + facts.high / 2, (len(model.centers), 1))
        offsets = tally(prepared.clipped, middle, labeller=model.label).offsets
        means = np.where(found.weights[:, None] > 0, middle + offsets, model.centers)
    return report_of(prepared, model, found, means, unrounded_square)


def report_of(
    prepared: Prepared, model: Model, found: Tally, means: Floats, unrounded_square: float | None
) -> SampleReport:
    exponent, facts = prepared.settings.power, prepared.facts
    typical_square, goal = found.typical_square, prepared.settings.goal
    if goal.is_mean:
        inertia = float(power(typical_square, exponent / 2)) * float(facts.weight)
    else:
        inertia = goal.inertia(prepared.data.source, partial(nearest, centers=model.points))
        typical_square = inertia * inertia
    return SampleReport(
        n_rows=facts.n_rows,
        effective_rows=prepared.effective_rows,
        inertia=inertia,
        cluster_sizes=np.ldexp(found.weights, -facts.weight_exponent),
        cluster_means=means,
        weight_kind=prepared.options.weight_kind,
        rounding_cost=1.0
        if unrounded_square is None
        else cost_ratio(typical_square, unrounded_square, goal.exponent),
    )


def warn_if_poor(prepared: Prepared, sample: SampleReport, is_proved: bool) -> None:
    settings, ratio = prepared.settings, sample.rounding_cost
    empty = int(np.count_nonzero(sample.cluster_sizes == 0))
    if empty and settings.method == "direct":
        warnings.warn(
            f"{empty} of the {settings.n_clusters} clusters hold no rows. Check for weights that "
            "dwarf the rest, or use a smaller n_clusters or epsilon.",
            DataWarning,
            stacklevel=2,
        )
    asked = settings.goal.usual_excess(settings.epsilon)
    if ratio <= 1 + _TOLERATED_EXCESS[settings.method] * asked + 1e-6:
        return
    if settings.method == "direct":
        remedy = "Look for extreme values, and clip them with `bounds`."
    elif is_proved and math.isinf(ratio):
        remedy = "The rows take so few values that rounding='lattice' would return them exactly."
    elif is_proved:
        remedy = "Tighten `bounds`, check opt, or leave `rounding` at 'lattice'."
    elif settings.opt is not None:
        remedy = "Check opt, which is a mean cost, or leave it out."
    elif not settings.goal.is_mean:
        remedy = "The grid is too coarse for these columns; try n_components."
    else:
        remedy = "The tree is too coarse for these columns; try method='direct' or n_components."
    if prepared.options.oracle is not None and math.isfinite(ratio):
        remedy = "The oracle may be at fault; compare with oracle=None."
    warnings.warn(
        f"The model costs {ratio:.3g} times an ordinary fit, more than "
        f"epsilon={settings.epsilon:g} asks for. {remedy}",
        DataWarning,
        stacklevel=2,
    )
