"""Build the coreset that the settings ask for, and run the oracle on it."""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.fitting.coreset.kcenters import covering_coreset
from samecluster.fitting.coreset.oracle import oracle_centers
from samecluster.fitting.coreset.practical import practical_coreset, weight_error
from samecluster.fitting.coreset.proved import proved_coreset
from samecluster.fitting.coreset.snapping import Snapper
from samecluster.fitting.coreset.tree import CellTree
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import digest
from samecluster.fitting.results import Rounded
from samecluster.fitting.search.restarts.optimum import Optimum
from samecluster.fitting.search.result import Unrounded
from samecluster.model.coreset import Coreset
from samecluster.model.sample import Risk


def coreset_of_rows(prepared: Prepared, rows: Floats, masses: Floats) -> Coreset:
    """The coreset of at most k distinct rows: those rows, with their masses rounded."""
    problem = prepared.whole_problem()
    snapper = Snapper(problem, problem.random.at("rows"))
    weights = snapper.weights(np.maximum(masses, 1e-18), weight_error(problem.settings))[0]
    return Coreset(rows.copy(), weights)


def round_by_coreset(prepared: Prepared, found: Unrounded) -> Rounded:
    """A proved model takes none of the short cuts that depend on the sample."""
    problem, to_model, square = prepared.problem(), prepared.model, found.mean_square
    if prepared.schedule is not None:
        problem, to_model = prepared.whole_problem(), prepared.whole_model
        draft = proved_coreset(problem, prepared.schedule)
    elif isinstance(found.end, Optimum):
        draft = practical_coreset(problem, found.end.mean_square, found.end.deviations)
    elif square:
        assert isinstance(found.end, CellTree)
        draft = covering_coreset(problem, found.end, float(np.sqrt(square)))
    else:
        outliers = (problem.settings.outlier_fraction or 1) * problem.effective_rows
        risk = Risk(problem.effective_rows, other=1 / outliers)
        return Rounded(
            replace(found.model, skips_rounding=False), risk, {"rows": digest(found.centers)}
        )
    centers = oracle_centers(problem, draft)
    return Rounded(
        to_model(centers),
        draft.risk if problem.options.estimate_rho else None,
        draft.trace | {"oracle": digest(centers)},
        replace(draft.coreset, points=to_model(draft.coreset.points).centers),
    )
