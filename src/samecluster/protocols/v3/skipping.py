"""The direct method's search for rows whose blanks are skipped.

The search needs whole rows. It first sees each blank as its column's mean, and then as the value
of the row's nearest centre. Lloyd steps on the known values alone follow each search, and judge it.
"""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.passes.blanks import known_sums
from samecluster.passes.clusters import all_together
from samecluster.passes.tally import cost_ratio
from samecluster.protocols.v1.direct.optimum import Optimum
from samecluster.protocols.v1.problem import Problem
from samecluster.protocols.v2.preparation import Setup
from samecluster.protocols.v2.reporting import is_wide
from samecluster.protocols.v2.search import search_cells
from samecluster.protocols.v2.wide import solve_wide
from samecluster.protocols.v3 import constants
from samecluster.protocols.v3.descent import Descent, as_completed, descend


def _search(setup: Setup, problem: Problem, fills: Floats) -> tuple[Descent, Optimum | None]:
    whole = as_completed(problem, fills)
    if is_wide(problem.settings, problem.data):
        quick = replace(whole, options=replace(whole.options, estimate_rho=False))
        if wide := solve_wide(setup, quick):
            return descend(setup, problem, wide[0].unrounded), None
    optimum = search_cells(setup, whole)
    return descend(setup, problem, optimum.centers), optimum


def search_skipping(setup: Setup, problem: Problem) -> tuple[Descent, Optimum | None]:
    """The centres, and the last search on cells, unless the rows are too wide for those."""
    means = np.nan_to_num(known_sums(problem.data, all_together, 1).means)
    descent, optimum = _search(setup, problem, means)
    for turn in range(constants.MOST_COMPLETIONS):
        before = descent.typical_square
        descent, optimum = _search(setup, problem, descent.centers)
        gain = 1 - cost_ratio(descent.typical_square, before, 2.0)
        if gain < problem.random.at("completion", turn).between(*constants.COMPLETION_GAIN):
            break
    return descent, optimum
