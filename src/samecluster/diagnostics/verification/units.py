"""A column with a new unit or zero moves every cluster, and they are still the same clusters."""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification import columns
from samecluster.exact.sparse import with_values
from samecluster.model.encoding import Encoding
from samecluster.model.sample import ColumnSummary, FittedModel

_LEAST_MISFIT = 0.1  # below it, there is nothing to explain
_BETTER = 0.5  # a conversion must leave at most this share of the misfit,
_MOST_MISFIT = 0.4  # and no more than this


@dataclass(frozen=True, eq=False)
class Conversion:
    """By column: a value now is `factors` times the same value at the fit, plus `offsets`."""

    factors: Floats
    offsets: Floats

    @classmethod
    def none(cls, n_columns: int) -> "Conversion":
        return cls(np.ones(n_columns), np.zeros(n_columns))

    def undone(self, rows: Matrix) -> Matrix:
        if is_sparse(rows):
            return with_values(rows, rows.data / self.factors[rows.indices])
        return (rows - self.offsets) / self.factors

    def applied(self, centers: Floats, layout: Encoding) -> Floats:
        return np.asarray(centers * self.factors[layout.sources] + self.offsets[layout.sources])


def _misfit(fitted: FittedModel, pool: Pool) -> float:
    """How unlike the fit's rows these look to the model, in distance and in shares."""
    labels, squared = fitted.model.nearest(pool.rows)
    goal = fitted.model.settings.goal
    sizes = fitted.sample.cluster_sizes
    shares = np.bincount(labels, pool.weights, len(sizes)) / pool.weights.sum()
    cost = goal.cost_over(goal.typical_distance(squared, pool.weights), recorded_distance(fitted))
    with np.errstate(divide="ignore"):
        farther = abs(np.log(cost)) / goal.exponent
    return float(farther + np.abs(shares - sizes / sizes.sum()).sum() / 2)


def _suggested(
    fitted: FittedModel,
    now: ColumnSummary,
    changes: tuple[columns.ColumnChange, ...],
    keeps_zeros: bool,
) -> Conversion:
    found = Conversion.none(fitted.n_columns)
    before = columns.typical_ranges(fitted, fitted.required_record().columns)
    after = columns.typical_ranges(fitted, now)
    kinds = {each.name: each.kind for each in changes}
    transformed = dict(fitted.model.layout.transforms)
    for column, name in enumerate(fitted.column_names):
        old, new = before[:, column], after[:, column]
        if kinds[name] == "unit":
            found.factors[column] = columns.unit_factor(old, new)
        elif kinds[name] in ("shift", "spread") and not (keeps_zeros or column in transformed):
            if np.ptp(old) > 0 and np.ptp(new) > 0:
                found.factors[column] = np.ptp(new) / np.ptp(old)
            found.offsets[column] = new[1] - found.factors[column] * old[1]
    return found


def in_units_of_the_fit(
    fitted: FittedModel,
    pool: Pool,
    now: ColumnSummary | None,
    changes: tuple[columns.ColumnChange, ...],
) -> tuple[Pool, Conversion]:
    """The rows with their columns' changes undone, if the model then suits them as it used to."""
    if now is None or not changes[0].changed:
        return pool, Conversion.none(fitted.n_columns)
    conversion = _suggested(fitted, now, changes, is_sparse(pool.rows))
    converted = replace(pool, rows=conversion.undone(pool.rows))
    # A new cluster moves a column's mean and spread too, but leaves the other rows as they were.
    plain = _misfit(fitted, columns.usual_rows(fitted, pool) or pool)
    allowed = min(_BETTER * plain, _MOST_MISFIT)
    suits = plain > _LEAST_MISFIT and _misfit(fitted, converted) < allowed
    return (converted, conversion) if suits else (pool, Conversion.none(fitted.n_columns))
