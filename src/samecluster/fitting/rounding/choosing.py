"""Run the rounding that the protocol picks, in the form that suits the search's end."""

from dataclasses import replace

import numpy as np

from samecluster.fitting.coreset.building import coreset_of_rows, round_by_coreset
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import digest
from samecluster.fitting.results import Rounded
from samecluster.fitting.rounding.joint import JointCode
from samecluster.fitting.rounding.means import round_wide
from samecluster.fitting.rounding.risk import estimate_risk, skipping_noise
from samecluster.fitting.rounding.steps import round_by_trellis
from samecluster.fitting.search.descent import as_completed
from samecluster.fitting.search.restarts.optimum import Optimum
from samecluster.fitting.search.result import Unrounded
from samecluster.fitting.search.wide import WideEnd, tally_around
from samecluster.model.sample import Risk

_NEVER = 1e15  # expected flips when nothing is rounded


def _rows_as_they_are(prepared: Prepared, found: Unrounded) -> Rounded:
    """Another sample differs if it misses a row seen here or finds a new one.

    Each happens about as often as a row with this many copies is missed.
    """
    shares = tally_around(prepared.data, found.model.points, prepared.settings).masses
    misses = np.exp(-shares[shares > 0] * prepared.effective_rows).sum()
    coreset = None
    if prepared.settings.steps.rounding == "coreset":
        count = len(prepared.facts.distinct)
        coreset = coreset_of_rows(prepared, found.model.centers[:count], shares[:count])
    model = replace(found.model, skips_rounding=False)
    return Rounded(model, Risk(prepared.effective_rows, other=2 * float(misses)), {}, coreset)


def _round_on_cells(prepared: Prepared, optimum: Optimum) -> Rounded:
    """With any scales and fills rounded along, if the numbers are few enough for the tree code."""
    problem, code, risk = prepared.problem(), JointCode(prepared, optimum), None
    if prepared.options.estimate_rho:
        risk = estimate_risk(as_completed(problem, optimum.centers), optimum, code.shape)
        noise = skipping_noise(problem, optimum.centers)
        risk = code.with_blank_risk(code.with_head_risk(risk), noise)
    if code.shape.factor.ndim == 2:
        point, steps = code.rounded
        rounded = Rounded(code.model, risk, targets=code.targets)
        if prepared.settings.steps.scales == "ladder":  # such a trace has the centres in rows
            point = code.shape.as_centers(point, len(optimum.centers))
    else:
        point, steps = round_by_trellis(optimum, code.shape, problem.random)
        rounded = Rounded(prepared.model(point), risk)
    return replace(rounded, trace={"ladder": digest(steps), "rounding": digest(point)})


def round_centers(prepared: Prepared, found: Unrounded) -> Rounded:
    rounding = prepared.settings.steps.rounding
    if found.are_rows and prepared.schedule is None:
        return _rows_as_they_are(prepared, found)
    if rounding is not None and prepared.settings.epsilon == 0:
        return Rounded(found.model, Risk(prepared.effective_rows, other=_NEVER))
    if prepared.regime == "unrounded":
        return Rounded(found.model)
    if rounding == "coreset":
        return round_by_coreset(prepared, found)
    if isinstance(found.end, WideEnd):
        return round_wide(prepared, found.end)
    assert isinstance(found.end, Optimum)
    return _round_on_cells(prepared, found.end)
