"""Name the stage at which two fits with one seed parted."""

import numpy as np

from samecluster.diagnostics.comparison import first_different_stage, same_space
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.fitting.problem import STAGES
from samecluster.fitting.results import Fit
from samecluster.model.ordering import match_centers
from samecluster.model.sample import FittedModel

# Two samples move k means by a mean square of 2k/n of the cost. Allow five times that distance.
_NOISE_PER_CLUSTER = 2 * 5**2
_SPACE_STAGES = ("categories", "scale")
_SEARCH_STAGES = ("summary", "start", "groups", "path")


def meaning_of(stage: str) -> str:
    return STAGES.get(stage, "this stage decided otherwise")


def parting_stage(a: Fit, b: Fit) -> str | None:
    """None for identical or unrounded models. A choice is blamed only if it moved the centres."""
    if a.model.fingerprint == b.model.fingerprint or not a.model.is_rounded:
        return None
    ours, theirs, settings = a.sample.trace, b.sample.trace, a.model.settings
    parted = [each for each in _SPACE_STAGES + _SEARCH_STAGES if ours.get(each) != theirs.get(each)]
    if parted and parted[0] in _SPACE_STAGES:
        return parted[0]
    if "path" not in ours or "path" not in theirs:
        return first_different_stage(ours, theirs) or "rounding"
    other = b.unrounded
    if not same_space(a.unrounded, other):
        other = a.unrounded.with_centers_of(other)
    _, partners = match_centers(a.unrounded.points, other.points)
    squared = np.square(a.unrounded.points - other.points[partners]).sum(axis=1)
    moved = np.average(squared, weights=a.sample.cluster_sizes)
    unit = recorded_distance(FittedModel(a.model, a.sample)) ** 2
    if moved > unit * _NOISE_PER_CLUSTER * settings.n_clusters / a.sample.effective_rows:
        if parted:
            return parted[0]
        if moved > unit * settings.epsilon:  # farther than rounding itself moves them
            return "drift"
    if (partners != np.arange(len(partners))).any():
        return "order"
    return "ladder" if ours.get("ladder") != theirs.get("ladder") else "rounding"
