"""Round all coordinates of the centres together, on steps that two runs agree on."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.elementary import exp2, log2
from samecluster.exact.linalg import mean
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding import tree, trellis
from samecluster.exact.rounding.ladder import round_logs, round_outlying_logs
from samecluster.model.settings import Settings
from samecluster.passes.tally import cost_ratio
from samecluster.protocols.v1.constants.direct import DirectConstants
from samecluster.protocols.v1.direct.optimum import Optimum
from samecluster.protocols.v1.direct.shape import ErrorShape

MAX_HALVINGS = 8
MAX_STEPS = float(1 << 46)


def shared_steps(
    wanted: Floats, is_tree: bool, constants: DirectConstants, random: SharedRandom
) -> Floats:
    """Replicable steps near `wanted`: a common one, corrected only where it is far off."""
    logs = log2(wanted)
    by_column, by_cluster, by_value = (
        constants.tree_ladders if is_tree else constants.trellis_ladders
    )

    def rungs(levels: Floats, ladder: tuple[float, float], name: str) -> Floats:
        return round_outlying_logs(levels - np.median(levels), *ladder, random.at(name))

    profile = rungs(mean(logs, axis=0), by_column, "columns")[None, :]
    profile = profile + rungs(mean(logs - profile, axis=1), by_cluster, "clusters")[:, None]
    profile = profile + rungs(logs - profile, by_value, "values")
    spacing = float(log2(constants.step_ratio)) / 2
    common = round_logs(mean((logs - profile).ravel()), spacing, random.at("common"))
    return exp2(profile + common)


def snap_centers(
    optimum: Optimum, shape: ErrorShape, settings: Settings, random: SharedRandom
) -> tuple[Floats, Floats]:
    """The rounded centres, and the steps that they were rounded with."""
    centers, cell_cost = optimum.centers, optimum.cell_cost
    constants, k, size = settings.constants.direct, len(centers), centers.size
    is_tree = shape.factor.ndim == 2
    wanted = shape.conditional_deviations / (tree.rms_error(size) if is_tree else trellis.RMS_ERROR)
    steps = shape.in_sequence(
        shared_steps(shape.as_centers(wanted, k), is_tree, constants, random.at("ladder"))
    )
    exact, code = shape.in_sequence(centers), random.at("code")
    # Around a fill value such as 1e36, floats lie further apart than the steps.
    roundable = np.abs(exact) < steps * MAX_STEPS
    values = np.where(roundable, exact, 0.0)
    for halvings in range(MAX_HALVINGS + 1):
        used = steps / (1 << halvings)
        factor = shape.factor * exp2(mean(log2(used / wanted)))
        if is_tree:
            beam = constants.beam_for(size)
            snapped = tree.round_to_tree(values, used, factor, code, beam=beam, limit=shape.limits)
        else:
            snapped = trellis.round_to_trellis(
                values, used, code, deviation=factor, limit=shape.limits
            )
        rounded = shape.as_centers(np.where(roundable, snapped, exact), k)
        # Rarely, the steps suit the shape so badly that no point is near enough.
        rise = (
            cost_ratio(
                cell_cost.typical_square(rounded), optimum.square_on_cells, cell_cost.exponent
            )
            - 1
        )
        affordable = rise <= constants.max_overspend * shape.budget
        if affordable and (np.abs(snapped - values) <= shape.limits).all():
            break
    return rounded, used
