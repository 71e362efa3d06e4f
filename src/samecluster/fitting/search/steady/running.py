"""From prepared rows to a steady search's model."""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.exact.sums import UNIT
from samecluster.exact.whole import WholeVectors
from samecluster.fitting.preparation.prepare import start_points
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.problem import digest
from samecluster.fitting.search.breathing import ordinary_centers
from samecluster.fitting.search.result import Unrounded
from samecluster.fitting.search.steady import constants
from samecluster.fitting.search.steady.frame import Frame
from samecluster.fitting.search.steady.search import SteadyEnd, SteadySearch
from samecluster.model.replicable import Model
from samecluster.passes.blanks import completed
from samecluster.passes.clusters import origin_and_reach
from samecluster.passes.subsample import subsample
from samecluster.passes.tally import Data
from samecluster.sources.blas import one_blas_thread


class UnresolvedRowsError(InputError):
    """The sums are too coarse for these rows."""


def _is_resolved(prepared: Prepared, end: SteadyEnd) -> bool:
    """Sums keep 40 bits of a column's range, which one absurd value can use up."""
    reach = origin_and_reach(prepared.data)[1]
    centers = end.centers
    heaviest = int(end.masses.argmax())
    gaps = WholeVectors.of(centers, centers[heaviest], is_fine=True).squares
    gaps[heaviest] = np.inf
    least = constants.LEAST_RESOLVED_GAP * reach.max() / UNIT
    return len(centers) == 1 or bool(np.sqrt(gaps.min()) >= least)


def _from_ordinary_starts(prepared: Prepared, frame: Frame) -> SteadyEnd:
    """Where most rows are equal, starts near the mean coincide. Rows drawn by distance do not."""
    settings, width = prepared.settings, len(frame.mean)
    whole = completed(frame.data, frame.mean[None]) if settings.skips_blanks else frame.data
    most = max(constants.LOOKING_ROWS, 2 * settings.n_clusters)
    kept = subsample(whole.source, most, most * width, key=0)
    starts = ordinary_centers(kept.rows, kept.weights, settings, constants.LOOKING_STEPS)
    end = SteadySearch(settings, width, starts).run(frame)
    if not _is_resolved(prepared, end):
        raise UnresolvedRowsError(
            f"The rows cannot be told apart into {len(starts)} clusters: they are nearly equal, "
            "or one weight or one outlier dwarfs the rest. Once prepared, they span "
            f"{origin_and_reach(prepared.data)[1].max():.3g}. Remove any such outlier, or clip it "
            "with `bounds`."
        )
    return end


def _model(prepared: Prepared, centers: Floats, masses: Floats) -> Model:
    """Rounding errors may not carry a mean past the rows. An empty cluster keeps a given start."""
    data, layout = prepared.data, prepared.layout
    is_kept = ((masses == 0) & (prepared.settings.init is not None))[:, None]
    centers = np.where(is_kept, centers, np.clip(centers, data.low, data.high))
    model = prepared.model(centers[:, prepared.varies])
    if prepared.space.is_spherical:
        return model
    low, high = prepared.clipped.low[layout.sources], prepared.clipped.high[layout.sources]
    is_clipped = layout.is_numeric & (low <= high) & ~is_kept
    return replace(
        model, centers=np.where(is_clipped, np.clip(model.centers, low, high), model.centers)
    )


@one_blas_thread()  # after a small product, BLAS's own threads would spin all through the next pass
def search_steadily(prepared: Prepared, search: SteadySearch | None = None) -> Unrounded:
    settings = prepared.settings
    given = None if settings.init is None else start_points(prepared)
    search = search or SteadySearch(settings, len(prepared.data.low), given)
    end = search.run(whole := Frame.of(prepared.data, settings))
    if given is None and not _is_resolved(prepared, end):
        end = _from_ordinary_starts(prepared, whole)

    def refit(data: Data) -> Floats:
        frame = Frame.of(data, settings)
        return frame.labelling(search.run(frame).centers)

    return Unrounded(
        _model(prepared, end.centers, end.masses),
        end.centers[:, prepared.varies],
        n_iter=end.n_steps,
        trace={"moves": digest(end.n_moves), "apart": digest(end.is_apart)},
        refit=refit,
    )
