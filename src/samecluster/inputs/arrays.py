"""Arrays, sparse matrices and nested lists as `X`."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.model.categories import codes_of, distinct_texts
from samecluster.model.columns import places_of
from samecluster.sources.arrays import ArraySource


def checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, str):
        raise InputError(f"sample_weight names the column {sample_weight!r}, but X has no names.")
    try:
        weights = np.asarray(sample_weight)
        if weights.dtype.kind not in "biufO":
            raise TypeError(f"its type is {weights.dtype}")
        weights = weights.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be real numbers: {error}.") from None
    if weights.ndim == 0:
        return np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    return np.ascontiguousarray(weights)


def group_codes(groups: Any, n_rows: int) -> Floats | None:
    if groups is None:
        return None
    if isinstance(groups, str):
        raise InputError(f"groups names the column {groups!r}, but X has no names.")
    labels = np.asarray(groups)
    if labels.shape != (n_rows,):
        raise InputError(f"groups has shape {labels.shape}, but X has {n_rows} rows.")
    if labels.dtype.kind == "f":
        codes = labels.astype(np.float64)
    else:  # by their text, since a float cannot hold a long whole number
        texts, places = distinct_texts(labels.tolist())
        codes = codes_of(texts)[places]
    if np.isnan(codes).any():
        raise InputError("Some rows have a blank in groups. Give each row its subject, or drop it.")
    return codes


def array_source(X: Any, sample_weight: Any, groups: Any, n_jobs: int | None) -> ArraySource:
    if np.ma.is_masked(X):
        raise InputError("X has masked values. Drop those rows or fill them.")
    # Finite values are checked chunk by chunk, in a pass that is made anyway.
    array = check_array(X, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=0)
    if array.dtype.kind not in "biuf":
        raise InputError(f"X must hold real numbers, but its type is {array.dtype}.")
    if array.shape[0] == 0:
        raise InputError(f"X has no rows: found 0 sample(s) (shape={array.shape}).")
    weights = checked_weights(sample_weight, array.shape[0])
    return ArraySource(array, weights, n_jobs, group_codes(groups, array.shape[0]))


def coded_array(X: Any, categorical: Any) -> tuple[Any, dict[int, list[str]]]:
    """An array with its text as category codes, and by categorical column, the texts."""
    if categorical is None or np.ma.is_masked(X):
        return X, {}
    array = X if hasattr(X, "tocsr") else np.asarray(X, None if hasattr(X, "shape") else object)
    if array.ndim != 2:
        return X, {}
    has_text = array.dtype.kind in "OU"
    if categorical == "auto":
        columns = enumerate(array.T) if has_text else ()
        categorical = [c for c, cells in columns if any(isinstance(v, str | bool) for v in cells)]
    texts: dict[int, list[str]] = {
        c: [] for c in places_of(categorical, array.shape[1], None, "categorical")
    }
    if has_text:
        array = array.astype(object)
        for column in texts:
            texts[column], places = distinct_texts(array[:, column])
            array[:, column] = codes_of(texts[column])[places]
    return array, texts
