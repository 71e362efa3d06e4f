"""The chance that a row keeps its id, by its cluster and by how near it lies to a boundary.

A model stores one short curve for each cluster. The refits' own centres would make a wide model's
file several times as large, and some of them would be single rows.
"""

import numpy as np

from samecluster.arrays import Floats, Labels

# A row's margin is how much farther the second nearest centre is than its own, as a share.
MARGINS = 2.0 ** np.arange(-9, 3)


def margin_places(squared: Floats) -> Floats:
    """Where each row's margin lies among `MARGINS`, given its squared distance to every centre."""
    if squared.shape[1] == 1:
        return np.full(len(squared), len(MARGINS) - 1.0)
    own, second = np.sqrt(np.partition(squared, 1, axis=1)[:, :2]).T
    margins = np.clip((second - own) / np.maximum(own, 1e-150), MARGINS[0], MARGINS[-1])
    return np.asarray(np.log2(margins / MARGINS[0]))


def certainty_by(curves: Floats, squared: Floats, labels: Labels) -> Floats:
    places = labels * len(MARGINS) + margin_places(squared)
    return np.asarray(np.interp(places, np.arange(curves.size), curves.ravel()))
