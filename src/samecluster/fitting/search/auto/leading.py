"""Search again with the columns that look clustered in the lead.

Where columns of noise spread as far as those that hold the clusters, as after scaling, Lloyd steps
cross a long plateau, and a search that stops early never arrives. But each column shows by itself
whether its values lie in clumps.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.linalg import dot, matmul, total
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.screening import Screen
from samecluster.exact.sparse import dense
from samecluster.fitting.search.auto import constants
from samecluster.fitting.search.auto.placing import matched, without_noise
from samecluster.fitting.search.auto.points import Points
from samecluster.passes.subsample import subsample
from samecluster.passes.tally import Data
from samecluster.sources.arrays import ArraySource


def _moments(rows: Floats, masses: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's mean, its variance, and how far it leads: from 0 for noise to 1 for clumps.

    That follows 3 + skewness² − kurtosis, which is 2 for two values, 0 for a bell, and negative for
    a long tail.
    """
    middle = rows[0] + matmul(masses[None], rows - rows[0])[0]
    variances = matmul(masses[None], np.square(offsets := rows - middle))[0]
    squares = np.square(standard := offsets / np.sqrt(variances + 1e-280))
    skewness, kurtosis = (matmul(masses[None], squares * x)[0] for x in (standard, squares))
    low, high = constants.CLUMPINESS
    shares = np.clip((3 + skewness * skewness - kurtosis - low) / (high - low), 0.0, 1.0)
    return middle, variances, shares


def led_centers(
    search: Callable[[Data], Floats], directions: Floats, seed: int, data: Data, centers: Floats
) -> Floats | None:
    """What `search` finds with the other columns shrunk if that gains clearly more, or `centers`.

    None if the clumpy columns lead already, or are too slight to matter in any sample.
    """
    kept = subsample(data.source, *constants.LEAD_HELD, key=0, as_stored=True)
    count = constants.LEAD_VALUES // len(data.low)
    rows, weights = dense(kept.rows[:count]) + 0.0, kept.weights[:count]
    middle, variances, shares = _moments(rows, masses := weights / total(weights))
    leading, others = dot(shares, variances), dot(1 - shares, variances)
    if not 0 < leading < others:
        return None
    held = np.bincount(Screen(centers).nearest(rows)[0], masses, len(centers)).astype(np.float64)
    gains = matmul(held[None], np.square(centers - middle))[0]
    if dot(shares, variances - gains) < (least := constants.LEAST_LEAD * total(gains)):
        return centers if leading > least else None

    share_kept = min(constants.OTHERS_KEPT * (leading / others), constants.MOST_KEPT)
    factors = np.sqrt(share_kept + (1 - share_kept) * shares)
    shrunk = np.clip(middle + (rows - middle) * factors, data.low, data.high)
    found = search(replace(data, source=ArraySource(shrunk, weights, n_jobs=1)))

    # Both take steps on these rows, so that neither gains more by fitting their noise.
    points, ends = Points.of_rows(rows, weights), [centers, middle + (found - middle) * factors]
    for _ in range(constants.LEAD_STEPS):
        ends = [points.step(each).means for each in ends]
    plain, led = (total(variances) - points.cost(each) for each in ends)
    if led <= (1 + SharedRandom(seed).at("auto", "lead").between(*constants.LEAD_BAR)) * plain:
        return centers
    # Many paths lead to true clusters, so they get their ids by place.
    return ends[1][np.argsort(matched(without_noise(ends[1], points), points, directions))]
