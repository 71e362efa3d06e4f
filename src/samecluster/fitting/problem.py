"""What a search is given, and the digests by which two fits' decisions are compared."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from samecluster.exact.randomness import SharedRandom
from samecluster.model.settings import Options, Settings
from samecluster.passes.tally import Data

# What it means when two fits part at each stage of their traces.
STAGES = {
    "scale": "a column's scale was rounded to another value",
    "summary": "the rows were summarised at another resolution",
    "start": "another of several starts won",
    "groups": "a small far group got a centre in one sample only",
    "path": "the search split another cluster",
    "drift": "the search made the same choices, but ended elsewhere",
    "order": "the same centres were given other ids",
    "ladder": "the rounding steps were given another width",
    "rounding": "nearly the same values were rounded apart",
    "box": "the tree was laid over another box",
    "opt": "the estimate of the best cost was rounded to another value",
    "columns": "a column's resolution was rounded to another value",
    "resolution": "a coreset of another fineness was accepted",
    "tree": "the tree split other cells",
    "weights": "the coreset's weights were rounded apart",
    "points": "the coreset's points were rounded apart",
    "oracle": "the oracle gave other centres for the same coreset",
    "rows": "the samples hold different distinct rows",
    "steps": "the Lloyd steps ended at another count",
    "moves": "the search moved another number of misplaced centres",
    "apart": "the clusters were taken to lie apart in one sample only",
    "categories": "a category near the threshold of rarity was kept in one sample only",
}


@dataclass(frozen=True)
class Problem:
    """Rows that are already clipped, scaled and projected, with constant columns left out."""

    data: Data
    settings: Settings
    options: Options
    effective_rows: float

    @property
    def random(self) -> SharedRandom:
        return SharedRandom(self.settings.seed)


def digest(values: ArrayLike) -> str:
    """A short name for a stage's decisions, to compare traces by."""
    return hashlib.blake2b(np.asarray(values, dtype="<f8").tobytes(), digest_size=6).hexdigest()
