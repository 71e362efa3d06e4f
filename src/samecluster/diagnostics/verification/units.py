"""A column with a new unit or zero moves every cluster, and they are still the same clusters."""

from dataclasses import dataclass, replace

import numpy as np

from samecluster.arrays import Floats, Matrix, is_sparse
from samecluster.diagnostics.measures.costs import recorded_distance
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.columns import ColumnChange, typical_ranges, unit_factor
from samecluster.exact.sparse import with_values
from samecluster.model.record import ColumnSummary
from samecluster.model.sample import FittedModel

_BETTER = 0.9  # converted rows must lie within this share of their distance as they are,
_AS_AT_THE_FIT = 1.5  # and within this many times that of the fit's rows


@dataclass(frozen=True, eq=False)
class Conversion:
    """By column: a value now is `factors` times the same value at the fit, plus `offsets`."""

    factors: Floats
    offsets: Floats

    def undone(self, rows: Matrix) -> Matrix:
        if is_sparse(rows):
            return with_values(rows, rows.data / self.factors[rows.indices])
        return (rows - self.offsets) / self.factors

    def of_centers(self, fitted: FittedModel) -> Floats:
        sources = fitted.model.layout.sources
        return np.asarray(fitted.model.centers * self.factors[sources] + self.offsets[sources])


def _suggested(
    fitted: FittedModel, now: ColumnSummary, changes: tuple[ColumnChange, ...], keeps_zeros: bool
) -> Conversion:
    found = Conversion(np.ones(fitted.n_columns), np.zeros(fitted.n_columns))
    before = typical_ranges(fitted, fitted.required_record().columns)
    after = typical_ranges(fitted, now)
    kinds = {each.name: each.kind for each in changes}
    transformed = dict(fitted.model.layout.transforms)
    for column, name in enumerate(fitted.column_names):
        old, new = before[:, column], after[:, column]
        if kinds[name] == "unit":
            found.factors[column] = unit_factor(old, new)
        elif kinds[name] in ("shift", "spread") and not (keeps_zeros or column in transformed):
            if np.ptp(old) > 0 and np.ptp(new) > 0:
                found.factors[column] = np.ptp(new) / np.ptp(old)
            found.offsets[column] = new[1] - found.factors[column] * old[1]
    return found


def in_units_of_the_fit(
    fitted: FittedModel, pool: Pool, now: ColumnSummary | None, changes: tuple[ColumnChange, ...]
) -> tuple[Pool, Conversion | None]:
    """The rows with their columns' changes undone, if the model then suits them as it used to."""
    if now is None or not changes[0].changed:
        return pool, None
    conversion = _suggested(fitted, now, changes, is_sparse(pool.rows))
    converted = replace(pool, rows=conversion.undone(pool.rows))
    goal = fitted.model.settings.goal
    plain, undone = (
        goal.typical_distance(fitted.model.nearest(each.rows)[1], each.weights)
        for each in (pool, converted)
    )
    suits = undone < min(_BETTER * plain, _AS_AT_THE_FIT * recorded_distance(fitted))
    return (converted, conversion) if suits else (pool, None)
