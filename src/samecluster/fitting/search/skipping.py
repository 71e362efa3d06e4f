"""The search by restarts for rows whose blanks are skipped.

The search needs whole rows. It first sees each blank as its column's mean, and then as the value
of the row's nearest centre. Lloyd steps on the known values alone follow each search, and judge it.
"""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.fitting import constants
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import Problem
from samecluster.fitting.search.descent import Descent, as_completed, descend, wide_end
from samecluster.fitting.search.restarts.many import search_cells
from samecluster.fitting.search.restarts.optimum import Optimum
from samecluster.fitting.search.wide import WideEnd, is_wide, search_wide
from samecluster.passes.blanks import known_sums
from samecluster.passes.clusters import all_together
from samecluster.passes.tally import cost_ratio, tally


def _search(prepared: Prepared, problem: Problem, fills: Floats) -> tuple[Descent, Optimum | None]:
    whole = as_completed(problem, fills)
    if is_wide(problem.settings, problem.data) and (wide := search_wide(prepared, whole)):
        return descend(prepared, problem, wide.centers), None
    optimum = search_cells(prepared, whole)
    return descend(prepared, problem, optimum.centers), optimum


def search_skipping(prepared: Prepared) -> Optimum | WideEnd:
    problem = prepared.problem()
    means = np.nan_to_num(known_sums(problem.data, all_together, 1).means)
    descent, optimum = _search(prepared, problem, means)
    for turn in range(constants.MOST_COMPLETIONS):
        before = descent.mean_square
        descent, optimum = _search(prepared, problem, descent.centers)
        gain = 1 - cost_ratio(descent.mean_square, before, 2.0)
        if gain < problem.random.at("completion", turn).between(*constants.COMPLETION_GAIN):
            break
    whole = as_completed(problem, descent.centers)
    if optimum is None:
        return wide_end(prepared, whole, descent)
    return replace(optimum, clusters=tally(whole.data, descent.centers))
