"""From prepared rows to a steady model and its report."""

import warnings
from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import DataWarning, InputError
from samecluster.exact.sums import UNIT
from samecluster.exact.whole import Whole
from samecluster.model.replicable import Model
from samecluster.passes.clusters import origin_and_reach
from samecluster.protocols.engine import Fit
from samecluster.protocols.v1.fitting import finish
from samecluster.protocols.v1.problem import digest
from samecluster.protocols.v2.fitting import problem_of
from samecluster.protocols.v2.preparation import Setup
from samecluster.protocols.v3.preparation import placed_start
from samecluster.protocols.v3.reporting import described
from samecluster.protocols.v3.steady import constants
from samecluster.protocols.v3.steady.estimates import estimate_same_id, excess_cost, held_rows
from samecluster.protocols.v3.steady.frame import Frame
from samecluster.protocols.v3.steady.search import Found, Search
from samecluster.sources.base import Source
from samecluster.sources.blas import one_blas_thread


def _require_resolved(setup: Setup, found: Found) -> None:
    """Sums keep 40 bits of a column's range, which one absurd value can use up."""
    reach = origin_and_reach(setup.data)[1]
    centers, masses = found.centers, found.masses
    heaviest = int(masses.argmax())
    gaps = Whole.of(centers, centers[heaviest], is_fine=True).squares
    gaps[heaviest] = np.inf
    if len(centers) > 1 and np.sqrt(gaps.min()) < constants.LEAST_RESOLVED_GAP * reach.max() / UNIT:
        raise InputError(
            f"The rows cannot be told apart into {len(centers)} clusters: they are nearly equal, "
            "or one weight or one outlier dwarfs the rest. Once prepared, they span "
            f"{reach.max():.3g}. Remove any such outlier, or clip it with `bounds`."
        )


def _model(setup: Setup, centers: Floats, masses: Floats) -> Model:
    """Rounding errors may not carry a mean past the rows. An empty cluster keeps a given start."""
    data, layout = setup.data, setup.layout
    is_kept = ((masses == 0) & (setup.settings.init is not None))[:, None]
    centers = np.where(is_kept, centers, np.clip(centers, data.low, data.high))
    model = setup.model(centers[:, setup.varies])
    if setup.space.is_spherical:
        return model
    low, high = setup.clipped.low[layout.sources], setup.clipped.high[layout.sources]
    is_clipped = layout.is_numeric & (low <= high) & ~is_kept
    return replace(
        model, centers=np.where(is_clipped, np.clip(model.centers, low, high), model.centers)
    )


@one_blas_thread()  # after a small product, BLAS's own threads would spin all through the next pass
def steady_fit(source: Source, setup: Setup) -> Fit:
    settings, options = setup.settings, setup.options
    problem_of(setup)  # refuses rows that do not vary
    given = None if settings.init is None else placed_start(setup)
    search = Search(settings, len(setup.data.low), given)
    found = search.run(Frame.of(setup.data, settings))
    if given is None:
        _require_resolved(setup, found)

    model, sample = described(source, setup, _model(setup, found.centers, found.masses))
    if given is None and (empty := int(np.count_nonzero(sample.cluster_sizes == 0))):
        warnings.warn(
            f"{empty} of the {settings.n_clusters} clusters hold no rows. Check for weights that "
            "dwarf the rest, or use a smaller n_clusters or epsilon.",
            DataWarning,
            stacklevel=2,
        )
    sample = replace(sample, n_iter=found.n_steps)
    if options.estimate_rho:
        kept = held_rows(setup.data.source, setup)
        sample = replace(
            sample,
            same_id=estimate_same_id(setup, kept, search, model.points),
            rounding_cost=excess_cost(setup, kept, model.points),
        )
    trace = {"moves": digest(found.n_moves), "apart": digest(found.is_apart)}
    return finish(setup, Fit(model, sample, None, model), trace)
