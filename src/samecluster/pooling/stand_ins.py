"""Rows that stand in for a summary's groups, so that the ordinary fit needs nothing else.

A group's stand-ins have its weight, and in each column its mean, deviation, blanks and categories.
They decide a model, so they follow the rules for the same bits.
"""

import numpy as np

from samecluster.exact.linalg import total
from samecluster.exact.randomness import SharedRandom
from samecluster.model.encoding import Encoding
from samecluster.pooling.summary import Summary
from samecluster.sources.base import Chunk


def stand_ins(summary: Summary, most: int) -> Chunk:
    """One for each row of a group, or `most` that share its weight. They are in raw units."""
    random, layout = SharedRandom(0, "stand-ins", summary.digest), summary.layout
    columns = np.arange(summary.n_columns)
    firsts = np.searchsorted(layout.sources, columns)
    # The arrays below go by group, stand-in and column.
    counts, most = summary.counts[:, None, None], min(most, summary.counts.max())
    copies = (counts + most - 1 - np.arange(most)[:, None]) // most
    known, means, deviations = (
        each[:, None, firsts] for each in (summary.known_shares, summary.means, summary.deviations)
    )

    # Stand-ins lie round a circle. Each column's blanks follow the last one's, so none is empty.
    turns = random.at("turns").uniform(known.shape)
    turns = np.where(layout.is_numeric[firsts], turns[:, :, :1], turns)
    phases = (copies.cumsum(axis=1) / counts + turns - np.add.accumulate(1 - known, axis=2)) % 1
    shares = copies * (phases < known)
    shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1)

    noise = random.at("noise").bell(shares.shape)
    noise -= total(shares * noise, 1)[:, None]
    spreads = np.sqrt(total(shares * noise * noise, 1))[:, None]
    rows = means + deviations * noise / np.where(spreads > 1e-9, spreads, np.inf)
    rows = Encoding(len(columns), summary.settings.transforms or ()).restored(rows, columns)
    for column in layout.categorical:
        ends = np.add.accumulate(summary.means[:, None, layout.sources == column], axis=2)
        passed = phases[:, :, [column]] * ends[:, :, -1:] >= ends * known[:, :, [column]]
        rows[:, :, column] = layout.levels(column)[passed[:, :, :-1].sum(axis=2)]
    weights = copies * (summary.weights[:, None, None] / counts)
    rows = np.where(shares > 0, rows, np.nan)[copies[:, :, 0] > 0]
    # No summary says whose rows are alike, so each subject gets neighbours, which is cautious.
    subjects = np.arange(len(rows)) * min(summary.n_subjects or len(rows), len(rows)) // len(rows)
    return Chunk(rows, weights[copies > 0], np.add(subjects, random.at("site").between(0, 1)))
