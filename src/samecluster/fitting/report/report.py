"""The last step of a fit: measure the model on its rows, and estimate how it would replicate."""

import math
import warnings
from dataclasses import replace

import numpy as np

from samecluster.errors import DataWarning
from samecluster.fitting.hiding import blurred, lone_clusters
from samecluster.fitting.preparation.prepare import prepare
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import digest
from samecluster.fitting.report.describing import describe, inertia_of
from samecluster.fitting.report.grouping import with_groups
from samecluster.fitting.report.outliers import with_outlier_risk
from samecluster.fitting.report.refits import with_refits
from samecluster.fitting.results import Fit, Rounded
from samecluster.fitting.search.result import Unrounded
from samecluster.fitting.search.wide import tally_around
from samecluster.model.ordering import match_centers
from samecluster.model.replicable import Model
from samecluster.model.sample import SampleReport, Twin
from samecluster.passes.tally import cost_ratio

# A fit warns past this many times the extra cost asked for. Rounded centres' varies by seed.
_TOLERATED_EXCESS = {"centers": 6.0, "coreset": 2.0}


def _measured(prepared: Prepared, found: Unrounded, model: Model) -> tuple[Model, SampleReport]:
    """The model's report, with its cost over the unrounded centres'."""
    settings, own, square = prepared.settings, prepared, found.mean_square
    if model.scales is not prepared.space.scales or model.fills is not prepared.layout.fills:
        # Costs compare only within one space.
        own = prepare(prepared.source, settings, prepared.options, model.space, is_to_fit=False)
    if square is not None and (own is not prepared or settings.is_spherical):
        ordinary = model.with_centers_of(found.model)
        square = tally_around(own.data, ordinary.points, settings).mean_square
    described, sample = describe(
        own, model, 0.0 if found.are_rows and prepared.schedule else square
    )
    # Centres that are rows need no unprojecting, unless some of them are a start's.
    return model if found.are_rows and settings.init is None else described, sample


def _trace(prepared: Prepared, found: Unrounded, rounded: Rounded) -> dict[str, str]:
    """Scales that were rounded with the centres are no stage, and nor is a coreset's search."""
    scales = prepared.space.scales if prepared.moments is None else None
    can_match = prepared.settings.steps.rounding is not None and not found.are_rows
    learnt = {"categories": rounded.model.vocabulary if can_match else None, "scale": scales}
    trace = {stage: digest(values) for stage, values in learnt.items() if values is not None}
    is_own = "oracle" in rounded.trace
    return trace | ({} if is_own else found.trace) | rounded.trace


def _proved_bound(prepared: Prepared) -> float | None:
    facts, kind = prepared.facts, prepared.options.weight_kind
    if prepared.schedule is None or facts.fractional or facts.weight_exponent:
        return None
    # Whole weights may still be importance weights, so only the user can vouch for them.
    are_counts = kind == "counts" or (kind == "auto" and facts.squared_weight == facts.weight)
    return prepared.schedule.rho_bound(float(facts.weight)) if are_counts else None


def _warn_if_poor(prepared: Prepared, model: Model, sample: SampleReport) -> None:
    settings, ratio = prepared.settings, sample.rounding_cost
    rounding = settings.steps.rounding
    empty = int(np.count_nonzero(sample.cluster_sizes == 0))
    if empty and (rounding == "centers" or (rounding is None and settings.init is None)):
        warnings.warn(
            f"{empty} of the {settings.n_clusters} clusters hold no rows. Check for weights that "
            "dwarf the rest, or use a smaller n_clusters or epsilon.",
            DataWarning,
            stacklevel=2,
        )
    asked = settings.goal.usual_excess(settings.epsilon)
    if rounding is None or model.skips_rounding:
        return
    if ratio <= 1 + _TOLERATED_EXCESS[rounding] * asked + 1e-6:
        return
    if rounding == "centers":
        remedy = "Look for extreme values, and clip them with `bounds`."
    elif prepared.schedule and math.isinf(ratio):
        remedy = "The rows take so few values that rounding='lattice' would return them exactly."
    elif prepared.schedule:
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


def _twin(prepared: Prepared, found: Unrounded, fit: Fit, rounded: Rounded) -> Twin:
    """Its cost is measured in the model's space, to four digits."""
    twin = blurred(prepared, rounded.model, lone_clusters(prepared, rounded.model))
    if twin.has_unprojected_centers:
        twin = describe(prepared, twin)[0]
    points = twin.points if twin.projection is not None else fit.model.space.place(twin.centers)
    inertia, square, clusters = inertia_of(prepared, points)
    shares = np.array([float(f"{share:.3g}") for share in clusters.masses])
    cost = inertia / fit.sample.inertia if fit.sample.inertia > 0 else 1.0
    if math.isnan(cost):  # under a high power, both overflow
        cost = cost_ratio(square, found.mean_square or square, prepared.settings.power)
    rho = None if fit.risk is None else fit.risk.rho()
    return Twin(twin, float(f"{cost:.4g}"), rho, _trace(prepared, found, rounded), shares)


def report(prepared: Prepared, found: Unrounded, rounded: Rounded) -> Fit:
    steps, has_twin = prepared.settings.steps, prepared.regime == "twin"
    chosen = found.model if has_twin else rounded.model
    if has_twin and rounded.coreset is not None:  # the oracle numbers its centres afresh
        chosen = chosen.reordered(match_centers(rounded.model.points, chosen.points)[1])
    model, sample = _measured(prepared, found, chosen)
    ordinary = found.model
    if sample.n_hidden:
        lone = lone_clusters(prepared, model, sample.cluster_sizes)
        cost = float(f"{sample.rounding_cost:.4g}")  # a blur is no part of the rounding's cost
        model, sample = _measured(prepared, found, blurred(prepared, chosen, lone))
        sample = replace(sample, rounding_cost=cost)
        ordinary = blurred(prepared, ordinary, lone_clusters(prepared, ordinary))
    risk = rounded.risk and replace(rounded.risk, other=rounded.risk.other + prepared.scale_risk)
    sample = replace(
        sample,
        trace=found.trace if has_twin else _trace(prepared, found, rounded),
        rho_bound=_proved_bound(prepared),
        n_iter=found.n_iter,
        n_empty_rows=prepared.n_empty_rows,
    )
    if prepared.schedule or not found.are_rows:
        _warn_if_poor(prepared, model, sample)
    extents = np.array([prepared.clipped.low, prepared.clipped.high])
    fit = Fit(model, sample, risk, ordinary, rounded.coreset, extents)
    fit = with_outlier_risk(prepared.source, fit)
    if prepared.options.grouped:
        fit = with_groups(prepared.source, fit)
    if steps.rounding is None or steps.rounds_by_size:
        fit = with_refits(prepared, found, fit)
    if steps.rounding is None:
        return replace(fit, risk=None)
    rho = None if fit.risk is None else fit.risk.rho()
    if model.skips_rounding and not found.are_rows:
        rho = 1.0  # unrounded centres are never found again
    twin = _twin(prepared, found, fit, rounded) if has_twin else None
    return replace(fit, sample=replace(fit.sample, rho=rho), twin=twin)
