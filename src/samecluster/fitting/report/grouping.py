"""Correct a fit's estimate of ρ for rows that come in groups, such as repeated measures."""

import math
import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Labels, Matrix
from samecluster.errors import DataWarning
from samecluster.exact.sparse import dense, membership
from samecluster.fitting.results import Fit
from samecluster.model.replicable import Model
from samecluster.passes.groups import count_groups, squared_pulls
from samecluster.sources.base import Chunk, Source

FEW_GROUPS = 20
LEAST_GROUPS_TO_CONFIRM = 10
_UNKNOWN = 1e12  # the design effect of a single group


def _labelled(model: Model, rows: Matrix) -> tuple[Labels, Matrix]:
    in_space = model.space.apply(rows)
    labels = model.distance.roughly_nearest(in_space)[0]
    return labels, model.distance.completed(in_space, labels)


def _sums(model: Model, chunk: Chunk) -> Floats:
    """By cluster: the weighted sums of the rows, of their squared distances, and of 1."""
    chunk = chunk.present()
    in_space = model.space.apply(chunk.rows)
    labels, squared = model.distance.nearest(in_space)
    members = membership(labels, chunk.weights_or_ones, len(model.points))
    totals = dense(members @ model.distance.completed(in_space, labels))
    return np.column_stack([totals, members @ squared, members @ np.ones(len(labels))])


def design_effect(source: Source, model: Model, n_rows: float, n_groups: int) -> float:
    """How many times noisier the centres are than they would be on `n_rows` independent rows."""
    if n_groups < 2:
        return _UNKNOWN
    sums, split = source.total(partial(_sums, model)), partial(_labelled, model)
    weights = np.maximum(sums[:, -1], 1e-300)
    means = sums[:, :-2] / weights[:, None]
    variances = sums[:, -2] / weights - np.square(means - model.points).sum(axis=1)
    independent = float(variances[sums[:, -1] > 0].clip(0).sum()) / n_rows
    grouped = float((squared_pulls(source, split, means) / weights).sum() / weights.sum())
    ratio = grouped / independent * n_groups / (n_groups - 1) if independent > 0 else 1.0
    return float(f"{max(ratio, 1.0):.3g}")  # so that the order of adding never shows in a file


def warn_of_few_groups(n_groups: int, estimate: str) -> None:
    if n_groups < FEW_GROUPS:
        warnings.warn(
            f"There {'is only 1 group' if n_groups == 1 else f'are only {n_groups} groups'}: too "
            f"few to say how another set would differ, so {estimate} is only a rough guess.",
            DataWarning,
            stacklevel=3,
        )


def with_groups(source: Source, fit: Fit) -> Fit:
    n_groups = count_groups(source)
    warn_of_few_groups(n_groups, "rho_" if fit.model.is_rounded else "same_id_")
    sample, risk = replace(fit.sample, n_groups=n_groups, rho_bound=None), fit.risk
    if risk is not None:
        effect = design_effect(source, fit.unrounded, sample.effective_rows, n_groups)
        growth = math.sqrt(effect)
        risk = replace(
            risk,
            rounding=risk.rounding * growth,
            other=risk.other * growth,
            least_rows=math.floor(risk.rows * LEAST_GROUPS_TO_CONFIRM / n_groups),
        )
        sample = replace(sample, design_effect=effect)
    return replace(fit, sample=sample, risk=risk)
