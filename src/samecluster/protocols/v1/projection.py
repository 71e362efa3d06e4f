"""The shared Johnson–Lindenstrauss map."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.linalg import orthonormal_rows
from samecluster.exact.randomness import SharedRandom


def random_projection(n_components: int, n_columns: int, random: SharedRandom) -> Floats:
    """A map onto a random subspace, scaled to keep squared distances on average."""
    basis = orthonormal_rows(random.normal((n_components, n_columns)))
    return np.asarray(basis * np.sqrt(n_columns / n_components))
