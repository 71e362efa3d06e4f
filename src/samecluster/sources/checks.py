"""Refuse values that nothing can be computed from."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError


def require_finite(rows: Floats) -> None:
    if np.isfinite(rows).all():
        return
    row, column = np.argwhere(~np.isfinite(rows))[0]
    cause = "NaN" if np.isnan(rows[row, column]) else "infinity"
    raise InputError(
        f"Input X contains {cause} in the column at index {column}. "
        "Drop those rows, or fill them with a value that both sites agree on."
    )


def require_usable_weights(weights: Floats) -> None:
    if not np.isfinite(weights).all():
        raise InputError(
            f"sample_weight contains {'NaN' if np.isnan(weights).any() else 'infinity'}."
        )
    if (weights < 0).any():
        raise InputError(f"sample_weight contains a negative weight, {weights.min():g}.")
