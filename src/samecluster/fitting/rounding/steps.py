"""Steps that two runs agree on, and the rounding of too many numbers for the tree code."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import exp2, log2
from samecluster.exact.linalg import mean
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding import trellis
from samecluster.exact.rounding.ladder import round_logs, round_outlying_logs
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.rounding.shape import ErrorShape
from samecluster.fitting.search.restarts.optimum import Optimum
from samecluster.passes.tally import cost_ratio

MAX_HALVINGS = 8
MAX_STEPS = float(1 << 46)


def shared_steps(wanted: Floats, is_tree: bool, random: SharedRandom) -> Floats:
    """Replicable steps near `wanted`: a common one, corrected only where it is far off."""
    logs = log2(wanted)
    by_column, by_cluster, by_value = DIRECT.tree_ladders if is_tree else DIRECT.trellis_ladders

    def rungs(levels: Floats, ladder: tuple[float, float], name: str) -> Floats:
        return round_outlying_logs(levels - np.median(levels), *ladder, random.at(name))

    profile = rungs(mean(logs, axis=0), by_column, "columns")[None, :]
    profile = profile + rungs(mean(logs - profile, axis=1), by_cluster, "clusters")[:, None]
    profile = profile + rungs(logs - profile, by_value, "values")
    spacing = float(log2(DIRECT.step_ratio)) / 2
    common = round_logs(mean((logs - profile).ravel()), spacing, random.at("common"))
    return exp2(profile + common)


def is_affordable(optimum: Optimum, shape: ErrorShape, rounded: Floats) -> bool:
    """Rarely, the steps suit the shape so badly that no point is near enough."""
    square = optimum.cell_cost.mean_square(rounded)
    rise = cost_ratio(square, optimum.square_on_cells, optimum.cell_cost.exponent) - 1
    return rise <= DIRECT.max_overspend * shape.budget


def round_by_trellis(
    optimum: Optimum, shape: ErrorShape, random: SharedRandom
) -> tuple[Floats, Floats]:
    """The rounded centres, and the steps that they were rounded with."""
    k, wanted = len(optimum.centers), shape.factor / trellis.RMS_ERROR
    steps = shape.in_sequence(shared_steps(shape.as_centers(wanted, k), False, random.at("ladder")))
    exact, code = shape.in_sequence(optimum.centers), random.at("code")
    # Around a fill value such as 1e36, floats lie further apart than the steps.
    roundable = np.abs(exact) < steps * MAX_STEPS
    values = np.where(roundable, exact, 0.0)
    for halvings in range(MAX_HALVINGS + 1):
        used = steps / (1 << halvings)
        factor = shape.factor * exp2(mean(log2(used / wanted)))
        snapped = trellis.round_to_trellis(values, used, code, deviation=factor, limit=shape.limits)
        rounded = shape.as_centers(np.where(roundable, snapped, exact), k)
        is_near = (np.abs(snapped - values) <= shape.limits).all()
        if is_near and is_affordable(optimum, shape, rounded):
            break
    return rounded, used
