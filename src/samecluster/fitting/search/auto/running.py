"""From prepared rows to the default search's model."""

from dataclasses import replace

from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.search.descent import Descent, as_completed, optimum_at, wide_end
from samecluster.fitting.search.result import Unrounded
from samecluster.fitting.search.steady.running import search_steadily
from samecluster.fitting.search.wide import is_wide


def search_auto(prepared: Prepared) -> Unrounded:
    found = search_steadily(prepared)
    if prepared.regime == "unrounded":
        return found
    centers = found.centers
    problem = as_completed(prepared.problem(), centers)
    descent = Descent(centers, 0.0, found.n_iter, 0 * centers)
    if is_wide(prepared.settings, prepared.data):
        end = wide_end(prepared, problem, descent)
        return replace(found, end=end, typical_square=end.typical_square)
    optimum = optimum_at(problem, centers, descent)
    return replace(found, end=optimum, typical_square=optimum.typical_square)
