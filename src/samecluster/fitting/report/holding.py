"""Hold some of a fit's rows in bounded memory, for its estimates."""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats, Matrix
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.passes.subsample import Subsample, subsample
from samecluster.sources.base import Source

_MOST_ROWS, _MOST_VALUES = 100_000, 2_600_000  # held at once
_MOST_ROUNDED_ROWS = 8_000  # most ids of a rounded model stay because its bits do
_VALUES_PER_NUMBER, _VERY_MOST_VALUES = 20, 12_000_000  # for a large model


def held_rows(source: Source, prepared: Prepared, share: float = 1.0) -> Subsample:
    """Random distinct rows of `source`, which has about this share of the prepared's weight."""
    numbers = prepared.settings.n_clusters * len(prepared.data.low)
    values = int(np.clip(_VALUES_PER_NUMBER * numbers, _MOST_VALUES, _VERY_MOST_VALUES))
    most = _MOST_ROUNDED_ROWS if prepared.regime == "rounded" else _MOST_ROWS
    kept = subsample(source, most, values, key=0, as_stored=True)
    if len(kept.sizes) > 1 and kept.sizes[0] == 0:
        # A row of zeros has the least hash, so it alone is never left out. Thin it like the rest.
        zeros, others = kept.weights[0], kept.weights[1:].sum()
        whole = share * np.ldexp(float(prepared.facts.weight), prepared.facts.weight_exponent)
        thinned = np.ceil(zeros * others / max(whole - zeros, others))
        return replace(kept, weights=np.append(thinned, kept.weights[1:]))
    return kept


def few_rows(rows: Matrix, weights: Floats, most: int) -> tuple[Matrix, Floats]:
    """At most so many of the rows, drawn by weight."""
    if np.count_nonzero(weights) > most:
        marks = (np.arange(most) + 0.5) * (weights.sum() / most)
        weights = np.bincount(np.searchsorted(np.cumsum(weights), marks)).astype(np.float64)
    chosen = np.flatnonzero(weights)
    return rows[chosen], weights[chosen]
