"""Refuse values that nothing can be computed from."""

import numpy as np

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.errors import ColumnError, InputError


class NotFiniteError(ColumnError):
    """Raised on a chunk, so only the holder of all the rows can say which row it is."""


def require_finite(rows: Matrix, allow_blanks: bool = False) -> None:
    values = rows.data if is_sparse(rows) else rows
    refused = np.isinf(values) if allow_blanks else ~np.isfinite(values)
    if not refused.any():
        return
    place = tuple(np.argwhere(refused)[0])
    column = int(rows.indices[place] if is_sparse(rows) else place[1])
    if np.isnan(values[place]):
        advice = ". Drop those rows, fill the blanks with missing='impute', or use missing='skip'."
        raise NotFiniteError(column, "Input X contains NaN in", advice)
    raise NotFiniteError(column, "Input X contains infinity in", ". Drop or correct those rows.")


def require_usable_weights(weights: Floats) -> None:
    if not np.isfinite(weights).all():
        raise InputError(
            f"sample_weight contains {'NaN' if np.isnan(weights).any() else 'infinity'}."
        )
    if (weights < 0).any():
        raise InputError(f"sample_weight contains a negative weight, {weights.min():g}.")
