"""Other ids for the same clusters."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.errors import InputError
from samecluster.exact.distances import pairwise
from samecluster.model.columns import ColumnNames
from samecluster.model.formats import read_model
from samecluster.model.sample import FittedModel


def match_centers(first: Floats, second: Floats) -> tuple[Ints, Ints]:
    """The pairing with the least total distance.

    Squared distance would rather pass ids down a chain of clusters that stayed put than let one
    move far. The exponent is a shade above 1 only to keep the order of centres on a line.
    """
    from scipy.optimize import linear_sum_assignment

    ours, theirs = linear_sum_assignment(pairwise(first, second) ** 0.5005)
    return ours, theirs


def shared_columns(a: FittedModel, b: FittedModel) -> Ints | None:
    """Where each of b's columns is in a's rows, or None if they have other columns."""
    if a.n_columns != b.n_columns:
        return None
    places: list[int] | None = list(range(a.n_columns))
    if a.columns is not None and b.columns is not None:
        places = ColumnNames(a.columns).places(b.columns)
    if places is None:
        return None
    categorical = sorted(places[column] for column in b.model.layout.categorical)
    return np.array(places) if categorical == list(a.model.layout.categorical) else None


def _lined_up(fitted: FittedModel, other: FittedModel) -> Ints:
    """Paired clusters in the order of their partners, and then any that have none."""
    columns = shared_columns(fitted, other)
    if columns is None:
        raise InputError("The model in order has other columns, so the two cannot be lined up.")
    model = fitted.model
    theirs = model.in_layout(other.model, other.sample.cluster_means, columns)
    ours = fitted.sample.cluster_means
    paired = match_centers(model.space.place(theirs), model.space.place(ours))[1]
    return np.concatenate([paired, np.setdiff1d(np.arange(len(ours)), paired)])


def order_for(fitted: FittedModel, order: Any) -> Ints:
    """The present id of each cluster to be, from a permutation, "size", a model or its file."""
    if isinstance(order, str) and order == "size":
        return np.argsort(-fitted.sample.cluster_sizes, kind="stable")
    if isinstance(order, str | os.PathLike) and Path(order).exists():
        order = read_model(order)
    if isinstance(order, FittedModel):
        return _lined_up(fitted, order)
    k = len(fitted.model.centers)
    ids = np.asarray(order)
    if ids.dtype.kind not in "iu" or ids.ndim != 1 or sorted(ids) != list(range(k)):
        raise InputError(
            f"order must be 'size', a fitted model, its file, or each id from 0 to {k - 1} once, "
            f"got {order!r}."
        )
    return ids.astype(np.int64)


def renumbered(fitted: FittedModel, order: Ints) -> FittedModel:
    """`fitted`, with its cluster `order[j]` as cluster j."""
    sample, record, names, twin = fitted.sample, fitted.record, fitted.names, fitted.twin
    sample = replace(
        sample,
        cluster_sizes=sample.cluster_sizes[order],
        cluster_means=sample.cluster_means[order],
        certainty=None if sample.certainty is None else sample.certainty[order],
    )
    return replace(
        fitted,
        model=fitted.model.reordered(order),
        sample=sample,
        ancestors=fitted.lineage,
        found_at=None,
        twin=twin and replace(twin, model=twin.model.reordered(order), shares=twin.shares[order]),
        names=names and tuple(names[j] for j in order),
        retired=tuple(np.flatnonzero(np.isin(order, fitted.retired)).tolist()),
        record=record and record.reordered(order),
    )
