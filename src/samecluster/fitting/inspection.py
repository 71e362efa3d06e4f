"""What diagnostics and pictures need of a fit's own passes, whichever made the model."""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.fitting.coreset.bound import proved_schedule
from samecluster.fitting.coreset.practical import shared_tree
from samecluster.fitting.preparation.prepare import prepare
from samecluster.fitting.search.wide import tally_around
from samecluster.model.placing import measured_in, readable
from samecluster.model.replicable import Model
from samecluster.model.settings import Options
from samecluster.passes.blanks import ByNearestKnown, known_sums
from samecluster.passes.branches import Cuts
from samecluster.passes.tally import Data, Tally
from samecluster.sources.base import Source


@dataclass(frozen=True)
class RowsInSpace:
    """All the rows of a source in a model's space, to measure any centres of that space on."""

    model: Model
    data: Data

    @classmethod
    def of(cls, model: Model, source: Source) -> "RowsInSpace":
        space = model.space
        rows, width = readable(source, space), model.points.shape[1]
        _, data = measured_in(
            rows, space, width, space.allows_blanks, finds_blanks=space.skips_blanks
        )
        return cls(model, Data(data.source, *data.known_box))

    def tally(self, points: Floats, smoothing: float = 0.0) -> Tally:
        """The sums of each cluster. Its `pulls` lead to the means of the known values."""
        found = tally_around(self.data, points, self.model.settings, smoothing)
        if not self.model.space.skips_blanks:
            return found
        means = known_sums(self.data, ByNearestKnown(points), len(points)).means
        return replace(found, pulls=np.nan_to_num(means - points))


def coreset_cuts(model: Model, source: Source) -> Cuts | None:
    """The cuts of a coreset's tree, if they lie in a plane of two raw columns."""
    space = model.space
    later_steps = space.projection, space.encoding, space.stretches, space.codes
    if source.n_columns != 2 or any(step is not None for step in later_steps):
        return None
    if schedule := proved_schedule(model.settings, space):
        return schedule.cuts
    prepared = prepare(source, model.settings, Options(), space)
    return shared_tree(prepared.problem()).cuts if prepared.varies.all() else None
