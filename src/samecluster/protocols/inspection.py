"""What diagnostics and pictures need of the protocols' own passes, whichever made the model."""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.model.placing import readable, seen_in
from samecluster.model.replicable import Model
from samecluster.model.settings import Options
from samecluster.passes.blanks import ByNearestKnown, known_sums
from samecluster.passes.branches import Cuts
from samecluster.passes.extents import survey_any
from samecluster.passes.survey import with_whole_weights
from samecluster.passes.tally import Data, Tally
from samecluster.protocols.v1.coreset.practical import shared_tree
from samecluster.protocols.v1.fitting import proved_schedule
from samecluster.protocols.v1.preparation import prepare
from samecluster.protocols.v3.reporting import tally_around
from samecluster.sources.base import Source


@dataclass(frozen=True)
class PlacedRows:
    """All the rows of a source in a model's space, to measure any centres of that space on."""

    model: Model
    data: Data

    @classmethod
    def of(cls, model: Model, source: Source) -> "PlacedRows":
        space = model.space
        placed = seen_in(readable(source, space), space, model.points.shape[1], space.allows_blanks)
        facts = survey_any(placed, allow_blanks=space.skips_blanks)
        box = np.where(facts.low > facts.high, 0.0, [facts.low, facts.high])
        return cls(model, Data(with_whole_weights(placed, facts), *box))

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
